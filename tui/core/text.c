#include "ward/core/text.h"

#include <inttypes.h>
#include <string.h>

static const char REPLACEMENT[] = "\uFFFD";

static gsize measure(const char *data, gssize length)
{
    if (!data)
        return 0;
    return length < 0 ? strlen(data) : (gsize)length;
}

/* The size of the character at data, or 0 if it is not valid UTF-8. */
static gsize decode(const char *data, gsize length, gunichar *c)
{
    *c = (guchar)*data;
    if (*c < 0x80)
        return 1;
    *c = g_utf8_get_char_validated(data, (gssize)MIN(length, 4));
    return *c > 0x10FFFF ? 0 : (gsize)(g_utf8_next_char(data) - data);
}

static bool is_invisible(gunichar c)
{
    if (c == 0x200C || c == 0x200D) /* the joiners are part of Persian words and of emoji */
        return false;
    GUnicodeType type = g_unichar_type(c);
    return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
           type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR;
}

static void append_control(GString *out, const char *at, gsize left, TextMode mode)
{
    bool multi = mode == TEXT_MULTI_LINE;
    if (*at == '\n')
        g_string_append(out, multi ? "\n" : "\\n");
    else if (*at == '\t')
        g_string_append(out, multi ? "    " : "\\t");
    else if (*at == '\r')
        g_string_append(out, multi && left > 1 && at[1] == '\n' ? "" : "\\r");
    else
        g_string_append_printf(out, "\\x%02x", (guchar)*at);
}

void text_append_escaped(GString *out, const char *data, gssize length, TextMode mode)
{
    gsize size = measure(data, length);
    for (gsize i = 0; i < size;) {
        gunichar c = 0;
        gsize step = decode(data + i, size - i, &c);
        if (c >= ' ' && c <= '~')
            g_string_append_c(out, (char)c);
        else if (step <= 1)
            append_control(out, data + i, size - i, mode);
        else if (is_invisible(c))
            g_string_append_printf(out, c > 0xFFFF ? "\\U%08x" : "\\u%04x", c);
        else
            g_string_append_len(out, data + i, (gssize)step);
        i += MAX(step, 1);
    }
}

char *text_escape(const char *data, gssize length, TextMode mode)
{
    GString *out = g_string_new(NULL);
    text_append_escaped(out, data, length, mode);
    return g_string_free(out, false);
}

char *text_escape_bytes(GBytes *bytes, TextMode mode)
{
    gsize size = 0;
    const char *data = bytes ? g_bytes_get_data(bytes, &size) : NULL;
    return text_escape(data, (gssize)size, mode);
}

char *text_clean(const char *data, gssize length, gsize max_bytes)
{
    gsize left = measure(data, length);
    GString *out = g_string_sized_new(MIN(left, max_bytes));
    while (left > 0) {
        const char *stop = NULL;
        g_utf8_validate_len(data, MIN(left, max_bytes - out->len), &stop);
        g_string_append_len(out, data, stop - data);
        left -= (gsize)(stop - data);
        gunichar c = 0;
        bool at_limit = left == 0 || (decode(stop, left, &c) > 0 && c != 0);
        if (at_limit || max_bytes - out->len < strlen(REPLACEMENT))
            break;
        g_string_append(out, REPLACEMENT);
        data = stop + 1;
        left--;
    }
    return g_string_free(out, false);
}

bool text_is_binary(const char *data, gsize length)
{
    for (gsize i = 0; i < length; i++) {
        char c = data[i];
        if ((guchar)c < ' ' && c != '\t' && c != '\n' && c != '\r' && c != '\x1b')
            return true;
    }
    return length > 0 && !g_utf8_validate_len(data, length, NULL);
}

/* Steps over one character and returns its columns. */
static int advance(const char **text)
{
    gunichar c = 0;
    gsize step = decode(*text, 4, &c);
    *text += MAX(step, 1);
    if (step <= 1)
        return 1;
    if (g_unichar_iszerowidth(c))
        return 0;
    return g_unichar_iswide(c) ? 2 : 1;
}

int text_width(const char *text)
{
    int width = 0;
    while (text && *text)
        width += advance(&text);
    return width;
}

gsize text_prefix(const char *text, int width)
{
    gsize fits = 0;
    for (const char *at = text; at && *at; fits = (gsize)(at - text)) {
        width -= advance(&at);
        if (width < 0)
            break;
    }
    return fits;
}

