#include "ward/core/filter/filter.h"

#include "filter_value.h"
#include "ward/core/error.h"
#include "ward/core/names.h"

#include <string.h>

#define SPACES " \t\n\v\f\r"
#define NEGATION "not:"

const char *const filter_term_names[] = {
    "id",       "state",     "reason",      "cause",  "batch",   "source", "route",
    "topic",    "group",     "cluster",     "trace",  "owner",   "key",    "age",
    "failures", "partition", "since",       "until",  "changed", "text",   "header",
    "payload",  "evidence",  "correlation", "check",  "audit",   "is",     "incident",
    "team",     "field",     "actor",       "action", NULL,
};
G_STATIC_ASSERT(G_N_ELEMENTS(filter_term_names) == TERM_COUNT + 1);
/* A further kind needs a wider SET_OF() and TermSet. */
G_STATIC_ASSERT(TERM_COUNT <= CHAR_BIT * sizeof SET_OF(0));

typedef struct {
    Filter *filter;
    FilterMode mode;
    FilterClock clock;
    const char *at;
    const char *ends; /* the bytes that end a term; none when the shell has done the splitting */
    GArray *bare_ids; /* the values of the term that bare ids share, once there is one */
} Parser;

static void clear_value(gpointer value)
{
    filter_value_clear(value);
}

static void clear_term(gpointer term)
{
    g_array_unref(((FilterTerm *)term)->values);
}

static void clear_filter(gpointer filter)
{
    g_array_unref(((Filter *)filter)->terms);
}

static Filter *filter_new(void)
{
    Filter *filter = g_atomic_rc_box_new0(Filter);
    filter->terms = g_array_new(FALSE, FALSE, sizeof(FilterTerm));
    g_array_set_clear_func(filter->terms, clear_term);
    return filter;
}

Filter *filter_ref(Filter *filter)
{
    return g_atomic_rc_box_acquire(filter);
}

void filter_unref(Filter *filter)
{
    if (filter)
        g_atomic_rc_box_release_full(filter, clear_filter);
}

/* Returns the new term's values, for the caller to fill. */
static GArray *add_term(Parser *parser, TermKind kind, bool negated)
{
    const FilterTerm term = {kind, negated, g_array_new(FALSE, FALSE, sizeof(FilterValue))};
    g_array_set_clear_func(term.values, clear_value);
    g_array_append_val(parser->filter->terms, term);
    return term.values;
}

static bool at_term_end(const Parser *parser)
{
    return !*parser->at || strchr(parser->ends, *parser->at);
}

static bool refuse_after_quote(GError **error)
{
    return error_set(error, ERROR_USAGE,
                     "text follows a closing quote\n"
                     "hint: quote the whole value, and write a quote inside it as \"\"");
}

/* Inside quotes, a doubled quote stands for one. */
static bool take_quoted(Parser *parser, const char *followers, GString *text, GError **error)
{
    for (parser->at++; *parser->at; parser->at++) {
        if (*parser->at == '"' && *++parser->at != '"')
            return at_term_end(parser) || strchr(followers, *parser->at) ||
                   refuse_after_quote(error);
        g_string_append_c(text, *parser->at);
    }
    return error_set(error, ERROR_USAGE, "a quote is not closed");
}

/* A quote opens at the start of a value, or of a header's value; anywhere else it is plain text. */
static bool take_text(Parser *parser, TermKind kind, GString *text, GError **error)
{
    bool may_quote = true;
    while (!at_term_end(parser) && *parser->at != ',') {
        if (may_quote && *parser->at == '"')
            return take_quoted(parser, ",", text, error);
        may_quote = kind == TERM_HEADER && *parser->at == '=' && !strchr(text->str, '=');
        g_string_append_c(text, *parser->at++);
    }
    return true;
}

/* "LOW".."HIGH", after LOW. */
static bool take_quoted_range(Parser *parser, FieldPart *part, GError **error)
{
    part->range = g_str_has_prefix(parser->at, "..");
    if (part->range) {
        g_string_append(part->text, "..");
        parser->at += strlen("..");
        if (*parser->at == '"')
            return take_quoted(parser, ",", part->text, error);
    }
    return at_term_end(parser) || *parser->at == ',' || refuse_after_quote(error);
}

