#include "wording.h"

#include "code_list.h"
#include "template.h"
#include "template_word.h"
#include "vocabulary.h"
#include "ward/core/payload/mask.h"

/* In tokens and not bytes, so that the length of the data does not move the end. */
enum { TOKENS_MAX = 160, PLACE_MAX = 100, NAME_DIGITS_MAX = 2, SENTENCE_WORDS = 3 };

/* What follows one of these is named by the code or the schema, not by the record. */
static const char *const *const naming_words =
    WORDS("constraint", "column", "relation", "table", "field", "property", "attribute", "class",
          "type", "invoke", "because", "reading", "parameter", "argument", "method");

/* What follows one of these in quotes is the record's. */
static const char *const *const quoting_words =
    WORDS("value", "string", "input", "data", "text", "token", "entry", "character", "literal");

/* What follows one of these and "=" tells failures apart. */
static const char *const *const verdict_keys =
    WORDS("code", "errorcode", "error_code", "error", "err", "reason", "desc", "status",
          "statuscode", "status_code", "sqlstate", "field", "propertypath", "message", "detail",
          "details", "interpolatedmessage");

/* Open after a number, where their plurals are. */
static const char *const *const counted_words =
    WORDS("error", "errors", "record", "field", "key", "value", "message", "request", "column");

typedef enum { PLACE_WORD, PLACE_NAME, PLACE_QUOTED, PLACE_DATA } PlaceKind;

typedef struct {
    GString *out;
    Span rest;
    Span previous;     /* the last word read */
    bool verdict;      /* the next word follows a verdict key */
    size_t last_start; /* in out: of the last place's text, and just after its closing mark */
    size_t last_end;
    PlaceKind last_kind;
    int depth; /* of open brackets */
    const char *exception;
    const char *token; /* where the text being read starts */
    const char *value; /* and where that of the last place does */
    const char *close; /* the quote that ends a message within the message */
    GPtrArray *values;
} Scanner;

static void put(Scanner *scanner, Span text)
{
    g_string_append_len(scanner->out, text.data, (gssize)text.size);
}

static Span take(Scanner *scanner, size_t size)
{
    const Span taken = span_head(scanner->rest, size);
    scanner->rest = span_skip(scanner->rest, size);
    return taken;
}

/* A list of any length, a date in several words and a person's name are each one place. */
static bool continues_place(const Scanner *scanner, PlaceKind kind)
{
    const char *since = scanner->out->str + scanner->last_end;
    const PlaceKind last = scanner->last_kind;
    if (!scanner->last_end)
        return false;
    if (kind == PLACE_NAME && last == PLACE_NAME && g_str_equal(since, " "))
        return true;
    if (kind < PLACE_QUOTED && last < PLACE_QUOTED && g_str_equal(since, "'"))
        return true;
    /* Go prints a list with spaces: "unknown skus [amber birch]". */
    const Span before = {scanner->out->str, scanner->last_start};
    if (kind == PLACE_WORD && last == PLACE_WORD && g_str_equal(since, " ") &&
        (span_ends(before, "s" WORDING_MARK " [" WORDING_MARK) ||
         span_ends(before, "s [" WORDING_MARK)))
        return true;
    if (since[strspn(since, ", ")] != '\0')
        return false;
    if (kind == PLACE_DATA && last == PLACE_DATA)
        return true;
    if (*since != ',' || span_starts(scanner->rest, "="))
        return false;
    /* Between bare words, a comma more often ends a clause than an item. */
    const bool announced = span_ends(before, ": " WORDING_MARK);
    return ((scanner->depth && (kind == PLACE_DATA) == (last == PLACE_DATA)) ||
            (kind < PLACE_QUOTED && last < PLACE_QUOTED && announced) ||
            (kind >= PLACE_QUOTED && last >= PLACE_QUOTED));
}

static void note_value(Scanner *scanner, bool continued)
{
    if (!continued) {
        scanner->value = scanner->token;
        g_ptr_array_add(scanner->values, NULL);
    }
    gpointer *last = &scanner->values->pdata[scanner->values->len - 1];
    g_free(*last);
    *last = g_strndup(scanner->value, (gsize)(scanner->rest.data - scanner->value));
}

