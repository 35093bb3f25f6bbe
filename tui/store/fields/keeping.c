#include "ward/store/fields/keeping.h"

#include "ward/core/rules/route_fields.h"
#include "ward/store/fields/scan.h"
#include "ward/store/query.h"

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
