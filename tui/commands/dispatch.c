#include "ward/commands/dispatch.h"

#include "scoping.h"
#include "ward/commands/call.h"
#include "ward/commands/entries/listed.h"
#include "ward/commands/help.h"
#include "ward/commands/table.h"
#include "ward/core/times.h"
#include "ward/store/entries/filter_sql.h"
#include "ward/store/fields/field_match.h"
#include "ward/store/hospital/surroundings.h"
#include "ward/store/teams/teams.h"

SHAPE_DEFINE(offer_shape, Offer, FIELD(Offer, label, TEXT), FIELD(Offer, option, TEXT),
             FIELD(Offer, value, TEXT));

static Preview *preview_new(void)
{
    Preview *preview = g_new(Preview, 1);
    *preview =
        (Preview){.count = NONE, .lines = rows_new(), .warnings = rows_new(), .offers = rows_new()};
    return preview;
}

void preview_free(Preview *preview)
{
    if (!preview)
        return;
    g_free(preview->question);
    g_ptr_array_unref(preview->lines);
    g_ptr_array_unref(preview->warnings);
    g_ptr_array_unref(preview->offers);
    g_clear_pointer(&preview->entries, selection_free);
    g_clear_pointer(&preview->rows, g_ptr_array_unref);
    g_bytes_unref(preview->bytes);
    drafts_free(preview->drafts);
    g_free(preview);
}

bool dispatch_allows(const Command *command, RoleSet roles, bool read_only)
{
    return (command->safe || !read_only) && (!command->roles || (command->roles & roles));
}

static bool fail_usage(const Command *command, const char *problem, GError **error)
{
    g_autofree char *usage = help_usage(command);
    return error_set(error, ERROR_USAGE, "%s %s\nhint: the usage is: %s", command->name, problem,
                     usage);
}

static Id id_in(const Call *call)
{
    if (!call->words[0])
        return call->id;
    Id id = NONE;
    const char *digits = call->words[0] + (call->words[0][0] == '#');
    return !call->words[1] && g_ascii_string_to_signed(digits, 10, 1, INT64_MAX, &id, NULL) ? id
                                                                                            : NONE;
}

static Filter *filter_in(const Call *call, GError **error)
{
    if (call->filter)
        return filter_ref(call->filter);
    FilterMode mode = command_needs_filter(call->command) ? FILTER_CHANGE : FILTER_READ;
    if (call->command->operand == OPERAND_AUDIT_FILTER)
        mode = FILTER_AUDIT;
    return filter_parse_words((const char *const *)call->words, mode, call_cells(call).now,
                              call->config->zone, error);
}

static bool selects_otherwise(const Call *call)
{
    for (guint i = 0; command_option_at(call->command, i); i++) {
        const Option *option = command_option_at(call->command, i);
        if (option->selects && call_flag(call, option->name))
            return true;
    }
    return call->marks != NULL;
}

static bool check_filter(const Call *call, GError **error)
{
    g_autoptr(Filter) filter = filter_in(call, error);
    if (!filter)
        return false;
    if (command_needs_filter(call->command) && filter->terms->len == 0 && !selects_otherwise(call))
        return fail_usage(call->command, "needs a filter, or --all", error);
    return true;
}

static bool check_operands(const Call *call, GError **error)
{
    const Command *command = call->command;
    int count = (int)g_strv_length(call->words);
    if (command_option(command, "keys-from") && !call_flag(call, "keys-from") &&
        (call_flag(call, "keys-column") || call_flag(call, "keys-field")))
        return fail_usage(command, "needs --keys-from, to name the list", error);
    switch (command->operand) {
    case OPERAND_NONE:
        return count == 0 || fail_usage(command, "takes no operands", error);
    case OPERAND_ID:
        return id_in(call) != NONE || fail_usage(command, "needs one id, a number", error);
    case OPERAND_WORDS:
        if (count + call_flag(call, "keys-from") < command->least_words)
            return fail_usage(command, "lacks an operand", error);
        return count <= command->most_words || fail_usage(command, "has too many operands", error);
    default:
        return check_filter(call, error);
    }
}

static bool check_allowed(const Call *call, GError **error)
{
    if (call->config->read_only && !call->command->safe && !call_flag(call, "dry-run"))
        return error_set(error, ERROR_REFUSED, "%s makes a change, and ward is read-only",
                         call->command->name);
    return check_operands(call, error);
}

bool dispatch_check(const Call *call, GError **error)
{
    if (!check_allowed(call, error))
        return false;
    const Option *missing = call_missing(call);
    if (!missing)
        return true;
    g_autofree char *problem = g_strconcat("needs --", missing->name, NULL);
    return fail_usage(call->command, problem, error);
}

static bool check_roles(const Call *call, GError **error)
{
    const Command *command = call->command;
    if (dispatch_allows(command, hospital_roles(call->hospital), false))
        return true;
    g_autofree char *roles = help_roles(command);
    return error_set(error, ERROR_REFUSED,
                     "%s needs the role %s, which %s does not have\n"
                     "hint: an admin gives roles with `ward user add`",
                     command->name, roles, hospital_info(call->hospital)->login);
}

bool dispatch_connect(const Call *call, GError **error)
{
    return hospital_refresh(call->hospital, error) && check_roles(call, error);
}

