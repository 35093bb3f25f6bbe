/* The running counts and sums of a breakdown. */
#pragma once

#include "ward/core/payload/field.h"
#include "ward/core/row.h"

typedef struct Groups Groups;

/* Borrows the paths. */
Groups *groups_new(const FieldPaths *by, bool sums);
void groups_free(Groups *groups);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Groups, groups_free)

/* Some entries that are alike. All borrowed. */
typedef struct {
    int64_t entries;
    const Datum *by;           /* one for each path */
    const Datum *amount;       /* their sum, or one of their values that is no number; or NULL */
    const FieldPath *per_path; /* these two are NULL unless the amount has a currency */
    const Datum *per;
    const char *route; /* set if the amount is this route's, and its currency is not declared */
} Alike;

/* Fails once there are too many groups to hold. */
bool groups_add(Groups *groups, const Alike *alike, GError **error);

/* Of BreakdownRow, the largest first. It empties the groups. */
Rows *groups_take_rows(Groups *groups);
