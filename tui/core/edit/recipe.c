#include "ward/core/edit/recipe.h"

#include "ward/core/edit/edit.h"
#include "ward/core/edit/json_splice.h"
#include "ward/core/error.h"
#include "ward/core/letter/marker.h"
#include "ward/core/payload/field.h"
#include "ward/core/payload/json_scan.h"
#include "ward/core/text.h"

typedef struct {
    FieldPath *path;
    char *json;   /* NULL removes the field */
    char *header; /* as it was typed, for a record that has none of that name */
} Step;

struct Recipe {
    GArray *steps; /* of Step, in the order to take them */
};

static const Step *step_at(const Recipe *recipe, guint index)
{
    return &g_array_index(recipe->steps, Step, index);
}

static void step_clear(Step *step)
{
    field_path_free(step->path);
    g_free(step->json);
    g_free(step->header);
}

void recipe_free(Recipe *recipe)
{
    if (recipe)
        g_array_unref(recipe->steps);
    g_free(recipe);
}

/* Parsing */

static char *json_of(const char *path, const char *typed, GError **error)
{
    g_autofree char *text = g_strstrip(g_strdup(typed));
    g_autoptr(GError) fault = NULL;
    if (json_scan_validate(text, strlen(text), &fault))
        return g_steal_pointer(&text);
    if (!*text) {
        error_set(
            error, ERROR_USAGE,
            "--set %s= has no value\nhint: write %s='\"\"' for an empty string, or --unset %s",
            path, path, path);
        return NULL;
    }
    if (strchr("{[\"'", *text) || g_str_has_prefix(text, "\u201c")) {
        error_set(error, ERROR_USAGE,
                  "--set %s: %s\nhint: JSON's strings are in straight double quotes, which single "
                  "ones around the value keep whole: --set %s='{\"a\": \"b\"}'",
                  path, fault->message, path);
        return NULL;
    }
    GString *string = g_string_new(NULL);
    json_scan_append_string(string, text, strlen(text));
    return g_string_free(string, false);
}

static bool holds(const FieldPath *outer, const FieldPath *inner)
{
    if (outer->root != inner->root || g_strcmp0(outer->header, inner->header) != 0)
        return false;
    return !outer->json || (inner->json && g_str_has_prefix(inner->json, outer->json) &&
                            strchr(".", inner->json[strlen(outer->json)]));
}

/* `typed` is NULL to remove the field. */
static bool add_step(Recipe *recipe, const char *name, const char *typed, GError **error)
{
    g_autoptr(FieldPath) path = field_path_parse(name, error);
    if (!path)
        return false;
    if (field_path_is_plural(path))
        return error_set(error, ERROR_USAGE,
                         "%s names many fields\nhint: --with can change each item, as in "
                         "--with \"jq -c '.items[].qty = 1'\"",
                         path->text);
    if (!typed && path->json && !*path->json)
        return error_set(error, ERROR_USAGE,
                         "--unset %s names no field\nhint: write its path after json:", path->text);
    if (g_strcmp0(path->header, MARKER_HEADER) == 0)
        return error_set(error, ERROR_USAGE, "%s is ward's own header\nhint: a replay adds it",
                         MARKER_HEADER);
    for (guint i = 0; i < recipe->steps->len; i++) {
        const FieldPath *other = step_at(recipe, i)->path;
        if (holds(other, path) || holds(path, other))
            return error_set(error, ERROR_USAGE,
                             "%s and %s change the same field\nhint: leave one of them out",
                             other->text, path->text);
    }
    char *json = typed ? json_of(path->text, typed, error) : NULL;
    if (typed && !json)
        return false;
    char *header = path->header ? g_strndup(name + strlen("header:"), strlen(path->header)) : NULL;
    g_array_append_vals(recipe->steps, &(Step){g_steal_pointer(&path), json, header}, 1);
    return true;
}

static char *order_key(const Step *step)
{
    g_autofree char *valid = g_utf8_make_valid(step->path->text, -1);
    return g_utf8_collate_key_for_filename(valid, -1);
}

/* Removals come last, and a list's later items first, so that no index moves under a path. */
static int in_order_to_take(gconstpointer a, gconstpointer b)
{
    const Step *one = a;
    const Step *other = b;
    if (one->json || other->json)
        return !one->json - !other->json;
    g_autofree char *first = order_key(one);
    g_autofree char *second = order_key(other);
    return strcmp(second, first);
}

Recipe *recipe_parse(const char *const *sets, const char *const *unsets, GError **error)
{
    g_autoptr(Recipe) recipe = g_new(Recipe, 1);
    recipe->steps = g_array_new(false, false, sizeof(Step));
    g_array_set_clear_func(recipe->steps, (GDestroyNotify)step_clear);
    for (; sets && *sets; sets++) {
        const char *equals = strchr(*sets, '=');
        g_autofree char *name = g_strstrip(g_strndup(*sets, strcspn(*sets, "=")));
        if (!equals) {
            error_set(error, ERROR_USAGE,
                      "--set %s has no value\nhint: write PATH=VALUE, as in --set currency=EUR",
                      name);
            return NULL;
        }
        if (!add_step(recipe, name, equals + 1, error))
            return NULL;
    }
    for (; unsets && *unsets; unsets++) {
        if (!add_step(recipe, *unsets, NULL, error))
            return NULL;
    }
    g_array_sort(recipe->steps, in_order_to_take);
    return g_steal_pointer(&recipe);
}

