/* What the console's header and banners say, from one cheap query. */
#pragma once

#include "ward/store/hospital/hospital.h"

typedef struct {
    Row row;
    Instant at;
    int64_t backlog;
    int64_t overdue;

    int64_t workers;       /* alive */
    GStrv worker_problems; /* "host: problem"; the lists here are masked, and never NULL */
    int64_t sources;
    GStrv source_problems; /* "source: problem" */
    int64_t lag;
    bool lag_stale; /* that of some source is */
    int64_t gaps;   /* in the last day */
    int64_t gap_records;

    int64_t batches_pending;    /* waiting for approval */
    int64_t batches_to_approve; /* those of them that another login asked for */
    int64_t batches_running;    /* approved or running */
    int64_t batches_waiting;    /* of those, for a time or a downstream */
    GStrv own_batches;          /* what has lately become of the login's own requests */
    int64_t batches_to_pass;    /* those of them whose canary waits for a person */
    int64_t batches_paused;
    int64_t batches_uncountersigned;    /* emergency ones */
    int64_t batches_to_approve_outside; /* the scope, unlike all the others */

    Id handoff; /* the latest, if it is not accepted yet */
    char *handoff_from;
    char *handoff_to;
    Instant handoff_at;

    /* The messages of those that fire and are not silenced, newest first. The newest of each name
     * comes before the rest, so that a flood of one buries no other. */
    GStrv alerts;
} Status;
ROW_DECLARE(Status, status)

Status *status_get(Hospital *hospital, GError **error);
