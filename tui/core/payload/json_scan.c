#include "ward/core/payload/json_scan.h"

#include "ward/core/error.h"

#include <string.h>

static bool take(JsonScanner *scanner, const char *word)
{
    gsize size = strlen(word);
    if ((gsize)(scanner->end - scanner->at) < size || memcmp(scanner->at, word, size) != 0)
        return false;
    scanner->at += size;
    return true;
}

static bool take_any(JsonScanner *scanner, const char *set)
{
    if (scanner->at == scanner->end || !*scanner->at || !strchr(set, *scanner->at))
        return false;
    scanner->at++;
    return true;
}

static bool take_digits(JsonScanner *scanner)
{
    const char *start = scanner->at;
    while (scanner->at < scanner->end && g_ascii_isdigit(*scanner->at))
        scanner->at++;
    return scanner->at > start;
}

static bool take_hex4(JsonScanner *scanner, gunichar *c)
{
    *c = 0;
    for (int i = 0; i < 4; i++, scanner->at++) {
        if (scanner->at == scanner->end || !g_ascii_isxdigit(*scanner->at))
            return false;
        *c = *c * 16 + (gunichar)g_ascii_xdigit_value(*scanner->at);
    }
    return true;
}

static bool take_number(JsonScanner *scanner)
{
    take_any(scanner, "-");
    if (!take_any(scanner, "0") && !take_digits(scanner))
        return false;
    if (take_any(scanner, ".") && !take_digits(scanner))
        return false;
    if (!take_any(scanner, "eE"))
        return true;
    take_any(scanner, "+-");
    return take_digits(scanner);
}

/* From after the opening quote. On failure the scanner rests on the fault. */
static bool take_string(JsonScanner *scanner)
{
    while (scanner->at < scanner->end && (guchar)*scanner->at >= ' ') {
        char c = *scanner->at++;
        gunichar code = 0;
        if (c == '"')
            return true;
        if (c == '\\' && !take_any(scanner, "\"\\/bfnrt") &&
            !(take_any(scanner, "u") && take_hex4(scanner, &code)))
            return false;
    }
    return false;
}

static JsonTokenKind take_token(JsonScanner *scanner)
{
    if (scanner->at == scanner->end)
        return TOKEN_END;
    switch (*scanner->at++) {
    case '{':
        return TOKEN_OBJECT;
    case '}':
        return TOKEN_OBJECT_END;
    case '[':
        return TOKEN_ARRAY;
    case ']':
        return TOKEN_ARRAY_END;
    case ':':
        return TOKEN_COLON;
    case ',':
        return TOKEN_COMMA;
    case '"':
        return take_string(scanner) ? TOKEN_STRING : TOKEN_INVALID;
    case 't':
        return take(scanner, "rue") ? TOKEN_TRUE : TOKEN_INVALID;
    case 'f':
        return take(scanner, "alse") ? TOKEN_FALSE : TOKEN_INVALID;
    case 'n':
        return take(scanner, "ull") ? TOKEN_NULL : TOKEN_INVALID;
    default:
        scanner->at--;
        return take_number(scanner) ? TOKEN_NUMBER : TOKEN_INVALID;
    }
}

JsonScanner json_scan_start(const char *data, gsize length)
{
    const char *start = data ? data : "";
    JsonScanner scanner = {start, start + length};
    take(&scanner, "\uFEFF");
    return scanner;
}

JsonToken json_scan_next(JsonScanner *scanner)
{
    while (scanner->at < scanner->end && (guchar)*scanner->at <= ' ' &&
           take_any(scanner, " \t\r\n"))
        continue;
    JsonToken token = {.start = scanner->at};
    token.kind = take_token(scanner);
    token.length = (gsize)(scanner->at - token.start);
    return token;
}

/* Validation */

typedef struct {
    JsonScanner scanner;
    JsonToken token;   /* the next one, and after a failure the faulty one */
    const char *fault; /* static */
    const char *done;  /* the end of the last token accepted */
    GArray *members;   /* of JsonMember, to fill; or NULL */
} Parser;

static bool accept(Parser *parser, JsonTokenKind kind)
{
    if (parser->token.kind != kind)
        return false;
    parser->done = parser->scanner.at;
    parser->token = json_scan_next(&parser->scanner);
    return true;
}

static bool fail(Parser *parser, const char *fault)
{
    parser->fault = fault;
    return false;
}

static bool parse_value(Parser *parser, int depth);

