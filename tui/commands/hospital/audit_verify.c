#include "ward/commands/call.h"
#include "ward/commands/table.h"
#include "ward/core/text.h"
#include "ward/store/audit/chain.h"

static bool run_verify(Call *call, GError **error)
{
    const char *head = call_text(call, "head");
    if (head && !g_regex_match_simple("^[[:xdigit:]]{12,64}$", head, 0, 0))
        return error_set(
            error, ERROR_USAGE,
            "--head is not 12 to 64 hex digits\nhint: copy it from a handoff, or from an earlier `ward audit verify`");
    g_autoptr(ChainVerdict) verdict = chain_verify(call->hospital, head, error);
    if (!verdict)
        return false;

    g_autoptr(Rows) lines = rows_new();
    g_autofree char *chained = text_plural(verdict->chained, "record", "records");
    g_autofree char *unchained =
        text_plural(verdict->unchained, "newer record waits", "newer records wait");
    if (verdict->intact)
        lines_add(lines, TONE_GOOD, "The audit is intact: %s, head %s", chained,
                  verdict->head ? verdict->head : "none yet");
    if (verdict->unchained > 0)
        lines_add(lines, TONE_WARN, "%s for a worker to extend the chain.", unchained);
    sink_page(call->sink, &verdict->row, lines);
    if (verdict->intact)
        return true;
    g_autofree char *subject =
        verdict->record == NONE
            ? g_strdup("the audit's chain")
            : g_strdup_printf("audit record %" G_GINT64_FORMAT, verdict->record);
    return error_set(
        error, ERROR_FAILED,
        "%s %s\nhint: only the database's owner or a superuser can do that; compare with a backup",
        subject, verdict->problem);
}

const Command audit_verify_command = {
    .name = "audit verify",
    .summary = "check that no audit record was altered or removed",
    .options = OPTIONS({.name = "head",
                        .kind = OPTION_TEXT,
                        .value = "HASH",
                        .help = "a head noted earlier, which the chain must still contain"}),
    .roles = SET_OF(ROLE_VIEWER),
    .safe = true,
    .run = run_verify,
};
