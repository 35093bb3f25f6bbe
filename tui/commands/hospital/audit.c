/* ward audit list and ward audit verify. */
#include "ward/store/audit/audit.h"
#include "ward/commands/call.h"
#include "ward/commands/entries/listed.h"
#include "ward/commands/listing.h"
#include "ward/commands/table.h"
#include "ward/core/text.h"
#include "ward/report/lists.h"
#include "ward/store/scope/emptied.h"

enum { STEP_ROWS = 1000 };

static bool say_emptied(Call *call, const AuditQuery *query, GError **error)
{
    g_autofree char *why = NULL;
    if (!emptied_audit(call->hospital, query->filter, query->people_only, &why, error))
        return false;
    if (why)
        sink_say(call->sink, TONE_WARN, "%s", why);
    return true;
}

static bool run_list(Call *call, GError **error)
{
    if (call_text(call, "format") && !listing_audit_export(call, (Export){.list = "audit"}, error))
        return false;
    if (call->listed)
        call->listed->usual = STATES_ANY;
    AuditQuery query = {.filter = call->filter, .people_only = call_flag(call, "people")};
    int64_t left = call_number(call, "limit") == NONE ? INT64_MAX : call_number(call, "limit");
    while (left > 0) {
        g_autoptr(Rows) rows = audit_page(call->hospital, &query, (int)MIN(left, STEP_ROWS), error);
        if (!rows)
            return false;
        listing_put(call, &audit_layout, rows, query.from == 0);
        if (!sink_flush(call->sink, error))
            return false;
        if (rows->len == 0 && query.from == 0)
            return say_emptied(call, &query, error);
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
    .run = run_list,
};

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