char *text_cut(const char *text, int width, const char *ellipsis)
{
    if (!text || text[text_prefix(text, width)] == '\0')
        return g_strdup(text ? text : "");
    if (!ellipsis || text_width(ellipsis) > width)
        ellipsis = "";
    int kept = (int)text_prefix(text, width - text_width(ellipsis));
    return g_strdup_printf("%.*s%s", kept, text, ellipsis);
}

char *text_pad(const char *text, int width, TextAlign align, const char *ellipsis)
{
    g_autofree char *cut = text_cut(text, width, ellipsis);
    int gap = MAX(width - text_width(cut), 0);
    if (align == TEXT_RIGHT)
        return g_strdup_printf("%*s%s", gap, "", cut);
    return g_strdup_printf("%s%*s", cut, gap, "");
}

/* Where to break a line whose first `fits` bytes are all that fit. */
static gsize break_point(const char *line, gsize fits)
{
    gsize indent = 0;
    while (indent < fits && line[indent] == ' ')
        indent++;
    for (gsize i = fits; i > indent; i--) {
        if (line[i] == ' ' && line[i - 1] != ' ')
            return i;
    }
    if (fits > 0)
        return fits;
    const char *next = line;
    advance(&next);
    return (gsize)(next - line);
}

GStrv text_wrap(const char *text, int width)
{
    GPtrArray *lines = g_ptr_array_new();
    g_auto(GStrv) paragraphs = g_strsplit(text ? text : "", "\n", -1);
    for (char **paragraph = paragraphs; *paragraph; paragraph++) {
        const char *rest = *paragraph;
        do {
            gsize size = text_prefix(rest, width);
            if (rest[size] != '\0')
                size = break_point(rest, size);
            g_ptr_array_add(lines, g_strndup(rest, size));
            rest += size + strspn(rest + size, " ");
        } while (*rest);
    }
    g_ptr_array_add(lines, NULL);
    return (GStrv)g_ptr_array_free(lines, false);
}

char *text_count(int64_t count)
{
    GString *out = g_string_new(NULL);
    g_string_printf(out, "%" PRId64, count);
    for (gssize at = (gssize)out->len - 3; at > (count < 0 ? 1 : 0); at -= 3)
        g_string_insert_c(out, at, ',');
    return g_string_free(out, false);
}

char *text_plural(int64_t count, const char *one, const char *many)
{
    g_autofree char *number = text_count(count);
    return g_strconcat(number, " ", count == 1 ? one : many, NULL);
}

char *text_percent(double percent, bool decimal)
{
    /* The nudge keeps 57.3 from being 572.99 tenths. */
    const int64_t steps = (int64_t)(percent * (decimal ? 10 : 1) + 1e-10);
    if (steps == 0 && percent > 0)
        return g_strdup(decimal ? "<0.1%" : "<1%");
    return decimal ? g_strdup_printf("%" G_GINT64_FORMAT ".%d%%", steps / 10, (int)(steps % 10))
                   : g_strdup_printf("%" G_GINT64_FORMAT "%%", steps);
}

char *text_size(guint64 bytes)
{
    /* GLib parts number and unit with a no-break space, which an ASCII terminal lacks. */
    g_autofree char *size = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
    GString *out = g_string_new(size);
    g_string_replace(out, "\u00A0", " ", 0);
    return g_string_free(out, false);
}

/* Steps over one character and returns it without case. An invalid byte equals only itself. */
static gunichar fold(const char **at, const char *end)
{
    gunichar c = 0;
    gsize step = decode(*at, (gsize)(end - *at), &c);
    if (step == 0)
        return 0x110000U + (guchar) * (*at)++;
    *at += step;
    return step == 1 ? (gunichar)g_ascii_tolower((char)c) : g_unichar_tolower(g_unichar_toupper(c));
}

gssize text_find(const char *data, gssize length, const char *needle)
{
    if (!needle || !*needle)
        return 0;
    gsize size = measure(data, length);
    const char *needle_end = needle + strlen(needle);
    for (gsize i = 0; i < size; i++) {
        const char *at = data + i;
        const char *wanted = needle;
        while (at < data + size && fold(&at, data + size) == fold(&wanted, needle_end)) {
            if (wanted == needle_end)
                return (gssize)i;
        }
    }
    return -1;
}
