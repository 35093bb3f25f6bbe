#include "ward/store/triage/removals.h"

#include "ward/store/query.h"

SHAPE_DEFINE(removal_shape, Removal, FIELD(Removal, entry, INT), FIELD(Removal, transport, TEXT),
             FIELD(Removal, cluster, TEXT), FIELD(Removal, target, TEXT),
             FIELD(Removal, reference, TEXT));

Rows *removals_next(Hospital *hospital, GError **error)
{
    return query_rows(hospital, "next_removals", NULL, &removal_shape, error);
}

bool removals_end(Hospital *hospital, const GArray *entries, const char *const *reasons,
                  GError **error)
{
    return query_run(hospital, "end_removals", PG_ARGS(pg_ints(entries), pg_texts(reasons)), error);
}
