/* ward alert list and silence. */
#include "ward/commands/call.h"
#include "ward/commands/table.h"
#include "ward/core/times.h"
#include "ward/report/lists.h"
#include "ward/store/automation/alerts.h"

static bool run_list(Call *call, GError **error)
{
    const bool with_cleared = call_flag(call, "cleared");
    g_autoptr(Rows) alerts = alerts_list(call->hospital, with_cleared, error);
    if (!alerts)
        return false;
    if (alerts->len == 0)
        sink_say(call->sink, TONE_QUIET, "no alert is firing");
    sink_rows(call->sink, with_cleared ? &alert_history_layout : &alert_layout, alerts);
    return true;
}

static bool run_silence(Call *call, GError **error)
{
    const char *name = call->words[0];
    Duration duration = 0;
    Instant until = NONE;
    if (!times_parse_duration(call_text(call, "for"), &duration, error) ||
        !alerts_silence(call->hospital, name, duration, call_text(call, "why"), &until, error))
        return false;
    g_autofree char *time = times_format_full(until, call->config->zone);
    if (duration > 0)
        sink_say(call->sink, TONE_GOOD, "%s is silent until %s", name, time);
    else
        sink_say(call->sink, TONE_GOOD, "%s is no longer silent", name);
    return true;
}

const Command alert_list_command = {
    .name = "alert list",
    .summary = "list the alerts that fire",
    .options = OPTIONS(
        {.name = "cleared", .kind = OPTION_FLAG, .help = "also those cleared in the last 30 days"}),
    .roles = SET_OF(ROLE_VIEWER),
    .safe = true,
    .run = run_list,
};

const Command alert_silence_command = {
    .name = "alert silence",
    .operands = "NAME",
    .summary = "keep an alert quiet for a time",
    .operand = OPERAND_WORDS,
    .least_words = 1,
    .most_words = 1,
    .options = OPTIONS(
        {.name = "for",
         .kind = OPTION_TEXT,
         .value = "DURATION",
         .help = "how long, such as 2h; 0 ends a silence",
         .required = true},
        {.name = "why", .kind = OPTION_TEXT, .value = "TEXT", .help = "why, for the audit"}),
    .roles = SET_OF(ROLE_OPERATOR),
    .run = run_silence,
};
