#include "ward/store/fields/values.h"

#include "ward/core/text.h"
#include "ward/store/fields/scan.h"
#include "ward/store/query.h"

/* A long value is cut, so that a page of them fits in memory. */
enum { VALUE_MOST_BYTES = 16 * 1024 };

typedef struct {
    Hospital *hospital;
    const Rows *entries;
    const FieldPaths *paths;
    GArray *data;    /* of Datum, entry by entry */
    GArray *missing; /* of bool, for each of those: it is wanted, and not found yet */
} Lookup;

static bool reads_payloads(const Hospital *hospital)
{
    return (hospital_roles(hospital) & (SET_OF(ROLE_OPERATOR) | SET_OF(ROLE_WORKER))) != 0;
}

bool fields_allowed(const Hospital *hospital, const FieldPath *path, GError **error)
{
    return reads_payloads(hospital) || route_fields_declared(hospital_rules(hospital), path) ||
           error_set(error, ERROR_REFUSED,
                     "no route declares the field %s, and login %s may not read payloads\n"
                     "hint: an admin can add it to the route's `fields` in the rules",
                     path->text, hospital_info(hospital)->login);
}

bool fields_may_show(const Hospital *hospital, const FieldPaths *paths, GError **error)
{
    for (guint i = 0; i < paths->len; i++) {
        const FieldPath *path = field_paths_at(paths, i);
        if (!document_may_show(hospital_rules(hospital)->mask, path, error) ||
            !fields_allowed(hospital, path, error))
            return false;
    }
    return true;
}

static void clear_datum(gpointer datum)
{
    datum_clear(datum);
}

static Lookup lookup_new(Hospital *hospital, const Rows *entries, const FieldPaths *paths)
{
    const guint count = entries->len * paths->len;
    const Lookup lookup = {hospital, entries, paths,
                           g_array_sized_new(false, false, sizeof(Datum), count),
                           g_array_sized_new(false, false, sizeof(bool), count)};
    g_array_set_clear_func(lookup.data, clear_datum);
    for (guint i = 0; i < count; i++) {
        g_array_append_vals(lookup.data, &(Datum){DATUM_UNREADABLE, NULL}, 1);
        g_array_append_vals(lookup.missing, &(bool){true}, 1);
    }
    return lookup;
}

static void lookup_clear(Lookup *lookup)
{
    g_array_unref(lookup->data);
    g_array_unref(lookup->missing);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lookup, lookup_clear)

static bool *missing_at(const Lookup *lookup, guint entry, guint path)
{
    return &g_array_index(lookup->missing, bool, entry * lookup->paths->len + path);
}

static Datum *datum_at(const Lookup *lookup, guint entry, guint path)
{
    return &g_array_index(lookup->data, Datum, entry * lookup->paths->len + path);
}

static bool read_kept(const Lookup *lookup, GError **error)
{
    enum { PLACE, KEPT };
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    bool any = false;
    for (guint i = 0; i < lookup->paths->len; i++) {
        const FieldPath *path = field_paths_at(lookup->paths, i);
        g_strv_builder_add(builder, path->text);
        any = any || route_fields_declared(hospital_rules(lookup->hospital), path);
    }
    if (!any)
        return true;
    g_auto(GStrv) names = g_strv_builder_end(builder);
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(Id));
    for (guint i = 0; i < lookup->entries->len; i++)
        g_array_append_val(ids, entry_row_at(lookup->entries, i)->id);
    g_autoptr(PgResult) result =
        query_result(lookup->hospital, "kept_fields",
                     PG_ARGS(pg_ints(ids), pg_texts((const char *const *)names)), error);
    for (int row = 0; result && row < pg_row_count(result); row++) {
        const int64_t place = pg_get_int(result, row, PLACE);
        bool *missing = &g_array_index(lookup->missing, bool, place);
        if (*missing)
            g_array_index(lookup->data, Datum, place) = kept_datum(pg_get_text(result, row, KEPT));
        *missing = false;
    }
    return result != NULL;
}

