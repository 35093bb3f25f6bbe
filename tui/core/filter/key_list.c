#include "ward/core/filter/key_list.h"

#include "ward/core/error.h"

#include <string.h>

static char *unquote(const char *cell)
{
    const size_t length = strlen(cell);
    if (length < 2 || cell[0] != '"' || cell[length - 1] != '"')
        return g_strdup(cell);
    GString *key = g_string_new_len(cell + 1, (gssize)length - 2);
    g_string_replace(key, "\"\"", "\"", 0);
    return g_string_free(key, FALSE);
}

GStrv key_list_parse(const char *name, GBytes *file, GError **error)
{
    gsize length;
    const char *data = g_bytes_get_data(file, &length);
    if (length > 0 && !g_utf8_validate_len(data, length, NULL)) {
        error_set(error, ERROR_INVALID,
                  "%s is not UTF-8 text\nhint: save it as UTF-8, with one key a line", name);
        return NULL;
    }
    g_autofree char *text = g_strndup(length ? data : "", length);
    g_auto(GStrv) lines = g_strsplit_set(
        g_str_has_prefix(text, "\uFEFF") ? g_utf8_next_char(text) : text, "\r\n", -1);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (size_t i = 0; lines[i]; i++) {
        g_autofree char *key = unquote(g_strstrip(lines[i]));
        if (*key)
            g_strv_builder_add(builder, key);
    }
    g_auto(GStrv) keys = g_strv_builder_end(builder);
    if (!keys[0]) {
        error_set(error, ERROR_INVALID, "%s has no keys\nhint: write one key a line", name);
        return NULL;
    }
    return g_steal_pointer(&keys);
}
