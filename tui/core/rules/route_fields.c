#include "ward/core/rules/route_fields.h"

#include "rules_schema.h"
#include "ward/core/error.h"
#include "ward/core/payload/json_scan.h"
#include "ward/core/span.h"
#include "ward/core/text.h"

enum { KEPT_MOST_BYTES = 512, UNIT_MOST_BYTES = 40 };

/* Indexed by DatumKind; then a number that is too long to sum, and a string that can be summed. */
static const char KIND_LETTERS[] = "-?*zbnsoaNd";

static const char *const single_keys[] = {"amount", "amount_per"};

/* The rules have checked the text, which may be NULL. */
static const FieldPath *add_path(FieldPaths *paths, const char *text)
{
    g_autoptr(FieldPath) path = text ? field_path_parse(text, NULL) : NULL;
    return path ? field_paths_at(paths, field_paths_add(paths, path)) : NULL;
}

RouteFields *route_fields_new(const Rules *rules, const char *route)
{
    const RouteRules found = rules_route(rules, route);
    if (!found.fields && !found.amount && !found.amount_per)
        return NULL;
    RouteFields *fields = g_new(RouteFields, 1);
    fields->paths = field_paths_parse(found.fields, NULL);
    fields->columns = fields->paths->len;
    fields->amount = add_path(fields->paths, found.amount);
    fields->amount_per = add_path(fields->paths, found.amount_per);
    fields->decodes_key = found.protobuf_key != NULL;
    return fields;
}

void route_fields_free(RouteFields *fields)
{
    if (!fields)
        return;
    g_ptr_array_unref(fields->paths);
    g_free(fields);
}

struct RouteFieldsCache {
    Rules *rules;
    GHashTable *routes; /* from a name to its RouteFields, or to NULL */
};

RouteFieldsCache *route_fields_cache_new(Rules *rules)
{
    RouteFieldsCache *cache = g_new(RouteFieldsCache, 1);
    *cache = (RouteFieldsCache){
        rules_ref(rules),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)route_fields_free)};
    return cache;
}

void route_fields_cache_free(RouteFieldsCache *cache)
{
    if (!cache)
        return;
    g_hash_table_unref(cache->routes);
    rules_unref(cache->rules);
    g_free(cache);
}

const RouteFields *route_fields_of(RouteFieldsCache *cache, const char *route)
{
    gpointer fields = NULL;
    if (!g_hash_table_lookup_extended(cache->routes, route, NULL, &fields)) {
        fields = route_fields_new(cache->rules, route);
        g_hash_table_insert(cache->routes, g_strdup(route), fields);
    }
    return fields;
}

bool route_fields_declared(const Rules *rules, const FieldPath *path)
{
    for (guint i = 0; i < rules->file->sections->len; i++) {
        const IniSection *section = g_ptr_array_index(rules->file->sections, i);
        if (rules_section_kind(section) != SECTION_ROUTE)
            continue;
        g_autoptr(FieldPaths) paths = field_paths_parse(ini_list(section, "fields"), NULL);
        for (gsize key = 0; key < G_N_ELEMENTS(single_keys); key++)
            add_path(paths, ini_text(section, single_keys[key]));
        if (path ? field_paths_find(paths, path) >= 0 : paths->len > 0)
            return true;
    }
    return false;
}

bool route_fields_check(const IniSection *section, GError **error)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(FieldPaths) paths = field_paths_parse(ini_list(section, "fields"), &problem);
    if (!paths)
        return ini_fail(section, "fields", error, "fields: %s", problem->message);
    if (paths->len > ROUTE_MOST_FIELDS)
        return ini_fail(section, "fields", error,
                        "fields: a route may declare %d\n"
                        "hint: filters and --columns reach the others too",
                        ROUTE_MOST_FIELDS);
    for (gsize i = 0; i < G_N_ELEMENTS(single_keys); i++) {
        const char *key = single_keys[i];
        const char *text = ini_text(section, key);
        g_autoptr(FieldPath) path = text ? field_path_parse(text, &problem) : NULL;
        if (problem)
            return ini_fail(section, key, error, "%s: %s", key, problem->message);
        if (text && strchr(text, ','))
            return ini_fail(section, key, error, "%s: takes one path, not a list", key);
    }
    return true;
}

