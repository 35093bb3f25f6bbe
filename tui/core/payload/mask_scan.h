/* Locates what a Mask hides. Only mask.c uses it. */
#pragma once

#include "ward/core/types.h"

typedef struct {
    gsize start;
    gsize end;
} ByteRange;

typedef struct {
    ByteRange range;
    /* For a field's value that is not a string: its key's quote as written, with which the
     * replacement keeps the JSON valid. Otherwise empty. */
    ByteRange quote;
} Hidden;

/* name without case, as the set of fields holds it. Owned by the caller. */
char *mask_scan_fold(const char *name, gssize length);

/* Of Hidden, in order and not overlapping. patterns is of GRegex. Owned by the caller. */
GArray *mask_scan(GHashTable *fields, const GPtrArray *patterns, const char *data, gsize length);