static bool take_field_part(Parser *parser, const char *stops, FieldPart *part, GError **error)
{
    part->text = g_string_new(NULL);
    part->quoted = *parser->at == '"';
    if (part->quoted)
        return strchr(stops, '=') ? take_quoted(parser, stops, part->text, error)
                                  : take_quoted(parser, ",.", part->text, error) &&
                                        take_quoted_range(parser, part, error);
    while (!at_term_end(parser) && !strchr(stops, *parser->at))
        g_string_append_c(part->text, *parser->at++);
    g_string_truncate(part->text, strlen(g_strstrip(part->text->str)));
    return true;
}

static bool take_field(Parser *parser, GArray *values, GError **error)
{
    g_auto(FieldPart) first = {0};
    g_auto(FieldPart) second = {0};
    if (!take_field_part(parser, ",=", &first, error))
        return false;
    if (*parser->at == '=') {
        parser->at++;
        if (!take_field_part(parser, ",", &second, error))
            return false;
    }
    const FieldTest *before =
        values->len ? g_array_index(values, FilterValue, values->len - 1).field : NULL;
    const FilterValue value = {.field = filter_value_field(before, &first, &second, error)};
    if (value.field)
        g_array_append_val(values, value);
    return value.field != NULL;
}

static bool take_value(Parser *parser, TermKind kind, GArray *values, GError **error)
{
    if (kind == TERM_FIELD)
        return take_field(parser, values, error);
    const bool quoted = *parser->at == '"';
    g_autoptr(GString) text = g_string_new(NULL);
    if (!take_text(parser, kind, text, error))
        return false;
    if (!quoted)
        g_strstrip(text->str);
    if (!*text->str)
        return error_set(error, ERROR_USAGE,
                         "a value is empty\nhint: leave no space after a colon or a comma");
    FilterValue value = {0};
    if (!filter_value_parse(kind, text->str, quoted, &parser->clock, &value, error))
        return false;
    g_array_append_val(values, value);
    return true;
}

static bool take_values(Parser *parser, TermKind kind, GArray *values, GError **error)
{
    g_autoptr(GError) problem = NULL;
    while (take_value(parser, kind, values, &problem)) {
        if (*parser->at != ',')
            return true;
        parser->at++;
    }
    return error_set(error, ERROR_USAGE, "filter term '%s': %s", filter_term_names[kind],
                     problem->message);
}

/* The "name" of "name:...", or NULL. A word such as 14:05 has none. */
static char *leading_name(const char *text)
{
    size_t length = 0;
    while (g_ascii_isalpha(text[length]) || (length && text[length] && strchr("_-", text[length])))
        length++;
    return length > 0 && text[length] == ':' ? g_strndup(text, length) : NULL;
}

static bool take_named(Parser *parser, const char *name, bool negated, GError **error)
{
    const int kind = names_find(filter_term_names, name);
    if (kind < 0) {
        g_autofree char *hint = names_hint(filter_term_names, name);
        const bool is_slip = names_nearest(filter_term_names, name) != NULL;
        return error_set(error, ERROR_USAGE, "unknown filter term '%s:'\nhint: %s%s%s%s", name,
                         hint, is_slip ? "" : "; for a field of the payload, write field:",
                         is_slip ? "" : name, is_slip ? "" : "=VALUE");
    }
    if ((kind == TERM_ACTOR || kind == TERM_ACTION) && parser->mode != FILTER_AUDIT)
        return error_set(error, ERROR_USAGE,
                         "filter term '%s' applies only to the audit\nhint: try 'ward audit list'",
                         filter_term_names[kind]);
    parser->at += strlen(name) + 1;
    return take_values(parser, (TermKind)kind, add_term(parser, (TermKind)kind, negated), error);
}

static bool take_bare(Parser *parser, bool negated, GError **error)
{
    const size_t length = strcspn(parser->at, parser->ends);
    if (length == 0)
        return error_set(error, ERROR_USAGE,
                         "nothing follows 'not:' in the filter\nhint: write not:owner:me");
    const size_t hash = *parser->at == '#';
    if (length > hash && hash + strspn(parser->at + hash, "0123456789,") == length) {
        if (negated)
            return take_values(parser, TERM_ID, add_term(parser, TERM_ID, true), error);
        /* No entry has two ids, so "7 9" can only mean both entries. */
        if (!parser->bare_ids)
            parser->bare_ids = add_term(parser, TERM_ID, false);
        return take_values(parser, TERM_ID, parser->bare_ids, error);
    }
    if (!filter_value_check_bare(parser->at, length, error))
        return false;
    if (parser->mode == FILTER_CHANGE)
        return error_set(error, ERROR_USAGE,
                         "'%.*s' is not a filter term\n"
                         "hint: a change must spell a search out, as text:WORD or key:KEY",
                         (int)length, parser->at);
    const bool quoted = *parser->at == '"';
    GArray *values = add_term(parser, TERM_TEXT, negated);
    if (!take_values(parser, TERM_TEXT, values, error))
        return false;
    g_array_index(values, FilterValue, 0).bare = !quoted;
    return true;
}

