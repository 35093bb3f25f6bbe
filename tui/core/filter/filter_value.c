#include "filter_value.h"

#include "ward/core/error.h"
#include "ward/core/filter/field_test.h"
#include "ward/core/names.h"
#include "ward/core/times.h"

#include <string.h>

static const char *const filter_trait_names[] = {
    "overdue", "historic", "edited", "effect-unknown", "withheld", "muted", "regressed", NULL};
const char *const filter_evidence_names[] = {"confirmed", "consumed", "quiet", "manual", NULL};

static const char *const state_words[] = {
    "open",      "held", "parked",  "queued", "sent", "resolved",
    "discarded", "any",  "backlog", "closed", NULL,
};
static const StateSet state_groups[] = {STATES_ANY, STATES_BACKLOG, STATES_CLOSED};
G_STATIC_ASSERT(G_N_ELEMENTS(state_words) == STATE_COUNT + G_N_ELEMENTS(state_groups) + 1);

static const char *const owner_words[] = {"me", "none", NULL};
static const char *const actor_words[] = {"me", NULL};

const char *const *filter_term_words(TermKind kind)
{
    static const char *const *const words[TERM_COUNT] = {
        [TERM_STATE] = state_words, [TERM_REASON] = reason_names,
        [TERM_OWNER] = owner_words, [TERM_EVIDENCE] = filter_evidence_names,
        [TERM_ACTOR] = actor_words, [TERM_IS] = filter_trait_names,
        [TERM_TEAM] = owner_words,
    };
    return words[kind];
}

static StateSet states_of_word(int index)
{
    return index < STATE_COUNT ? SET_OF(index) : state_groups[index - STATE_COUNT];
}

static bool parse_word(TermKind kind, const char *text, FilterValue *value, GError **error)
{
    const char *const *words = filter_term_words(kind);
    const int index = names_find(words, text);
    if (index < 0) {
        g_autofree char *hint = names_hint(words, text);
        return error_set(error, ERROR_USAGE, "unknown value '%s'\nhint: %s", text, hint);
    }
    if (kind == TERM_STATE)
        value->states = states_of_word(index);
    else if (kind == TERM_REASON)
        value->reason = (Reason)index;
    else if (kind == TERM_EVIDENCE)
        value->evidence = (FilterEvidence)index;
    else
        value->trait = (FilterTrait)index;
    return true;
}

static bool parse_id(const char *text, Id *id, GError **error)
{
    return g_ascii_string_to_signed(text + (*text == '#'), 10, 1, INT64_MAX, id, NULL) ||
           error_set(error, ERROR_USAGE, "'%s' is not an id\nhint: ids are whole numbers from 1",
                     text);
}

static bool parse_bound(TermKind kind, const char *text, int64_t *bound, GError **error)
{
    *bound = NONE;
    if (!*text)
        return true;
    if (kind == TERM_AGE)
        return times_parse_duration(text, bound, error);
    return g_ascii_string_to_signed(text, 10, 0, INT32_MAX, bound, NULL) ||
           error_set(error, ERROR_USAGE, "'%s' is not a count\nhint: write 3, 3.., ..3 or 2..5",
                     text);
}

static bool parse_range(TermKind kind, const char *text, FilterRange *range, GError **error)
{
    const char *dots = strstr(text, "..");
    if (!dots && kind == TERM_AGE)
        return error_set(error, ERROR_USAGE,
                         "'%s' is not a range\nhint: age:2h.. is older than 2h, age:..2h younger",
                         text);
    g_autofree char *low = dots ? g_strndup(text, (gsize)(dots - text)) : g_strdup(text);
    if (!parse_bound(kind, low, &range->low, error) ||
        !parse_bound(kind, dots ? dots + 2 : text, &range->high, error))
        return false;
    if (range->low == NONE && range->high == NONE)
        return error_set(error, ERROR_USAGE, "a range needs at least one end");
    if (range->high != NONE && range->low > range->high)
        return error_set(error, ERROR_USAGE,
                         "the range '%s' is empty\nhint: put the smaller end first", text);
    return true;
}

static bool parse_header(const char *text, FilterValue *value, GError **error)
{
    const size_t length = strcspn(text, "=");
    if (length == 0)
        return error_set(error, ERROR_USAGE,
                         "the header has no name\nhint: write header:NAME or header:NAME=VALUE");
    value->header = g_strndup(text, length);
    value->text = text[length] ? g_strdup(text + length + 1) : NULL;
    return true;
}

