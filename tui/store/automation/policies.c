#include "ward/store/automation/policies.h"

#include "ward/store/query.h"

SHAPE_DEFINE(retry_preview_shape, RetryPreview, FIELD(RetryPreview, entries, INT),
             FIELD(RetryPreview, parked, INT), FIELD(RetryPreview, approval_for, TEXT));

static bool ask(Hospital *hospital, const char *name, const PgValue *args, bool *answer,
                GError **error)
{
    int64_t number = 0;
    const bool done = query_int(hospital, name, args, &number, error);
    *answer = number == 1;
    return done;
}

bool policies_step(Hospital *hospital, bool *worked, GError **error)
{
    return ask(hospital, "policies_step", NULL, worked, error);
}

RetryPreview *policies_preview(Hospital *hospital, const char *action, const GArray *ids,
                               const char *reason, GError **error)
{
    return retry_preview_of(query_row(hospital, "policies_preview",
                                      PG_ARGS(pg_text(action), pg_ints(ids), pg_text(reason)),
                                      &retry_preview_shape, error));
}

bool policies_asked(Hospital *hospital, Id *batch, GError **error)
{
    return query_int(hospital, "policies_asked", NULL, batch, error);
}

bool policies_switch(Hospital *hospital, bool on, const char *why, bool *changed, GError **error)
{
    return ask(hospital, "policies_switch", PG_ARGS(pg_bool(on), pg_text(why)), changed, error);
}
