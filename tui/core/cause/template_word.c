#include "template_word.h"

typedef struct {
    const char *status;
    const char *phrase; /* its first word is enough */
} HttpStatus;

static const HttpStatus http_statuses[] = {
    {"301", "Moved"},         {"302", "Found"},        {"307", "Temporary"},
    {"308", "Permanent"},     {"400", "Bad"},          {"401", "Unauthorized"},
    {"402", "Payment"},       {"403", "Forbidden"},    {"404", "Not"},
    {"405", "Method"},        {"406", "Not"},          {"407", "Proxy"},
    {"408", "Request"},       {"409", "Conflict"},     {"410", "Gone"},
    {"412", "Precondition"},  {"413", "Payload"},      {"415", "Unsupported"},
    {"422", "Unprocessable"}, {"423", "Locked"},       {"424", "Failed"},
    {"428", "Precondition"},  {"429", "Too"},          {"500", "Internal"},
    {"501", "Not"},           {"502", "Bad"},          {"503", "Service"},
    {"504", "Gateway"},       {"507", "Insufficient"},
};

bool word_is_one_of(Span word, const char *const *words)
{
    if (!word.size)
        return false;
    for (char first = g_ascii_tolower(*word.data); *words; words++) {
        if (**words == first && strlen(*words) == word.size &&
            g_ascii_strncasecmp(word.data, *words, word.size) == 0)
            return true;
    }
    return false;
}

static size_t count_of(Span word, GAsciiType type)
{
    size_t count = 0;
    for (size_t i = 0; i < word.size; i++)
        count += (g_ascii_table[(guchar)word.data[i]] & type) != 0;
    return count;
}

bool word_has_digit(Span word)
{
    return count_of(word, G_ASCII_DIGIT) > 0;
}

/* '9' in shape stands for any digit. */
static bool starts_like(Span word, const char *shape)
{
    for (size_t i = 0; shape[i]; i++) {
        if (i == word.size ||
            (shape[i] == '9' ? !g_ascii_isdigit(word.data[i]) : word.data[i] != shape[i]))
            return false;
    }
    return true;
}

/* A random id now and then has no digit: "ord-fadbec", "cus_NffrFeUfNVAHib". */
static bool is_lettered_id(Span word)
{
    if (word.size < 6)
        return false;
    Span tail = span_after_last(span_after_last(word, '-'), '_');
    if (tail.size >= 6 && count_of(tail, G_ASCII_XDIGIT) == tail.size)
        return true;
    return tail.size >= 8 && tail.size < word.size && g_ascii_islower(*word.data) &&
           count_of(tail, G_ASCII_UPPER) >= 2 && count_of(tail, G_ASCII_ALPHA) == tail.size;
}

static bool is_calendar_word(Span word)
{
    return g_ascii_isupper(*word.data) &&
           word_is_one_of(word, WORDS("mon", "tue", "wed", "thu", "fri", "sat", "sun", "jan", "feb",
                                      "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov",
                                      "dec", "am", "pm", "utc", "gmt"));
}

static const char *numeric_placeholder(Span word)
{
    if (word_is_one_of(word, WORDS("int32", "int64", "float64", "utf-8", "utf8", "base64", "x509",
                                   "s3", "oauth2", "http/1.1", "http/2")))
        return NULL;
    if (starts_like(word, "9999-99-99") || starts_like(word, "99:99:99") ||
        starts_like(word, "99/99/99"))
        return "<time>";
    size_t dots = 0;
    for (size_t i = 0; i < word.size; i++)
        dots += word.data[i] == '.';
    if (dots >= 3 || span_index(word, ':') < word.size)
        return "<addr>";
    size_t letters = count_of(word, G_ASCII_ALPHA);
    bool has_unit = g_ascii_isdigit(*word.data) && letters <= 2 && span_ends(word, "s");
    return letters == 0 || has_unit ? "<n>" : "<id>";
}

const char *word_placeholder(Span word)
{
    if (count_of(word, G_ASCII_ALPHA) < word.size) {
        if (span_has(word, "://"))
            return "<url>";
        size_t at = span_index(word, '@');
        if (at > 0 && at < word.size)
            return span_has(span_skip(word, at), ".") ? "<email>" : "<id>";
        if (word.size > 1 && *word.data == '/' && !g_ascii_isdigit(word.data[1]))
            return "<path>";
        if (word_has_digit(word))
            return numeric_placeholder(word);
    }
    if (is_lettered_id(word))
        return "<id>";
    return is_calendar_word(word) ? "<time>" : NULL;
}

static Span next_word(Span after)
{
    while (after.size && strchr(" (:-", *after.data))
        after = span_skip(after, 1);
    size_t size = 0;
    while (size < after.size && g_ascii_isalpha(after.data[size]))
        size++;
    return span_head(after, size);
}

/* Most numbers from 300 to 599 are ids and amounts, so the words around must say otherwise:
 * "order 404 not found" holds no status, and "404 Not Found" does. */
static bool is_http_status(const WordInContext *context)
{
    Span word = context->word;
    if (word.size != 3 || !starts_like(word, "999") || *word.data < '3' || *word.data > '5')
        return false;
    if (word_is_one_of(context->previous, WORDS("http", "http/1.1", "http/2", "status",
                                                "statuscode", "status_code", "httpstatus")))
        return true;
    const HttpStatus *known = NULL;
    for (size_t i = 0; !known && i < G_N_ELEMENTS(http_statuses); i++)
        known = span_is(word, http_statuses[i].status) ? &http_statuses[i] : NULL;
    if (!known)
        return false;
    Span next = next_word(context->after);
    if (next.size && g_ascii_isupper(*next.data) &&
        (span_is(next, "Client") || span_is(next, "Server") ||
         g_ascii_strncasecmp(next.data, known->phrase, next.size) == 0))
        return true;
    if (!context->previous.size)
        return !next.size || !span_starts(context->after, " ") || span_starts(context->after, " :");
    bool counts_something = span_starts(context->after, " ") && span_ends(next, "s");
    return !counts_something &&
           word_is_one_of(context->previous, WORDS("code", "error", "response", "returned", "got",
                                                   "responded", "answered", "received", "with"));
}

static bool is_sqlstate(const WordInContext *context, const char *exception)
{
    Span word = context->word;
    if (word.size != 5 || count_of(word, G_ASCII_DIGIT | G_ASCII_UPPER) != word.size)
        return false;
    /* Npgsql starts its messages with the state. */
    if (!context->previous.size)
        return g_str_has_suffix(exception, "PostgresException");
    return word_is_one_of(context->previous, WORDS("sqlstate", "state"));
}

bool word_is_code(const WordInContext *context, const char *exception)
{
    return is_http_status(context) || is_sqlstate(context, exception) ||
           (context->word.size == strlen("ORA-99999") && starts_like(context->word, "ORA-99999"));
}