static void put_place(Scanner *scanner, Span text, PlaceKind kind)
{
    GString *out = scanner->out;
    const bool continued = continues_place(scanner, kind);
    if (scanner->values)
        note_value(scanner, continued);
    if (!continued) {
        g_string_append(out, WORDING_MARK);
        scanner->last_start = out->len;
    } else if (scanner->last_kind == PLACE_DATA && !span_is(text, MASK_TEXT)) {
        g_string_truncate(out, scanner->last_end);
        return;
    } else if (kind == PLACE_DATA && scanner->last_kind != PLACE_DATA) {
        g_string_truncate(out, scanner->last_start);
    } else {
        g_string_erase(out, (gssize)scanner->last_end - 1, 1);
    }
    put(scanner, text);
    g_string_append(out, WORDING_MARK);
    scanner->last_end = out->len;
    scanner->last_kind = kind;
}

static void put_data(Scanner *scanner, size_t size, const char *placeholder)
{
    take(scanner, size);
    put_place(scanner, span_of(placeholder), PLACE_DATA);
}

/* "lines.0.qty" and "lines[0].qty" as "lines.qty", or NULL unless the text is a name in code. Such
 * a name has few digits, as in "address2". */
static char *field_path(Span text)
{
    if (!text.size || text.size > PLACE_MAX || !(g_ascii_isalpha(*text.data) || *text.data == '$'))
        return NULL;
    g_autoptr(GString) path = g_string_sized_new(text.size);
    int digits = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char byte = text.data[i];
        size_t end = i + 1;
        while (end < text.size && g_ascii_isdigit(text.data[end]))
            end++;
        const bool indexes = end > i + 1 && end < text.size;
        if (indexes && byte == '[' && text.data[end] == ']')
            i = end;
        else if (indexes && strchr("./", byte) && text.data[end] == byte)
            i = end - 1;
        else if (g_ascii_isalnum(byte) || strchr("._$/", byte))
            g_string_append_c(path, byte);
        else
            return NULL;
        digits += g_ascii_isdigit(byte);
    }
    /* One that ends in an index is a file or a record. */
    const bool ends_in_number =
        path->len > 1 && g_ascii_isdigit(path->str[path->len - 1]) && span_has(text, "/");
    return digits <= NAME_DIGITS_MAX && !ends_in_number
               ? g_string_free(g_steal_pointer(&path), FALSE)
               : NULL;
}

static Span written(const Scanner *scanner)
{
    return (Span){scanner->out->str, scanner->out->len};
}

/* "KeyError: 404" and "must be below 100, got 404" hold no status. */
static bool is_plain_number(const Scanner *scanner)
{
    if (!scanner->previous.size)
        return !scanner->rest.size && strstr(scanner->exception, "Key");
    const Span before = written(scanner);
    const Span next = span_skip(scanner->rest, 1);
    if (span_is(scanner->previous, "with") && next.size && g_ascii_islower(*next.data))
        return !word_is_one_of(span_head(next, template_word_size(next)),
                               WORDS("from", "for", "on", "at", "in", "after", "and", "when",
                                     "while", "status", "response", "error", "code")) &&
               !span_has(before, "failed with ") && !span_has(before, "responded with ");
    return word_is_one_of(scanner->previous, WORDS("got", "received", "with")) &&
           span_has(before, "must ") && !span_has(before, "tatus");
}

/* "POST /ship/7: 429" and "carrier replied 503". */
static bool answers_call(const Scanner *scanner, Span word)
{
    if (word.size != 3 || !strchr("45", word.data[0]) || !strchr("012", word.data[1]) ||
        !g_ascii_isdigit(word.data[2]))
        return false;
    if (word_is_one_of(scanner->previous, WORDS("said", "says", "replied", "replies", "answers",
                                                "responds", "returns", "upstream")))
        return true;
    const Span before = written(scanner);
    return (span_has(scanner->previous, "/") || span_ends(before, "-> ")) &&
           (span_has(before, "GET") || span_has(before, "POST") || span_has(before, "PUT") ||
            span_has(before, "PATCH") || span_has(before, "DELETE"));
}

