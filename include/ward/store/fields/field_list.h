/* Which fields some entries have, for a person to choose from. */
#pragma once

#include "ward/core/payload/field.h"
#include "ward/store/entries/entries.h"

typedef struct {
    Row row;
    Id entry;
    char *path;
    DatumKind kind;
    char *value; /* its start */
    char *term;  /* the filter for that value; NULL if it is masked, unreadable or long */
    bool hidden; /* a mask names it */
} FieldRow;
ROW_DECLARE(FieldRow, field_row)

/* Of FieldRow, entry by entry: all that these EntryRows have or, for a login that reads no
 * payloads, the declared ones. Starts on no further entry once `patience` has passed. */
Rows *field_list(Hospital *hospital, Rows *entries, Duration patience, GError **error);

/* Of EntryRow: that entry or, for NONE, the first `most` that the filter matches. */
Rows *field_list_sample(Hospital *hospital, Id entry, const Filter *filter, int most,
                        GError **error);