/* What is kept */

static char letter_of(const Datum *datum)
{
    Decimal number;
    const bool sums = datum_number(datum, &number);
    if (datum->kind == DATUM_NUMBER && !sums)
        return 'N';
    if (datum->kind == DATUM_STRING && sums)
        return 'd';
    return KIND_LETTERS[datum->kind];
}

Datum kept_datum(const char *kept)
{
    const DatumKind kind = *kept == 'N'   ? DATUM_NUMBER
                           : *kept == 'd' ? DATUM_STRING
                                          : (DatumKind)strcspn(KIND_LETTERS, (char[]){*kept, 0});
    if (kind > DATUM_ARRAY)
        return (Datum){DATUM_UNREADABLE, NULL};
    return (Datum){kind, kind >= DATUM_MASKED ? g_strdup(kept + 1) : NULL};
}

bool kept_is_unit(const Datum *datum)
{
    return (datum->kind == DATUM_STRING || datum->kind == DATUM_NUMBER) && *datum->text &&
           strlen(datum->text) <= UNIT_MOST_BYTES;
}

KeptFields kept_fields_of(const RouteFields *fields, Document *document)
{
    KeptFields kept = {0};
    GString *json = g_string_append_c(g_string_sized_new(120), '{');
    for (guint i = 0; i < fields->paths->len; i++) {
        const FieldPath *path = field_paths_at(fields->paths, i);
        g_auto(Datum) datum = document_get(document, path);
        const Span text = span_of(datum.text);
        if (text.size > KEPT_MOST_BYTES)
            continue;
        const char letter = letter_of(&datum);
        if (json->len > 1)
            g_string_append_c(json, ',');
        json_scan_append_string(json, path->text, strlen(path->text));
        const gsize quote = g_string_append_c(json, ':')->len;
        json_scan_append_string(json, text.data, text.size);
        g_string_insert_c(json, (gssize)quote + 1, letter);
        if (path == fields->amount && (letter == 'n' || letter == 'd'))
            kept.amount = g_strdup(datum.text);
        if (path == fields->amount_per && kept_is_unit(&datum))
            kept.per = g_strdup(datum.text);
    }
    kept.json = g_string_free(g_string_append_c(json, '}'), false);
    if (!kept.amount || (fields->amount_per && !kept.per)) {
        g_clear_pointer(&kept.amount, g_free);
        g_clear_pointer(&kept.per, g_free);
    }
    return kept;
}

static bool needs_decoded_key(const RouteFields *fields, const Record *record)
{
    const Span key = span_of_bytes(record->key);
    Framing framing;
    for (guint i = 0; key.data && i < fields->paths->len; i++) {
        if (field_paths_at(fields->paths, i)->root == PATH_KEY)
            return fields->decodes_key || text_is_binary(key.data, key.size) ||
                   framing_detect(record, PART_KEY, &framing);
    }
    return false;
}

KeptFields kept_fields_if_plain(const RouteFields *fields, const Record *record, const Mask *mask)
{
    const Span value = span_of_bytes(record->value);
    JsonScanner scanner = json_scan_start(value.data, value.size);
    if (json_scan_next(&scanner).kind != TOKEN_OBJECT || needs_decoded_key(fields, record))
        return (KeptFields){0};
    g_autoptr(Document) document = document_new(record, mask);
    return document_problem(document) ? (KeptFields){0} : kept_fields_of(fields, document);
}

void kept_fields_clear(KeptFields *kept)
{
    g_clear_pointer(&kept->json, g_free);
    g_clear_pointer(&kept->amount, g_free);
    g_clear_pointer(&kept->per, g_free);
}