static bool is_negation(const char *text)
{
    return g_ascii_strncasecmp(text, NEGATION, strlen(NEGATION)) == 0;
}

static bool take_term(Parser *parser, GError **error)
{
    bool negated = false;
    for (; is_negation(parser->at); parser->at += strlen(NEGATION))
        negated = !negated;
    g_autofree char *name = leading_name(parser->at);
    if (!(name ? take_named(parser, name, negated, error) : take_bare(parser, negated, error)))
        return false;
    return parser->filter->terms->len <= FILTER_MAX_TERMS ||
           error_set(error, ERROR_USAGE,
                     "the filter has more than %d terms\nhint: join values with commas",
                     FILTER_MAX_TERMS);
}

static bool take_terms(Parser *parser, const char *text, const char *ends, GError **error)
{
    if (!g_utf8_validate(text, -1, NULL))
        return error_set(error, ERROR_USAGE, "the filter is not valid UTF-8");
    parser->at = text;
    parser->ends = ends;
    while (*(parser->at += strspn(parser->at, SPACES))) {
        if (!take_term(parser, error))
            return false;
    }
    return true;
}

/* The kind of the term that text starts with, or -1. */
static int leading_kind(const char *text)
{
    while (is_negation(text))
        text += strlen(NEGATION);
    g_autofree char *name = leading_name(text);
    return name ? names_find(filter_term_names, name) : -1;
}

/* Whether a shell word is one term, as text:"read timed out" is once the shell has removed the
 * quotes, rather than a whole filter in quotes. */
static bool is_one_term(const char *word)
{
    static const unsigned phrases =
        SET_OF(TERM_TEXT) | SET_OF(TERM_PAYLOAD) | SET_OF(TERM_KEY) | SET_OF(TERM_HEADER) |
        SET_OF(TERM_SINCE) | SET_OF(TERM_UNTIL) | SET_OF(TERM_CHANGED) | SET_OF(TERM_AGE) |
        SET_OF(TERM_OWNER) | SET_OF(TERM_ACTOR) | SET_OF(TERM_ROUTE) | SET_OF(TERM_GROUP) |
        SET_OF(TERM_SOURCE) | SET_OF(TERM_TEAM) | SET_OF(TERM_CORRELATION) | SET_OF(TERM_FIELD);
    word += strspn(word, SPACES);
    const int first = leading_kind(word);
    if (first >= 0 && !SET_HAS(phrases, first))
        return false;
    if (!word[strspn(word, "0123456789#," SPACES)])
        return false;
    for (const char *at = strpbrk(word, SPACES); at; at = strpbrk(at + 1, SPACES)) {
        if (leading_kind(at + 1) >= 0 || at[1] == '"' || at[-1] == '"')
            return false;
    }
    return true;
}

static bool check_length(size_t length, GError **error)
{
    return length <= FILTER_MAX_BYTES ||
           error_set(error, ERROR_USAGE, "the filter is longer than %d bytes", FILTER_MAX_BYTES);
}

static bool check_combination(const Filter *filter, GError **error)
{
    for (guint i = 0; i < filter->terms->len; i++) {
        if (filter_term(filter, i)->kind == TERM_CHECK && !filter_find(filter, TERM_BATCH))
            return error_set(error, ERROR_USAGE,
                             "filter term 'check' needs a batch\nhint: add batch:ID");
    }
    return true;
}

Filter *filter_parse(const char *text, FilterMode mode, Instant now, GTimeZone *zone,
                     GError **error)
{
    g_autoptr(Filter) filter = filter_new();
    Parser parser = {.filter = filter, .mode = mode, .clock = {now, zone}};
    if (!check_length(strlen(text), error) || !take_terms(&parser, text, SPACES, error) ||
        !check_combination(filter, error))
        return NULL;
    return g_steal_pointer(&filter);
}

