#include "ward/store/replay/queue_targets.h"

#include "ward/store/query.h"

bool queue_targets_refer(Hospital *hospital, const Rows *intents, GError **error)
{
    g_autoptr(GArray) ids = g_array_sized_new(false, false, sizeof(Id), intents->len);
    for (guint i = 0; i < intents->len; i++)
        g_array_append_val(ids, intent_at(intents, i)->entry);
    g_autoptr(PgResult) result =
        query_result(hospital, "latest_references", PG_ARGS(pg_ints(ids)), error);
    for (guint i = 0; result && i < intents->len; i++) {
        intent_at(intents, i)->reference = g_strdup(pg_get_text(result, (int)i, 0));
        intent_at(intents, i)->edited = pg_get_bool(result, (int)i, 1);
    }
    return result != NULL;
}

bool queue_targets_record_empty(Hospital *hospital, const BatchRoute *route, Instant sent_by,
                                GError **error)
{
    return query_run(hospital, "record_empty",
                     PG_ARGS(pg_int(route->batch), pg_int(route->route), pg_instant(sent_by)),
                     error);
}

Rows *queue_targets_untaken(Hospital *hospital, const BatchRoute *route, int64_t most,
                            GError **error)
{
    return query_rows(hospital, "untaken_attempts",
                      PG_ARGS(pg_int(route->batch), pg_int(route->route), pg_int(most)),
                      &intent_shape, error);
}

bool queue_targets_record_fates(Hospital *hospital, const BatchRoute *route, const GArray *entries,
                                const char *const *fates, const char *const *whys, GError **error)
{
    return query_run(
        hospital, "record_fates",
        PG_ARGS(pg_int(route->batch), pg_ints(entries), pg_texts(fates), pg_texts(whys)), error);
}
