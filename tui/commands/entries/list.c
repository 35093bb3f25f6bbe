/* ward list. */
#include "ward/commands/listing.h"
#include "ward/commands/table.h"
#include "ward/report/field_columns.h"
#include "ward/store/fields/values.h"

static bool put_entries(Call *call, const Rows *entries, GError **error)
{
    g_autoptr(FieldPaths) chosen = listing_paths(call, "columns", error);
    g_autoptr(FieldPaths) paths =
        chosen ? fields_attach(call->hospital, entries, chosen, chosen->len == 0, error) : NULL;
    if (!paths)
        return false;
    sink_rows(call->sink,
              field_columns_of_entries(hospital_rules(call->hospital), entries, paths, chosen->len),
              entries);
    return true;
}

static bool run(Call *call, GError **error)
{
    const EntryQuery query = listing_query(call, STATES_BACKLOG);
    return listing_walk(call, &query, put_entries, error) &&
           listing_point_to_successors(call, error);
}

const Command list_command = {
    .name = "list",
    .operands = "[FILTER]",
    .summary = "list entries, oldest first",
    .operand = OPERAND_FILTER,
    .options = OPTIONS(OPTION_COLUMNS, OPTION_LIMIT),
    .roles = SET_OF(ROLE_VIEWER),
    .safe = true,
    .run = run,
};