static void parse_person(TermKind kind, const char *text, bool quoted, FilterValue *value)
{
    const int word = quoted ? -1 : names_find(filter_term_words(kind), text);
    value->person = word < 0 ? PERSON_LOGIN : (FilterPerson)(PERSON_ME + word);
    value->text = word < 0 ? g_strdup(text) : NULL;
}

bool filter_value_parse(TermKind kind, const char *text, bool quoted, const FilterClock *clock,
                        FilterValue *value, GError **error)
{
    switch (kind) {
    case TERM_ID:
    case TERM_CAUSE:
    case TERM_BATCH:
    case TERM_AUDIT:
    case TERM_INCIDENT:
        return parse_id(text, &value->id, error);
    case TERM_STATE:
    case TERM_REASON:
    case TERM_EVIDENCE:
    case TERM_IS:
        return parse_word(kind, text, value, error);
    case TERM_AGE:
    case TERM_FAILURES:
    case TERM_PARTITION:
        return parse_range(kind, text, &value->range, error);
    case TERM_SINCE:
    case TERM_UNTIL:
    case TERM_CHANGED:
        if (!times_parse_past(text, clock->now, clock->zone, &value->instant, error))
            return false;
        value->text = times_are_plain(text) ? NULL : g_strdup(text);
        return true;
    case TERM_HEADER:
        return parse_header(text, value, error);
    case TERM_OWNER:
    case TERM_TEAM:
    case TERM_ACTOR:
        parse_person(kind, text, quoted, value);
        return true;
    case TERM_CHECK:
    case TERM_ACTION:
        value->text = g_ascii_strdown(text, -1);
        return true;
    default:
        value->text = g_strdup(text);
        return true;
    }
}

void filter_value_clear(FilterValue *value)
{
    g_free(value->text);
    g_free(value->header);
    g_clear_pointer(&value->listed, g_array_unref);
    field_test_free(value->field);
}

void filter_value_print_text(const char *text, bool always_quote, GString *out)
{
    g_autoptr(GString) escaped = g_string_new(text);
    const guint quotes = g_string_replace(escaped, "\"", "\"\"", 0);
    const bool quote = always_quote || quotes > 0 || strpbrk(text, ", \t\n\v\f\r");
    g_string_append_printf(out, quote ? "\"%s\"" : "%s", escaped->str);
}

static void print_bound(TermKind kind, int64_t bound, GString *out)
{
    if (bound == NONE)
        return;
    g_autofree char *text = kind == TERM_AGE ? times_format_duration(bound)
                                             : g_strdup_printf("%" G_GINT64_FORMAT, bound);
    g_string_append(out, text);
}

static void print_range(TermKind kind, FilterRange range, GString *out)
{
    print_bound(kind, range.low, out);
    if (kind == TERM_AGE || range.low != range.high) {
        g_string_append(out, "..");
        print_bound(kind, range.high, out);
    }
}

static const char *word_of_states(StateSet states)
{
    int index = 0;
    while (states_of_word(index) != states)
        index++;
    return state_words[index];
}

void filter_value_print(TermKind kind, const FilterValue *value, GString *out)
{
    g_autofree char *text = NULL;
    switch (kind) {
    case TERM_ID:
    case TERM_CAUSE:
    case TERM_BATCH:
    case TERM_AUDIT:
    case TERM_INCIDENT:
        g_string_append_printf(out, "%" G_GINT64_FORMAT, value->id);
        break;
    case TERM_STATE:
        g_string_append(out, word_of_states(value->states));
        break;
    case TERM_REASON:
        g_string_append(out, reason_names[value->reason]);
        break;
    case TERM_EVIDENCE:
        g_string_append(out, filter_evidence_names[value->evidence]);
        break;
    case TERM_IS:
        g_string_append(out, filter_trait_names[value->trait]);
        break;
    case TERM_AGE:
    case TERM_FAILURES:
    case TERM_PARTITION:
        print_range(kind, value->range, out);
        break;
    case TERM_SINCE:
    case TERM_UNTIL:
    case TERM_CHANGED:
        text = times_format_iso(value->instant);
        g_string_append(out, text);
        break;
    case TERM_FIELD:
        field_test_print(value->field, out);
        break;
    case TERM_HEADER:
        text = g_strjoin("=", value->header, value->text, NULL);
        filter_value_print_text(text, false, out);
        break;
    case TERM_OWNER:
    case TERM_TEAM:
    case TERM_ACTOR:
        if (value->person == PERSON_LOGIN)
            filter_value_print_text(value->text,
                                    names_find(filter_term_words(kind), value->text) >= 0, out);
        else
            g_string_append(out, owner_words[value->person - PERSON_ME]);
        break;
    default:
        filter_value_print_text(value->text, false, out);
    }
}
