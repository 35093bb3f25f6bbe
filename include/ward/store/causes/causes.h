/* The backlog by cause, reason, route or owner. */
#pragma once

#include "ward/core/filter/filter.h"
#include "ward/store/hospital/hospital.h"

enum { CAUSE_TREND_HOURS = 12 };

typedef enum { BY_CAUSE, BY_REASON, BY_ROUTE, BY_OWNER } CauseGrouping;

extern const char *const cause_grouping_names[];

typedef struct {
    Row row;
    Id id;
    Reason reason;
    char *title;
    char *route;
    char *owner;
    int64_t backlog; /* the entries that the filter matches */
    int64_t unowned;
    int64_t held;
    int64_t parked;
    GArray *trend;   /* arrivals in each of the last CAUSE_TREND_HOURS clock hours, oldest first */
    Duration oldest; /* the field "oldest_age_seconds"; of its whole backlog */
    Instant first_seen;
    Instant last_seen;
    bool is_new;
    bool spiking;
    bool overdue;
    char *flags; /* the three above in words, such as "NEW overdue"; or NULL */
    char *note;  /* the latest */
    char *note_by;
    Instant note_at;
    char *exception;
    char *frame;
    char *template;
    bool corrected;
} CauseRow;
ROW_DECLARE(CauseRow, cause_row)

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
} CauseGroup;
ROW_DECLARE(CauseGroup, cause_group)

/* Of CauseRow, largest first: the causes with entries that the filter matches. filter may be NULL,
 * and limit NONE. Reads only kept counts when entries_count_is_kept(). */
Rows *causes_list(Hospital *hospital, const Filter *filter, int64_t limit, GError **error);

/* Of CauseGroup, largest first. Not for BY_CAUSE. */
Rows *causes_regroup(Hospital *hospital, const Filter *filter, CauseGrouping by, GError **error);

/* Gives each cause that no person corrected the reason that the current rules give. For an admin.
 */
bool causes_reclassify(Hospital *hospital, GError **error);

/* Templates and titles again, for causes that are older than a mask. Needs the role admin. */
bool causes_mask(Hospital *hospital, GError **error);
