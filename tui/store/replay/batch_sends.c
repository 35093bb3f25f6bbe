#include "ward/store/replay/batch_sends.h"

#include "ward/core/cause/effect.h"
#include "ward/store/query.h"

SHAPE_DEFINE(send_queue_shape, SendQueue, FIELD(SendQueue, batch, INT),
             FIELD(SendQueue, target_id, INT), FIELD(SendQueue, transport, TEXT),
             FIELD(SendQueue, cluster, TEXT), FIELD(SendQueue, target, TEXT),
             FIELD(SendQueue, wait, DURATION), FIELD(SendQueue, waiting_for, TEXT),
             FIELD(SendQueue, readers, TEXTS), FIELD(SendQueue, max_lag, INT),
             FIELD(SendQueue, chunk, INT), FIELD(SendQueue, open, BOOL),
             FIELD(SendQueue, ends, INTS), FIELD(SendQueue, doubted_lanes, INTS),
             FIELD(SendQueue, has_hooks, BOOL));

SHAPE_DEFINE(intent_shape, Intent, FIELD(Intent, chunk, INT), FIELD(Intent, entry, INT),
             FIELD(Intent, attempt, INT), FIELD(Intent, lane, INT), FIELD(Intent, in_doubt, BOOL),
             FIELD(Intent, age, DURATION), FIELD(Intent, may_send, BOOL),
             FIELD(Intent, ended, BOOL), FIELD(Intent, reference, TEXT),
             FIELD(Intent, edited, BOOL), FIELD(Intent, hooked, BOOL),
             FIELD(Intent, may_land, BOOL), FIELD(Intent, may_report, BOOL));

SHAPE_DEFINE(origin_shape, Origin, FIELD(Origin, transport, TEXT), FIELD(Origin, cluster, TEXT),
             FIELD(Origin, topic, TEXT), FIELD(Origin, lane, INT), FIELD(Origin, position, INT),
             FIELD(Origin, admitted_at, INSTANT), FIELD(Origin, null_allowed, BOOL));

static const char *const delivery_names[] = {
    [DELIVERY_LATER] = "later",         [DELIVERY_DELIVERED] = "delivered",
    [DELIVERY_CONFIRMED] = "confirmed", [DELIVERY_REFUSED] = "refused",
    [DELIVERY_DOUBT] = "doubt",         [DELIVERY_UNKNOWN] = "unknown",
};

/* Parallel arrays; those of text end in NULL. */
struct Results {
    GArray *entries;
    GArray *deliveries;
    GArray *lanes;
    GArray *positions;
    GArray *problems;
    GStringChunk *texts;
};

Results *results_new(void)
{
    Results *results = g_new(Results, 1);
    *results = (Results){
        .entries = g_array_new(false, false, sizeof(Id)),
        .deliveries = g_array_new(true, false, sizeof(char *)),
        .lanes = g_array_new(false, false, sizeof(int64_t)),
        .positions = g_array_new(false, false, sizeof(int64_t)),
        .problems = g_array_new(true, false, sizeof(char *)),
        .texts = g_string_chunk_new(256),
    };
    return results;
}

void results_free(Results *results)
{
    g_array_unref(results->entries);
    g_array_unref(results->deliveries);
    g_array_unref(results->lanes);
    g_array_unref(results->positions);
    g_array_unref(results->problems);
    g_string_chunk_free(results->texts);
    g_free(results);
}

static void add(Results *results, Id entry, Delivery delivery, int64_t lane, int64_t position,
                const char *problem)
{
    const char *kept = problem ? g_string_chunk_insert_const(results->texts, problem) : "";
    g_array_append_val(results->entries, entry);
    g_array_append_val(results->deliveries, delivery_names[delivery]);
    g_array_append_val(results->lanes, lane);
    g_array_append_val(results->positions, position);
    g_array_append_val(results->problems, kept);
}

void results_add(Results *results, Id entry, Delivery delivery, const char *problem)
{
    add(results, entry, delivery, NONE, NONE, problem);
}

void results_add_at(Results *results, Id entry, Delivery delivery, int64_t lane, int64_t position)
{
    add(results, entry, delivery, lane, position, NULL);
}

static bool ask(Hospital *hospital, const char *name, const PgValue *args, bool *answer,
                GError **error)
{
    int64_t value = 0;
    const bool ok = query_int(hospital, name, args, &value, error);
    *answer = value > 0;
    return ok;
}

Rows *batch_sends_queues(Hospital *hospital, GError **error)
{
    return query_rows(hospital, "batch_next_sends", NULL, &send_queue_shape, error);
}