static Datum read_cut(Document *document, const FieldPath *path)
{
    Datum datum = document_get(document, path);
    if (datum.text && strlen(datum.text) > VALUE_MOST_BYTES) {
        g_autofree char *whole = datum.text;
        g_autofree char *head = text_clean(whole, -1, VALUE_MOST_BYTES);
        g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, whole, -1);
        datum.text = g_strdup_printf("%s... (cut; SHA-256 %s)", head, hash);
    }
    return datum;
}

static bool read_payloads(const Lookup *lookup, GError **error)
{
    g_autoptr(Rows) wanted = g_ptr_array_new();
    g_autoptr(GArray) places = g_array_new(false, false, sizeof(guint));
    for (guint i = 0; i < lookup->entries->len; i++) {
        if (memchr(missing_at(lookup, i, 0), true, lookup->paths->len)) {
            g_ptr_array_add(wanted, rows_at(lookup->entries, i));
            g_array_append_val(places, i);
        }
    }
    g_autoptr(Scan) scan = scan_of_rows(lookup->hospital, wanted);
    for (guint i = 0; i < places->len; i++) {
        const Scanned *next = scan_next(scan, error);
        if (!next)
            return false;
        const guint entry = g_array_index(places, guint, i);
        for (guint path = 0; path < lookup->paths->len; path++) {
            if (*missing_at(lookup, entry, path))
                *datum_at(lookup, entry, path) =
                    read_cut(next->document, field_paths_at(lookup->paths, path));
        }
    }
    return true;
}

static bool look_up(const Lookup *lookup, GError **error)
{
    return lookup->data->len == 0 ||
           (read_kept(lookup, error) &&
            (!reads_payloads(lookup->hospital) || read_payloads(lookup, error)));
}

GArray *fields_read(Hospital *hospital, const Rows *entries, const FieldPaths *paths,
                    GError **error)
{
    g_auto(Lookup) lookup = lookup_new(hospital, entries, paths);
    return look_up(&lookup, error) ? g_array_ref(lookup.data) : NULL;
}

void fields_set_member(json_t *fields, const FieldPath *path, const Datum *datum)
{
    if (datum->kind != DATUM_UNREADABLE)
        json_object_set_new(fields, path->text,
                            datum->text ? json_string(datum->text) : json_null());
}

static bool is_column(const RouteFields *route, const FieldPath *path)
{
    const int index = route ? field_paths_find(route->paths, path) : -1;
    return index >= 0 && (guint)index < route->columns;
}

FieldPaths *fields_attach(Hospital *hospital, const Rows *entries, const FieldPaths *chosen,
                          bool declared, GError **error)
{
    g_autoptr(RouteFieldsCache) routes = route_fields_cache_new(hospital_rules(hospital));
    g_autoptr(FieldPaths) paths = field_paths_new();
    for (guint i = 0; chosen && i < chosen->len; i++)
        field_paths_add(paths, field_paths_at(chosen, i));
    const guint for_all = paths->len;
    for (guint i = 0; declared && i < entries->len; i++) {
        const RouteFields *route = route_fields_of(routes, entry_row_at(entries, i)->route);
        for (guint j = 0; route && j < route->columns; j++)
            field_paths_add(paths, field_paths_at(route->paths, j));
    }

    g_auto(Lookup) lookup = lookup_new(hospital, entries, paths);
    for (guint i = 0; paths->len > 0 && i < entries->len; i++) {
        EntryRow *entry = entry_row_at(entries, i);
        const RouteFields *route = route_fields_of(routes, entry->route);
        for (guint j = for_all; j < paths->len; j++)
            *missing_at(&lookup, i, j) = is_column(route, field_paths_at(paths, j));
        json_decref(entry->fields);
        entry->fields = for_all > 0 || (route && route->columns > 0) ? json_object() : NULL;
    }
    if (!look_up(&lookup, error))
        return NULL;
    for (guint i = 0; i < entries->len; i++) {
        for (guint j = 0; j < paths->len; j++)
            fields_set_member(entry_row_at(entries, i)->fields, field_paths_at(paths, j),
                              datum_at(&lookup, i, j));
    }
    return g_steal_pointer(&paths);
}
