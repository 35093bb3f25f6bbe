/* The facts of one incident (docs/guide/handoff.md#timeline). */
#pragma once

#include "ward/core/filter/filter.h"
#include "ward/store/hospital/hospital.h"

/* An instant is NONE for what has not happened. */
typedef struct {
    Row row;
    int64_t entries;
    int64_t earlier; /* those that failed before `since` */
    int64_t causes;
    int64_t routes;

    Instant first_at; /* the first failure, and its cause */
    Id cause;
    char *route;
    char *title;
    Instant last_at; /* when the newest entry failed */
    int64_t busiest; /* the most failures in a minute */

    Instant curve_from;
    Instant curve_until;
    GArray *curve; /* of int64_t: the largest backlog in each of its equal stretches */
    Instant peak_at;
    int64_t peak;

    Instant alerted_at;
    char *first_alert;
    bool alerts_gone; /* it is older than the oldest alerts that are kept */
    Instant acted_at; /* the first thing that a person did */
    char *first_actor;
    Instant owned_at;
    char *owner;
    char *owner_on_arrival;

    Instant closed_at; /* the last resolution or discard */
    int64_t backlog;
    int64_t resolved;
    int64_t discarded;
} Incident;
ROW_DECLARE(Incident, incident)

/* Audit records that are alike, or the alerts of one rule. */
typedef struct {
    Row row;
    Instant at; /* of the first, and of the last */
    Instant until;
    int64_t times;
    char *action;    /* the audit's; also "alert", and "canary" for the sends of one */
    char *actor;     /* NULL for a worker */
    char *why;       /* the latest */
    char *about;     /* an owner, evidence, reason, link or undone action; an alert's name */
    int64_t covered; /* of the incident's entries; NONE if it was done to a batch or cause */
    Id batch;        /* NONE for those of a policy, which are counted together */
    int64_t batches;
    bool automatic;
    bool emergency;
    Instant cleared_at; /* of alerts; NONE while one fires */
} Happening;
ROW_DECLARE(Happening, happening)

typedef struct {
    Incident *incident; /* NULL when the filter matches nothing */
    Rows *happenings;   /* oldest first */
    Instant since;
} Timeline;

/* Of the entries, in any state unless the filter says otherwise, that were in the backlog at some
 * time from `since` to `until`. Each of those may be NONE. */
Timeline *timeline_read(Hospital *hospital, const Filter *filter, Instant since, Instant until,
                        GError **error);
void timeline_free(Timeline *timeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Timeline, timeline_free)
