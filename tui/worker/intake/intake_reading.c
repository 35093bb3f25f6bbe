#include "intake_reading.h"

#include "ward/io/log.h"
#include "ward/worker/fault.h"

/* A reading ends when nothing has come for this long. */
#define LINGER_TIME (50 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    LaneName lane;
    int64_t position;
} LaneMove;

Reading *reading_new(Job *job, Lanes *lanes, Hospital *beside)
{
    Reading *reading = g_new(Reading, 1);
    *reading =
        (Reading){.job = job, .lanes = lanes, .moves = g_array_new(FALSE, FALSE, sizeof(LaneMove))};
    Hospital *const hospitals[SIDES] = {job_hospital(job), beside};
    for (size_t i = 0; i < SIDES && hospitals[i]; i++)
        reading->sides[i] = (Side){.chunk = chunk_new(job_hospital(job)),
                                   .hospital = hospitals[i],
                                   .cluster = lanes->home.cluster};
    return reading;
}

void reading_free(Reading *reading)
{
    for (size_t i = 0; i < SIDES; i++) {
        chunk_free(reading->sides[i].chunk);
        g_clear_pointer(&reading->sides[i].admission, admission_free);
        g_clear_error(&reading->sides[i].error);
    }
    g_array_unref(reading->moves);
    g_free(reading);
}

static Chunk *emptier_chunk(const Reading *reading)
{
    Chunk *first = reading->sides[0].chunk;
    Chunk *second = reading->sides[1].chunk;
    return second && chunk_letters(second) < chunk_letters(first) ? second : first;
}

/* False when the reading should end. */
static bool read_event(Reading *reading)
{
    Source *source = reading->lanes->source;
    g_auto(SourceEvent) event = source->ops->next(source, LINGER_TIME);
    reading->more = event.kind == SOURCE_RECORD;
    Lane *lane = g_hash_table_lookup(reading->lanes->lanes, &event.lane);
    if (lane && lane->state >= LANE_CHECKING) {
        if (!lane->chunk)
            lane->chunk = emptier_chunk(reading);
        lane_take(lane, &event);
        reading->wants_round = lane->state == LANE_CLOSED;
        if (reading->wants_round || chunk_is_full(lane->chunk))
            return false;
    }
    /* The first letter is always the first side's. */
    if (event.kind == SOURCE_IDLE && chunk_letters(reading->sides[0].chunk) > 0)
        return false;
    return reading->more || !job_once(reading->job) || !lanes_are_done(reading->lanes);
}

Reading *reading_fill(Reading *reading)
{
    const gint64 deadline = g_get_monotonic_time() + ROUND_TIME;
    while (read_event(reading) && g_get_monotonic_time() < deadline &&
           !g_cancellable_is_cancelled(job_stopping(reading->job)))
        continue;

    Side *second = &reading->sides[1];
    const bool has_one_side = !second->chunk || chunk_letters(second->chunk) == 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, reading->lanes->lanes);
    for (gpointer key = NULL; g_hash_table_iter_next(&each, &key, NULL);) {
        Lane *lane = key;
        const LaneMove move = {lane->name, lane->cursor.position};
        if (has_one_side || !lane->chunk)
            lane->chunk = reading->sides[0].chunk;
        if (lane_seal(lane))
            g_array_append_vals(reading->moves, &move, 1);
    }
    if (has_one_side)
        g_clear_pointer(&second->chunk, chunk_free);
    return reading;
}

/* On a thread of its own for the second side. */
static Side *admit_side(Side *side)
{
    const bool has_letters = chunk_letters(side->chunk) > 0;
    if (has_letters)
        fault_point("intake-read");
    if (!chunk_stage(side->chunk, side->hospital, &side->error))
        return side;
    if (has_letters)
        fault_point("intake-staged");
    side->admission = chunk_admit(side->chunk, side->hospital, &side->error);
    if (!side->admission || side->admission->stale || !has_letters)
        return side;
    fault_point("intake-admitted");
    log_debug("admitted", LOG_TEXT("cluster", side->cluster),
              LOG_INT("entries", side->admission->created),
              LOG_INT("further", side->admission->joined),
              LOG_INT("repeats", side->admission->repeated));
    return side;
}

bool reading_admit(Reading *reading, bool *stale, GError **error)
{
    Side *second = &reading->sides[1];
    GThread *thread = second->chunk ? g_thread_new("admit", (GThreadFunc)admit_side, second) : NULL;
    admit_side(&reading->sides[0]);
    if (thread)
        g_thread_join(thread);
    *stale = false;
    for (Side *side = reading->sides; side <= second && side->chunk; side++) {
        if (!side->admission) {
            g_propagate_error(error, g_steal_pointer(&side->error));
            return false;
        }
        *stale = *stale || side->admission->stale;
    }
    return true;
}

void reading_acknowledge(const Reading *reading)
{
    Source *source = reading->lanes->source;
    for (guint i = 0; i < reading->moves->len; i++) {
        const LaneMove *move = &g_array_index(reading->moves, LaneMove, i);
        source->ops->acknowledge(source, move->lane, move->position);
    }
}
