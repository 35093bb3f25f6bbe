/* Dead letters that wrap the original value. For core/dialect*.c only. */
#pragma once

#include "dialect_table.h"
#include "ward/core/span.h"

/* Whether the record has the fields that identify the dialect. */
bool envelope_is_custom(const Record *record, const CustomDialect *dialect);

/* A field of a home-grown dialect, from its header or its path. False if it is absent or not in
 * the declared form; *value, which the caller owns, is NULL for a null. */
bool envelope_read_custom(const Record *record, const CustomDialect *dialect, DialectField field,
                          GBytes **value);

/* Adds to `into` the headers that the dialect's envelope holds. False if they are there, but not as
 * an object, or an array of pairs or of objects with a key or name and a value. */
bool envelope_read_headers(const Record *record, const CustomDialect *dialect, Record *into);

/* The headers that Spring Cloud Stream embedded in value, as a record with no key or value; NULL
 * if it has none. Owned by the caller. */
Record *envelope_read_embedded(GBytes *value);

/* What follows the embedded headers; all of a value that has none. Borrowed. */
Span envelope_embedded_body(GBytes *value);

/* value with one more embedded header, whose text needs no escapes; NULL if it has no list of them,
 * or a full one. Owned by the caller. */
GBytes *envelope_embed(GBytes *value, const char *name, GBytes *text);

/* What follows an empty list of embedded headers; NULL for any other value. Owned by the caller. */
GBytes *envelope_without_empty(GBytes *value);

/* value without the marker and the embedded headers of those names. Owned by the caller. */
GBytes *envelope_strip_embedded(GBytes *value, const char *const *names);

/* A field of a built-in dialect's JSON envelope: the payload byte for byte, any other as text. NULL
 * when it or the path is absent or null. Owned by the caller. */
GBytes *envelope_read_path(const Record *record, const char *path, DialectField field);
