#include "ward/store/figures/overview.h"

#include "ward/store/query.h"
#include "ward/store/scope/scope.h"

enum { MOST_STEPS = 180 };

const AgeBand overview_age_bands[AGE_BAND_COUNT] = {
    {"< 5m", "age:..5m", 5 * G_TIME_SPAN_MINUTE}, {"< 1h", "age:5m..1h", G_TIME_SPAN_HOUR},
    {"< 4h", "age:1h..4h", 4 * G_TIME_SPAN_HOUR}, {"< 24h", "age:4h..24h", G_TIME_SPAN_DAY},
    {"< 7d", "age:24h..7d", 7 * G_TIME_SPAN_DAY}, {"older", "age:7d..", NONE},
};

SHAPE_DEFINE(overview_shape, Overview, FIELD(Overview, at, INSTANT), FIELD(Overview, route, TEXT),
             FIELD(Overview, backlog, INT), FIELD(Overview, by_state, JSON),
             FIELD(Overview, by_reason, JSON), FIELD(Overview, unowned, INT),
             FIELD(Overview, repeats, INT), FIELD(Overview, awaiting_fix, INT),
             FIELD(Overview, overdue, INT), FIELD(Overview, causes, INT),
             FIELD_NAMED(Overview, oldest, DURATION, "oldest_age_seconds"),
             FIELD_NAMED(Overview, age_p50, DURATION, "age_p50_seconds"),
             FIELD_NAMED(Overview, age_p95, DURATION, "age_p95_seconds"),
             FIELD(Overview, age_bands, INTS), FIELD(Overview, in_per_minute, REAL),
             FIELD(Overview, out_per_minute, REAL),
             FIELD_NAMED(Overview, clears_in, DURATION, "clears_in_seconds"),
             FIELD(Overview, growing, BOOL), FIELD(Overview, scheduled, INT),
             FIELD_NAMED(Overview, scheduled_for, DURATION, "scheduled_for_seconds"),
             FIELD(Overview, last_failure, INSTANT), FIELD(Overview, lag, INT),
             FIELD(Overview, lag_words, TEXT), FIELD(Overview, since, INSTANT),
             FIELD_NAMED(Overview, step, DURATION, "step_seconds"), FIELD(Overview, arrivals, INTS),
             FIELD(Overview, closures, INTS), FIELD(Overview, arrived, INT),
             FIELD(Overview, resolved, INT), FIELD(Overview, discarded, INT),
             FIELD(Overview, reopened, INT), FIELD(Overview, sent, INT),
             FIELD(Overview, succeeded, INT), FIELD(Overview, returned, INT),
             FIELD(Overview, replay_success, REAL),
             FIELD_NAMED(Overview, time_to_resolution, DURATION, "time_to_resolution_seconds"));

static int64_t divide_up(int64_t dividend, int64_t divisor)
{
    return (dividend + divisor - 1) / divisor;
}

Overview *overview_get(Hospital *hospital, const char *route, Duration window, GError **error)
{
    const Duration grain = window > G_TIME_SPAN_DAY ? G_TIME_SPAN_HOUR : G_TIME_SPAN_MINUTE;
    const int64_t grains = MAX(divide_up(window, grain), 1);
    const int64_t grains_per_step = divide_up(grains, MOST_STEPS);

    g_autoptr(GArray) limits = g_array_new(false, false, sizeof(int64_t));
    for (int i = 0; i < AGE_BAND_COUNT - 1; i++) {
        const int64_t seconds = overview_age_bands[i].below / G_TIME_SPAN_SECOND;
        g_array_append_val(limits, seconds);
    }
    const Scope *scope = scope_of(hospital);
    return overview_of(query_row(hospital, "overview",
                                 PG_ARGS(pg_text(route ? route : scope->text),
                                         pg_duration(grains_per_step * grain),
                                         pg_int(divide_up(grains, grains_per_step)),
                                         pg_text(grain == G_TIME_SPAN_HOUR ? "hour" : "minute"),
                                         pg_ints(limits), pg_ints(route ? NULL : scope->routes)),
                                 &overview_shape, error));
}

int64_t overview_in_state(const Overview *overview, State state)
{
    return json_integer_value(json_object_get(overview->by_state, state_names[state]));
}

int64_t overview_of_reason(const Overview *overview, Reason reason)
{
    return json_integer_value(json_object_get(overview->by_reason, reason_names[reason]));
}

char *overview_stake(Hospital *hospital, GError **error)
{
    g_autoptr(PgResult) result = query_result(hospital, "overview_stake",
                                              PG_ARGS(pg_ints(scope_of(hospital)->routes)), error);
    return result ? g_strdup(pg_get_text(result, 0, 0)) : NULL;
}

GStrv overview_routes(Hospital *hospital, GError **error)
{
    g_autoptr(PgResult) result = query_result(hospital, "overview_routes", NULL, error);
    if (!result)
        return NULL;
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (int i = 0; i < pg_row_count(result); i++)
        g_strv_builder_add(names, pg_get_text(result, i, 0));
    return g_strv_builder_end(names);
}