static bool is_code(const Scanner *scanner, Span word)
{
    if (word.size == 3 && is_plain_number(scanner))
        return false;
    const WordInContext context = {word, scanner->previous, scanner->rest};
    return word_is_code(&context, scanner->exception) || answers_call(scanner, word) ||
           (span_is(word, "413") && span_has(scanner->rest, " Too Large")) ||
           (word.size == 3 && *word.data == '5' && span_starts(scanner->rest, " error resp"));
}

/* The "de" of "Carla de Souza". */
static bool is_particle(const Scanner *scanner, Span word)
{
    return word.size <= strlen("van") && scanner->last_kind == PLACE_NAME &&
           scanner->rest.size > 1 && *scanner->rest.data == ' ' &&
           g_ascii_isupper(scanner->rest.data[1]);
}

/* "No enum constant shop.Status.LOST": the type is the bug's, and the rest is the record's. */
static void scan_constant(Scanner *scanner, size_t size)
{
    const size_t value = span_after_last(span_head(scanner->rest, size), '.').size;
    put(scanner, take(scanner, size - value));
    scanner->token = scanner->rest.data;
    scanner->previous = span_head(scanner->rest, value);
    put_data(scanner, span_index(scanner->rest, ','), "<value>");
}

static void scan_word(Scanner *scanner, size_t size)
{
    if (span_is(scanner->previous, "constant") && span_has(written(scanner), "enum") &&
        span_has(span_head(scanner->rest, size), ".")) {
        scan_constant(scanner, size);
        return;
    }
    const Span word = take(scanner, size);
    const char *placeholder = span_has(word, MASK_TEXT) ? MASK_TEXT : word_placeholder(word);
    g_autofree char *path = placeholder ? field_path(word) : NULL;
    const bool names = word_is_one_of(scanner->previous, naming_words);
    const bool counted = span_ends(written(scanner), "<n>" WORDING_MARK " ");
    if (path && strlen(path) < word.size)
        put_place(scanner, span_of(path), PLACE_WORD);
    else if ((placeholder && !is_code(scanner, word)) || size > PLACE_MAX)
        put_place(scanner, span_of(placeholder ? placeholder : "<id>"), PLACE_DATA);
    else if (counted && g_strcmp0(code_list_of(word), "<currency>") == 0)
        put_place(scanner, span_of("<n>"), PLACE_DATA);
    else if (counted && word_is_one_of(word, counted_words))
        put_place(scanner, word, PLACE_WORD);
    else if (placeholder || scanner->verdict || vocabulary_has(word) ||
             (size == 1 && g_ascii_ispunct(*word.data)) ||
             (names && (span_has(word, ".") || span_has(word, "_"))))
        put(scanner, word);
    else
        put_place(scanner, word,
                  g_ascii_islower(*word.data) && !is_particle(scanner, word) ? PLACE_WORD
                                                                             : PLACE_NAME);
    scanner->previous = word;
    scanner->verdict = false;
}

/* Whether a quotation says more than its data. */
static bool is_sentence(Span text)
{
    int words = 0;
    for (; text.size; text = span_skip(text, span_index(text, ' ') + 1))
        words += g_ascii_isalpha(*text.data);
    return words >= SENTENCE_WORDS;
}

/* Ruby opens with a backquote and closes with an apostrophe. */
static size_t quoted_size(Span text)
{
    const size_t size = template_quoted_size(text);
    const size_t apostrophe = span_index(span_head(text, size), '\'');
    return *text.data == '`' && apostrophe < span_index(text, ' ') ? MIN(size, apostrophe + 1)
                                                                   : size;
}

