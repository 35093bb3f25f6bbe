/* What people do to whole causes. `ids` are of Id, an optional `why` may be NULL, and the id of a
 * cause that has joined another stands for that one. */
#pragma once

#include "ward/store/causes/causes.h"
#include "ward/store/entries/selection.h"

/* Fails with ERROR_NOT_FOUND. */
CauseRow *cause_get(Hospital *hospital, Id id, GError **error);

/* Appends the causes of the incident that this cause is in. Fails if it is in none. */
bool causes_of_incident(Hospital *hospital, Id cause, GArray *ids, GError **error);

/* *term, which the caller owns, selects the causes that a regroup gave its entries to; or is NULL.
 */
bool cause_successors(Hospital *hospital, Id id, char **term, GError **error);

bool causes_mute(Hospital *hospital, const GArray *ids, Instant until, const char *why,
                 GError **error);
bool causes_unmute(Hospital *hospital, const GArray *ids, const char *why, GError **error);
bool causes_mark_fixed(Hospital *hospital, const GArray *ids, const char *why, GError **error);
bool cause_link(Hospital *hospital, Id id, const char *url, bool remove, const char *why,
                GError **error);

/* The first takes in the others. */
bool causes_check_merge(Hospital *hospital, const GArray *ids, GError **error);
bool causes_merge(Hospital *hospital, const GArray *ids, const char *why, GError **error);

typedef struct {
    Row row;
    Id id; /* the new cause; in a plan, the merged one that it gives back, or NONE */
    Id from;
    Id audit;
    int64_t entries;
    int64_t lasting; /* those whose like will go to the new cause from now on */
    Id newest;       /* of a plan: the last entry that it could have seen; no field */
} Split;
ROW_DECLARE(Split, split)

/* `filter` must name the cause. *entries, which the caller owns, gets what it matches. */
Split *cause_plan_split(Hospital *hospital, Id id, const Filter *filter, Selection **entries,
                        GError **error);
Split *cause_split(Hospital *hospital, const Split *plan, const Selection *entries, const char *why,
                   const char *scope, GError **error);
