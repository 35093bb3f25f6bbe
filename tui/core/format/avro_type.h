/* A parsed Avro schema, shared by its parser and its printer. */
#pragma once

#include "ward/core/format/avro.h"

typedef enum {
    AVRO_NULL,
    AVRO_BOOLEAN,
    AVRO_INT,
    AVRO_LONG,
    AVRO_FLOAT,
    AVRO_DOUBLE,
    AVRO_BYTES,
    AVRO_STRING,
    AVRO_ARRAY,
    AVRO_MAP,
    AVRO_RECORD,
    AVRO_ENUM,
    AVRO_FIXED,
    AVRO_UNION,
} AvroKind;

typedef struct {
    AvroKind kind;
    GPtrArray *names;    /* a record's fields or an enum's symbols */
    GPtrArray *children; /* of borrowed AvroType: fields, branches, or the one type of the items */
    char *logical;       /* never NULL */
    int64_t size;        /* of a fixed */
    int64_t scale;       /* of a decimal */
} AvroType;

struct AvroSchema {
    const AvroType *root;
    GPtrArray *types;  /* owns every AvroType */
    GHashTable *named; /* full name to AvroType */
};

/* These append the value and return true if type's logical type applies and the value is in its
 * range. Otherwise the specification has the underlying type stand. */
bool avro_logical_append_number(GString *out, const AvroType *type, int64_t value);
bool avro_logical_append_bytes(GString *out, const AvroType *type, const guint8 *data, gsize size);
