#include "ward/report/sources.h"

#include "ward/store/intake/sources.h"

SHAPE_DEFINE(tail_row_shape, TailRow, FIELD(TailRow, partition, INT), FIELD(TailRow, offset, INT),
             FIELD(TailRow, time, INSTANT), FIELD(TailRow, size, INT), FIELD(TailRow, key, TEXT),
             FIELD(TailRow, value, TEXT), FIELD(TailRow, headers, TEXTS),
             FIELD(TailRow, problem, TEXT));

LAYOUT_DEFINE(source_layout, source_row_shape,
              {.field = "name", .title = "SOURCE", .format = CELL_NAME, .width = 16, .grow = 2},
              {.field = "cluster", .title = "CLUSTER", .width = 7, .grow = 1, .shed = 5},
              {.field = "status", .title = "STATUS", .format = CELL_WORD, .width = 6},
              {.field = "dialect", .title = "DIALECT", .width = 8, .grow = 1, .shed = 3},
              {.field = "admitted", .title = "ADMITTED", .width = 10, .shed = 4},
              {.field = "rate", .title = "PER MIN", .width = 9, .shed = 2},
              {.field = "lag", .title = "LAG", .format = CELL_MEASURED, .width = 9},
              {.field = "lost", .title = "LOST", .width = 7, .shed = 1},
              {.field = "problem", .title = "PROBLEM", .width = 12, .grow = 4});

LAYOUT_DEFINE(notice_layout, notice_row_shape, {.field = "at", .title = "WHEN", .width = 12},
              {.field = "source", .title = "SOURCE", .format = CELL_NAME, .width = 16, .grow = 1},
              {.field = "lane", .title = "PARTITION", .format = CELL_ID, .width = 9, .shed = 2},
              {.field = "kind", .title = "NOTICE", .format = CELL_WORD, .width = 14, .shed = 1},
              {.field = "detail", .title = "DETAIL", .width = 24, .grow = 4});

LAYOUT_DEFINE(worker_layout, worker_row_shape,
              {.field = "host", .title = "WORKER", .width = 12, .grow = 1},
              {.field = "pid", .title = "PID", .format = CELL_ID, .width = 7},
              {.field = "login", .title = "LOGIN", .width = 8, .grow = 1, .shed = 2},
              {.field = "version", .title = "VERSION", .width = 7, .shed = 4},
              {.field = "clusters", .title = "CLUSTERS", .width = 8, .grow = 1, .shed = 3},
              {.field = "started_at", .title = "STARTED", .width = 12, .shed = 1},
              {.field = "problem", .title = "PROBLEM", .width = 12, .grow = 4});

LAYOUT_DEFINE(
    tail_layout, tail_row_shape, {.field = "time", .title = "TIME", .width = 12},
    {.field = "partition", .title = "PARTITION", .format = CELL_ID, .width = 9, .shed = 2},
    {.field = "offset", .title = "OFFSET", .format = CELL_ID, .width = 9},
    {.field = "size", .title = "SIZE", .format = CELL_SIZE, .width = 10, .shed = 1},
    {.field = "key", .title = "KEY", .width = 10, .grow = 1},
    {.field = "value", .title = "VALUE", .width = 20, .grow = 4});
