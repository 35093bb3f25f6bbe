#include "ward/store/figures/metrics.h"

#include "ward/store/query.h"

/* Within the ten seconds that Prometheus allows a scrape by default. */
static const Duration PATIENCE = 5 * G_TIME_SPAN_SECOND;

SHAPE_DEFINE(sample_shape, Sample, FIELD(Sample, name, TEXT), FIELD(Sample, label, TEXT),
             FIELD(Sample, value, REAL));

Rows *metrics_read(Hospital *hospital, GError **error)
{
    pg_set_timeout(hospital_pg(hospital), PATIENCE);
    return query_rows(hospital, "metrics_read", NULL, &sample_shape, error);
}

bool metrics_read_trouble(Hospital *hospital, Id worker, bool *troubled, GError **error)
{
    int64_t count = 0;
    pg_set_timeout(hospital_pg(hospital), PATIENCE);
    const bool done =
        query_int(hospital, "metrics_trouble", PG_ARGS(pg_int(worker)), &count, error);
    *troubled = count > 0;
    return done;
}
