/* ward stats. */
#include "ward/commands/call.h"
#include "ward/commands/table.h"
#include "ward/core/names.h"
#include "ward/core/times.h"
#include "ward/report/overview_page.h"

static bool check_route(Hospital *hospital, const char *route, GError **error)
{
    g_auto(GStrv) routes = overview_routes(hospital, error);
    if (!routes)
        return false;
    if (g_strv_contains((const char *const *)routes, route))
        return true;
    const char *nearest = names_nearest((const char *const *)routes, route);
    return error_set(error, ERROR_NOT_FOUND, "route %s has had no failure\nhint: %s%s", route,
                     nearest ? "the nearest name is " : "see: ward causes --by route",
                     nearest ? nearest : "");
}

static bool run(Call *call, GError **error)
{
    const char *route = call_text(call, "route");
    Duration window = 6 * G_TIME_SPAN_HOUR;
    if (call_text(call, "window") &&
        !times_parse_duration(call_text(call, "window"), &window, error))
        return false;
    if (route && !check_route(call->hospital, route, error))
        return false;
    g_autoptr(Overview) overview = overview_get(call->hospital, route, window, error);
    if (!overview)
        return false;
    const CellContext cells = call_cells(call);
    g_autoptr(Rows) lines = overview_page(overview, &cells);
    sink_page(call->sink, &overview->row, lines);
    return true;
}

const Command stats_command = {
    .name = "stats",
    .summary = "show the backlog, its age, and whether it is shrinking",
    .options =
        OPTIONS({.name = "route", .kind = OPTION_TEXT, .value = "ROUTE", .help = "only this route"},
                {.name = "window",
                 .kind = OPTION_TEXT,
                 .value = "DURATION",
                 .help = "how far back to count; 6h unless given"}),
    .roles = SET_OF(ROLE_VIEWER),
    .safe = true,
    .run = run,
};
