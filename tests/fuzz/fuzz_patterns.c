/* The input is a trace id or a glob, and a route. Every spelling of a trace finds its low half, and
 * a glob means the same in the rules, as a pattern for LIKE and to GLib. */
#include "fuzzing.h"
#include "ward/core/filter/patterns.h"

static void check_trace(const char *typed)
{
    g_auto(TraceSpellings) spellings = pattern_of_trace(typed);
    const char *low = g_strv_length(spellings.wholes) > 2 ? spellings.wholes[2] : NULL;
    for (GStrv whole = spellings.wholes; low && *whole; whole++) {
        g_auto(TraceSpellings) others = pattern_of_trace(*whole);
        /* Short numbers are no trace ids, and those of 16 digits are taken for hex. */
        if (whole != spellings.wholes + 3)
            g_assert(g_strv_contains((const char *const *)others.wholes, low));
    }
}

static void check_glob(const char *glob, const char *route)
{
    g_autofree char *like = pattern_of_glob(glob);
    g_autoptr(GString) back = g_string_new(NULL);
    for (const char *at = like; *at; at++) {
        g_assert(*at != '_' && (*at != '\\' || at[1]));
        if (*at == '*')
            g_string_append(back, "\\*");
        else
            g_string_append_c(back, *at == '%' ? '*' : *at == '\\' ? *++at : *at);
    }
    g_assert_cmpstr(back->str, ==, glob);
    if (!strchr(glob, '?'))
        g_assert(rules_match((const char *[]){glob, NULL}, route) ==
                 (bool)g_pattern_match_simple(glob, route));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Span rest = {(const char *)data, size};
    g_autofree char *text = take_text(&rest);
    g_autofree char *route = take_text(&rest);
    if (g_utf8_validate(text, -1, NULL) && g_utf8_validate(route, -1, NULL)) {
        check_trace(text);
        check_glob(text, route);
    }
    return 0;
}
