/* ward cause show, mute, unmute, fixed, link, merge and split. */
#include "ward/commands/entries/listed.h"
#include "ward/commands/table.h"
#include "ward/commands/triage/triage_parts.h"
#include "ward/core/text.h"
#include "ward/core/times.h"
#include "ward/report/cause_page.h"
#include "ward/store/automation/policies.h"
#include "ward/store/causes/life.h"
#include "ward/store/scope/scope.h"
#include "ward/store/teams/teams.h"

#include <string.h>

enum { MOST_CAUSES = 1000 };

/* 12, #12 or cause:12. */
static bool parse_id(const char *word, Id *id, GError **error)
{
    const char *digits = word + (g_str_has_prefix(word, "cause:") ? strlen("cause:") : 0);
    return g_ascii_string_to_signed(digits + (*digits == '#'), 10, 1, INT64_MAX, id, NULL) ||
           error_set(error, ERROR_USAGE, "'%s' is not the id of a cause\nhint: see `ward causes`",
                     word);
}

/* Like a filter, an incident stands in a change only for what is the caller's to change. */
static bool add_incident(Call *call, Id id, GArray *ids, GError **error)
{
    g_autoptr(GArray) causes = g_array_new(FALSE, FALSE, sizeof(Id));
    g_autofree char *others = NULL;
    if (!causes_of_incident(call->hospital, id, causes, error) ||
        (!call->command->safe && !teams_keep_own_causes(call->hospital, causes, &others, error)))
        return false;
    if (others)
        sink_say(call->sink, TONE_WARN, "left out, as you are not in their team: %s", others);
    g_array_append_vals(ids, causes->data, causes->len);
    return true;
}

static bool add_ids(Call *call, const char *word, GArray *ids, GError **error)
{
    const bool is_incident = g_str_has_prefix(word, "incident:");
    g_auto(GStrv) items = g_strsplit(word + (is_incident ? strlen("incident:") : 0), ",", -1);
    for (GStrv item = items; *item; item++) {
        Id id = NONE;
        if (!parse_id(*item, &id, error) || (is_incident && !add_incident(call, id, ids, error)))
            return false;
        if (!is_incident)
            g_array_append_val(ids, id);
    }
    return call->command->safe || scope_require(call->hospital, SCOPED_CAUSES, ids, error);
}

static GArray *named_ids(Call *call, GError **error)
{
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(Id));
    for (GStrv word = call->words; *word; word++) {
        if (!add_ids(call, *word, ids, error))
            return NULL;
    }
    return g_steal_pointer(&ids);
}

static GArray *ids_of(const Rows *causes, guint from, guint count)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(Id));
    for (guint i = from; i < from + count; i++)
        g_array_append_val(ids, cause_row_at(causes, i)->id);
    return ids;
}

/* Of CauseRow, in the order of the ids, and each once. */
static Rows *get_causes(Call *call, const GArray *ids, GError **error)
{
    g_autoptr(Rows) causes = rows_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < ids->len; i++) {
        g_autoptr(CauseRow) cause = cause_get(call->hospital, g_array_index(ids, Id, i), error);
        if (!cause)
            return NULL;
        if (g_hash_table_contains(seen, &cause->id))
            continue;
        g_hash_table_add(seen, &cause->id);
        g_ptr_array_add(causes, g_steal_pointer(&cause));
    }
    return g_steal_pointer(&causes);
}

/* Gives programs the causes as they are now, and tells people "cause 3" and then `done`. */
static bool report(Call *call, const GArray *ids, const char *done, GError **error)
{
    g_autoptr(Rows) causes = get_causes(call, ids, error);
    if (!causes || !causes_find_incidents(call->hospital, causes, error))
        return false;
    bool muted = false;
    for (guint i = 0; i < causes->len; i++) {
        sink_page(call->sink, rows_at(causes, i), NULL);
        muted = muted || cause_row_at(causes, i)->muted;
    }
    g_autoptr(GArray) current = ids_of(causes, 0, causes->len);
    g_autofree char *name = triage_name_causes(current);
    sink_say(call->sink, TONE_GOOD, "%s %s", name, done);
    if (muted && call->command == &cause_fixed_command)
        sink_say(call->sink, TONE_WARN, "while a cause is muted, its regression does not alert");
    return true;
}