Filter *filter_parse_words(const char *const *words, FilterMode mode, Instant now, GTimeZone *zone,
                           GError **error)
{
    g_autoptr(Filter) filter = filter_new();
    Parser parser = {.filter = filter, .mode = mode, .clock = {now, zone}};
    size_t length = 0;
    for (size_t i = 0; words && words[i]; i++) {
        length += strlen(words[i]) + (i > 0);
        if (!check_length(length, error) ||
            !take_terms(&parser, words[i], is_one_term(words[i]) ? "" : SPACES, error))
            return NULL;
    }
    return check_combination(filter, error) ? g_steal_pointer(&filter) : NULL;
}

static void share_term(Filter *filter, const FilterTerm *term)
{
    g_array_ref(term->values);
    g_array_append_vals(filter->terms, term, 1);
}

static bool shares_term(const Filter *filter, const FilterTerm *term)
{
    for (guint i = 0; i < filter->terms->len; i++) {
        if (filter_term(filter, i)->values == term->values)
            return true;
    }
    return false;
}

Filter *filter_join(const Filter *first, const Filter *second)
{
    Filter *joined = filter_new();
    for (guint i = 0; i < first->terms->len; i++)
        share_term(joined, filter_term(first, i));
    for (guint i = 0; i < second->terms->len; i++) {
        if (!shares_term(first, filter_term(second, i)))
            share_term(joined, filter_term(second, i));
    }
    return joined;
}

Filter *filter_part(const Filter *filter, const GArray *indexes)
{
    Filter *part = filter_new();
    for (guint i = 0; i < indexes->len; i++)
        share_term(part, filter_term(filter, g_array_index(indexes, guint, i)));
    return part;
}

Filter *filter_with_listed(const Filter *filter, const char *label, GArray *ids)
{
    Parser parser = {.filter = filter_new()};
    for (guint i = 0; i < filter->terms->len; i++)
        share_term(parser.filter, filter_term(filter, i));
    const FilterValue value = {.text = g_strdup(label), .listed = g_array_ref(ids)};
    g_array_append_val(add_term(&parser, TERM_KEY, false), value);
    return parser.filter;
}

const FilterTerm *filter_term(const Filter *filter, guint index)
{
    return &g_array_index(filter->terms, FilterTerm, index);
}

const FilterValue *filter_value(const FilterTerm *term, guint index)
{
    return &g_array_index(term->values, FilterValue, index);
}

const FilterTerm *filter_find(const Filter *filter, TermKind kind)
{
    for (guint i = 0; i < filter->terms->len; i++) {
        const FilterTerm *term = filter_term(filter, i);
        if (term->kind == kind && !term->negated)
            return term;
    }
    return NULL;
}

StateSet filter_states(const Filter *filter, StateSet usual)
{
    static const unsigned widening = SET_OF(TERM_STATE) | SET_OF(TERM_ID) | SET_OF(TERM_BATCH) |
                                     SET_OF(TERM_EVIDENCE) | SET_OF(TERM_AUDIT);
    StateSet start = usual;
    StateSet allowed = STATES_ANY;
    for (guint i = 0; i < filter->terms->len; i++) {
        const FilterTerm *term = filter_term(filter, i);
        if (!term->negated && SET_HAS(widening, term->kind))
            start = STATES_ANY;
        if (term->kind != TERM_STATE)
            continue;
        StateSet named = 0;
        for (guint j = 0; j < term->values->len; j++)
            named |= filter_value(term, j)->states;
        allowed &= term->negated ? ~named : named;
    }
    return start & allowed;
}

char *filter_to_string(const Filter *filter)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < filter->terms->len; i++) {
        const FilterTerm *term = filter_term(filter, i);
        g_string_append_printf(text, "%s%s%s", i ? " " : "", term->negated ? NEGATION : "",
                               filter_term_names[term->kind]);
        for (guint j = 0; j < term->values->len; j++) {
            g_string_append_c(text, j ? ',' : ':');
            filter_value_print(term->kind, filter_value(term, j), text);
        }
    }
    return g_string_free(text, FALSE);
}

char *filter_term_text(TermKind kind, const char *value)
{
    g_autoptr(GString) text = g_string_new(value);
    if (kind >= TERM_SOURCE && kind <= TERM_CLUSTER)
        g_string_replace(text, "*", "\\*", 0);
    GString *term = g_string_new(filter_term_names[kind]);
    g_string_append_c(term, ':');
    /* A login may need quotes to tell it from `me`; all else is written as a key is. */
    const bool is_person = kind == TERM_OWNER || kind == TERM_ACTOR || kind == TERM_TEAM;
    filter_value_print(is_person ? kind : TERM_KEY, &(FilterValue){.text = text->str}, term);
    return g_string_free(term, FALSE);
}
