/* ward suspects. */
#include "ward/commands/listing.h"
#include "ward/commands/suspects/comparison.h"
#include "ward/commands/table.h"
#include "ward/core/text.h"

static void put_suspect(Call *call, const Comparison *comparison, const Suspect *suspect)
{
    g_autofree char *claim = text_escape(suspect->claim, -1, TEXT_ONE_LINE);
    g_autofree char *shares = comparison_shares(comparison, suspect);
    g_autofree char *filter = text_escape(suspect->filter, -1, TEXT_ONE_LINE);
    g_autoptr(Rows) lines = rows_new();
    lines_add(lines, TONE_PLAIN, "%s %s", claim, shares);
    if (suspect->filter)
        lines_add(lines, TONE_QUIET, "  %s", filter);
    else
        lines_add(lines, TONE_QUIET, "  as in entry %" G_GINT64_FORMAT, suspect->example);
    sink_page(call->sink, &suspect->row, lines);
}

static bool run(Call *call, GError **error)
{
    const EntryQuery query = listing_query(call, STATES_BACKLOG);
    g_autoptr(Comparison) comparison =
        comparison_make(call->hospital, call->config, &query, call->cancellable, error);
    if (!comparison)
        return false;
    for (guint i = 0; i < comparison->suspects->len; i++)
        put_suspect(call, comparison, suspect_at(comparison->suspects, i));
    if (!sink_flush(call->sink, error))
        return false;
    if (comparison->verdict)
        sink_say(call->sink, TONE_PLAIN, "%s", comparison->verdict);
    for (guint i = 0; i < comparison->basis->len; i++)
        sink_say(call->sink, line_at(comparison->basis, i)->tone, "%s",
                 line_at(comparison->basis, i)->text);
    return true;
}

const Command suspects_command = {
    .name = "suspects",
    .operands = "FILTER",
    .summary = "tell what sets these records apart from healthy ones",
    .operand = OPERAND_FILTER,
    .roles = SET_OF(ROLE_VIEWER),
    .safe = true,
    .run = run,
};
