#include "template.h"

#include "template_word.h"

enum { TEMPLATE_MAX = 300 };

/* What follows one of these in quotes is named by the code or the schema, not by the record. */
static const char *const naming_words[] = {
    "constraint", "column", "relation", "table",   "field",   "property",  "attribute", "index",
    "class",      "type",   "invoke",   "because", "reading", "parameter", "argument",  NULL,
};

/* What follows one of these and "=" tells failures apart. */
static const char *const verdict_keys[] = {
    "code", "errorcode", "error_code", "error",       "err",      "reason",
    "desc", "status",    "statuscode", "status_code", "sqlstate", NULL,
};

typedef struct {
    GString *out;
    Span rest;
    Span previous;          /* the last word read */
    size_t placeholder_end; /* in out; 0 before the first */
    int depth;              /* of open brackets */
    const char *exception;
} Scanner;

size_t template_placeholder_size(const char *text)
{
    if (*text != '<')
        return 0;
    size_t size = 1;
    while (g_ascii_islower(text[size]))
        size++;
    return size > 1 && text[size] == '>' ? size + 1 : 0;
}

static void keep(Scanner *scanner, size_t size)
{
    g_string_append_len(scanner->out, scanner->rest.data, (gssize)size);
    scanner->rest = span_skip(scanner->rest, size);
}

/* Neighbours merge, so that a list of any length, or a date in several words, is one value. */
static void replace(Scanner *scanner, size_t size, const char *placeholder)
{
    const char *since = scanner->out->str + scanner->placeholder_end;
    if (scanner->placeholder_end && since[strspn(since, ", ")] == '\0')
        g_string_truncate(scanner->out, scanner->placeholder_end);
    else
        g_string_append(scanner->out, placeholder);
    scanner->placeholder_end = scanner->out->len;
    scanner->rest = span_skip(scanner->rest, size);
}

size_t template_size_until(Span text, const char *stops)
{
    size_t size = 0;
    while (size < text.size && !strchr(stops, text.data[size]))
        size++;
    return size;
}

/* Scripts written without spaces start at lead byte E3; their characters are never in a word. */
static bool is_word_byte(char byte)
{
    if (g_ascii_isalnum(byte))
        return true;
    return (guchar)byte < 0xE3 && (guchar)byte > ' ' && !strchr("\"'`()[]{}<>,;=|", byte);
}

size_t template_word_size(Span text)
{
    size_t size = 0;
    bool plain = true;
    bool hex = true;
    for (; size < text.size && is_word_byte(text.data[size]); size++) {
        char byte = text.data[size];
        if (byte == ':' && span_starts(span_skip(text, size), "://")) {
            size = template_size_until(text, " \t\"'<>)]");
            break;
        }
        /* "id:42" is a label and a value; "fe80::1" and "10:30" are not. */
        if (byte == ':' && plain && !hex)
            break;
        plain = plain && (g_ascii_isalpha(byte) || byte == '_');
        hex = hex && g_ascii_isxdigit(byte);
    }
    while (size > 0 && strchr(".:!?,", text.data[size - 1]))
        size--;
    return size;
}

static void scan_word(Scanner *scanner, size_t size)
{
    const WordInContext context = {span_head(scanner->rest, size), scanner->previous,
                                   span_skip(scanner->rest, size)};
    const char *placeholder = word_placeholder(context.word);
    if (placeholder && !word_is_code(&context, scanner->exception))
        replace(scanner, size, placeholder);
    else
        keep(scanner, size);
    scanner->previous = context.word;
}

/* To the matching bracket, or to the end of a line that was cut short. */
size_t template_bracketed_size(Span text)
{
    int depth = 0;
    for (size_t i = 0; i < text.size; i++) {
        depth += (strchr("{[(", text.data[i]) != NULL) - (strchr("}])", text.data[i]) != NULL);
        if (depth == 0)
            return i + 1;
    }
    return text.size;
}

/* With both quotes. A quote before a letter is an apostrophe; a quoted document holds quotes. */
size_t template_quoted_size(Span text)
{
    Span inside = span_skip(text, 1);
    size_t end = 1;
    if (span_starts(inside, "{\"") || span_starts(inside, "[{\""))
        end += template_bracketed_size(inside);
    else if (span_starts(inside, "<!") || span_starts(inside, "<html"))
        return text.size;
    for (; end < text.size; end++) {
        if (text.data[end] == '\\')
            end++;
        else if (text.data[end] == *text.data &&
                 (end + 1 == text.size || !g_ascii_isalnum(text.data[end + 1])))
            return end + 1;
    }
    return text.size;
}

static void scan_quoted(Scanner *scanner)
{
    size_t size = template_quoted_size(scanner->rest);
    Span quoted = span_head(scanner->rest, size);
    bool is_name = word_is_one_of(scanner->previous, naming_words) && !word_has_digit(quoted) &&
                   !span_has(quoted, "@");
    if (is_name)
        keep(scanner, size);
    else
        replace(scanner, size, "<str>");
    scanner->previous = quoted;
}

/* "name=value", as toString() writes it: the value is data even if it looks like a word. */
static void scan_assignment(Scanner *scanner)
{
    keep(scanner, 1);
    Span value = scanner->rest;
    if (!value.size || strchr(" =\"'", *value.data) ||
        word_is_one_of(scanner->previous, verdict_keys))
        return;
    size_t size = strchr("{[(", *value.data)
                      ? template_bracketed_size(value)
                      : template_size_until(value, scanner->depth ? ",;)]}" : " ,;");
    replace(scanner, size, "<value>");
}

static void scan_next(Scanner *scanner)
{
    Span rest = scanner->rest;
    char byte = *rest.data;
    const GString *out = scanner->out;
    bool follows_word = out->len && g_ascii_isalnum(out->str[out->len - 1]);
    /* Python writes bytes as b'...'. */
    if (!follows_word && span_starts(rest, "b'")) {
        replace(scanner, 1 + template_quoted_size(span_skip(rest, 1)), "<str>");
    } else if (byte == '"' || (!follows_word && (byte == '\'' || byte == '`'))) {
        scan_quoted(scanner);
    } else if (span_starts(rest, "{\"") || span_starts(rest, "{'")) {
        replace(scanner, template_bracketed_size(rest), "<json>");
    } else if (byte == '=') {
        scan_assignment(scanner);
    } else if (byte != ':' && byte != '.' && template_word_size(rest)) {
        scan_word(scanner, template_word_size(rest));
    } else {
        if (byte == '(' || byte == '[' || byte == '{')
            scanner->depth++;
        else if (scanner->depth && (byte == ')' || byte == ']' || byte == '}'))
            scanner->depth--;
        keep(scanner, MIN(rest.size, (size_t)g_utf8_skip[(guchar)byte]));
    }
}

char *template_of(const char *message, const char *exception)
{
    Span rest = span_trim(span_of(message));
    Scanner scanner = {
        .out = g_string_sized_new(TEMPLATE_MAX),
        .rest = span_trim(span_take_line(&rest)),
        .exception = exception,
    };
    while (scanner.rest.size && scanner.out->len < TEMPLATE_MAX)
        scan_next(&scanner);
    char *template = span_to_text((Span){scanner.out->str, scanner.out->len}, TEMPLATE_MAX);
    g_string_free(scanner.out, TRUE);
    return template ? template : g_strdup("");
}
