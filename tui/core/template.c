#include "ward/core/template.h"

#include "ward/core/error.h"
#include "ward/core/payload/mask.h"

#include <string.h>

/* The next placeholder from `at` on, with its braces in *length; or the end of the text. */
static const char *next_placeholder(const char *text, const char *at, TemplateKind kind,
                                    size_t *length)
{
    for (; *at; at++) {
        const bool opens = *at == '{' && g_ascii_isalpha(at[1]) &&
                           (kind == TEMPLATE_URL || at == text || at[-1] != '$');
        const size_t name = opens ? strspn(at + 1, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_") : 0;
        if (name && at[name + 1] == '}') {
            *length = name + 2;
            return at;
        }
    }
    *length = 0;
    return at;
}

GStrv template_names(const char *text, TemplateKind kind)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    size_t length = 0;
    for (const char *at = text; *(at = next_placeholder(text, at, kind, &length)); at += length) {
        g_autofree char *name = g_strndup(at + 1, length - 2);
        g_strv_builder_add(names, name);
    }
    return g_strv_builder_end(names);
}

static bool add_value(GString *out, const char *name, TemplateKind kind, const json_t *facts,
                      GError **error)
{
    const json_t *value = json_object_get(facts, name);
    g_autofree char *text = json_is_string(value) ? g_strdup(json_string_value(value))
                            : value && !json_is_null(value)
                                ? json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT)
                                : NULL;
    if (!text || !*text)
        return error_set(error, ERROR_NOT_FOUND, "it has no %s", name);
    if (kind == TEMPLATE_ARGUMENT)
        g_string_append(out, text);
    else if (strstr(text, MASK_TEXT))
        return error_set(error, ERROR_NOT_FOUND, "its %s is masked", name);
    else
        g_string_append_uri_escaped(out, text, NULL, FALSE);
    return true;
}

char *template_fill(const char *text, TemplateKind kind, const json_t *facts, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    size_t length = 0;
    for (const char *at = text; *at; at += length) {
        const char *next = next_placeholder(text, at, kind, &length);
        g_autofree char *plain = g_strndup(at, (gsize)(next - at));
        g_autofree char *name = length ? g_strndup(next + 1, length - 2) : NULL;
        if (kind == TEMPLATE_URL)
            g_string_append_uri_escaped(
                out, plain,
                G_URI_RESERVED_CHARS_GENERIC_DELIMITERS G_URI_RESERVED_CHARS_SUBCOMPONENT_DELIMITERS
                "%",
                FALSE);
        else
            g_string_append(out, plain);
        if (name && !add_value(out, name, kind, facts, error))
            return NULL;
        at = next;
    }
    return g_string_free(g_steal_pointer(&out), FALSE);
}
