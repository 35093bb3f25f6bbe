/* A message exactly as it travelled. A NULL GBytes is a null field, which differs from an empty
 * one. */
#pragma once

#include "ward/core/types.h"

typedef struct {
    char *name; /* any bytes but NUL; not always UTF-8 */
    GBytes *value;
    /* Where the transport has types, its word for this one: "int32", "Number.float". The value is
     * then text wherever it can be, so that masks, filters and edits need know no type. NULL for
     * plain bytes. */
    char *type;
} Header;

typedef struct {
    GBytes *key;
    GBytes *value;
    GArray *headers; /* of Header, in order, with repeats */
    Instant time;    /* the transport's timestamp, or NONE */
} Record;

/* Takes its own references to key and value. */
Record *record_new(GBytes *key, GBytes *value);
/* The same, with copies of another record's headers. */
Record *record_with_headers(GBytes *key, GBytes *value, const Record *other);
void record_free(Record *record);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Record, record_free)

/* Copies name and takes its own reference to value. */
void record_add_header(Record *record, const char *name, GBytes *value);
/* The same, and copies the type, which may be NULL. */
void record_add_typed_header(Record *record, const char *name, const char *type, GBytes *value);
/* Adds another record's header, with its type. */
void record_copy_header(Record *record, const Header *header);

/* Borrowed. The last three are NULL when no header has that name. */
const Header *record_header(const Record *record, guint index);
const Header *record_first_header(const Record *record, const char *name);
const Header *record_last_header(const Record *record, const char *name);
const Header *record_last_header_in_any_case(const Record *record, const char *name);

/* The bytes of key, value, and the headers' names, types and values together. */
gsize record_size(const Record *record);
