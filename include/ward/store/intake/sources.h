/* Whether everything is arriving: the sources, what happened to them, and the workers. */
#pragma once

#include "ward/store/hospital/hospital.h"

typedef struct {
    Row row;
    Id id;
    char *name;
    char *transport;
    char *cluster;
    char *dialect; /* of its latest record; NULL before the first */
    int64_t lanes;
    int64_t lag;      /* positions not admitted yet; NONE for a source without lanes */
    int64_t admitted; /* dead letters, ever */
    int64_t rate;     /* admitted in the last minute */
    int64_t gaps;
    int64_t lost; /* positions in those gaps */
    int64_t notices;
    Instant added_at;
    Instant drained_at; /* all that it held then is in the hospital; NONE if it never was */
    char *status;       /* ok, behind, stale, error, or unread when no worker is reading it */
    bool stale;         /* the lag may have changed since it was measured */
    char *problem;
    bool is_warning; /* the problem is only a risk */
} SourceRow;
ROW_DECLARE(SourceRow, source_row)

typedef struct {
    Row row;
    Id id;
    Instant at;
    char *source;
    int64_t lane; /* or NONE */
    char *kind;   /* gap, recreated or foreign-marker */
    int64_t records;
    char *detail; /* one sentence */
} NoticeRow;
ROW_DECLARE(NoticeRow, notice_row)

typedef struct {
    Row row;
    Id id;
    char *login;
    char *host;
    int64_t pid;
    char *version;
    GStrv clusters;
    Instant started_at;
    char *problem;
} WorkerRow;
ROW_DECLARE(WorkerRow, worker_row)

/* Of SourceRow, by name. */
Rows *sources_list(Hospital *hospital, GError **error);

/* Of NoticeRow, newest first: of one source, or of all when it is NONE. */
Rows *sources_notices(Hospital *hospital, Id source, int64_t limit, GError **error);

/* Of WorkerRow: those that are alive. */
Rows *sources_workers(Hospital *hospital, GError **error);
