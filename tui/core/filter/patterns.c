#include "ward/core/filter/patterns.h"

#include <string.h>

enum { HALF = 16, WHOLE = 32, XRAY_TIME = 8 };

char *pattern_of_glob(const char *glob)
{
    GString *like = g_string_new(NULL);
    for (const char *at = glob; *at; at++) {
        if (g_str_has_prefix(at, "\\*"))
            g_string_append_c(like, *++at);
        else if (strchr("\\%_", *at))
            g_string_append_printf(like, "\\%c", *at);
        else
            g_string_append_c(like, *at == '*' ? '%' : *at);
    }
    return g_string_free(like, FALSE);
}

/* The 16 or 32 hex digits of the id in any of its forms but decimal, or NULL. */
static char *hex_in(const char *text)
{
    static const char *const forms[] = {
        "^[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-",          /* traceparent */
        "^([0-9a-f]{32}|[0-9a-f]{16})(?:$|-[0-9a-f]{16}\\b)", /* bare, or b3 */
        "(?:^|root=)1-([0-9a-f]{8})-([0-9a-f]{24})(?:$|;)",   /* X-Ray */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        g_autoptr(GRegex) form = g_regex_new(forms[i], 0, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;
        if (g_regex_match(form, text, 0, &match)) {
            g_auto(GStrv) parts = g_match_info_fetch_all(match);
            return g_strjoinv("", parts + 1);
        }
    }
    return NULL;
}

static void add_taken(GStrvBuilder *wholes, char *spelling)
{
    g_strv_builder_add(wholes, spelling);
    g_free(spelling);
}

/* Datadog's header has the low 64 bits in decimal, and a 64-bit tracer keeps only those. */
static void add_hex(GStrvBuilder *wholes, const char *hex)
{
    const char *low = hex + strlen(hex) - HALF;
    g_strv_builder_add_many(wholes, hex, low, NULL);
    add_taken(wholes, g_strdup_printf("%" G_GUINT64_FORMAT, g_ascii_strtoull(low, NULL, 16)));
    if (strlen(hex) == WHOLE)
        add_taken(wholes, g_strdup_printf("1-%.*s-%s", XRAY_TIME, hex, hex + XRAY_TIME));
}

TraceSpellings pattern_of_trace(const char *typed)
{
    g_autofree char *text = g_ascii_strdown(typed, -1);
    g_autofree char *hex = hex_in(text);
    guint64 number = 0;
    /* A short number is an application's own id: a tracer's are random. */
    if (!hex && g_ascii_string_to_unsigned(text, 10, G_MAXUINT32, G_MAXUINT64, &number, NULL))
        hex = g_strdup_printf("%016" G_GINT64_MODIFIER "x", number);
    g_autoptr(GStrvBuilder) wholes = g_strv_builder_new();
    g_strv_builder_add(wholes, text);
    if (hex)
        add_hex(wholes, hex);
    return (TraceSpellings){g_strv_builder_end(wholes),
                            hex && strlen(hex) == HALF ? g_steal_pointer(&hex) : NULL};
}

void trace_spellings_clear(TraceSpellings *spellings)
{
    g_strfreev(spellings->wholes);
    g_free(spellings->low_half);
}
