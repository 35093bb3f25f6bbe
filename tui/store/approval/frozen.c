#include "ward/store/approval/frozen.h"

#include "ward/store/query.h"

SHAPE_DEFINE(batch_hook_shape, BatchHook, FIELD(BatchHook, batch, INT),
             FIELD(BatchHook, transport, TEXT), FIELD(BatchHook, name, TEXT));

Rows *frozen_hooks(Hospital *hospital, Id batch, GError **error)
{
    return query_rows(hospital, "frozen_hooks", PG_ARGS(pg_int(batch)), &batch_hook_shape, error);
}

bool frozen_hold(Hospital *hospital, const BatchHook *hook, const HookDestination *destination,
                 bool *same, GError **error)
{
    int64_t held = 0;
    const bool ok =
        query_int(hospital, "frozen_hold",
                  PG_ARGS(pg_int(hook->batch), pg_text(hook->transport), pg_text(hook->name),
                          pg_text(destination->digest), pg_text(destination->place)),
                  &held, error);
    *same = held == 1;
    return ok;
}

GStrv frozen_rules_effects(Hospital *hospital, const Rules *proposed, GError **error)
{
    g_autofree char *settings = rules_to_json(proposed);
    g_autoptr(PgResult) result =
        query_result(hospital, "frozen_rules_effects", PG_ARGS(pg_text(settings)), error);
    if (!result)
        return NULL;
    g_autoptr(GStrvBuilder) effects = g_strv_builder_new();
    for (int row = 0; row < pg_row_count(result); row++)
        g_strv_builder_add(effects, pg_get_text(result, row, 0));
    return g_strv_builder_end(effects);
}