char *recipe_describe(const Recipe *recipe)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < recipe->steps->len; i++)
        g_string_append_printf(text, "%s%s %s", i ? ", " : "",
                               step_at(recipe, i)->json ? "set" : "unset",
                               step_at(recipe, i)->path->text);
    return g_string_free(text, false);
}

/* Applying */

/* Takes `bytes`. */
static void put(GBytes **place, GBytes *bytes)
{
    g_bytes_unref(*place);
    *place = bytes;
}

/* Takes `json`, for the `old_size` bytes that end the place. */
static void put_json(GBytes **place, size_t old_size, GString *json)
{
    const Span old = span_of_bytes(*place);
    g_string_prepend_len(json, old.data, (gssize)(old.size - old_size));
    put(place, g_string_free_to_bytes(json));
}

static bool splice(const Step *step, GBytes **place, Span json, GError **error)
{
    g_autoptr(GString) text = g_string_new_len(json.data, (gssize)json.size);
    if (!step->json)
        json_splice_unset(text, step->path->json);
    else if (!json_splice_set(text, step->path->json, span_of(step->json), error))
        return false;
    put_json(place, json.size, g_steal_pointer(&text));
    return true;
}

/* A key or header is text: a string's content, or else the JSON as it was typed. */
static GBytes *bytes_of(const char *json)
{
    if (!json || g_str_equal(json, "null"))
        return NULL;
    if (*json != '"')
        return g_bytes_new(json, strlen(json));
    return g_string_free_to_bytes(
        json_scan_unescape((JsonToken){TOKEN_STRING, json, strlen(json)}));
}

static bool change_part(const Step *step, Record *record, GError **error)
{
    const RecordPart part = step->path->root == PATH_KEY ? PART_KEY : PART_VALUE;
    GBytes **place = part == PART_KEY ? &record->key : &record->value;
    Span json = span_of_bytes(*place);
    if (step->path->json)
        return edit_json(record, part, &json, error) && splice(step, place, json, error);
    g_autoptr(GBytes) bytes = bytes_of(step->json);
    if (bytes &&
        (framing_detect(record, part, &(Framing){0}) || text_is_binary(json.data, json.size)))
        return error_set(error, ERROR_INVALID,
                         "the key is binary or has a schema, so text cannot replace it");
    put(place, g_steal_pointer(&bytes));
    return true;
}

static bool change_header(const Step *step, Record *record, GError **error)
{
    const char *name = step->header;
    if (!step->json && !step->path->json) {
        for (guint i = record->headers->len; i-- > 0;) {
            if (g_ascii_strcasecmp(record_header(record, i)->name, name) == 0)
                g_array_remove_index(record->headers, i);
        }
        return true;
    }
    const bool is_absent = !record_last_header_in_any_case(record, name);
    if (is_absent && !step->json)
        return true;
    if (is_absent)
        record_add_header(record, name, NULL);
    Header *header = (Header *)record_last_header_in_any_case(record, name);
    if (!step->path->json) {
        put(&header->value, bytes_of(step->json));
        return true;
    }
    const Span json = span_of_bytes(header->value);
    if (!json_scan_validate(json.data, json.size, NULL))
        return error_set(error, ERROR_INVALID, "the header %s is missing, or not JSON", name);
    return splice(step, &header->value, json, error);
}

Record *recipe_apply(const Recipe *recipe, const Record *record, GError **error)
{
    g_autoptr(Record) copy = record_with_headers(record->key, record->value, record);
    for (guint i = 0; i < recipe->steps->len; i++) {
        const Step *step = step_at(recipe, i);
        if (!(step->path->root == PATH_HEADER ? change_header : change_part)(step, copy, error))
            return NULL;
    }
    return g_steal_pointer(&copy);
}

/* Lines */

bool recipe_append_line(GString *out, const Record *record, GError **error)
{
    Span json;
    if (!edit_json(record, PART_VALUE, &json, error))
        return false;
    json_scan_append_compact(out, json.data, json.size);
    g_string_append_c(out, '\n');
    return true;
}

static JsonTokenKind kind_of(Span json)
{
    JsonScanner scanner = json_scan_start(json.data, json.size);
    return json_scan_next(&scanner).kind;
}

Record *recipe_take_line(const Record *record, Span line, char **unrounded, GError **error)
{
    Span json;
    if (!edit_json(record, PART_VALUE, &json, error))
        return NULL;
    if (!json_scan_validate(line.data, line.size, NULL)) {
        error_set(
            error, ERROR_INVALID,
            "is not JSON\nhint: print each payload as one line, and nothing else; jq needs -c");
        return NULL;
    }
    if (kind_of(json) < TOKEN_STRING && kind_of(line) >= TOKEN_STRING) {
        error_set(error, ERROR_INVALID,
                  "is a bare value, which would replace the whole payload\n"
                  "hint: print the payload with its change, as in jq -c '.currency = \"EUR\"'");
        return NULL;
    }
    Record *copy = record_with_headers(record->key, record->value, record);
    GString *merged = g_string_sized_new(json.size);
    g_autoptr(GString) exact = g_string_new(NULL);
    *unrounded = json_splice_unround(exact, json, line);
    json_splice_merge(merged, json, *unrounded ? (Span){exact->str, exact->len} : line);
    put_json(&copy->value, json.size, merged);
    return copy;
}
