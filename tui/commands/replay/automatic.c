/* ward automatic: the one switch for all automatic replay. */
#include "ward/commands/call.h"
#include "ward/commands/table.h"
#include "ward/commands/triage/triage_parts.h"
#include "ward/store/automation/policies.h"

static bool preview_switch(Call *call, Preview *preview, GError **error)
{
    const bool is_on = hospital_info(call->hospital)->automatic;
    const char *word = call->words && call->words[0] ? call->words[0] : is_on ? "off" : "on";
    const bool on = g_ascii_strcasecmp(word, "on") == 0;
    if (!on && g_ascii_strcasecmp(word, "off") != 0)
        return error_set(error, ERROR_USAGE, "'%s' is neither on nor off", word);
    if (on == is_on) {
        sink_say(call->sink, TONE_QUIET, "automatic replay is already %s", on ? "on" : "off");
        return true;
    }
    preview->question = g_strdup_printf("Turn automatic replay %s?", on ? "on" : "off");
    preview->bytes = g_bytes_new(&on, sizeof on);
    lines_add(preview->lines, TONE_PLAIN, "%s",
              on ? "Policies will replay entries as they fall due."
                 : "Policies will send nothing. Batches that people asked for go on.");
    return !on || triage_warn_of_retry(call, preview, "automatic", NULL, NULL, error);
}

static bool apply_switch(Call *call, const Preview *preview, GError **error)
{
    const bool on = *(const bool *)g_bytes_get_data(preview->bytes, NULL);
    bool changed = false;
    Id batch = NONE;
    if (!policies_switch(call->hospital, on, call_text(call, "why"), &changed, error) ||
        (changed && !policies_asked(call->hospital, &batch, error)))
        return false;
    g_autofree char *done = g_strdup_printf("automatic replay is %s %s",
                                            changed ? "now" : "already", on ? "on" : "off");
    g_autofree char *text = triage_with_retry(done, batch);
    sink_say(call->sink, on && batch == NONE ? TONE_GOOD : TONE_WARN, "%s", text);
    return true;
}

const Command automatic_command = {
    .name = "automatic",
    .operands = "[on|off]",
    .summary = "stop or start all automatic replay; alone, it toggles",
    .operand = OPERAND_WORDS,
    .most_words = 1,
    .options = OPTIONS(
        {.name = "why", .kind = OPTION_TEXT, .value = "TEXT", .help = "why, for the audit"}),
    .roles = SET_OF(ROLE_OPERATOR) | SET_OF(ROLE_ADMIN),
    .preview = preview_switch,
    .apply = apply_switch,
};