static bool prepare(Call *call, GError **error)
{
    const Command *command = call->command;
    hospital_set_cancellable(call->hospital, call->cancellable);
    hospital_surroundings(call->hospital)->config = call->config;
    hospital_surroundings(call->hospital)->undecided = 0;
    if (!command->no_schema && !dispatch_connect(call, error))
        return false;
    if (command->operand == OPERAND_ID)
        call->id = id_in(call);
    const bool has_filter =
        command->operand == OPERAND_FILTER || command->operand == OPERAND_AUDIT_FILTER;
    if (has_filter && !call->filter && !(call->filter = filter_in(call, error)))
        return false;
    return scoping_apply(call, error) && listed_load(call, error);
}

/* A search of text finds nothing of another team's, which must not pass for there being nothing. */
static bool tell_unsearched(Call *call, GError **error)
{
    static const TermSet of_text =
        TERMS_OF_CONTENT | SET_OF(TERM_KEY) | SET_OF(TERM_CORRELATION) | SET_OF(TERM_TRACE);
    if (call->marks || !(filter_sql_kinds(call->filter) & of_text))
        return true;
    g_autofree char *others = NULL;
    if (!teams_hidden(call->hospital, call->filter, &others, error))
        return false;
    if (others)
        sink_say(call->sink, TONE_WARN, "not searched, as you are not in their team: %s", others);
    return true;
}

/* A time keeps its text if it was typed as "friday" or "9am". */
static void tell_times(Call *call)
{
    for (guint i = 0; call->filter && call->words[0] && i < call->filter->terms->len; i++) {
        const FilterTerm *term = filter_term(call->filter, i);
        const FilterValue *value = filter_value(term, 0);
        if ((term->kind != TERM_SINCE && term->kind != TERM_UNTIL && term->kind != TERM_CHANGED) ||
            !value->text)
            continue;
        g_autofree char *time =
            times_format_understood(value->instant, call_cells(call).now, call->config->zone);
        sink_say(call->sink, TONE_QUIET, "%s is %s", value->text, time);
    }
}

static const char *where_to_look(const Command *command)
{
    if (command == &init_command)
        return "run `ward init` again, which is harmless";
    if (command == &admit_command)
        return "before you repeat it, see with `ward list` what a worker admits";
    return "before you repeat it, look for it with `ward audit list actor:me`";
}

/* A change that was cut short must not pass for one that was not made. */
static bool end_change(Call *call, bool done, GError **error)
{
    const PgWrites writes = pg_end_watch(hospital_pg(call->hospital));
    if (done || writes == WROTE_NOTHING || !error ||
        !(error_is(*error, ERROR_CANCELLED) || error_is(*error, ERROR_TIMEOUT) ||
          error_is(*error, ERROR_UNAVAILABLE)))
        return done;
    g_autofree char *line = error_first_line((*error)->message);
    g_autoptr(GString) why = g_string_new(line);
    g_string_replace(why, "cancelled", "interrupted", 0);
    g_clear_error(error);
    return error_set(error, ERROR_TIMEOUT, "%s (%s)\nhint: %s",
                     writes == WROTE_UNKNOWN
                         ? "the outcome is unknown: the change may have been made, or may still be"
                         : "the change was made, in whole or in part",
                     why->str, where_to_look(call->command));
}

/* An export and a reveal write only their audit record. */
static bool run(Call *call, GError **error)
{
    const Command *command = call->command;
    if (command->safe || command == &export_command || command == &reveal_command)
        return command->run(call, error);
    pg_watch_writes(hospital_pg(call->hospital));
    return end_change(call, command->run(call, error), error);
}

#define LEFT_OUT "left out, as you are not in their team: %s"

bool dispatch_run(Call *call, GError **error)
{
    if (!dispatch_check(call, error) || !prepare(call, error))
        return false;
    tell_times(call);
    if (!tell_unsearched(call, error) || !run(call, error))
        return false;
    g_autofree char *advice = field_test_advice(call->filter);
    g_autofree char *undecided = field_match_take_warning(call->hospital);
    if (advice)
        sink_say(call->sink, TONE_QUIET, "%s", advice);
    if (undecided)
        sink_say(call->sink, TONE_WARN, "%s", undecided);
    if (call->left_out)
        sink_say(call->sink, TONE_WARN, LEFT_OUT, call->left_out);
    return listed_report(call, NULL, error);
}

/* The console may ask for the required options after the draft or the preview. */
GBytes *dispatch_draft(Call *call, GError **error)
{
    if (!check_allowed(call, error) || !prepare(call, error))
        return NULL;
    return call->command->draft(call, error);
}

Preview *dispatch_preview(Call *call, GError **error)
{
    g_autoptr(Preview) preview = preview_new();
    if (!check_allowed(call, error) || !prepare(call, error))
        return NULL;
    tell_times(call);
    if (!tell_unsearched(call, error))
        return NULL;
    if (!call->command->preview(call, preview, error)) {
        listed_explain(call, error);
        return NULL;
    }
    g_autofree char *undecided = field_match_take_warning(call->hospital);
    if (undecided)
        lines_add(preview->warnings, TONE_WARN, "%s", undecided);
    if (call->left_out)
        lines_add(preview->warnings, TONE_WARN, LEFT_OUT, call->left_out);
    return listed_report(call, preview, error) ? g_steal_pointer(&preview) : NULL;
}

bool dispatch_apply(Call *call, const Preview *preview, GError **error)
{
    if (call_flag(call, "dry-run"))
        return error_set(error, ERROR_REFUSED, "a dry run cannot be applied");
    if (!dispatch_check(call, error) || !prepare(call, error))
        return false;
    pg_watch_writes(hospital_pg(call->hospital));
    return end_change(call, call->command->apply(call, preview, error), error);
}
