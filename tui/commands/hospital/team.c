/* ward team list. */
#include "ward/commands/table.h"
#include "ward/store/teams/teams.h"

static LAYOUT_DEFINE(team_layout, team_shape, {"name", "TEAM", CELL_PLAIN, 10, 1, 0},
                     {"mine", "MINE", CELL_PLAIN, 4, 0, 0},
                     {"backlog", "BACKLOG", CELL_PLAIN, 7, 0, 0},
                     {"threshold", "THRESHOLD", CELL_PLAIN, 9, 0, 2},
                     {"routes", "ROUTES", CELL_PLAIN, 12, 2, 0},
                     {"approvers", "APPROVERS", CELL_PLAIN, 10, 2, 0},
                     {"members", "MEMBERS", CELL_PLAIN, 10, 3, 1});

static bool run_list(Call *call, GError **error)
{
    g_autoptr(Rows) teams = teams_list(call->hospital, error);
    if (!teams)
        return false;
    sink_rows(call->sink, &team_layout, teams);
    if (teams->len == 0)
        sink_say(call->sink, TONE_QUIET, "the rules have no [team], so every route is everyone's");
    return true;
}

const Command team_list_command = {
    .name = "team list",
    .summary = "list the teams, their routes, and who is in them at this moment",
    .roles = SET_OF(ROLE_VIEWER),
    .safe = true,
    .run = run_list,
};
