/* Reading stored letters again, with today's dialects and grouping. Needs the role operator. */
#pragma once

#include "ward/store/entries/selection.h"

/* What it did, or would do. The numbers count entries. */
typedef struct {
    Row row;
    bool dry_run;
    Id audit; /* the last, of a change that took several; likewise the retry batch */
    Id batch;
    int64_t entries;
    int64_t changed;
    int64_t moved;      /* those of them that are in another cause */
    int64_t stale;      /* left alone: changed since they were seen */
    int64_t ineligible; /* left alone: queued or sent */
    int64_t unread;  /* left alone: the letter is gone, or today's rules cannot read or keep it */
    int64_t unknown; /* in no dialect, even so */
    int64_t retried; /* that a policy gains */
    char *approval_for;
    json_t *moves; /* objects: entries, from_cause, cause (null until it exists), route, reason,
                      title */
    json_t *suggestions; /* [dialect] sections, one for each source of unknown letters at most */
} Regrouping;
ROW_DECLARE(Regrouping, regrouping)

typedef struct {
    int64_t rules_version; /* that the preview saw */
    const char *why;
    const char *scope;
} RegroupOrder;

/* Without an order it changes nothing; with one it needs the role admin too. A large selection is
 * committed in parts. */
Regrouping *regroup_run(Hospital *hospital, const Selection *entries, const RegroupOrder *order,
                        GError **error);
