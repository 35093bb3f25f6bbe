/* The input is a path, a value and a record. --set puts the value there and --unset takes it away,
 * and neither changes anything else. The order of two removals makes no difference. */
#include "fuzzing.h"
#include "ward/core/edit/recipe.h"
#include "ward/core/payload/document.h"
#include "ward/core/payload/json_scan.h"

enum { LEAVES = 30 };

static bool is_within(const char *inner, const char *outer)
{
    return !*outer || (g_str_has_prefix(inner, outer) && strchr(".", inner[strlen(outer)]));
}

static bool overlap(const FieldPath *one, const FieldPath *other)
{
    return one->root == other->root && g_strcmp0(one->header, other->header) == 0 &&
           (!one->json || !other->json || is_within(one->json, other->json) ||
            is_within(other->json, one->json));
}

static void check_rest_stays(Document *before, Document *after, const FieldPath *changed)
{
    g_autoptr(GArray) leaves = document_leaves(before, LEAVES);
    for (guint i = 0; i < leaves->len; i++) {
        const FieldPath *path = g_array_index(leaves, Leaf, i).path;
        if (overlap(path, changed) || field_path_is_plural(path))
            continue;
        g_auto(Datum) old = document_get(before, path);
        g_auto(Datum) new = document_get(after, path);
        g_assert_cmpstr(old.text, ==, new.text);
    }
}

/* `value` is NULL to unset. */
static void check_step(const Record *record, const char *name, const char *value)
{
    g_autofree char *set = value ? g_strconcat(name, "=", value, NULL) : NULL;
    g_autoptr(Recipe) recipe =
        recipe_parse((const char *[]){set, NULL}, (const char *[]){set ? NULL : name, NULL}, NULL);
    g_autoptr(Record) edited = recipe ? recipe_apply(recipe, record, NULL) : NULL;
    if (!edited)
        return;
    g_autoptr(FieldPath) path = field_path_parse(name, NULL);
    g_autoptr(Document) before = document_new(record, NULL);
    g_autoptr(Document) after = document_new(edited, NULL);
    g_assert(!document_json(before) == !document_json(after));
    /* Later items move up in a list. */
    if (!value && path->json && strpbrk(path->json, G_CSET_DIGITS))
        return;
    check_rest_stays(before, after, path);

    g_auto(Datum) datum = document_get(after, path);
    if (!value)
        g_assert(!datum.text);
    else if (datum.kind != DATUM_UNREADABLE && *value && !value[strspn(value, G_CSET_DIGITS)])
        g_assert(!path->json || g_strcmp0(datum.text, value) == 0);
}

static Record *without(const Record *record, const char *first, const char *second)
{
    g_autoptr(Recipe) recipe = recipe_parse(NULL, (const char *[]){first, second, NULL}, NULL);
    return recipe ? recipe_apply(recipe, record, NULL) : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Span rest = {(const char *)data, size};
    g_autofree char *name = g_strstrip(take_text(&rest));
    g_autofree char *value = take_text(&rest);
    g_autoptr(Record) record = take_record(&rest);
    record->key = g_bytes_ref(record->value);
    if (strchr(name, '=') || !g_utf8_validate(name, -1, NULL))
        return 0;
    check_step(record, name, value);
    check_step(record, name, "7");
    check_step(record, name, NULL);
    if (!g_utf8_validate(value, -1, NULL))
        return 0;
    g_autoptr(Record) one = without(record, name, value);
    g_autoptr(Record) other = without(record, value, name);
    g_assert(!one || !other || same_bytes(one->value, other->value));
    return 0;
}
