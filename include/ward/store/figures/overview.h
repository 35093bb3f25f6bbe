/* The figures of docs/reference/figures.md, from the kept counts, so any backlog costs the same. */
#pragma once

#include "ward/core/filter/filter.h"
#include "ward/store/hospital/hospital.h"

enum { AGE_BAND_COUNT = 6 };

typedef struct {
    const char *label; /* "< 5m", "older" */
    const char *term;  /* the filter term that selects its entries */
    Duration below;    /* NONE for the last */
} AgeBand;

extern const AgeBand overview_age_bands[AGE_BAND_COUNT];

typedef struct {
    Row row;
    Instant at;
    char *route; /* or the scope in words; NULL for the whole hospital */

    int64_t backlog;
    json_t *by_state; /* read these two with the functions below */
    json_t *by_reason;
    int64_t unowned;
    int64_t repeats;      /* failed more than once */
    int64_t awaiting_fix; /* held */
    int64_t overdue;
    int64_t causes; /* that have a backlog */

    Duration oldest; /* the field "oldest_age_seconds"; these three are NONE without a backlog */
    Duration age_p50;
    Duration age_p95;
    GArray *age_bands; /* a count for each of overview_age_bands */

    /* Over the last 15 minutes. */
    double in_per_minute;
    double out_per_minute;
    bool growing;

    int64_t scheduled;      /* of the backlog, what batches and policies will send by themselves */
    Duration scheduled_for; /* until the last of that has settled, or NONE */
    Duration clears_in;     /* the same if that is the whole backlog; else NONE */

    Instant last_failure;
    int64_t lag; /* these two as in a CauseRow, for one route; else NONE and NULL */
    char *lag_words;

    /* Over the window. */
    Instant since; /* where its first step begins */
    Duration step;
    GArray *arrivals; /* for each step, oldest first: arrived and reopened */
    GArray *closures; /* resolved and discarded */
    int64_t arrived;
    int64_t resolved;
    int64_t discarded;
    int64_t reopened;
    int64_t sent;
    int64_t succeeded;
    int64_t returned;
    double replay_success;       /* percent; NAN without an outcome */
    Duration time_to_resolution; /* the mean; NONE without a resolution */
} Overview;
ROW_DECLARE(Overview, overview)

/* route is a route's name, or NULL for the scope. For the top causes, see causes_list(). */
Overview *overview_get(Hospital *hospital, const char *route, Duration window, GError **error);

int64_t overview_in_state(const Overview *overview, State state);    /* closed states too */
int64_t overview_of_reason(const Overview *overview, Reason reason); /* in the backlog */

/* The sums of the scope's whole backlog, in words; empty without amounts. Owned by the caller. */
char *overview_stake(Hospital *hospital, GError **error);

/* The names of all routes, sorted. Owned by the caller. */
GStrv overview_routes(Hospital *hospital, GError **error);
