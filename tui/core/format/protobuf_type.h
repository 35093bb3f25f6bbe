/* Parsed descriptors, shared by their parser and the printer. */
#pragma once

#include "wire.h"

/* Numbered as in descriptor.proto. */
typedef enum {
    PROTO_NAMED, /* only a name is given, so far */
    PROTO_DOUBLE,
    PROTO_FLOAT,
    PROTO_INT64,
    PROTO_UINT64,
    PROTO_INT32,
    PROTO_FIXED64,
    PROTO_FIXED32,
    PROTO_BOOL,
    PROTO_STRING,
    PROTO_GROUP,
    PROTO_MESSAGE,
    PROTO_BYTES,
    PROTO_UINT32,
    PROTO_ENUM,
    PROTO_SFIXED32,
    PROTO_SFIXED64,
    PROTO_SINT32,
    PROTO_SINT64,
} ProtoKind;

/* How a message prints. All but the first two are well-known types. */
typedef enum {
    SHAPE_OBJECT,
    SHAPE_MAP_ENTRY,
    SHAPE_WRAPPER, /* as its one field */
    SHAPE_VALUE,   /* as the field that is set */
    SHAPE_ANY,
    SHAPE_TIMESTAMP,
    SHAPE_DURATION,
    SHAPE_DECIMAL,
} ProtoShape;

typedef struct {
    const char *name;
    guint32 number;
    ProtoKind kind;
    const char *type_name; /* of a message or an enum */
    bool repeated;
    bool implicit;         /* a zero is not sent, so absent means zero */
    guint32 oneof;         /* from 1; 0 if it is in none */
    const ProtoType *type; /* NULL if no file defines it */
} ProtoField;

/* A message or an enum. */
struct ProtoType {
    const char *name; /* with its package */
    ProtoShape shape;
    GArray *fields;      /* of ProtoField, by number */
    GPtrArray *nested;   /* of borrowed ProtoType: its messages, in the file's order */
    GHashTable *symbols; /* only an enum's: number to name */
    const ProtoSchema *schema;
};

struct ProtoSchema {
    GPtrArray *types;  /* owns every ProtoType */
    GHashTable *named; /* full name to ProtoType; the first of a name stays */
    GPtrArray *top;    /* of borrowed ProtoType: the messages of the last file */
    GStringChunk *strings;
};

ProtoType *protobuf_add_type(ProtoSchema *schema, const char *name);

/* The types that a schema may import without a registry holding them. */
void protobuf_add_known(ProtoSchema *schema);

/* If the message has the shape of a time or a decimal, and its two or three fields are in range,
 * appends it and returns true. */
bool protobuf_append_known(GString *out, ProtoShape shape, const WireField *fields, guint count);
