#include "ward/core/letter/dialect_suggest.h"

#include "ward/core/letter/dialect_custom.h"
#include "ward/core/payload/json_scan.h"
#include "ward/core/span.h"

enum { NAME_MOST = 80, MEMBERS_MOST = 100, DEPTH_MOST = 2, LABEL_MOST = 40 };

#define PLAIN G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.-"
#define FAILED "(error|err|exception|failure|dlq|dlt|deadletter)"
#define ORIGIN "(^|^x|origin|original|source|src|kafka|meta|metadata|failed|" FAILED "s?)"

/* Each is tried on a name's letters and digits in lower case, and the first that fits counts. */
static const struct {
    DialectField field;
    const char *pattern;
} signs[] = {
    {DIALECT_TOPIC, ORIGIN "topic(name)?$|(origin|original|source)queue$"},
    {DIALECT_PARTITION, ORIGIN "partition$"},
    {DIALECT_OFFSET, ORIGIN "offset$"},
    {DIALECT_GROUP, "consumergroup(id)?$|" ORIGIN "group$"},
    {DIALECT_TRACE, "(stack|stacktrace|traceback|backtrace)$|" FAILED "trace$"},
    {DIALECT_EXCEPTION, FAILED "(type|class|classname|name|fqcn|kind)$"},
    {DIALECT_MESSAGE, FAILED "(message|msg|reason|text|description|detail)?$|^x?reason$"},
    {DIALECT_ATTEMPTS, "(attempts?|retries|retrycount|attemptcount)$"},
    {DIALECT_FAILED_AT, "failedat$|" FAILED "(at|time|timestamp)$"},
    {DIALECT_KEY, "^x?(original|origin|source)key$"},
};

typedef struct {
    char *places[DIALECT_FIELD_COUNT];
    char *headers;
    bool payload_is_text;
} Guess;

static void guess_clear(Guess *guess)
{
    for (DialectField field = 0; field < DIALECT_FIELD_COUNT; field++)
        g_free(guess->places[field]);
    g_free(guess->headers);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Guess, guess_clear)

/* Any other name would need care in a terminal and in the rules. */
static bool is_plain(const char *name)
{
    return *name && strlen(name) <= NAME_MOST && !name[strspn(name, PLAIN)];
}

static bool sounds_like(const char *pattern, const char *name)
{
    g_autoptr(GString) letters = g_string_new(NULL);
    for (; *name; name++) {
        if (g_ascii_isalnum(*name))
            g_string_append_c(letters, g_ascii_tolower(*name));
    }
    return g_regex_match_simple(pattern, letters->str, 0, 0);
}

static void offer(char **slot, const char *place)
{
    if (!*slot)
        *slot = g_strdup(place);
}

static void consider(Guess *guess, const char *name, const char *place)
{
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++) {
        if (sounds_like(signs[i].pattern, name)) {
            offer(&guess->places[signs[i].field], place);
            return;
        }
    }
}

/* A member of an envelope that holds a part of the original record. */
static bool consider_part(Guess *guess, const char *name, const char *place, JsonToken value)
{
    if (sounds_like("^(original)?key$", name)) {
        offer(&guess->places[DIALECT_KEY], place);
    } else if (sounds_like("^(original)?headers$", name)) {
        offer(&guess->headers, place);
    } else if (sounds_like("^(original)?(payload|body|value|data)$|^original(message|event)$",
                           name) ||
               (value.kind == TOKEN_OBJECT && sounds_like("^(message|event)$", name))) {
        if (!guess->places[DIALECT_PAYLOAD])
            guess->payload_is_text = value.kind == TOKEN_STRING;
        offer(&guess->places[DIALECT_PAYLOAD], place);
    } else {
        return false;
    }
    return true;
}

/* `place` and `name` are the object's, and end where a member's name goes. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than DEPTH_MOST. */
static void consider_members(Guess *guess, JsonToken object, const char *name, const char *place,
                             int depth)
{
    JsonScanner members = json_scan_enter(object);
    JsonToken key;
    JsonToken value;
    for (int seen = 0; seen < MEMBERS_MOST && json_scan_member(&members, &key, &value); seen++) {
        g_autoptr(GString) member = json_scan_unescape(key);
        if (!is_plain(member->str))
            continue;
        g_autofree char *its_name = g_strconcat(name, member->str, NULL);
        g_autofree char *its_place = g_strconcat(place, member->str, NULL);
        g_autofree char *inside = g_strconcat(its_place, ".", NULL);
        if (!*name && consider_part(guess, its_name, its_place, value))
            continue;
        if (value.kind != TOKEN_OBJECT)
            consider(guess, its_name, its_place);
        else if (depth < DEPTH_MOST)
            consider_members(guess, value, its_name, inside, depth + 1);
    }
}

static bool as_object(GBytes *bytes, JsonToken *object)
{
    const Span json = span_of_bytes(bytes);
    return json.size && json_scan_find(json.data, json.size, "", object) &&
           object->kind == TOKEN_OBJECT;
}

static bool tells_of_failure(const Guess *guess)
{
    return guess->places[DIALECT_TOPIC] || guess->places[DIALECT_EXCEPTION] ||
           guess->places[DIALECT_MESSAGE] || guess->places[DIALECT_TRACE];
}

static void consider_headers(Guess *guess, const Record *record)
{
    for (guint i = 0; i < MIN(record->headers->len, MEMBERS_MOST); i++) {
        const Header *header = record_header(record, i);
        if (!is_plain(header->name))
            continue;
        JsonToken object;
        const bool nested = as_object(header->value, &object);
        g_autofree char *place = g_strconcat("header:", header->name, nested ? ":json:" : "", NULL);
        if (nested)
            consider_members(guess, object, header->name, place, 1);
        else
            consider(guess, header->name, place);
    }
}

static char *section_of(const Guess *guess, const char *source)
{
    g_autofree char *label = g_strcanon(g_strndup(source, LABEL_MOST), PLAIN, '-');
    g_autofree char *glob = g_strcanon(g_strdup(source), PLAIN ":/", '*');
    GString *text = g_string_new(NULL);
    g_string_printf(text, "[dialect from-%s]\nsource = %s", label, glob);
    for (DialectField field = 0; field < DIALECT_FIELD_COUNT; field++) {
        if (guess->places[field])
            g_string_append_printf(text, "\n%s = %s", dialect_field_names[field],
                                   guess->places[field]);
    }
    if (guess->payload_is_text)
        g_string_append(text,
                        "\n# or base64, if that is what the text is\npayload_encoding = string");
    if (guess->headers)
        g_string_append_printf(text, "\nheaders = %s", guess->headers);
    return g_string_free(text, FALSE);
}

char *dialect_suggest(const Record *record, const char *source)
{
    g_auto(Guess) beside = {0};
    consider_headers(&beside, record);
    if (tells_of_failure(&beside))
        return section_of(&beside, source);

    /* Without a payload inside it, the value is the application's own, whatever else it has. */
    g_auto(Guess) around = {0};
    JsonToken object;
    if (as_object(record->value, &object))
        consider_members(&around, object, "", "json:", 0);
    return tells_of_failure(&around) && around.places[DIALECT_PAYLOAD] ? section_of(&around, source)
                                                                       : NULL;
}
