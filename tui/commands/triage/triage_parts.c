#include "ward/commands/triage/triage_parts.h"

#include "ward/core/text.h"
#include "ward/store/automation/policies.h"

enum { CAUSES_SHOWN = 5 };

static void list_causes(const Rows *parts, Rows *lines)
{
    int causes = 0;
    int64_t entries = 0;
    for (guint i = 0; i < parts->len; i++) {
        const TriagePart *part = triage_part_at(parts, i);
        entries += part->entries;
        if (i + 1 < parts->len && triage_part_at(parts, i + 1)->cause == part->cause)
            continue;
        g_autofree char *count = text_count(entries);
        if (++causes <= CAUSES_SHOWN)
            lines_add(lines, TONE_PLAIN, "%7s  %s  %s", count, part->route, part->title);
        entries = 0;
    }
    if (causes > CAUSES_SHOWN)
        lines_add(lines, TONE_QUIET, "%7s  and %d more", "", causes - CAUSES_SHOWN);
}

bool triage_preview(Call *call, Preview *preview, Selection *entries, GError **error)
{
    preview->entries = entries;
    preview->rows = entries ? triage_parts(call->hospital, entries, error) : NULL;
    if (!preview->rows)
        return false;
    preview->count = selection_count(entries);
    list_causes(preview->rows, preview->lines);
    return true;
}

bool triage_ask(Preview *preview, const char *verb, const char *tail, GError **error)
{
    if (preview->count == 0)
        return error_set(
            error, ERROR_NOT_FOUND,
            "no entry matches\nhint: try the filter with `ward list`; without state:, a change covers only the states that it applies to");
    g_autofree char *entries = text_plural(preview->count, "entry", "entries");
    preview->question = g_strdup_printf("%s %s%s?", verb, entries, tail ? tail : "");
    return true;
}

int64_t triage_others(const Call *call, const Rows *parts, const char *except, char **names)
{
    const char *me = hospital_info(call->hospital)->login;
    g_autoptr(GPtrArray) owners = g_ptr_array_new();
    int64_t entries = 0;
    for (guint i = 0; i < parts->len; i++) {
        const TriagePart *part = triage_part_at(parts, i);
        if (!part->owner || g_str_equal(part->owner, me) || g_strcmp0(part->owner, except) == 0)
            continue;
        entries += part->entries;
        if (!g_ptr_array_find_with_equal_func(owners, part->owner, g_str_equal, NULL))
            g_ptr_array_add(owners, part->owner);
    }
    g_ptr_array_add(owners, NULL);
    *names = g_strjoinv(", ", (char **)owners->pdata);
    return entries;
}

int64_t triage_caution(const Call *call, Preview *preview, StateSet from)
{
    int64_t eligible = 0;
    int64_t in_state[STATE_COUNT] = {0};
    for (guint i = 0; i < preview->rows->len; i++)
        in_state[triage_part_at(preview->rows, i)->state] +=
            triage_part_at(preview->rows, i)->entries;
    for (State state = 0; state < STATE_COUNT; state++) {
        g_autofree char *count = text_plural(in_state[state], "entry is", "entries are");
        if (SET_HAS(from, state))
            eligible += in_state[state];
        else if (in_state[state] > 0)
            lines_add(preview->lines, TONE_WARN, "%s %s, and will be left alone.", count,
                      state_names[state]);
    }
    g_autofree char *owners = NULL;
    const int64_t theirs = triage_others(call, preview->rows, NULL, &owners);
    g_autofree char *count = text_plural(theirs, "entry belongs", "entries belong");
    if (theirs > 0)
        lines_add(preview->lines, TONE_WARN, "%s to %s.", count, owners);
    return eligible;
}

bool triage_warn_of_retry(Call *call, Preview *preview, const char *action, const GArray *ids,
                          const char *reason, GError **error)
{
    g_autoptr(RetryPreview) retry = policies_preview(call->hospital, action, ids, reason, error);
    if (!retry)
        return false;
    g_autofree char *entries = text_plural(retry->entries, "entry", "entries");
    g_autofree char *sent = text_plural(retry->entries - retry->parked, "entry", "entries");
    g_autofree char *parked = text_plural(retry->parked, "entry", "entries");
    if (retry->approval_for)
        lines_add(preview->lines, TONE_WARN, "A policy would %s %s, which needs approval: %s.",
                  retry->parked > 0 ? "take" : "replay", entries, retry->approval_for);
    else if (retry->entries > retry->parked)
        lines_add(preview->lines, TONE_WARN, "A policy will replay %s.", sent);
    if (retry->parked > 0)
        lines_add(
            preview->lines, TONE_WARN,
            "A policy will park %s that a check leaves out; `ward replay --dry-run` says which.",
            parked);
    return true;
}

char *triage_with_retry(const char *done, Id batch)
{
    return batch == NONE ? g_strdup(done)
                         : g_strdup_printf("%s; batch %" G_GINT64_FORMAT
                                           " needs approval before a policy takes the entries",
                                           done, batch);
}

GArray *triage_whole_causes(const Call *call)
{
    const FilterTerm *term = call->marks ? NULL : filter_find(call->filter, TERM_CAUSE);
    if (!term || call->filter->terms->len > 1)
        return NULL;
    GArray *causes = g_array_new(FALSE, FALSE, sizeof(Id));
    for (guint i = 0; i < term->values->len; i++)
        g_array_append_vals(causes, &filter_value(term, i)->id, 1);
    return causes;
}

char *triage_name_causes(const GArray *causes)
{
    GString *text = g_string_new(causes->len == 1 ? "cause" : "causes");
    for (guint i = 0; i < causes->len; i++)
        g_string_append_printf(text, "%s %" G_GINT64_FORMAT, i ? "," : "",
                               g_array_index(causes, Id, i));
    return g_string_free(text, FALSE);
}

static int64_t left_alone(const Change *change)
{
    return change->stale + change->ineligible + change->owned;
}

void triage_tell(Call *call, const Change *change, const char *text)
{
    sink_page(call->sink, &change->row, NULL);
    sink_say(call->sink, left_alone(change) ? TONE_WARN : TONE_GOOD, "%s", text);
}

bool triage_report(Call *call, Change *change, const char *done, GError **error)
{
    g_autoptr(Change) taken = change;
    if (!change)
        return false;
    g_autofree char *text = change_describe(change, done);
    if (change->changed == 0 && left_alone(change) > 0)
        return error_set(error, ERROR_REFUSED, "%s", text);
    triage_tell(call, change, text);
    return true;
}
