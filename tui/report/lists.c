#include "ward/report/lists.h"

#include "ward/store/audit/audit.h"
#include "ward/store/automation/alerts.h"
#include "ward/store/causes/causes.h"
#include "ward/store/entries/entries.h"
#include "ward/store/handoff/handoff.h"

/* Each column is its field, title, format, width, share of spare room, and turn to be shed. */

LAYOUT_DEFINE(entry_layout, entry_row_shape, {"id", "ID", CELL_ID, 5, 0, 0},
              {"state", "STATE", CELL_WORD, 6, 0, 0}, {"age_seconds", "AGE", CELL_PLAIN, 6, 0, 0},
              {"failures", "FAILS", CELL_PLAIN, 5, 0, 3}, {"reason", "REASON", CELL_WORD, 8, 0, 4},
              {"cause", "CAUSE", CELL_ID, 5, 0, 5}, {"owner", "OWNER", CELL_PLAIN, 8, 0, 2},
              {"route", "ROUTE", CELL_NAME, 14, 1, 1}, {"key", "KEY", CELL_KEY, 10, 1, 0},
              {"message", "MESSAGE", CELL_PLAIN, 19, 4, 0});

LAYOUT_DEFINE(cause_layout, cause_row_shape, {"id", "ID", CELL_ID, 3, 0, 0},
              {"backlog", "BACKLOG", CELL_PLAIN, 7, 0, 0},
              {"stake", "AT STAKE", CELL_OPTIONAL, 16, 3, 4},
              {"trend", "TREND", CELL_TREND, CAUSE_TREND_HOURS, 0, 6},
              {"flags", "FLAGS", CELL_WORD, 9, 0, 3},
              {"oldest_age_seconds", "OLDEST", CELL_PLAIN, 6, 0, 7},
              {"first_seen", "FIRST", CELL_AGO, 5, 0, 1}, {"last_seen", "LAST", CELL_AGO, 4, 0, 1},
              {"reason", "REASON", CELL_WORD, 8, 0, 5}, {"owner", "OWNER", CELL_PLAIN, 6, 0, 2},
              {"incident", "INCIDENT", CELL_ID, 8, 0, 8}, {"route", "ROUTE", CELL_NAME, 16, 2, 0},
              {"title", "CAUSE", CELL_PLAIN, 22, 8, 0}, {"note", "NOTE", CELL_OPTIONAL, 24, 2, 9});

static LAYOUT_DEFINE(cause_group_layout, cause_group_shape, {"name", "NAME", CELL_NAME, 24, 1, 0},
                     {"backlog", "BACKLOG", CELL_PLAIN, 7, 0, 0},
                     {"causes", "CAUSES", CELL_PLAIN, 6, 0, 0},
                     {"unowned", "UNOWNED", CELL_PLAIN, 7, 0, 2},
                     {"trend", "TREND", CELL_TREND, CAUSE_TREND_HOURS, 0, 3},
                     {"oldest_age_seconds", "OLDEST", CELL_PLAIN, 6, 0, 1},
                     {"first_seen", "FIRST", CELL_AGO, 5, 0, 0},
                     {"last_seen", "LAST", CELL_AGO, 4, 0, 0},
                     {"lag_words", "READER", CELL_OPTIONAL, 13, 0, 0});

static LAYOUT_DEFINE(incident_layout, cause_group_shape, {"term", "NAME", CELL_WORD, 12, 0, 0},
                     {"backlog", "BACKLOG", CELL_PLAIN, 7, 0, 0},
                     {"causes", "CAUSES", CELL_PLAIN, 6, 0, 1},
                     {"routes", "ROUTES", CELL_PLAIN, 6, 0, 0},
                     {"began_at", "BEGAN", CELL_PLAIN, 8, 0, 1},
                     {"trend", "TREND", CELL_TREND, CAUSE_TREND_HOURS, 0, 2},
                     {"last_seen", "LAST", CELL_AGO, 4, 0, 1},
                     {"title", "LARGEST CAUSE", CELL_PLAIN, 20, 8, 0});

const Layout *cause_layout_by(CauseGrouping by)
{
    return by == BY_CAUSE      ? &cause_layout
           : by == BY_INCIDENT ? &incident_layout
                               : &cause_group_layout;
}

LAYOUT_DEFINE(audit_layout, audit_row_shape, {"id", "ID", CELL_ID, 4, 0, 2},
              {"at", "AT", CELL_PLAIN, 12, 0, 0}, {"actor", "ACTOR", CELL_PLAIN, 9, 0, 0},
              {"action", "ACTION", CELL_WORD, 14, 0, 0},
              {"entries", "ENTRIES", CELL_PLAIN, 7, 0, 0}, {"batch", "BATCH", CELL_ID, 5, 0, 1},
              {"why", "WHY", CELL_PLAIN, 16, 2, 0}, {"summary", "DETAIL", CELL_PLAIN, 20, 1, 3});

LAYOUT_DEFINE(handoff_layout, handoff_shape, {"id", "ID", CELL_ID, 3, 0, 0},
              {"given_at", "GIVEN", CELL_PLAIN, 12, 0, 0}, {"giver", "FROM", CELL_PLAIN, 8, 0, 0},
              {"recipient", "TO", CELL_PLAIN, 8, 0, 1},
              {"accepted_by", "ACCEPTED BY", CELL_PLAIN, 11, 0, 0},
              {"backlog", "BACKLOG", CELL_PLAIN, 7, 0, 2}, {"scope", "SCOPE", CELL_PLAIN, 12, 1, 3},
              {"message", "MESSAGE", CELL_PLAIN, 20, 3, 0});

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