bool batch_sends_postpone(Hospital *hospital, const SendQueue *queue, const char *waiting_for,
                          Duration delay, GError **error)
{
    return query_run(hospital, "batch_postpone_sends",
                     PG_ARGS(pg_int(queue->batch), pg_int(queue->target_id), pg_text(waiting_for),
                             pg_duration(delay)),
                     error);
}

Rows *batch_sends_begin(Hospital *hospital, const SendQueue *queue, const GArray *ends,
                        int64_t most, GError **error)
{
    return query_rows(hospital, "batch_begin_chunk",
                      PG_ARGS(pg_int(queue->batch), pg_int(queue->target_id), pg_ints(ends),
                              pg_int(most), pg_int(hospital_worker(hospital))),
                      &intent_shape, error);
}

bool batch_sends_set_aside(Hospital *hospital, Id chunk, const GArray *ids, GError **error)
{
    return query_run(hospital, "batch_set_aside", PG_ARGS(pg_int(chunk), pg_ints(ids)), error);
}

bool batch_sends_narrow_doubt(Hospital *hospital, Id chunk, const GArray *lanes, GError **error)
{
    return query_run(hospital, "batch_narrow_doubt", PG_ARGS(pg_int(chunk), pg_ints(lanes)), error);
}

bool batch_sends_hold_up(Hospital *hospital, Id chunk, Duration length, GError **error)
{
    return query_run(hospital, "batch_hold_up_chunk", PG_ARGS(pg_int(chunk), pg_duration(length)),
                     error);
}

bool batch_sends_hold(Hospital *hospital, Id chunk, SendWindow window, bool *held, GError **error)
{
    return ask(hospital, "batch_hold_chunk",
               PG_ARGS(pg_int(chunk), pg_int(window.first), pg_int(window.last)), held, error);
}

bool batch_sends_pass(Hospital *hospital, Id chunk, bool *passed, GError **error)
{
    return ask(hospital, "batch_pass_chunk", PG_ARGS(pg_int(chunk)), passed, error);
}

static PgValue texts_of(const GArray *texts)
{
    return pg_texts(&g_array_index(texts, const char *, 0));
}

bool batch_sends_record(Hospital *hospital, Id chunk, bool searched, const Results *results,
                        GError **error)
{
    return query_run(hospital, "batch_record_chunk",
                     PG_ARGS(pg_int(chunk), pg_bool(searched), pg_ints(results->entries),
                             texts_of(results->deliveries), pg_ints(results->lanes),
                             pg_ints(results->positions), texts_of(results->problems)),
                     error);
}

Origin *batch_sends_origin(Hospital *hospital, Id entry, GError **error)
{
    return origin_of(
        query_row(hospital, "batch_origin", PG_ARGS(pg_int(entry)), &origin_shape, error));
}

Rows *batch_sends_searches(Hospital *hospital, GError **error)
{
    return query_rows(hospital, "batch_next_searches", NULL, &send_queue_shape, error);
}

Rows *batch_sends_begin_search(Hospital *hospital, Id chunk, GError **error)
{
    return query_rows(hospital, "batch_begin_search", PG_ARGS(pg_int(chunk)), &intent_shape, error);
}

bool batch_sends_apply_reports(Hospital *hospital, bool *found, GError **error)
{
    g_autoptr(PgResult) reports = query_result(hospital, "batch_next_reports", NULL, error);
    if (!reports)
        return false;
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(Id));
    g_autoptr(GArray) unanswered = g_array_new(false, false, sizeof(Id));
    for (int i = 0; i < pg_row_count(reports); i++) {
        const Id id = pg_get_int(reports, i, 0);
        const char *failure = pg_get_text(reports, i, 1);
        const Span text = span_of(failure ? failure : "");
        g_array_append_val(ids, id);
        if (effect_of(&text, 1) == EFFECT_UNKNOWN)
            g_array_append_val(unanswered, id);
    }
    *found = false;
    return ids->len == 0 || ask(hospital, "batch_apply_reports",
                                PG_ARGS(pg_ints(ids), pg_ints(unanswered)), found, error);
}

Rows *batch_sends_watches(Hospital *hospital, GError **error)
{
    return query_rows(hospital, "batch_next_watches", NULL, &batch_route_shape, error);
}

bool batch_sends_watch(Hospital *hospital, const BatchRoute *route, const GArray *committed,
                       Duration least_settle, const char *problem, bool *more, GError **error)
{
    return ask(hospital, "batch_watch_route",
               PG_ARGS(pg_int(route->batch), pg_int(route->route), pg_ints(committed),
                       pg_text(problem), pg_duration(least_settle)),
               more, error);
}
