/* How sources, their notices, the workers and a source's raw records are shown. */
#pragma once

#include "ward/report/layout.h"

/* A record as its source holds it. Every text is masked, escaped and cut to a few kilobytes. */
typedef struct {
    Row row;
    int64_t partition;
    int64_t offset;
    Instant time;
    int64_t size;
    char *key;
    char *value;
    GStrv headers; /* each "name=value" */
    char *problem; /* why it cannot be read, or NULL */
} TailRow;
ROW_DECLARE(TailRow, tail_row)

/* Of SourceRow, NoticeRow, WorkerRow and TailRow. */
extern const Layout source_layout;
extern const Layout notice_layout;
extern const Layout worker_layout;
extern const Layout tail_layout;