/* The causes that the first word names. */
static GArray *first_ids(Call *call, GError **error)
{
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(Id));
    if (!add_ids(call, call->words[0], ids, error))
        return NULL;
    if (ids->len > 0)
        return g_steal_pointer(&ids);
    error_set(error, ERROR_USAGE, "no cause is named\nhint: see `ward causes`");
    return NULL;
}

/* Several causes make one page for people, and a record each for programs. */
static bool run_show(Call *call, GError **error)
{
    g_autoptr(GArray) ids = first_ids(call, error);
    if (!ids)
        return false;
    const CellContext cells = call_cells(call);
    g_autoptr(Rows) lines = rows_new();
    for (guint i = 0; i < ids->len; i++) {
        const Id id = g_array_index(ids, Id, i);
        g_autoptr(CauseDetail) detail = cause_detail(call->hospital, id, error);
        if (!detail)
            return false;
        if (i > 0)
            lines_add(lines, TONE_PLAIN, "%s", "");
        g_ptr_array_extend_and_steal(lines, cause_page_lines(detail, &cells));
        g_autoptr(Row) row = cause_page_row(detail);
        sink_page(call->sink, row, i + 1 == ids->len ? lines : NULL);
        if (detail->cause->id != id)
            sink_say(call->sink, TONE_PLAIN,
                     "cause %" G_GINT64_FORMAT " has joined cause %" G_GINT64_FORMAT, id,
                     detail->cause->id);
    }
    return true;
}

static bool run_mute(Call *call, GError **error)
{
    Instant until = NONE;
    if (!times_parse_future(call_text(call, "until"), hospital_now(call->hospital),
                            call->config->zone, &until, error)) {
        g_prefix_error(error, "--until: ");
        return false;
    }
    g_autoptr(GArray) ids = named_ids(call, error);
    g_autofree char *end = times_format_full(until, call->config->zone);
    g_autofree char *done = g_strconcat("muted until ", end, NULL);
    return ids && causes_mute(call->hospital, ids, until, call_text(call, "why"), error) &&
           report(call, ids, done, error);
}

static bool run_unmute(Call *call, GError **error)
{
    g_autoptr(GArray) ids = named_ids(call, error);
    return ids && causes_unmute(call->hospital, ids, call_text(call, "why"), error) &&
           report(call, ids, "unmuted", error);
}

static bool run_fixed(Call *call, GError **error)
{
    g_autoptr(GArray) ids = named_ids(call, error);
    return ids && causes_mark_fixed(call->hospital, ids, call_text(call, "why"), error) &&
           report(call, ids, "marked fixed; the backlog stays until it is replayed", error);
}

