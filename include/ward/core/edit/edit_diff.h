/* What an edit changes, field by field, and what it does to the parts that a mask hides. */
#pragma once

#include "ward/core/payload/mask.h"

/* What may not have been meant. */
typedef enum {
    DOUBT_NONE,
    DOUBT_RETYPED, /* a string became a number or a boolean, or the other way round */
    DOUBT_ROUNDED, /* two numbers that are one to a double */
    DOUBT_COUNT,
} Doubt;

/* All masked, short and owned. */
typedef struct {
    char *field;  /* "key", "header NAME", "value", or a path in the value with * for an index */
    char *before; /* NULL where it is absent, here and below */
    char *after;
    Doubt doubt;
} FieldChange;

/* Of FieldChange; empty only if the records are the same. Owned by the caller. */
GArray *edit_diff(const Mask *mask, const Record *before, const Record *after);

/* Whether what the mask hides in one record differs from what it hides in the other. */
bool edit_diff_is_hidden(const Mask *mask, const Record *before, const Record *after);

/* Whether `after` has the mask's own stars where `before` has data: it was made from a masked copy.
 */
bool edit_diff_has_stars(const Mask *mask, const Record *before, const Record *after);
