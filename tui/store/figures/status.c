#include "ward/store/figures/status.h"

#include "ward/store/entries/masking.h"
#include "ward/store/query.h"
#include "ward/store/scope/scope.h"

SHAPE_DEFINE(status_shape, Status, FIELD(Status, at, INSTANT), FIELD(Status, backlog, INT),
             FIELD(Status, overdue, INT), FIELD(Status, workers, INT),
             FIELD(Status, worker_problems, TEXTS), FIELD(Status, sources, INT),
             FIELD(Status, source_problems, TEXTS), FIELD(Status, lag, INT),
             FIELD(Status, gaps, INT), FIELD(Status, gap_records, INT),
             FIELD(Status, batches_pending, INT), FIELD(Status, batches_to_approve, INT),
             FIELD(Status, batches_running, INT), FIELD(Status, batches_to_pass, INT),
             FIELD(Status, batches_paused, INT), FIELD(Status, batches_uncountersigned, INT),
             FIELD(Status, handoff, INT), FIELD(Status, handoff_from, TEXT),
             FIELD(Status, handoff_to, TEXT), FIELD(Status, handoff_at, INSTANT),
             FIELD(Status, alerts, TEXTS), FIELD(Status, lag_stale, BOOL),
             FIELD(Status, batches_to_approve_outside, INT), FIELD(Status, batches_waiting, INT),
             FIELD(Status, own_batches, TEXTS));

Status *status_get(Hospital *hospital, GError **error)
{
    const Scope *scope = scope_of(hospital);
    Status *status = status_of(query_row(hospital, "status",
                                         PG_ARGS(pg_ints(scope->routes), pg_ints(scope->sources)),
                                         &status_shape, error));
    if (status) {
        const Mask *mask = hospital_rules(hospital)->mask;
        masking_texts(mask, status->worker_problems);
        masking_texts(mask, status->source_problems);
        masking_texts(mask, status->alerts);
    }
    return status;
}