static bool run_link(Call *call, GError **error)
{
    const bool remove = call_flag(call, "remove");
    g_autoptr(GArray) ids = first_ids(call, error);
    if (!ids)
        return false;
    g_autoptr(GArray) done = g_array_new(FALSE, FALSE, sizeof(Id));
    for (guint i = 0; i < ids->len; i++) {
        const Id id = g_array_index(ids, Id, i);
        g_autoptr(GError) failure = NULL;
        /* To take a link off several, it is enough that one has it. */
        const bool may_lack = remove && (done->len > 0 || i + 1 < ids->len);
        if (cause_link(call->hospital, id, call->words[1], remove, call_text(call, "why"),
                       &failure)) {
            g_array_append_val(done, id);
        } else if (!may_lack || !error_is(failure, ERROR_NOT_FOUND)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
    }
    return report(call, done, remove ? "unlinked" : "linked", error);
}

static void describe(Rows *lines, const CauseRow *cause)
{
    g_autofree char *count = text_count(cause->backlog);
    lines_add(lines, TONE_PLAIN, "%7s  cause %" G_GINT64_FORMAT "  %s  %s", count, cause->id,
              reason_names[cause->reason], cause->title);
}

static bool preview_merge(Call *call, Preview *preview, GError **error)
{
    g_autoptr(GArray) ids = named_ids(call, error);
    if (!ids || !causes_check_merge(call->hospital, ids, error))
        return false;
    const Rows *causes = preview->rows = get_causes(call, ids, error);
    if (!causes)
        return false;
    const CauseRow *survivor = cause_row_at(causes, 0);
    guint fixed = 0;
    bool regressed = false;
    for (guint i = 0; i < causes->len; i++) {
        const CauseRow *cause = cause_row_at(causes, i);
        fixed += cause->fixed_at != NONE;
        regressed = regressed || cause->regressed;
        g_autoptr(GArray) one = ids_of(causes, i, 1);
        describe(preview->lines, cause);
        if (survivor->muted && !cause->muted)
            lines_add(preview->lines, TONE_WARN, "It will be muted, as the first is.");
        if (cause->reason == survivor->reason)
            continue;
        lines_add(preview->lines, TONE_WARN, "Its reason becomes %s.",
                  reason_names[survivor->reason]);
        if (!triage_warn_of_retry(call, preview, "classify", one, reason_names[survivor->reason],
                                  error))
            return false;
    }
    if (regressed)
        lines_add(preview->lines, TONE_WARN, "The whole will be regressed, as a part is.");
    else if (fixed > 0 && fixed < causes->len)
        lines_add(preview->lines, TONE_WARN, "The whole will not be fixed, as only a part is.");
    lines_add(preview->lines, TONE_QUIET,
              "To reverse it, split off exactly the entries that a cause brought.");
    g_autoptr(GArray) others = ids_of(causes, 1, causes->len - 1);
    g_autofree char *name = triage_name_causes(others);
    preview->question = g_strdup_printf(
        "Merge %s into cause %" G_GINT64_FORMAT ", with the failures to come?", name, survivor->id);
    return true;
}

static bool apply_merge(Call *call, const Preview *preview, GError **error)
{
    g_autoptr(GArray) ids = ids_of(preview->rows, 0, preview->rows->len);
    Id batch = NONE;
    if (!causes_merge(call->hospital, ids, call_text(call, "why"), error) ||
        !policies_asked(call->hospital, &batch, error))
        return false;
    g_autoptr(GArray) others = ids_of(preview->rows, 1, preview->rows->len - 1);
    g_autofree char *name = triage_name_causes(others);
    g_autofree char *merged = g_strconcat("has taken in ", name, NULL);
    g_autofree char *done = triage_with_retry(merged, batch);
    return report(call, ids, done, error);
}

/* Gives the call the filter that follows the id. Returns that filter within the cause. */
static Filter *split_filter(Call *call, Id id, GError **error)
{
    const CellContext cells = call_cells(call);
    g_clear_pointer(&call->filter, filter_unref);
    call->filter = filter_parse_words((const char *const *)call->words + 1, FILTER_CHANGE,
                                      cells.now, cells.zone, error);
    if (!call->filter)
        return NULL;
    g_autofree char *typed = filter_to_string(call->filter);
    g_autofree char *text = g_strdup_printf("cause:%" G_GINT64_FORMAT " %s", id, typed);
    g_autoptr(Filter) given = call->filter;
    g_autoptr(Filter) within = filter_parse(text, FILTER_CHANGE, cells.now, cells.zone, error);
    call->filter = listed_narrow(call->listed, given);
    return within ? listed_narrow(call->listed, within) : NULL;
}

/* Owned by the caller. */
static char *how_long_it_holds(const Split *split)
{
    if (split->lasting == split->entries)
        return g_strdup("Later failures with the same messages go to the new cause.");
    g_autofree char *count = text_count(split->entries - split->lasting);
    return g_strdup_printf("Later failures like %s of these still go to cause %" G_GINT64_FORMAT
                           ": their fingerprints do not tell them from the entries that stay.",
                           count, split->from);
}

static bool preview_split(Call *call, Preview *preview, GError **error)
{
    Id id = NONE;
    g_autoptr(GArray) ids = parse_id(call->words[0], &id, error) ? first_ids(call, error) : NULL;
    if (!ids)
        return false;
    g_autoptr(CauseRow) cause = cause_get(call->hospital, id, error);
    g_autoptr(Filter) filter = cause ? split_filter(call, cause->id, error) : NULL;
    Split *plan =
        filter ? cause_plan_split(call->hospital, cause->id, filter, &preview->entries, error)
               : NULL;
    if (!plan)
        return false;
    preview->rows = rows_new();
    g_ptr_array_add(preview->rows, plan);
    preview->count = plan->entries;
    describe(preview->lines, cause);
    if (plan->id != NONE) {
        lines_add(preview->lines, TONE_PLAIN,
                  "This reverses a merge: it gets back its reason, owner, links, fix and mute.");
        lines_add(preview->lines, TONE_PLAIN,
                  "Entries that this gives to a policy may need approval.");
        g_autofree char *back =
            g_strdup_printf(" off cause %" G_GINT64_FORMAT ", back into cause %" G_GINT64_FORMAT,
                            cause->id, plan->id);
        return triage_ask(preview, "Split", back, error);
    }
    if (*cause->links || cause->muted || cause->fixed_at != NONE)
        lines_add(preview->lines, TONE_WARN,
                  "Links, fix and mute stay with cause %" G_GINT64_FORMAT ": the new one has none.",
                  cause->id);
    g_autofree char *holds = how_long_it_holds(plan);
    lines_add(preview->lines, plan->lasting == plan->entries ? TONE_PLAIN : TONE_WARN, "%s", holds);
    g_autofree char *tail = g_strdup_printf(
        " off cause %" G_GINT64_FORMAT ", into a new one with the same reason", cause->id);
    return triage_ask(preview, "Split", tail, error);
}

static bool apply_split(Call *call, const Preview *preview, GError **error)
{
    g_autofree char *scope = call_scope(call);
    g_autoptr(Split) split = cause_split(call->hospital, split_at(preview->rows, 0),
                                         preview->entries, call_text(call, "why"), scope, error);
    Id batch = NONE;
    if (!split || !policies_asked(call->hospital, &batch, error))
        return false;
    g_autofree char *count = text_plural(split->entries, "entry", "entries");
    sink_page(call->sink, &split->row, NULL);
    g_autofree char *moved = g_strdup_printf("split off as cause %" G_GINT64_FORMAT, split->id);
    g_autofree char *done = triage_with_retry(moved, batch);
    sink_say(call->sink, TONE_GOOD, "%s %s", count, done);
    return true;
}

#define OPTIONAL_WHY                                                                      \
    {                                                                                     \
        .name = "why", .kind = OPTION_TEXT, .value = "TEXT", .help = "why, for the audit" \
    }
#define WORDS(least, most) .operand = OPERAND_WORDS, .least_words = (least), .most_words = (most)

const Command cause_show_command = {
    .name = "cause show",
    .operands = "ID",
    .summary = "show a cause: its trend, what varies, and what was done before",
    WORDS(1, 1),
    .roles = SET_OF(ROLE_VIEWER),
    .safe = true,
    .run = run_show,
};

const Command cause_mute_command = {
    .name = "cause mute",
    .operands = "ID...",
    .summary = "keep causes out of alerts and off the top of lists, until a time",
    WORDS(1, MOST_CAUSES),
    .options = OPTIONS({.name = "until",
                        .kind = OPTION_TEXT,
                        .value = "WHEN",
                        .help = "when it comes back, such as 2h or 09:00",
                        .required = true},
                       OPTION_WHY),
    .roles = SET_OF(ROLE_OPERATOR),
    .run = run_mute,
};

const Command cause_unmute_command = {
    .name = "cause unmute",
    .operands = "ID...",
    .summary = "end a mute early",
    WORDS(1, MOST_CAUSES),
    .options = OPTIONS(OPTIONAL_WHY),
    .roles = SET_OF(ROLE_OPERATOR),
    .run = run_unmute,
};

const Command cause_fixed_command = {
    .name = "cause fixed",
    .operands = "ID...",
    .summary = "mark causes fixed, so that a later failure is a regression",
    WORDS(1, MOST_CAUSES),
    .options = OPTIONS(OPTION_WHY),
    .roles = SET_OF(ROLE_OPERATOR),
    .run = run_fixed,
};

const Command cause_link_command = {
    .name = "cause link",
    .operands = "ID URL",
    .summary = "link a cause to a ticket",
    WORDS(2, 2),
    .options =
        OPTIONS({.name = "remove", .kind = OPTION_FLAG, .help = "take the link off"}, OPTIONAL_WHY),
    .roles = SET_OF(ROLE_OPERATOR),
    .run = run_link,
};

const Command cause_merge_command = {
    .name = "cause merge",
    .operands = "ID ID...",
    .summary = "make causes of one route part of the first",
    WORDS(2, MOST_CAUSES),
    .options = OPTIONS(OPTIONAL_WHY),
    .roles = SET_OF(ROLE_OPERATOR),
    .preview = preview_merge,
    .apply = apply_merge,
};

const Command cause_split_command = {
    .name = "cause split",
    .operands = "ID FILTER",
    .summary = "give some entries of a cause, and their like, a new cause",
    WORDS(2, FILTER_MAX_BYTES),
    .options = OPTIONS(OPTIONAL_WHY),
    .roles = SET_OF(ROLE_OPERATOR),
    .preview = preview_split,
    .apply = apply_split,
};
