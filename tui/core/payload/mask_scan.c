/* JSON is often quoted inside JSON or a message, and cut short. So this does not parse: it looks
 * for `key: value` in the text, then removes one layer of backslash escapes and looks again. */
#include "mask_scan.h"

#include "ward/core/payload/json_scan.h"

#include <string.h>

enum { MAX_LAYERS = 6, MAX_KEY = 1024 };

typedef struct {
    GString *text;   /* valid UTF-8; the values of masked fields are blanked as they are found */
    guint32 *origin; /* each byte's offset in the input, then its length; NULL in the first layer */
} Layer;

char *mask_scan_fold(const char *name, gssize length)
{
    g_autofree char *valid = g_utf8_make_valid(name, length);
    return g_str_is_ascii(valid) ? g_ascii_strdown(valid, -1) : g_utf8_casefold(valid, -1);
}

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static ByteRange in_input(const Layer *layer, ByteRange range)
{
    if (!layer->origin)
        return range;
    return (ByteRange){layer->origin[range.start], layer->origin[range.end]};
}

static void hide(GArray *found, const Layer *layer, ByteRange range, ByteRange quote)
{
    Hidden hidden = {in_input(layer, range), in_input(layer, quote)};
    if (range.end > range.start)
        g_array_append_val(found, hidden);
}

/* Layers */

static Layer layer_first(const char *data, gsize length)
{
    GString *text = g_string_new_len(data, (gssize)length);
    const char *at = text->str;
    while (!g_utf8_validate_len(at, (gsize)(text->str + length - at), &at))
        text->str[at - text->str] = '\x1a';
    return (Layer){.text = text};
}

static void layer_clear(Layer *layer)
{
    g_string_free(layer->text, true);
    g_free(layer->origin);
}

static gsize escape_size(const char *at)
{
    if (at[0] != '\\')
        return 0;
    if (is_one_of(at[1], "\"\\/bfnrt"))
        return 2;
    if (at[1] != 'u')
        return 0;
    for (int i = 2; i < 6; i++) {
        if (!g_ascii_isxdigit(at[i]))
            return 0;
    }
    return 6;
}

/* Appends the character or escape at `at`, which is NUL-terminated, and returns its size there. */
static gsize append_unescaped(GString *out, const char *at)
{
    gsize size = escape_size(at);
    if (size == 0) {
        g_string_append_c(out, *at);
        return 1;
    }
    bool high_surrogate = size == 6 && is_one_of(at[2], "dD") && is_one_of(at[3], "89abAB");
    if (high_surrogate && escape_size(at + 6) == 6)
        size = 12;
    char quoted[14] = "\"";
    memcpy(quoted + 1, at, size);
    g_autoptr(GString) plain = json_scan_unescape((JsonToken){TOKEN_STRING, quoted, size + 2});
    g_string_append(out, *plain->str ? plain->str : "\x1a");
    return size;
}

/* False, changing nothing, when no escape is left. */
static bool layer_peel(Layer *layer)
{
    const GString *text = layer->text;
    const char *escape = strchr(text->str, '\\');
    while (escape && escape_size(escape) == 0)
        escape = strchr(escape + 1, '\\');
    if (!escape)
        return false;

    Layer next = {g_string_sized_new(text->len), g_new(guint32, text->len + 1)};
    for (gsize i = 0; i <= text->len;) {
        gsize filled = next.text->len;
        guint32 origin = layer->origin ? layer->origin[i] : (guint32)i;
        i += append_unescaped(next.text, text->str + i);
        while (filled < next.text->len)
            next.origin[filled++] = origin;
    }
    g_string_truncate(next.text, next.text->len - 1); /* the NUL, copied for its origin */
    layer_clear(layer);
    *layer = next;
    return true;
}

/* Fields */

/* Whether a masked field's name stands before the separator: "name": or 'name': or name= */
static bool follows_field(GHashTable *fields, const char *text, gsize separator, ByteRange *quote)
{
    gsize end = separator;
    while (end > 0 && g_ascii_isspace(text[end - 1]))
        end--;
    bool quoted = end > 0 && is_one_of(text[end - 1], "\"'");
    if (!quoted && text[separator] != '=')
        return false;
    *quote = (ByteRange){quoted ? end - 1 : end, end};
    end = quote->start;

    gsize start = end;
    for (; start > 0 && end - start < MAX_KEY; start--) {
        char c = text[start - 1];
        if (quoted ? c == text[end]
                   : !g_ascii_isalnum(c) && !is_one_of(c, "_-") && (guchar)c < 0x80)
            break;
    }
    /* Intake reads every name of every record, and nearly all are plain. */
    char plain[MAX_KEY + 1];
    gsize size = 0;
    for (; start + size < end && text[start + size] != '\\' && (guchar)text[start + size] < 0x80;
         size++)
        plain[size] = g_ascii_tolower(text[start + size]);
    plain[size] = '\0';
    if (start + size == end)
        return g_hash_table_contains(fields, plain);

    g_autoptr(GString) name = g_string_sized_new(end - start);
    while (start < end)
        start += append_unescaped(name, text + start);
    g_autofree char *folded = mask_scan_fold(name->str, (gssize)name->len);
    return g_hash_table_contains(fields, folded);
}

