/* ward regroup: stored failures, read again. */
#include "ward/store/causes/regroup.h"

#include "ward/commands/table.h"
#include "ward/commands/triage/triage_parts.h"
#include "ward/core/text.h"

enum { MOVES_SHOWN = 10 };

static void add_count(Rows *lines, Tone tone, int64_t count, const char *what)
{
    g_autofree char *entries = text_plural(count, "entry", "entries");
    if (count > 0)
        lines_add(lines, tone, "%s %s", entries, what);
}

static void add_moves(Rows *lines, const json_t *moves)
{
    for (size_t i = 0; i < MIN(json_array_size(moves), MOVES_SHOWN); i++) {
        const json_t *move = json_array_get(moves, i);
        const Id cause = json_integer_value(json_object_get(move, "cause"));
        g_autofree char *count = text_count(json_integer_value(json_object_get(move, "entries")));
        g_autofree char *to =
            cause ? g_strdup_printf("cause %" G_GINT64_FORMAT, cause) : g_strdup("a new cause");
        g_autofree char *title =
            text_escape(json_string_value(json_object_get(move, "title")), -1, TEXT_ONE_LINE);
        g_autofree char *route =
            text_escape(json_string_value(json_object_get(move, "route")), -1, TEXT_ONE_LINE);
        lines_add(lines, TONE_PLAIN, "%7s  from cause %" G_GINT64_FORMAT " to %s, of route %s",
                  count, (Id)json_integer_value(json_object_get(move, "from_cause")), to, route);
        lines_add(lines, TONE_QUIET, "%7s  %s: %s", "",
                  json_string_value(json_object_get(move, "reason")), title);
    }
    if (json_array_size(moves) > MOVES_SHOWN)
        lines_add(lines, TONE_QUIET, "%7s  and %zu more", "", json_array_size(moves) - MOVES_SHOWN);
}

static void describe(const Regrouping *result, Rows *lines, Rows *warnings)
{
    add_moves(lines, result->moves);
    add_count(lines, TONE_PLAIN, result->changed - result->moved,
              "read differently, in the same cause");
    add_count(lines, TONE_QUIET,
              result->entries - result->changed - result->stale - result->ineligible -
                  result->unread,
              "read the same as before");
    add_count(warnings, TONE_WARN, result->ineligible, "left alone: queued or sent");
    add_count(warnings, TONE_WARN, result->stale, "left alone: changed by someone else meanwhile");
    add_count(warnings, TONE_WARN, result->unread,
              "left alone: the letter is gone, or the rules lack its dialect or forbid storing it");
    g_autofree char *gained =
        result->approval_for ? g_strdup_printf("for a policy to replay, which needs approval: %s",
                                               result->approval_for)
                             : g_strdup("for a policy to replay");
    add_count(warnings, TONE_WARN, result->retried, gained);
    add_count(lines, TONE_WARN, result->unknown, "in no dialect");
    if (json_array_size(result->suggestions) > 0)
        lines_add(lines, TONE_PLAIN, "Check this guess, add it to the rules, and regroup again:");
    for (size_t i = 0; i < json_array_size(result->suggestions); i++)
        lines_add(lines, TONE_PLAIN, "\n%s",
                  json_string_value(json_array_get(result->suggestions, i)));
}

static void report(Call *call, const Regrouping *result, const char *heading)
{
    g_autoptr(Rows) lines = rows_new();
    lines_add(lines, TONE_HEADING, "%s", heading);
    describe(result, lines, lines);
    sink_page(call->sink, &result->row, lines);
}

static bool preview_regroup(Call *call, Preview *preview, GError **error)
{
    const bool dry_run = call_flag(call, "dry-run");
    if (!dry_run && !SET_HAS(hospital_roles(call->hospital), ROLE_ADMIN))
        return error_set(error, ERROR_REFUSED,
                         "regroup needs the role admin too, which %s does not have\n"
                         "hint: --dry-run shows what it would do",
                         hospital_info(call->hospital)->login);
    preview->entries = call_select(call, STATES_BACKLOG, error);
    if (!preview->entries)
        return false;
    if (selection_count(preview->entries) == 0)
        return error_set(error, ERROR_NOT_FOUND,
                         "no entry matches\nhint: try the filter with `ward list`");
    g_autoptr(Regrouping) result = regroup_run(call->hospital, preview->entries, NULL, error);
    if (!result)
        return false;
    if (dry_run || result->changed == 0) {
        report(call, result, dry_run ? "Dry run: nothing was changed" : "Nothing to change");
        return true;
    }
    preview->count = result->changed;
    preview->bytes = g_bytes_new(&hospital_info(call->hospital)->rules_version, sizeof(int64_t));
    describe(result, preview->lines, preview->warnings);
    return triage_ask(preview, "Regroup", NULL, error);
}

static bool apply_regroup(Call *call, const Preview *preview, GError **error)
{
    g_autofree char *scope = call_scope(call);
    const RegroupOrder order = {*(const int64_t *)g_bytes_get_data(preview->bytes, NULL),
                                call_text(call, "why"), scope};
    g_autoptr(Regrouping) result = regroup_run(call->hospital, preview->entries, &order, error);
    if (!result)
        return false;
    const Change change = {.batch = NONE, .changed = result->changed, .stale = result->stale};
    g_autofree char *done = change_describe(&change, "regrouped");
    g_autofree char *text = triage_with_retry(done, result->batch);
    sink_page(call->sink, &result->row, NULL);
    sink_say(call->sink, result->stale ? TONE_WARN : TONE_GOOD, "%s", text);
    return true;
}

const Command regroup_command = {
    .name = "regroup",
    .operands = "FILTER",
    .summary = "read stored failures again, with today's dialects and grouping",
    .operand = OPERAND_FILTER,
    .options = OPTIONS(
        {.name = "dry-run",
         .kind = OPTION_FLAG,
         .help = "only show what would change; without this, the role admin is needed too"},
        {.name = "why", .kind = OPTION_TEXT, .value = "TEXT", .help = "why, for the audit"}),
    .roles = SET_OF(ROLE_OPERATOR),
    .preview = preview_regroup,
    .apply = apply_regroup,
};
