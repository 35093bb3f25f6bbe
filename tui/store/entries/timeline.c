#include "ward/store/entries/timeline.h"

#include "ward/store/entries/masking.h"
#include "ward/store/query.h"

static const char *const moment_kind_names[] = {"failure", "attempt", "action",
                                                "batch",   "cause",   NULL};

SHAPE_DEFINE(moment_shape, Moment, FIELD(Moment, entry, INT), FIELD(Moment, at, INSTANT),
             FIELD_OF(Moment, kind, moment_kind_names), FIELD(Moment, action, TEXT),
             FIELD(Moment, actor, TEXT), FIELD(Moment, why, MASKED), FIELD(Moment, n, INT),
             FIELD(Moment, audit, INT), FIELD(Moment, batch, INT), FIELD(Moment, cause, INT),
             FIELD(Moment, place, TEXT), FIELD(Moment, returned_attempt, INT),
             FIELD(Moment, value_sha256, TEXT), FIELD(Moment, detail, JSON));

Rows *timeline_get(Hospital *hospital, Id entry, GError **error)
{
    Rows *moments = query_rows(hospital, "timeline", PG_ARGS(pg_int(entry)), &moment_shape, error);
    for (guint i = 0; moments && i < moments->len; i++)
        masking_json(hospital_rules(hospital)->mask, moment_at(moments, i)->detail);
    return moments;
}
