#include "ward/report/alerts.h"

#include "ward/store/automation/alerts.h"

LAYOUT_DEFINE(alert_layout, alert_shape, {.field = "name", .title = "ALERT", .width = 8},
              {.field = "since", .title = "SINCE", .width = 8, .shed = 2},
              {.field = "silenced_until", .title = "SILENT UNTIL", .width = 12, .shed = 1},
              {.field = "message", .title = "MESSAGE", .width = 30, .grow = 3},
              {.field = "undelivered", .title = "UNDELIVERED", .width = 11, .grow = 1, .shed = 3});

LAYOUT_DEFINE(alert_history_layout, alert_shape, {.field = "name", .title = "ALERT", .width = 8},
              {.field = "since", .title = "SINCE", .width = 8, .shed = 1},
              {.field = "cleared_at", .title = "CLEARED", .width = 8},
              {.field = "message", .title = "MESSAGE", .width = 30, .grow = 3},
              {.field = "undelivered", .title = "UNDELIVERED", .width = 11, .grow = 1, .shed = 2});