/* Whether the words around a quotation say that it is the value that was refused. */
static bool is_refused_value(const Scanner *scanner, Span inside)
{
    const Span after = scanner->rest;
    const Span before = written(scanner);
    if (!inside.size || !g_ascii_isalpha(*inside.data) ||
        word_is_one_of(scanner->previous, naming_words))
        return false;
    /* Before a type's name. Validators put a field before "is not a valid email address". */
    const Span type = span_skip(after, strlen(" is not a valid "));
    if (span_starts(after, " is not a valid ") && type.size > 1)
        return g_ascii_isupper(type.data[0]) && g_ascii_islower(type.data[1]);
    return span_starts(after, " is not one of") || span_starts(after, " is not of type") ||
           span_starts(after, " is not in list") ||
           word_is_one_of(scanner->previous, WORDS("got", "received")) ||
           (!after.size && span_ends(before, ": ") &&
            (span_has(before, "nvalid input value") || span_has(before, "nvalid input syntax") ||
             span_has(before, "nvalid literal")));
}

/* What follows "column" is the schema's, but what follows "unknown type" came with the record. */
static bool follows_naming_word(const Scanner *scanner)
{
    if (!word_is_one_of(scanner->previous, naming_words))
        return false;
    const Span before = written(scanner);
    const bool doubted = span_has(before, "nknown ") || span_has(before, "nsupported ") ||
                         span_has(before, "nrecognized ") || span_has(before, "nexpected ");
    return !doubted ||
           !word_is_one_of(scanner->previous, WORDS("type", "method", "field", "argument"));
}

static void scan_quoted(Scanner *scanner)
{
    const Span quoted = take(scanner, quoted_size(scanner->rest));
    const Span inside = span_head(span_skip(quoted, 1), MAX(quoted.size, 2) - 2);
    const bool quotes_data =
        word_is_one_of(scanner->previous, quoting_words) || is_refused_value(scanner, inside);
    if (!quotes_data && !scanner->close && *quoted.data == '"' && is_sentence(inside) &&
        !strchr("{[<", *inside.data) && span_has(inside, " '")) {
        scanner->close = inside.data + inside.size;
        scanner->rest = (Span){inside.data, scanner->rest.size + quoted.size - 1};
        return;
    }
    g_autofree char *text = field_path(inside);
    if (!text && !quotes_data && inside.size &&
        g_utf8_validate_len(inside.data, inside.size, NULL)) {
        g_autofree char *whole = g_strndup(inside.data, inside.size);
        text = template_of(whole, "");
    }
    /* A template starts with a digit only where that is a status. */
    const bool is_status = text && g_ascii_isdigit(*text);
    if (quotes_data || !text || strlen(text) > PLACE_MAX || strstr(text, MASK_TEXT) ||
        (strchr(text, '<') && !is_status && !is_sentence(span_of(text)))) {
        put_place(scanner, span_of(span_has(inside, MASK_TEXT) ? MASK_TEXT : "<str>"), PLACE_DATA);
    } else {
        const char quote[] = {*quoted.data == '"' ? '"' : '\'', '\0'};
        g_autofree char *shown = g_strconcat(quote, text, quote, NULL);
        if (is_status || follows_naming_word(scanner))
            put(scanner, span_of(shown));
        else
            put_place(scanner, span_of(shown), PLACE_QUOTED);
    }
    scanner->previous = quoted;
    scanner->verdict = false;
}

/* "name=value", as toString() writes it: the value is data even if it looks like a word. */
static void scan_assignment(Scanner *scanner)
{
    put(scanner, take(scanner, 1));
    const Span value = scanner->rest;
    scanner->token = value.data;
    scanner->verdict = word_is_one_of(scanner->previous, verdict_keys);
    if (!value.size || strchr(" =>", *value.data) || scanner->verdict)
        return;
    put_data(scanner,
             strchr("{[(", *value.data) ? template_bracketed_size(value)
             : strchr("\"'", *value.data)
                 ? quoted_size(value)
                 : template_size_until(value, scanner->depth ? ",;)]}" : " ,;"),
             "<value>");
}

