/* ward causes. */
#include "ward/store/causes/causes.h"

#include "ward/commands/call.h"
#include "ward/commands/listing.h"
#include "ward/commands/table.h"
#include "ward/core/names.h"
#include "ward/report/lists.h"

static bool run(Call *call, GError **error)
{
    const char *grouping = call_text(call, "by");
    const CauseGrouping by =
        grouping ? (CauseGrouping)names_find(cause_grouping_names, grouping) : BY_CAUSE;
    const int64_t limit = call_number(call, "limit");
    g_autoptr(Rows) rows = by == BY_CAUSE
                               ? causes_list(call->hospital, call->filter, limit, error)
                               : causes_regroup(call->hospital, call->filter, by, limit, error);
    if (rows && by == BY_CAUSE && !causes_find_incidents(call->hospital, rows, error))
        return false;
    if (!rows || (call_text(call, "format") &&
                  !listing_audit_export(call, (Export){.list = "causes"}, error)))
        return false;
    if (rows->len == 0 && limit != 0 && !call_say_emptied(call, STATES_BACKLOG, error))
        return false;
    listing_put(call, cause_layout_by(by), rows, true);
    return listing_point_to_successors(call, error);
}

const Command causes_command = {
    .name = "causes",
    .operands = "[FILTER]",
    .summary = "list what is failing, largest first",
    .operand = OPERAND_FILTER,
    .options = OPTIONS({.name = "by",
                        .kind = OPTION_TEXT,
                        .value = "WHAT",
                        .help = "group by cause, reason, route, owner, incident or team",
                        .choices = cause_grouping_names},
                       OPTION_LIMIT, OPTION_EXPORT_FORMAT),
    .roles = SET_OF(ROLE_VIEWER),
    .safe = true,
    .run = run,
};
