/* The backlog by cause, reason, route, owner or incident. */
#pragma once

#include "ward/core/filter/filter.h"
#include "ward/store/hospital/hospital.h"

enum { CAUSE_TREND_HOURS = 12 };

typedef enum { BY_CAUSE, BY_REASON, BY_ROUTE, BY_OWNER, BY_INCIDENT, BY_TEAM } CauseGrouping;

extern const char *const cause_grouping_names[];

typedef struct {
    Row row;
    Id id;
    Reason reason;
    char *title;
    char *route;
    char *team;
    char *owner;
    int64_t backlog; /* the entries that the filter matches */
    int64_t unowned;
    int64_t held;
    int64_t parked;
    GArray *trend;   /* arrivals in each of the last CAUSE_TREND_HOURS clock hours, oldest first */
    Duration oldest; /* the field "oldest_age_seconds"; of its whole backlog */
    Instant first_seen;
    Instant last_seen;
    bool arriving;           /* it failed within the last 5 minutes */
    Instant route_last_seen; /* of any cause of its route */
    int64_t lag;             /* of its route's reader; NONE when that is unknown or stale */
    char *lag_words;         /* "lag 12", "depth 3", "lag unknown" or "lag stale" */
    bool is_new;
    bool spiking;
    bool overdue;
    char *flags; /* what stands out, in words, such as "NEW overdue"; or NULL */
    char *note;  /* the latest */
    char *note_by;
    Instant note_at;
    char *exception;
    char *frame;
    char *template;
    bool corrected;
    bool muted;
    Instant muted_until; /* NONE unless it is muted */
    Instant fixed_at;
    bool regressed;
    GStrv links;
    Id incident;     /* NONE until causes_find_incidents() */
    char *stake;     /* "310,442.10 EUR and 9,120.00 USD"; NULL where the route has no amount */
    json_t *amounts; /* the same for programs: per, entries and sum */
} CauseRow;
ROW_DECLARE(CauseRow, cause_row)

/* Also for the shape of a record that starts with a CauseRow. */
#define CAUSE_ROW_FIELDS                                                                         \
    FIELD(CauseRow, id, INT), FIELD_OF(CauseRow, reason, reason_names),                          \
        FIELD(CauseRow, title, MASKED), FIELD(CauseRow, route, TEXT),                            \
        FIELD(CauseRow, owner, TEXT), FIELD(CauseRow, backlog, INT),                             \
        FIELD(CauseRow, unowned, INT), FIELD(CauseRow, held, INT), FIELD(CauseRow, parked, INT), \
        FIELD(CauseRow, trend, INTS),                                                            \
        FIELD_NAMED(CauseRow, oldest, DURATION, "oldest_age_seconds"),                           \
        FIELD(CauseRow, first_seen, INSTANT), FIELD(CauseRow, last_seen, INSTANT),               \
        FIELD_NAMED(CauseRow, is_new, BOOL, "new"), FIELD(CauseRow, spiking, BOOL),              \
        FIELD(CauseRow, overdue, BOOL), FIELD(CauseRow, flags, TEXT),                            \
        FIELD(CauseRow, note, MASKED), FIELD(CauseRow, note_by, TEXT),                           \
        FIELD(CauseRow, note_at, INSTANT), FIELD(CauseRow, exception, MASKED),                   \
        FIELD(CauseRow, frame, MASKED), FIELD(CauseRow, template, MASKED),                       \
        FIELD(CauseRow, corrected, BOOL), FIELD(CauseRow, muted, BOOL),                          \
        FIELD(CauseRow, muted_until, INSTANT), FIELD(CauseRow, fixed_at, INSTANT),               \
        FIELD(CauseRow, regressed, BOOL), FIELD(CauseRow, links, TEXTS),                         \
        FIELD(CauseRow, incident, INT), FIELD(CauseRow, stake, TEXT),                            \
        FIELD(CauseRow, amounts, JSON), FIELD(CauseRow, arriving, BOOL),                         \
        FIELD(CauseRow, route_last_seen, INSTANT), FIELD(CauseRow, lag, INT),                    \
        FIELD(CauseRow, lag_words, TEXT), FIELD(CauseRow, team, TEXT)

typedef struct {
    Row row;
    char *name; /* the reason, route or owner; "none" for no owner */
    char *term; /* the filter term that selects its entries */
    int64_t backlog;
    int64_t causes;
    int64_t unowned;
    GArray *trend;
    Duration oldest; /* the field "oldest_age_seconds" */
    Instant first_seen;
    Instant last_seen;
    int64_t lag; /* these two as in a CauseRow, and only by route */
    char *lag_words;
    /* Only by incident, where a cause that is in none is a group by itself. */
    int64_t routes;
    GArray *cause_ids;
    char *title; /* of its largest cause */
    Instant began_at;
    bool muted; /* all its causes are */
} CauseGroup;
ROW_DECLARE(CauseGroup, cause_group)

/* Of CauseRow, largest first and muted last: the causes with entries that the filter matches.
 * filter may be NULL, and limit NONE. Reads only kept counts when entries_count_is_kept(). */
Rows *causes_list(Hospital *hospital, const Filter *filter, int64_t limit, GError **error);

/* Sets `incident` in each CauseRow. It reads every current cause, so it is only for where that
 * shows. */
bool causes_find_incidents(Hospital *hospital, const Rows *causes, GError **error);

/* Of CauseGroup, largest first. Not for BY_CAUSE. limit may be NONE. */
Rows *causes_regroup(Hospital *hospital, const Filter *filter, CauseGrouping by, int64_t limit,
                     GError **error);

/* All the matches as one group, of which only `backlog` and `causes` are set. */
CauseGroup *causes_total(Hospital *hospital, const Filter *filter, GError **error);

/* Gives each cause that no person corrected the reason that the current rules give. For an admin.
 */
bool causes_reclassify(Hospital *hospital, GError **error);

/* Templates and titles again, for causes that are older than a mask. Needs the role admin. */
bool causes_mask(Hospital *hospital, GError **error);