/* "Character , is neither": any character may stand there, bare. */
static bool is_bare_character(const Scanner *scanner)
{
    const Span rest = scanner->rest;
    return rest.size > 1 && rest.data[1] == ' ' && scanner->previous.size == strlen("character") &&
           rest.data == scanner->previous.data + scanner->previous.size + 1 &&
           rest.data[-1] == ' ' && word_is_one_of(scanner->previous, WORDS("character"));
}

/* Python's {'email', 'total'} is a list of names, and no record. */
static bool is_set(Span text)
{
    return span_starts(text, "{'") && !span_has(span_head(text, span_index(text, '}')), ":");
}

static void scan_next(Scanner *scanner)
{
    const Span rest = scanner->rest;
    const char byte = *rest.data;
    scanner->token = rest.data;
    const bool follows_word = scanner->previous.size && g_ascii_isalnum(rest.data[-1]);
    if (rest.data == scanner->close && byte == '"') {
        take(scanner, 1);
        scanner->close = NULL;
    } else if (is_bare_character(scanner)) {
        put_data(scanner, 1, "<str>");
    } else if (!follows_word && span_starts(rest, "map[") && !span_starts(rest, "map[string]")) {
        put_data(scanner, strlen("map") + template_bracketed_size(span_skip(rest, strlen("map"))),
                 "<json>");
    } else if (!follows_word && span_starts(rest, "b'")) {
        put_data(scanner, 1 + quoted_size(span_skip(rest, 1)), "<str>");
    } else if (byte == '"' || (!follows_word && (byte == '\'' || byte == '`'))) {
        scan_quoted(scanner);
    } else if (byte == '{' && !follows_word && !is_set(rest)) {
        put_data(scanner, template_bracketed_size(rest), "<json>");
    } else if (span_starts(rest, "#<")) {
        put_data(scanner, span_index(rest, '>') + 1, "<object>");
    } else if (span_starts(rest, "...")) {
        take(scanner, strlen("..."));
    } else if (byte == '=') {
        scan_assignment(scanner);
    } else if (byte != ':' && byte != '.' && template_word_size(rest)) {
        scan_word(scanner, template_word_size(rest));
    } else {
        if (strchr("([{", byte))
            scanner->depth++;
        else if (scanner->depth && strchr(")]}", byte))
            scanner->depth--;
        put(scanner, take(scanner, (size_t)g_utf8_skip[(guchar)byte]));
    }
}

/* A validator tells one fault again for each item of a list. */
static void drop_repeats(GString *wording)
{
    for (size_t at = 0; at + 2 < wording->len; at++) {
        if (!strchr(",;.", wording->str[at]) || wording->str[at + 1] != ' ')
            continue;
        const char separator[] = {wording->str[at], ' ', '\0'};
        const Span after = span_of(wording->str + at + 2);
        const size_t size = span_find(after, separator);
        if (size <= at && span_has(span_head(after, size), " ") &&
            memcmp(wording->str + at - size, after.data, size) == 0)
            g_string_erase(wording, (gssize)at--, (gssize)size + 2);
    }
}

char *wording_of(const char *gist, const char *exception, GPtrArray *values)
{
    g_autofree char *line = g_strdelimit(g_strdup(gist), WORDING_MARK "\t\r\n", ' ');
    Scanner scanner = {.out = g_string_sized_new(2 * strlen(line)),
                       .rest = span_of(line),
                       .exception = exception,
                       .values = values};
    for (int tokens = 0; scanner.rest.size && tokens < TOKENS_MAX; tokens++)
        scan_next(&scanner);
    drop_repeats(scanner.out);
    return g_string_free(scanner.out, FALSE);
}

void wording_take(Span *rest, Span *fixed, Span *place)
{
    *fixed = span_head(*rest, span_index(*rest, *WORDING_MARK));
    const Span after = span_skip(*rest, fixed->size + 1);
    *place = after.size ? span_head(after, span_index(after, *WORDING_MARK)) : (Span){0};
    *rest = span_skip(after, place->size + 1);
}

bool wording_is_data(Span place)
{
    return (span_starts(place, "<") &&
            !word_is_one_of(place, WORDS("<currency>", "<country>", "<locale>", "<zone>"))) ||
           span_starts(place, MASK_TEXT);
}
