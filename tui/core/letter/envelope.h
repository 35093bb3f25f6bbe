/* Dead letters that wrap the original value. For core/dialect*.c only. */
#pragma once

#include "dialect_table.h"

/* Whether the record has the fields that identify the dialect. */
bool envelope_is_custom(const Record *record, const CustomDialect *dialect);

/* A field of a home-grown dialect, from its header or its path. False if it is absent or not in
 * the declared form; *value, which the caller owns, is NULL for a null. */
bool envelope_read_custom(const Record *record, const CustomDialect *dialect, DialectField field,
                          GBytes **value);

/* The headers that Spring Cloud Stream embedded in value, as a record with no key or value; NULL
 * if it has none. Owned by the caller. */
Record *envelope_read_embedded(GBytes *value);

/* value without the embedded headers of those names. Owned by the caller. */
GBytes *envelope_strip_embedded(GBytes *value, const char *const *names);

/* A field of a built-in dialect's JSON envelope: the payload byte for byte, any other as text. NULL
 * when it or the path is absent or null. Owned by the caller. */
GBytes *envelope_read_path(const Record *record, const char *path, DialectField field);
