#include "ward/core/payload/field.h"

#include "ward/core/error.h"

#include <string.h>

#define INSIDE ":json:"

const char *const datum_kind_names[] = {"absent", "unreadable", "masked", "null",  "boolean",
                                        "number", "string",     "object", "array", NULL};

static const char *after(const char *text, const char *prefix)
{
    return g_ascii_strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* Whether a path into the value would be read as something else without "json:" before it. */
static bool needs_prefix(const char *json)
{
    return !*json || *json == '.' || g_str_has_prefix(json, "$.") || strchr(json, '[') ||
           g_str_has_suffix(json, ".") || g_str_equal(json, "key") || after(json, "key:") ||
           after(json, "header:") || after(json, "json:");
}

FieldPath *field_path_new(PathRoot root, const char *header, const char *json)
{
    FieldPath *path = g_new(FieldPath, 1);
    *path = (FieldPath){root, header ? g_ascii_strdown(header, -1) : NULL, g_strdup(json), NULL};
    if (root == PATH_VALUE)
        path->text = g_strconcat(needs_prefix(json) ? "json:" : "", json, NULL);
    else
        path->text = g_strconcat(root == PATH_KEY ? "key" : "header:", header ? path->header : "",
                                 json ? INSIDE : NULL, json, NULL);
    return path;
}

/* From the way that jq and JSONPath write it. */
static char *plain_path(const char *text)
{
    GString *path = g_string_new(NULL);
    for (text += g_str_has_prefix(text, "$.") || g_str_has_prefix(text, "$["); *text; text++) {
        const gsize digits = *text == '[' ? strspn(text + 1, "0123456789") : 0;
        if (g_str_has_prefix(text, "[]") || g_str_has_prefix(text, "[*]")) {
            g_string_append(path, path->len ? ".*" : "*");
            text = strchr(text, ']');
        } else if (digits > 0 && text[digits + 1] == ']') {
            g_string_append_printf(path, "%s%.*s", path->len ? "." : "", (int)digits, text + 1);
            text += digits + 1;
        } else if (*text != '.' || path->len > 0) {
            g_string_append_c(path, *text);
        }
    }
    return g_string_free(path, false);
}

static FieldPath *refuse(const char *text, const char *problem, GError **error)
{
    error_set(error, ERROR_USAGE,
              "'%.60s' is not a field's path: %s\n"
              "hint: write customer.vat, items.0.sku, key or header:NAME",
              text, problem);
    return NULL;
}

FieldPath *field_path_parse(const char *text, GError **error)
{
    if (strlen(after(text, "json:") ? after(text, "json:") : text) > FIELD_PATH_MOST_BYTES)
        return refuse(text, "it is longer than 255 bytes", error);
    if (g_str_equal(text, "key") || after(text, "key" INSIDE))
        return field_path_new(PATH_KEY, NULL, after(text, "key" INSIDE));
    if (after(text, "json:"))
        return field_path_new(PATH_VALUE, NULL, after(text, "json:"));
    const char *header = after(text, "header:");
    if (header) {
        const char *inside = strcasestr(header, INSIDE);
        g_autofree char *name =
            g_strndup(header, inside ? (gsize)(inside - header) : strlen(header));
        return *name ? field_path_new(PATH_HEADER, name, inside ? inside + strlen(INSIDE) : NULL)
                     : refuse(text, "the header has no name", error);
    }
    g_autofree char *json = plain_path(text);
    if (!*json || g_str_has_suffix(json, "."))
        return refuse(text, "a name is missing", error);
    return field_path_new(PATH_VALUE, NULL, json);
}

bool field_path_is_plural(const FieldPath *path)
{
    for (const char *at = path->json; at && (at = strchr(at, '*')); at++) {
        if ((at == path->json || at[-1] == '.') && (at[1] == '.' || !at[1]))
            return true;
    }
    return false;
}

FieldPath *field_path_copy(const FieldPath *path)
{
    return field_path_new(path->root, path->header, path->json);
}

void field_path_free(FieldPath *path)
{
    if (!path)
        return;
    g_free(path->header);
    g_free(path->json);
    g_free(path->text);
    g_free(path);
}

FieldPaths *field_paths_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)field_path_free);
}

const FieldPath *field_paths_at(const FieldPaths *paths, guint index)
{
    return g_ptr_array_index(paths, index);
}

int field_paths_find(const FieldPaths *paths, const FieldPath *path)
{
    for (guint i = 0; i < paths->len; i++) {
        if (g_str_equal(field_paths_at(paths, i)->text, path->text))
            return (int)i;
    }
    return -1;
}

guint field_paths_add(FieldPaths *paths, const FieldPath *path)
{
    const int index = field_paths_find(paths, path);
    if (index >= 0)
        return (guint)index;
    g_ptr_array_add(paths, field_path_copy(path));
    return paths->len - 1;
}

FieldPaths *field_paths_parse(const char *const *texts, GError **error)
{
    g_autoptr(FieldPaths) paths = field_paths_new();
    for (; texts && *texts; texts++) {
        g_autoptr(FieldPath) path = field_path_parse(*texts, error);
        if (!path)
            return NULL;
        field_paths_add(paths, path);
    }
    return g_steal_pointer(&paths);
}

void datum_clear(Datum *datum)
{
    g_clear_pointer(&datum->text, g_free);
}

bool datum_number(const Datum *datum, Decimal *number)
{
    return (datum->kind == DATUM_NUMBER || datum->kind == DATUM_STRING) &&
           decimal_parse(datum->text, number);
}
