#include "ward/store/fields/keeping.h"

#include "ward/core/rules/route_fields.h"
#include "ward/store/fields/scan.h"
#include "ward/store/query.h"
#include "ward/store/triage/edits.h"

typedef struct {
    Row row;
    GArray *ids;
} Due;
ROW_DECLARE(Due, due)
SHAPE_DEFINE(due_shape, Due, FIELD(Due, ids, INTS));

GArray *keeping_due(Hospital *hospital, Id after, bool again, GError **error)
{
    g_autoptr(Due) due = due_of(query_row(
        hospital, "fields_due", PG_ARGS(pg_int(after), pg_bool(again)), &due_shape, error));
    return due ? g_array_ref(due->ids) : NULL;
}

static json_t *describe(const RouteFields *route, const Scanned *scanned)
{
    const EntryRow *entry = scanned->entry;
    const bool undecoded = error_is(document_problem(scanned->document), ERROR_UNAVAILABLE);
    g_auto(KeptFields) kept = route && scanned->record && !undecoded
                                  ? kept_fields_of(route, scanned->document)
                                  : (KeptFields){0};
    return json_pack("{sI sI sI sI sb ss? ss? ss?}", "id", (json_int_t)entry->id, "cause",
                     (json_int_t)entry->cause, "edits", (json_int_t)entry->edits, "failures",
                     (json_int_t)entry->failures, "undecoded", undecoded, "fields", kept.json,
                     "amount", kept.amount, "per", kept.per);
}

bool keeping_read(Hospital *hospital, const GArray *ids, int64_t *kept, GError **error)
{
    g_autoptr(RouteFieldsCache) routes = route_fields_cache_new(hospital_rules(hospital));
    g_autoptr(Scan) scan =
        scan_new(hospital, &(EntryQuery){.usual = STATES_ANY, .among = ids, .sort = SORT_ID});
    g_autoptr(GError) problem = NULL;
    json_t *found = json_array();
    for (const Scanned *next; (next = scan_next(scan, &problem));)
        json_array_append_new(found, describe(route_fields_of(routes, next->entry->route), next));
    g_autofree char *text = json_dumps(found, JSON_COMPACT);
    json_decref(found);
    if (problem) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return false;
    }
    int64_t count = 0;
    if (!query_int(hospital, "keep_fields",
                   PG_ARGS(pg_int(hospital_info(hospital)->rules_version), pg_text(text)), &count,
                   error))
        return false;
    *kept += count;
    return true;
}

bool keeping_renew_stakes(Hospital *hospital, GError **error)
{
    return query_run(hospital, "renew_stakes", NULL, error);
}

bool keeping_read_edits(Hospital *hospital, Id batch, GError **error)
{
    if (!route_fields_declared(hospital_rules(hospital), NULL))
        return true;
    g_autoptr(GArray) edited = edits_of_batch(hospital, batch, error);
    if (!edited || edited->len == 0)
        return edited != NULL;
    g_autoptr(GArray) due = keeping_due(hospital, 0, false, error);
    if (!due)
        return false;
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < edited->len; i++)
        g_hash_table_add(wanted, &g_array_index(edited, Id, i));
    int64_t kept = 0;
    for (guint next = 0; next < due->len;) {
        g_autoptr(GArray) ids = g_array_new(false, false, sizeof(Id));
        for (; next < due->len && ids->len < KEEPING_STEP; next++) {
            if (g_hash_table_contains(wanted, &g_array_index(due, Id, next)))
                g_array_append_val(ids, g_array_index(due, Id, next));
        }
        if (ids->len > 0 && !keeping_read(hospital, ids, &kept, error))
            return false;
    }
    return keeping_renew_stakes(hospital, error);
}
