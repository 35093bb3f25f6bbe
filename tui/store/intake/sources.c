#include "ward/store/intake/sources.h"

#include "ward/store/query.h"
#include "ward/store/scope/scope.h"

SHAPE_DEFINE(source_row_shape, SourceRow, FIELD(SourceRow, id, INT), FIELD(SourceRow, name, TEXT),
             FIELD(SourceRow, transport, TEXT), FIELD(SourceRow, cluster, TEXT),
             FIELD(SourceRow, dialect, TEXT), FIELD(SourceRow, lanes, INT),
             FIELD(SourceRow, lag, INT), FIELD(SourceRow, admitted, INT),
             FIELD(SourceRow, rate, INT), FIELD(SourceRow, gaps, INT), FIELD(SourceRow, lost, INT),
             FIELD(SourceRow, notices, INT), FIELD(SourceRow, added_at, INSTANT),
             FIELD(SourceRow, drained_at, INSTANT), FIELD(SourceRow, status, TEXT),
             FIELD(SourceRow, problem, MASKED), FIELD(SourceRow, stale, BOOL),
             FIELD(SourceRow, is_warning, BOOL));

SHAPE_DEFINE(notice_row_shape, NoticeRow, FIELD(NoticeRow, id, INT), FIELD(NoticeRow, at, INSTANT),
             FIELD(NoticeRow, source, TEXT), FIELD(NoticeRow, lane, INT),
             FIELD(NoticeRow, kind, TEXT), FIELD(NoticeRow, records, INT),
             FIELD(NoticeRow, detail, TEXT));

SHAPE_DEFINE(worker_row_shape, WorkerRow, FIELD(WorkerRow, id, INT), FIELD(WorkerRow, login, TEXT),
             FIELD(WorkerRow, host, TEXT), FIELD(WorkerRow, pid, INT),
             FIELD(WorkerRow, version, TEXT), FIELD(WorkerRow, clusters, TEXTS),
             FIELD(WorkerRow, started_at, INSTANT), FIELD(WorkerRow, problem, MASKED));

Rows *sources_list(Hospital *hospital, GError **error)
{
    return query_rows(hospital, "sources_list", PG_ARGS(pg_ints(scope_of(hospital)->sources)),
                      &source_row_shape, error);
}

Rows *sources_notices(Hospital *hospital, Id source, int64_t limit, GError **error)
{
    return query_rows(hospital, "sources_notices",
                      PG_ARGS(pg_int(source), pg_int(limit), pg_ints(scope_of(hospital)->sources)),
                      &notice_row_shape, error);
}

Rows *sources_workers(Hospital *hospital, GError **error)
{
    return query_rows(hospital, "sources_workers", NULL, &worker_row_shape, error);
}
