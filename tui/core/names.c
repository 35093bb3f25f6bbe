#include "ward/core/names.h"

#include <string.h>

enum { LONGEST_NAME = 64 };

int names_find(const char *const *names, const char *name)
{
    for (int i = 0; names[i]; i++) {
        if (g_ascii_strcasecmp(names[i], name) == 0)
            return i;
    }
    return -1;
}

/* Levenshtein distance, ignoring case. */
static size_t distance(const char *valid, const char *typed, size_t length)
{
    size_t costs[LONGEST_NAME + 1];
    for (size_t j = 0; j <= length; j++)
        costs[j] = j;
    for (size_t i = 0; valid[i]; i++) {
        size_t diagonal = costs[0]++;
        for (size_t j = 1; j <= length; j++) {
            const size_t replace =
                diagonal + (g_ascii_tolower(valid[i]) != g_ascii_tolower(typed[j - 1]));
            const size_t shift = MIN(costs[j], costs[j - 1]) + 1;
            diagonal = costs[j];
            costs[j] = MIN(replace, shift);
        }
    }
    return costs[length];
}

const char *names_nearest(const char *const *names, const char *name)
{
    const size_t length = strlen(name);
    if (length > LONGEST_NAME)
        return NULL;
    const char *nearest = NULL;
    size_t best = MAX(2, length / 3) + 1;
    for (size_t i = 0; names[i]; i++) {
        const size_t edits = distance(names[i], name, length);
        if (edits < best && edits < length) {
            best = edits;
            nearest = names[i];
        }
    }
    return nearest;
}

char *names_hint(const char *const *names, const char *name)
{
    const char *nearest = names_nearest(names, name);
    if (nearest)
        return g_strdup_printf("did you mean '%s'?", nearest);
    GString *hint = g_string_new("use one of: ");
    for (size_t i = 0; names[i]; i++)
        g_string_append_printf(hint, "%s%s", i ? ", " : "", names[i]);
    return g_string_free(hint, FALSE);
}
