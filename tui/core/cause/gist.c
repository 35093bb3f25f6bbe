#include "gist.h"

#include "gist_document.h"
#include "template_word.h"
#include "ward/core/cause/trace.h"

#define FIELD_CHAIN "(through reference chain: "
#define FIELD_PATH " Path: $."
#define NOT_JSON "the text is not JSON"
#define BROKEN_JSON "the JSON is cut short or malformed"

enum { FURTHER_LINES = 2, CHAIN_WITHIN = 2000 };

static size_t find_any(Span text, const char *const *phrases)
{
    size_t first = text.size;
    for (; *phrases; phrases++)
        first = MIN(first, span_find(text, *phrases));
    return first;
}

static void append(GString *gist, const char *separator, Span text)
{
    if (gist->len && text.size)
        g_string_append(gist, gist->str[gist->len - 1] == ':' ? " " : separator);
    g_string_append_len(gist, text.data, (gssize)text.size);
}

static Span next_line(Span *rest)
{
    Span line = {0};
    while (rest->size && !line.size)
        line = span_trim(span_take_line(rest));
    return line;
}

/* Whether a JSON parser stopped at the text's first token, or just after it. */
static bool stopped_at_start(Span line)
{
    const Span token = span_skip(line, span_find(line, "token at '") + strlen("token at '"));
    return find_any(line, WORDS("is not valid JSON", "Unrecognized token", "(char 0)", "Extra data",
                                "invalid start of a value", "invalid JSON literal",
                                "after a single JSON value", "character after JSON",
                                "expected a valid value", "expected ident at line 1 ")) <
               line.size ||
           span_ends(line, " at line 1 column 1") ||
           (span_has(line, "value") && span_has(line, "parsing") && span_has(line, ". Path '', ") &&
            !span_has(line, "nexpected end")) ||
           (token.size && !strchr("{[\"'", *token.data));
}

/* A JSON parser words one fault in many ways, by the byte that it happened to stop at. */
static bool read_syntax_error(GString *gist, Span line, Span exception)
{
    const char *verdict = NOT_JSON;
    size_t at = span_find(line, "invalid character '");
    if (at < line.size) {
        if (find_any(line, WORDS("' after object key", "' after array element",
                                 "beginning of object key")) < line.size)
            verdict = BROKEN_JSON;
        else if (find_any(line, WORDS("beginning of value", "' in literal ",
                                      "' after top-level value")) == line.size)
            at = line.size;
    } else if (!span_has(line, "JSON") && !span_has(exception, "JSON") &&
               !span_has(exception, "Json") && !span_has(exception, "jackson") &&
               !span_has(line, " path $")) {
        return false;
    } else if (stopped_at_start(line)) {
        at = 0;
    } else {
        verdict = BROKEN_JSON;
        at = span_ends(exception, "JSONDecodeError") || span_is(exception, "JSON::ParserError")
                 ? 0
                 : find_any(line, WORDS("Unexpected end", "unexpected end", "Unterminated ",
                                        "in JSON at position", "reached end of data",
                                        "Expected depth to be zero", "EOF while parsing",
                                        "End of input at", "After parsing a value",
                                        "after parsing property name"));
    }
    if (at == line.size)
        return false;
    /* What the wrappers said before it stays. */
    while (at > 0 && !span_ends(span_head(line, at), ": "))
        at--;
    g_string_append_len(gist, line.data, (gssize)at);
    g_string_append(gist, verdict);
    return true;
}

bool gist_is_of_syntax(const char *gist)
{
    return g_str_has_suffix(gist, NOT_JSON) || g_str_has_suffix(gist, BROKEN_JSON);
}

/* "2 validation errors for Order", then a field and its fault for each. One bug can spoil any
 * number of a list's items, so the first stands for all. */
static bool read_counted_errors(GString *gist, Span first, Span rest)
{
    if (!rest.size || !g_ascii_isdigit(*first.data) || !span_has(first, " validation error"))
        return false;
    append(gist, "", span_skip(first, span_find(first, " for ") + strlen(" for ")));
    if (!span_starts(rest, " "))
        append(gist, ": ", next_line(&rest));
    Span fault = next_line(&rest);
    fault = span_head(fault, find_any(fault, WORDS(" [type=", " (type=")));
    g_autoptr(GString) syntax = g_string_new(NULL);
    if (read_syntax_error(syntax, fault, (Span){0}))
        fault = span_of(syntax->str);
    /* What follows is about the one value. */
    if (span_has(fault, " a valid "))
        fault = span_head(fault, find_any(fault, WORDS(", ", ": ")));
    append(gist, ": ", fault);
    return true;
}

