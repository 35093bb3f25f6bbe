/* ward audit list. */
#include "ward/commands/call.h"
#include "ward/commands/listing.h"
#include "ward/commands/table.h"
#include "ward/report/lists.h"

enum { STEP_ROWS = 1000 };

static bool run(Call *call, GError **error)
{
    if (call_text(call, "format") && !listing_audit_export(call, (Export){.list = "audit"}, error))
        return false;
    AuditQuery query = {.filter = call->filter, .people_only = call_flag(call, "people")};
    int64_t left = call_number(call, "limit") == NONE ? INT64_MAX : call_number(call, "limit");
    while (left > 0) {
        g_autoptr(Rows) rows = audit_page(call->hospital, &query, (int)MIN(left, STEP_ROWS), error);
        if (!rows)
            return false;
        listing_put(call, &audit_layout, rows, query.from == 0);
        if (!sink_flush(call->sink, error))
            return false;
        if (rows->len < STEP_ROWS)
            break;
        query.from = audit_row_at(rows, rows->len - 1)->id;
        left -= rows->len;
    }
    return true;
}

const Command audit_list_command = {
    .name = "audit list",
    .operands = "[FILTER]",
    .summary = "list who did what, when and why, newest first",
    .operand = OPERAND_AUDIT_FILTER,
    .options = OPTIONS(
        {.name = "people", .kind = OPTION_FLAG, .help = "leave out what workers did by themselves"},
        OPTION_LIMIT, OPTION_EXPORT_FORMAT),
    .roles = SET_OF(ROLE_VIEWER),
    .safe = true,
    .run = run,
};