/* The offset of the closing quote, or of the text's end. */
static gsize string_end(const char *text, gsize open)
{
    gsize i = open + 1;
    while (text[i] && text[i] != text[open])
        i += text[i] == '\\' && text[i + 1] ? 2 : 1;
    return i;
}

static gsize container_end(const char *text, gsize open)
{
    gsize depth = 0;
    gsize i = open;
    do {
        if (text[i] == '\\')
            i++;
        else if (text[i] == '"' || (text[i] == '\'' && !g_ascii_isalnum(text[i - 1])))
            i = string_end(text, i);
        else if (is_one_of(text[i], "{[("))
            depth++;
        else if (is_one_of(text[i], "}])"))
            depth--;
        i += text[i] ? 1 : 0;
    } while (text[i] && depth > 0);
    return i;
}

/* A number, a word, or an object as Java prints it: Address(street=x, city=y). An escape that may
 * be a quote or a line break is left for the next layer. */
static gsize bare_end(const char *text, gsize start)
{
    gsize i = start;
    while (text[i] && !is_one_of(text[i], ",;&}])\"\r\n") &&
           !(text[i] == '\\' && is_one_of(text[i + 1], "\"\\nru")))
        i = is_one_of(text[i], "{[(") ? container_end(text, i) : i + 1;
    while (i > start && g_ascii_isspace(text[i - 1]))
        i--;
    return i;
}

static void scan_fields(GArray *found, GHashTable *fields, Layer *layer)
{
    char *text = layer->text->str;
    for (gsize i = strcspn(text, ":="); text[i]; i += strcspn(text + i, ":=")) {
        ByteRange quote = {0};
        if (!follows_field(fields, text, i++, &quote))
            continue;
        while (g_ascii_isspace(text[i]))
            i++;
        ByteRange value = {i, i};
        if (is_one_of(text[i], "\"'")) {
            value = (ByteRange){i + 1, string_end(text, i)};
            quote = (ByteRange){0};
        } else {
            value.end = is_one_of(text[i], "{[") ? container_end(text, i) : bare_end(text, i);
            /* A null reveals nothing, and is often the very reason for the failure. */
            if (value.end - i == strlen("null") && strncmp(text + i, "null", strlen("null")) == 0)
                continue;
        }
        hide(found, layer, value, quote);
        memset(text + value.start, '*', value.end - value.start);
        i = value.end;
    }
}

/* Patterns */

static void scan_pattern(GArray *found, const GRegex *pattern, const Layer *layer)
{
    const GString *text = layer->text;
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GError) error = NULL;
    int group = g_regex_get_capture_count(pattern) > 0 ? 1 : 0;
    gsize searched = 0;
    bool matched = g_regex_match_full(pattern, text->str, (gssize)text->len, 0, 0, &match, &error);
    for (; matched; matched = g_match_info_next(match, &error)) {
        int start = -1;
        int end = -1;
        if (!g_match_info_fetch_pos(match, group, &start, &end) || start < 0)
            g_match_info_fetch_pos(match, 0, &start, &end);
        /* A match that starts at the n of \n takes the backslash too, or the JSON would break. */
        if (start > 0 && end > start && escape_size(text->str + start - 1) > 0)
            start--;
        hide(found, layer, (ByteRange){(gsize)start, (gsize)end}, (ByteRange){0});
        searched = (gsize)end;
    }
    if (error) /* the matcher gave up, so the rest is unchecked */
        hide(found, layer, (ByteRange){searched, text->len}, (ByteRange){0});
}

static gint compare_starts(gconstpointer a, gconstpointer b)
{
    gsize left = ((const Hidden *)a)->range.start;
    gsize right = ((const Hidden *)b)->range.start;
    return (left > right) - (left < right);
}

static void merge(GArray *found)
{
    g_array_sort(found, compare_starts);
    guint kept = 0;
    for (guint i = 0; i < found->len; i++) {
        Hidden next = g_array_index(found, Hidden, i);
        ByteRange *last = kept ? &g_array_index(found, Hidden, kept - 1).range : NULL;
        if (last && next.range.start <= last->end)
            last->end = MAX(last->end, next.range.end);
        else
            g_array_index(found, Hidden, kept++) = next;
    }
    g_array_set_size(found, kept);
}

GArray *mask_scan(GHashTable *fields, const GPtrArray *patterns, const char *data, gsize length)
{
    GArray *found = g_array_new(false, false, sizeof(Hidden));
    Layer layer = layer_first(data, length);
    int layers = 0;
    do {
        if (g_hash_table_size(fields) > 0)
            scan_fields(found, fields, &layer);
        for (guint i = 0; i < patterns->len; i++)
            scan_pattern(found, patterns->pdata[i], &layer);
    } while (++layers < MAX_LAYERS && layer_peel(&layer));
    layer_clear(&layer);
    merge(found);
    return found;
}
