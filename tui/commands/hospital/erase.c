#include "ward/commands/triage/triage_parts.h"

#include "ward/commands/table.h"
#include "ward/store/audit/retention.h"

static bool preview_erase(Call *call, Preview *preview, GError **error)
{
    if (!triage_preview(call, preview, call_select(call, STATES_ANY, error), error))
        return false;
    triage_caution(call, preview, STATES_WAITING | STATES_CLOSED);
    lines_add(preview->lines, TONE_BAD, "This cannot be undone, and they can never be replayed.");
    return triage_ask(preview, "Erase the payload, key and messages of", NULL, error);
}

static bool apply_erase(Call *call, const Preview *preview, GError **error)
{
    return triage_report(
        call, retention_erase(call->hospital, preview->entries, call_text(call, "why"), error),
        "erased", error);
}

const Command erase_command = {
    .name = "erase",
    .operands = "FILTER",
    .summary = "remove the payload, key and messages of entries for good",
    .operand = OPERAND_FILTER,
    .options = OPTIONS(OPTION_WHY),
    .roles = SET_OF(ROLE_ADMIN),
    .preview = preview_erase,
    .apply = apply_erase,
};
