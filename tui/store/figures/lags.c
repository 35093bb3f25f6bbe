#include "ward/store/figures/lags.h"

#include "ward/store/query.h"

Rows *lags_due(Hospital *hospital, GError **error)
{
    return query_rows(hospital, "lags_due", NULL, &batch_route_shape, error);
}

bool lags_record(Hospital *hospital, Id route, int64_t lag, bool is_depth, GError **error)
{
    return query_run(hospital, "lags_record",
                     PG_ARGS(pg_int(route), pg_int(lag), pg_bool(is_depth)), error);
}