static bool parse_members(Parser *parser, JsonTokenKind closer, int depth)
{
    bool object = closer == TOKEN_OBJECT_END;
    if (accept(parser, closer))
        return true;
    do {
        JsonMember member = {.key = object ? parser->token : (JsonToken){.kind = TOKEN_END}};
        if (object && !accept(parser, TOKEN_STRING))
            return fail(parser, "expected a key in double quotes");
        if (object && !accept(parser, TOKEN_COLON))
            return fail(parser, "expected ':'");
        member.value = parser->token;
        if (!parse_value(parser, depth))
            return false;
        member.value.length = (gsize)(parser->done - member.value.start);
        if (depth == 1 && parser->members)
            g_array_append_val(parser->members, member);
    } while (accept(parser, TOKEN_COMMA));
    return accept(parser, closer) ||
           fail(parser, object ? "expected ',' or '}'" : "expected ',' or ']'");
}

static bool parse_value(Parser *parser, int depth)
{
    JsonTokenKind kind = parser->token.kind;
    if (kind >= TOKEN_STRING)
        return accept(parser, kind);
    if (kind != TOKEN_OBJECT && kind != TOKEN_ARRAY)
        return fail(parser, "expected a value");
    if (depth == JSON_SCAN_MAX_DEPTH)
        return fail(parser, "nested too deeply");
    accept(parser, kind);
    return parse_members(parser, kind == TOKEN_ARRAY ? TOKEN_ARRAY_END : TOKEN_OBJECT_END,
                         depth + 1);
}

static bool report(const char *start, const char *at, const char *fault, GError **error)
{
    gsize line = 1;
    gsize column = 1;
    for (const char *c = start; c < at; c++) {
        if (*c == '\n') {
            line++;
            column = 1;
        } else if (((guchar)*c & 0xC0) != 0x80) {
            column++;
        }
    }
    return error_set(error, ERROR_INVALID, "invalid JSON at line %zu, column %zu: %s", line, column,
                     fault);
}

static bool validate(const char *data, gsize length, GArray *members, GError **error)
{
    const JsonScanner whole = json_scan_start(data, length);
    Parser parser = {.scanner = whole, .fault = "more text after the value", .members = members};
    parser.token = json_scan_next(&parser.scanner);
    if (parse_value(&parser, 0) && parser.token.kind == TOKEN_END) {
        const char *stop = NULL;
        return g_utf8_validate_len(whole.at, (gsize)(whole.end - whole.at), &stop) ||
               report(whole.at, stop, "not UTF-8", error);
    }
    if (parser.token.kind == TOKEN_END)
        return report(whole.at, whole.end, "the text ends too soon", error);
    if (parser.token.kind != TOKEN_INVALID || *parser.token.start != '"')
        return report(whole.at, parser.token.start, parser.fault, error);
    return report(whole.at, parser.scanner.at,
                  parser.scanner.at == whole.end ? "the text ends inside a string"
                                                 : "a control character or bad escape in a string",
                  error);
}

bool json_scan_validate(const char *data, gsize length, GError **error)
{
    return validate(data, length, NULL, error);
}

bool json_scan_index(const char *data, gsize length, GArray *members)
{
    return validate(data, length, members, NULL);
}

/* Navigation */

/* Extends an opening token over its whole container. False if token starts no value. */
static bool complete(JsonScanner *scanner, JsonToken *token)
{
    if (token->kind != TOKEN_OBJECT && token->kind != TOKEN_ARRAY)
        return token->kind >= TOKEN_STRING;
    for (gsize depth = 1; depth > 0;) {
        JsonTokenKind kind = json_scan_next(scanner).kind;
        if (kind == TOKEN_END || kind == TOKEN_INVALID)
            return false;
        if (kind == TOKEN_OBJECT || kind == TOKEN_ARRAY)
            depth++;
        else if (kind == TOKEN_OBJECT_END || kind == TOKEN_ARRAY_END)
            depth--;
    }
    token->length = (gsize)(scanner->at - token->start);
    return true;
}

JsonScanner json_scan_enter(JsonToken container)
{
    const char *end = container.start + container.length;
    bool has_members = container.kind == TOKEN_OBJECT || container.kind == TOKEN_ARRAY;
    return (JsonScanner){has_members ? container.start + 1 : end, end};
}

bool json_scan_member(JsonScanner *members, JsonToken *key, JsonToken *value)
{
    JsonToken name = {.kind = TOKEN_END};
    *value = json_scan_next(members);
    if (value->kind == TOKEN_COMMA)
        *value = json_scan_next(members);
    JsonScanner ahead = *members;
    if (value->kind == TOKEN_STRING && json_scan_next(&ahead).kind == TOKEN_COLON) {
        name = *value;
        *members = ahead;
        *value = json_scan_next(members);
    }
    if (key)
        *key = name;
    return complete(members, value);
}

