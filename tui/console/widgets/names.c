#include "ward/console/names.h"

#include "ward/core/namesakes.h"

#include <string.h>

enum { LEAST_IN_SENTENCE = 20 };

static Namesakes *known(void)
{
    static Namesakes *namesakes;
    if (!namesakes)
        namesakes = namesakes_new(glyph(GLYPH_ELLIPSIS));
    return namesakes;
}

void names_learn(const char *const *names)
{
    for (; *names; names++) {
        g_autofree char *safe = text_escape(*names, -1, TEXT_ONE_LINE);
        namesakes_add(known(), safe);
    }
}

char *names_cut(const char *name, int width)
{
    g_autofree char *safe = text_escape(name, -1, TEXT_ONE_LINE);
    return namesakes_cut(known(), safe, width);
}

char *names_cut_within(const char *sentence, int width)
{
    g_autofree char *safe = text_escape(sentence, -1, TEXT_ONE_LINE);
    const int excess = text_width(safe) - width;
    g_auto(GStrv) words = g_strsplit(safe, " ", -1);
    for (GStrv word = words; excess > 0 && *word; word++) {
        const char *start = *word + (g_str_has_prefix(*word, "route:") ? strlen("route:") : 0);
        const size_t length = strlen(start) - (size_t)g_str_has_suffix(start, ":");
        g_autofree char *name = g_strndup(start, length);
        if (!namesakes_have(known(), name))
            continue;
        g_autofree char *cut =
            namesakes_cut(known(), name, MAX(LEAST_IN_SENTENCE, text_width(name) - excess));
        g_autofree char *whole = *word;
        *word = g_strdup_printf("%.*s%s%s", (int)(start - whole), whole, cut, start + length);
    }
    return g_strjoinv(" ", words);
}