/* A statement is long, holds data, and comes before the database's answer. */
static Span without_statement(Span line)
{
    static const char aborted[] = " was aborted: ";
    if (span_has(line, aborted))
        line = span_skip(line, span_find(line, aborted) + strlen(aborted));
    else if (span_has(line, "; SQL [") && span_find(line, "]; ") + strlen("]; ") < line.size)
        line = span_skip(line, span_find(line, "]; ") + strlen("]; "));
    return span_trim(span_head(line, span_find(line, "Call getNextException")));
}

/* Where a reader stopped, and what it met there, vary with the record. */
static Span without_position(Span line)
{
    const size_t codec = find_any(line, WORDS("codec can't decode", "codec can't encode"));
    if (codec < line.size)
        return span_head(line, codec + strlen("codec can't decode"));
    return span_head(line, find_any(line, WORDS(" (at line ", " (at end of ")));
}

/* The message of the last exception that the lines list. */
static Span last_listed(Span rest)
{
    Span found = {0};
    while (rest.size) {
        Span exception = {0};
        trace_read_exception(next_line(&rest), &exception, &found);
    }
    return span_trim(found);
}

static void read_lines(GString *gist, Span first, Span rest)
{
    const bool announces = span_ends(first, ":") || span_ends(first, "[");
    const Span listed = announces ? last_listed(rest) : (Span){0};
    append(gist, "", without_position(without_statement(listed.size ? listed : first)));
    if (listed.size || !rest.size)
        return;
    /* An excerpt of code lies between such a heading and the fault. */
    if (span_ends(first, " in")) {
        append(gist, ": ", span_trim(span_after_last(rest, '\n')));
        return;
    }
    bool reads_on = announces || span_has(first, "alidation failed");
    for (int count = 0; reads_on && count < FURTHER_LINES; count++) {
        const Span line = next_line(&rest);
        append(gist, "; ", line);
        reads_on = span_ends(line, ":") || span_ends(line, "[") || span_has(line, " = ");
    }
    /* JSON Schema validators name the place further down. */
    Span place = span_skip(rest, span_find(rest, "\nFailed validating "));
    place = span_skip(next_line(&place), strlen("Failed "));
    append(gist, ", ", span_head(place, span_index(place, ':')));
}

static int compare_texts(gconstpointer one, gconstpointer other)
{
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

/* Bean Validation lists "field: fault, field: fault" from a set, and so in any order. */
static void sort_violations(GString *gist)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(g_free);
    const char *item = gist->str;
    for (const char *comma = strstr(item, ", "); comma; comma = strstr(comma + 1, ", ")) {
        const char *next = comma + strlen(", ");
        const size_t size = strcspn(next, " ");
        if (size > 1 && next[size - 1] == ':') {
            g_ptr_array_add(items, g_strndup(item, (gsize)(comma - item)));
            item = next;
        }
    }
    g_ptr_array_add(items, g_strdup(item));
    g_ptr_array_sort(items, compare_texts);
    g_string_truncate(gist, 0);
    for (guint i = 0; i < items->len; i++)
        append(gist, ", ", span_of(items->pdata[i]));
}

static Span chain_in(Span text)
{
    Span rest = span_skip(text, span_find(text, FIELD_CHAIN));
    return span_trim(span_take_line(&rest));
}

Span gist_field_chain(Span trace)
{
    const Span start = span_head(trace, CHAIN_WITHIN);
    const Span path = span_skip(start, span_find(start, FIELD_PATH));
    return path.size ? span_head(path, find_any(path, WORDS(" |", "\n"))) : chain_in(start);
}

/* a.Order["lines"]->java.util.ArrayList[0]->a.Line["qty"] is lines.qty. */
static void append_field_chain(GString *gist, Span chain)
{
    const char *separator = ", in field ";
    for (size_t at = span_find(chain, "[\""); at < chain.size; at = span_find(chain, "[\"")) {
        chain = span_skip(chain, at + strlen("[\""));
        append(gist, separator, span_head(chain, span_index(chain, '"')));
        separator = ".";
    }
}

char *gist_of(const char *message, const char *exception)
{
    const Span whole = span_trim(span_of(message));
    Span rest = whole;
    Span first = next_line(&rest);
    GString *gist = g_string_sized_new(first.size);
    if (!first.size || read_syntax_error(gist, first, span_of(exception)))
        return g_string_free(gist, FALSE);
    first = span_trim(span_head(first, span_find(first, FIELD_CHAIN)));
    if (first.size && !read_counted_errors(gist, first, rest) && !gist_read_document(gist, whole))
        read_lines(gist, first, rest);
    if (g_str_has_suffix(exception, ".validation.ConstraintViolationException"))
        sort_violations(gist);
    append_field_chain(gist, chain_in(whole));
    return g_string_free(gist, FALSE);
}
