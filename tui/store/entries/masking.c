#include "ward/store/entries/masking.h"

#include "ward/core/letter/dialect.h"

static GBytes *unescape_bytes(const char *text)
{
    GString *bytes = g_string_new(NULL);
    while (*text) {
        bool escaped =
            g_str_has_prefix(text, "\\x") && g_ascii_isxdigit(text[2]) && g_ascii_isxdigit(text[3]);
        int byte = escaped ? g_ascii_xdigit_value(text[2]) * 16 + g_ascii_xdigit_value(text[3])
                           : (guchar)*text;
        g_string_append_c(bytes, (char)byte);
        text += escaped ? 4 : 1;
    }
    return g_string_free_to_bytes(bytes);
}

char *masking_key(const Mask *mask, const char *key)
{
    if (!key || mask_is_empty(mask))
        return g_strdup(key);
    g_autoptr(GBytes) bytes = unescape_bytes(key);
    return mask_hides_whole(mask, bytes) ? g_strdup(MASK_TEXT) : mask_text(mask, key);
}

bool masking_hides_ids(const Mask *mask)
{
    for (guint i = 0; !mask_is_empty(mask) && dialect_id_header(i); i++) {
        if (mask_hides_header(mask, dialect_id_header(i)))
            return true;
    }
    return false;
}

void masking_id(const Mask *mask, char **id)
{
    if (*id && masking_hides_ids(mask)) {
        g_free(*id);
        *id = g_strdup(MASK_TEXT);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): jansson limits the depth. */
void masking_json(const Mask *mask, json_t *json)
{
    const char *name = NULL;
    size_t index = 0;
    json_t *member = NULL;
    if (json_is_string(json)) {
        g_autofree char *shown = mask_text(mask, json_string_value(json));
        json_string_set_nocheck(json, shown);
    }
    json_object_foreach(json, name, member) masking_json(mask, member);
    json_array_foreach(json, index, member) masking_json(mask, member);
}

void masking_texts(const Mask *mask, GStrv texts)
{
    for (; texts && *texts; texts++) {
        g_autofree char *text = *texts;
        *texts = mask_text(mask, text);
    }
}
