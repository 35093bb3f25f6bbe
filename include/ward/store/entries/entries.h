/* Listing and counting entries. Pages go by key, so their cost does not depend on their place. */
#pragma once

#include "ward/core/filter/filter.h"
#include "ward/store/hospital/hospital.h"

/* Its cause, message and source are those of its latest failure. */
typedef struct {
    Row row;
    Id id;
    int64_t version;
    State state;
    Reason reason;
    Id cause;
    char *owner;
    char *key;
    char *source;
    char *route;
    char *team;
    char *topic; /* the origin, as are the next three */
    int64_t partition;
    int64_t offset;
    char *group;
    char *exception; /* the root */
    char *message;
    char *correlation_id;
    int64_t failures;
    int64_t replays;
    int64_t edits;
    int64_t size; /* NONE without a payload */
    Duration age; /* the field "age_seconds" */
    Instant failed_at;
    Instant last_failed_at;
    Instant changed_at;
    Instant wake_at;
    Instant next_attempt; /* by a policy */
    bool overdue;
    bool historic;
    bool effect_unknown; /* one of its failures may have taken effect */
    bool withheld;       /* from policies, until an approver agrees */
    char *evidence;
    Id batch;       /* its latest */
    char *note;     /* its latest */
    json_t *fields; /* NULL until fields_attach() */
} EntryRow;
ROW_DECLARE(EntryRow, entry_row)

/* SORT_AGE and SORT_ID follow an index; the others scan what the filter matches. */
typedef enum {
    SORT_AGE,
    SORT_ID,
    SORT_STATE,
    SORT_REASON,
    SORT_CAUSE,
    SORT_FAILURES,
    SORT_OWNER,
    SORT_ROUTE,
    SORT_KEY,
    SORT_MESSAGE,
    SORT_CHANGED,
    SORT_COUNT,
} EntrySort;

/* The field of EntryRow that each sorts by; ended by NULL. */
extern const char *const entries_sort_fields[];

/* All zero but the filter: the backlog from its start, oldest first. Pointers are borrowed. */
typedef struct {
    const Filter *filter;
    StateSet usual;      /* as for filter_states(); 0 is the backlog */
    const GArray *among; /* of Id: only these, if it is set; a walk goes on borrowing it */
    EntrySort sort;
    bool reversed;        /* newest or greatest first */
    const EntryRow *from; /* need not match any more; NULL is the start, or the end if backward */
    bool inclusive;       /* of `from` */
    bool backward;        /* the rows before `from` */
} EntryQuery;

/* Whether the filter has terms that are decided entry by entry, so that a page can take long. Use
 * a walk then, to show rows as they are found. */
bool entries_scans(const Filter *filter);

/* The order in which reading every match costs least: by age, or by id if any may be closed. */
EntrySort entries_cheapest_sort(const Filter *filter, StateSet usual);

/* The ids of as many EntryRows, from `first` on, as have payloads that fit in memory together. */
GArray *entries_payload_run(const Rows *rows, guint first);

/* A query read in steps of one short statement each. It keeps its own copy of the query. */
typedef struct EntryWalk EntryWalk;
EntryWalk *entries_walk_new(const EntryQuery *query);
void entries_walk_free(EntryWalk *walk);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EntryWalk, entries_walk_free)

/* The next EntryRows in the direction of travel: at most `limit`, and maybe none before the end. */
Rows *entries_walk_step(EntryWalk *walk, Hospital *hospital, int limit, GError **error);
bool entries_walk_done(const EntryWalk *walk);
int64_t entries_walk_seen(const EntryWalk *walk); /* entries looked at, for progress */

/* How many a walk has to look at. Equal to the count unless the filter scans. */
bool entries_count_candidates(Hospital *hospital, const Filter *filter, StateSet usual,
                              int64_t *count, GError **error);

/* Whether the kept counts can answer entries_count(), which then costs the same at any backlog. */
bool entries_count_is_kept(const Filter *filter);
bool entries_count(Hospital *hospital, const Filter *filter, StateSet usual, int64_t *count,
                   GError **error);

/* How many of ids (of Id) the filter matches. */
bool entries_count_among(Hospital *hospital, const Filter *filter, StateSet usual,
                         const GArray *ids, int64_t *count, GError **error);
