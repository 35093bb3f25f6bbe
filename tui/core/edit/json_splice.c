#include "ward/core/edit/json_splice.h"

#include "json_layout.h"
#include "ward/core/error.h"

static bool find(const GString *json, const char *path, JsonToken *value)
{
    return json_scan_find(json->str, json->len, path, value);
}

static void replace(GString *json, JsonToken old, Span text)
{
    const gssize at = old.start - json->str;
    g_string_insert_len(g_string_erase(json, at, (gssize)old.length), at, text.data,
                        (gssize)text.size);
}

static bool is_index(const char *step)
{
    return step[strspn(step, "0123456789")] == '\0';
}

/* The value inside an object for each step. */
static void append_nested(GString *out, char *const *steps, Span value)
{
    guint depth = 0;
    for (; steps[depth]; depth++) {
        json_scan_append_string(g_string_append_c(out, '{'), steps[depth], strlen(steps[depth]));
        g_string_append_c(out, ':');
    }
    json_append(out, value);
    while (depth-- > 0)
        g_string_append_c(out, '}');
}

static void append_with_member(GString *out, JsonToken object, char *const *steps, Span value)
{
    g_autoptr(GArray) members = json_members(object);
    JsonLayout layout = {.out = out, .container = object, .members = members};
    for (guint i = 0; i < members->len; i++) {
        json_layout_keep(&layout, i);
        json_append(out, json_span(json_member_at(members, i)->value));
    }
    g_autoptr(GString) key = g_string_new(NULL);
    json_scan_append_string(key, steps[0], strlen(steps[0]));
    json_layout_add(&layout, (Span){key->str, key->len});
    append_nested(out, steps + 1, value);
    json_layout_end(&layout);
}

static bool add(GString *json, const char *path, Span value, GError **error)
{
    g_autofree char *known = g_strdup(path);
    JsonToken parent;
    do {
        char *dot = strrchr(known, '.');
        *(dot ? dot : known) = '\0';
    } while (!find(json, known, &parent) && *known);
    g_auto(GStrv) steps = g_strsplit(*known ? path + strlen(known) + 1 : path, ".", -1);
    const char *name = *known ? known : "the value";
    const bool is_object = parent.kind == TOKEN_OBJECT;
    if (!steps[0] || g_strv_contains((const char *const *)steps, ""))
        return error_set(error, ERROR_INVALID, "%s lacks a name beside a dot", path);
    if (parent.kind == TOKEN_ARRAY)
        return error_set(error, ERROR_INVALID, "%s is a list without an item %s", name, steps[0]);
    if (!is_object && (parent.kind != TOKEN_NULL || !*known))
        return error_set(error, ERROR_INVALID, "%s is not an object, so it cannot hold %s", name,
                         steps[0]);
    for (guint i = is_object; steps[i]; i++) {
        if (is_index(steps[i]))
            return error_set(error, ERROR_INVALID, "the list that %s is in is missing", path);
    }
    g_autoptr(GString) text = g_string_new(NULL);
    if (is_object)
        append_with_member(text, parent, steps, value);
    else
        append_nested(text, steps, value);
    replace(json, parent, (Span){text->str, text->len});
    return true;
}

bool json_splice_set(GString *json, const char *path, Span value, GError **error)
{
    JsonToken old;
    const bool found = find(json, path, &old);
    if (found)
        replace(json, old, value);
    else if (!add(json, path, value, error))
        return false;
    const bool may_deepen = !found || span_starts(value, "{") || span_starts(value, "[");
    return !may_deepen || json_scan_validate(json->str, json->len, NULL) ||
           error_set(error, ERROR_INVALID, "the value would be nested over %d levels deep",
                     JSON_SCAN_MAX_DEPTH);
}

/* The object or array that has `child` as a member, and that member's key. */
static JsonToken parent_of(JsonToken container, JsonToken child, JsonToken *key)
{
    JsonScanner members = json_scan_enter(container);
    for (JsonToken value; json_scan_member(&members, key, &value) && value.start != child.start;) {
        if (child.start < value.start + value.length) {
            container = value;
            members = json_scan_enter(container);
        }
    }
    return container;
}

static bool same_key(JsonToken one, JsonToken other)
{
    return one.kind == TOKEN_STRING && span_equal(json_span(one), json_span(other));
}

void json_splice_unset(GString *json, const char *path)
{
    JsonToken root;
    JsonToken gone;
    bool in_array = false; /* where the next item takes over the path */
    while (*path && !in_array && find(json, path, &gone) && find(json, "", &root)) {
        JsonToken key;
        const JsonToken parent = parent_of(root, gone, &key);
        g_autoptr(GArray) members = json_members(parent);
        g_autoptr(GString) text = g_string_new(NULL);
        JsonLayout layout = {.out = text, .container = parent, .members = members};
        for (guint i = 0; i < members->len; i++) {
            const JsonMember *member = json_member_at(members, i);
            if (member->value.start == gone.start || same_key(member->key, key))
                continue;
            json_layout_keep(&layout, i);
            json_append(text, json_span(member->value));
        }
        json_layout_end(&layout);
        replace(json, parent, (Span){text->str, text->len});
        in_array = parent.kind == TOKEN_ARRAY;
    }
}