/* The rest of path if it starts with the member's key, or in an array its index; else NULL. */
static const char *path_after(const char *path, JsonToken key, gsize index)
{
    g_autoptr(GString) spelled = NULL;
    if (key.kind != TOKEN_STRING) {
        spelled = g_string_new(NULL);
        g_string_printf(spelled, "%zu", index);
    } else if (memchr(key.start, '\\', key.length)) {
        spelled = json_scan_unescape(key);
    }
    g_assert(spelled || key.start);
    const gsize length = spelled ? spelled->len : key.length - 2;
    if (length > strlen(path) || memcmp(path, spelled ? spelled->str : key.start + 1, length) != 0)
        return NULL;
    const char *rest = path + length;
    if (*rest == '.')
        return rest + 1;
    return *rest ? NULL : rest;
}

static bool find_in(JsonToken container, const char *path, JsonToken *found)
{
    if (!*path) {
        *found = container;
        return true;
    }
    bool any = false;
    JsonScanner members = json_scan_enter(container);
    JsonToken key;
    JsonToken value;
    for (gsize index = 0; json_scan_member(&members, &key, &value); index++) {
        const char *rest = path_after(path, key, index);
        if (rest && find_in(value, rest, found))
            any = true;
    }
    return any;
}

bool json_scan_find(const char *data, gsize length, const char *path, JsonToken *value)
{
    JsonScanner scanner = json_scan_start(data, length);
    JsonToken root = json_scan_next(&scanner);
    return complete(&scanner, &root) && find_in(root, path, value);
}

bool json_scan_find_among(const GArray *members, const char *path, JsonToken *value)
{
    bool any = false;
    for (guint i = 0; i < members->len; i++) {
        const JsonMember *member = &g_array_index(members, JsonMember, i);
        const char *rest = path_after(path, member->key, i);
        if (rest && find_in(member->value, rest, value))
            any = true;
    }
    return any;
}

/* Strings */

static const char ESCAPE_LETTERS[] = "\"\\bfnrt";
static const char ESCAPED[] = "\"\\\b\f\n\r\t";

/* From after "\u". */
static gunichar take_code_point(JsonScanner *scanner)
{
    gunichar high = 0;
    gunichar low = 0;
    take_hex4(scanner, &high);
    if (high < 0xD800 || high > 0xDFFF)
        return high;
    JsonScanner ahead = *scanner;
    if (high > 0xDBFF || !take(&ahead, "\\u") || !take_hex4(&ahead, &low) || low < 0xDC00 ||
        low > 0xDFFF)
        return 0xFFFD;
    *scanner = ahead;
    return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
}

GString *json_scan_unescape(JsonToken string)
{
    GString *out = g_string_sized_new(string.length);
    if (string.kind != TOKEN_STRING)
        return out;
    JsonScanner scanner = {string.start + 1, string.start + string.length - 1};
    while (scanner.at < scanner.end) {
        char c = *scanner.at++;
        if (c != '\\') {
            g_string_append_c(out, c);
        } else if (take_any(&scanner, "u")) {
            g_string_append_unichar(out, take_code_point(&scanner));
        } else if (take_any(&scanner, ESCAPE_LETTERS)) {
            g_string_append_c(out, ESCAPED[strcspn(ESCAPE_LETTERS, (char[]){scanner.at[-1], 0})]);
        }
    }
    return out;
}

void json_scan_append_string(GString *out, const char *data, gsize length)
{
    g_string_append_c(out, '"');
    for (gsize i = 0; i < length; i++) {
        const char *special = data[i] ? strchr(ESCAPED, data[i]) : NULL;
        if (special) {
            g_string_append_printf(out, "\\%c", ESCAPE_LETTERS[special - ESCAPED]);
        } else if ((guchar)data[i] < ' ') {
            g_string_append_printf(out, "\\u%04x", (guchar)data[i]);
        } else if ((guchar)data[i] < 0x80) {
            g_string_append_c(out, data[i]);
        } else {
            gunichar c = g_utf8_get_char_validated(data + i, (gssize)MIN(length - i, 4));
            bool valid = c <= 0x10FFFF;
            g_string_append_unichar(out, valid ? c : 0xFFFD);
            i += valid ? (gsize)g_unichar_to_utf8(c, NULL) - 1 : 0;
        }
    }
    g_string_append_c(out, '"');
}

void json_scan_append_compact(GString *out, const char *data, gsize length)
{
    JsonScanner scanner = json_scan_start(data, length);
    for (JsonToken token; (token = json_scan_next(&scanner)).kind > TOKEN_INVALID;)
        g_string_append_len(out, token.start, (gssize)token.length);
}
