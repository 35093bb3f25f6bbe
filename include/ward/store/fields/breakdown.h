/* Counts and sums of entries by their fields. */
#pragma once

#include "ward/store/fields/scan.h"

enum { BREAKDOWN_MOST_GROUPS = 50000 };

typedef struct {
    Row row;
    json_t *by; /* a text for each path; null where it is absent or unreadable */
    int64_t entries;
    double percent;
    char *sum;          /* exact; NULL if nothing was summed */
    char *per;          /* the currency, where the route has one and `by` lacks it */
    int64_t not_summed; /* entries; NONE without a sum */
    char *not_summed_why;
    bool unreadable; /* one of `by` is not known */
    char *term;      /* filter terms that select its entries; NULL if none can */
    json_t *fields;  /* `by` again, as an EntryRow has them */
} BreakdownRow;
ROW_DECLARE(BreakdownRow, breakdown_row)

/* All borrowed. */
typedef struct {
    EntryQuery entries;
    const FieldPaths *by;
    const FieldPath *sum;  /* or NULL */
    bool sums_amount;      /* without `sum`: sum the routes' amount, if they have just one */
    ScanProgress progress; /* these three may be NULL */
    Sink *sink;
    int *seen; /* set atomically to the entries read so far */
} BreakdownQuery;

/* Of BreakdownRow, the largest first. Fails past BREAKDOWN_MOST_GROUPS. */
Rows *breakdown_read(Hospital *hospital, const BreakdownQuery *query, GError **error);
