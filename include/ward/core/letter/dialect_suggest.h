/* Guessing how a dead letter that no dialect knows could be read. */
#pragma once

#include "ward/core/letter/record.h"

/* The text of a [dialect] section for this source, made from the names of the record's headers and
 * JSON members and from none of their values. NULL if no name tells of a failure or its origin.
 * Owned by the caller. */
char *dialect_suggest(const Record *record, const char *source);
