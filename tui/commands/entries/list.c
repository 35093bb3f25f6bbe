/* ward list. */
#include "ward/commands/listing.h"
#include "ward/commands/table.h"
#include "ward/report/lists.h"

static bool put_entries(Call *call, const Rows *entries, GError **error G_GNUC_UNUSED)
{
    sink_rows(call->sink, &entry_layout, entries);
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
    .options = OPTIONS(OPTION_LIMIT),
    .roles = SET_OF(ROLE_VIEWER),
    .safe = true,
    .run = run,
};
