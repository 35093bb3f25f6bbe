#include "intake_lane.h"

#include "ward/core/letter/packing.h"
#include "ward/io/log.h"

/* No source is deleted, created again and refilled in less. */
#define QUIET_TIME G_TIME_SPAN_SECOND
#define STALL_TIME (30 * G_TIME_SPAN_SECOND)

Lane *lane_new(Source *source, LaneName name)
{
    Lane *lane = g_new(Lane, 1);
    *lane = (Lane){.name = name, .source = source, .first_end = NONE};
    return lane;
}

static void forget_last(Lane *lane)
{
    lane->cursor.last_position = NONE;
    g_clear_pointer(&lane->cursor.last_hash, g_bytes_unref);
    g_clear_pointer(&lane->last_record, record_free);
}

static void seek(Lane *lane, LaneState state, int64_t position)
{
    lane->state = state;
    lane->behind = position < lane->cursor.position;
    lane->at_end = false;
    lane->heard_at = g_get_monotonic_time();
    lane->source->ops->seek(lane->source, lane->name, position);
}

void lane_free(Lane *lane)
{
    seek(lane, LANE_STALE, NONE);
    forget_last(lane);
    g_free(lane->problem);
    g_free(lane);
}

guint lane_name_hash(gconstpointer name)
{
    const LaneName *lane = name;
    return g_direct_hash(lane->name) * 31 + (guint)lane->lane;
}

gboolean lane_name_equal(gconstpointer a, gconstpointer b)
{
    const LaneName *one = a;
    const LaneName *other = b;
    return one->name == other->name && one->lane == other->lane;
}

void lane_adopt(Lane *lane, const CursorRow *cursor)
{
    forget_last(lane);
    lane->cursor = (Cursor){cursor->epoch, cursor->position, cursor->last_position,
                            cursor->last_hash ? g_bytes_ref(cursor->last_hash) : NULL};
    lane->source_id = cursor->source_id;
    lane->historic_until = cursor->historic_until;
    lane->from_epoch = cursor->epoch;
    lane->from_position = cursor->position;
    lane->gap = 0;
    lane->latest = lane->goal = (LaneMark){NONE, NONE};
    lane->state = LANE_CLOSED;
}

static void set_problem(Lane *lane, const char *problem)
{
    if (g_strcmp0(problem, lane->problem) == 0)
        return;
    g_free(lane->problem);
    lane->problem = g_strdup(problem);
    lane->changed = true;
}

/* Taken only when needed: most records are followed by another at once. */
static GBytes *last_hash(Lane *lane)
{
    if (lane->last_record) {
        lane->cursor.last_hash = packing_hash(lane->last_record);
        g_clear_pointer(&lane->last_record, record_free);
    }
    return lane->cursor.last_hash;
}

static void remember(Lane *lane, SourceEvent *event)
{
    forget_last(lane);
    lane->cursor.last_position = event->position;
    lane->last_record = g_steal_pointer(&event->record);
    lane->changed = true;
}

static void start_again(Lane *lane)
{
    log_warn("a source was recreated", LOG_TEXT("source", lane->name.name),
             LOG_INT("partition", lane->name.lane));
    forget_last(lane);
    lane->cursor.epoch = lane->from_epoch + 1;
    lane->cursor.position = 0;
    lane->historic_until = 0;
    lane->goal = (LaneMark){NONE, NONE};
    lane->changed = true;
}

/* A lane that has read nothing yet starts one early, to have a record to check later. */
static void open_lane(Lane *lane)
{
    Cursor *cursor = &lane->cursor;
    if (cursor->position > lane->latest.end)
        start_again(lane);
    if (cursor->position < lane->first) {
        log_warn("records were deleted before they were read", LOG_TEXT("source", lane->name.name),
                 LOG_INT("partition", lane->name.lane), LOG_INT("from", cursor->position),
                 LOG_INT("until", lane->first));
        lane->gap += lane->first - cursor->position;
        cursor->position = lane->first;
    }
    if (cursor->last_position >= lane->first) {
        seek(lane, LANE_CHECKING, cursor->last_position);
        return;
    }
    forget_last(lane);
    seek(lane, LANE_READING, MAX(cursor->position - 1, lane->first));
}

static void watch_for_stall(Lane *lane)
{
    const bool waits = lane->state == LANE_CHECKING || lane->cursor.position < lane->latest.end;
    if (!waits || lane->at_end || lane->problem ||
        g_get_monotonic_time() - lane->heard_at < STALL_TIME)
        return;
    g_autofree char *problem = g_strdup_printf("partition %d of %s has records, but none arrive",
                                               lane->name.lane, lane->name.name);
    set_problem(lane, problem);
}

void lane_measure(Lane *lane, const LaneExtent *extent, int64_t siblings, Instant at, bool doubt)
{
    if (extent->end == NONE) {
        set_problem(lane, extent->trouble);
        seek(lane, LANE_CLOSED, NONE);
        return;
    }
    if (lane->historic_until == LANE_UNMEASURED) {
        lane->historic_until = extent->end;
        lane->cursor.position = extent->first;
    }
    doubt = doubt || extent->end < MAX(lane->latest.end, lane->cursor.position);
    lane->first = extent->first;
    lane->siblings = siblings;
    lane->latest = (LaneMark){extent->end, at};
    lane->changed = true;
    if (lane->first_end == NONE || lane->first_end > extent->end)
        lane->first_end = extent->end;
    if (lane->state == LANE_CLOSED || doubt) {
        set_problem(lane, NULL);
        open_lane(lane);
    }
    watch_for_stall(lane);
}

static void add_letter(Lane *lane, Chunk *chunk, int64_t position, const Record *record,
                       const char *unreadable)
{
    chunk_add(chunk, &(Letter){.source = lane->source_id,
                               .source_name = lane->name.name,
                               .lane = lane->name.lane,
                               .position = position,
                               .historic = position < lane->historic_until,
                               .record = record,
                               .unreadable = unreadable});
    lane->cursor.position = position + 1;
    lane->behind = false;
    lane->changed = true;
}

/* Compaction may have taken the last record, but nothing can have come between it and the cursor.
 */
static bool is_same_lane(Lane *lane, const SourceEvent *event)
{
    if (event->position != lane->cursor.last_position)
        return event->position >= lane->cursor.position;
    g_autoptr(GBytes) hash = packing_hash(event->record);
    return g_bytes_equal(hash, last_hash(lane));
}

static void take_record(Lane *lane, SourceEvent *event, Chunk *chunk, bool after_quiet)
{
    if (lane->state == LANE_READING && after_quiet && lane->cursor.last_position >= lane->first) {
        seek(lane, LANE_CHECKING, lane->cursor.last_position);
        return;
    }
    if (lane->state == LANE_CHECKING && !is_same_lane(lane, event)) {
        start_again(lane);
        seek(lane, LANE_CLOSED, NONE);
        return;
    }
    lane->state = LANE_READING;
    lane->at_end = false;
    if (event->position >= lane->cursor.position)
        add_letter(lane, chunk, event->position, event->record, NULL);
    if (event->position > lane->cursor.last_position)
        remember(lane, event);
}

/* While behind, the damage may lie before the cursor, so only a second try tells. */
static void take_unreadable(Lane *lane, const SourceEvent *event, Chunk *chunk)
{
    if (!lane->behind || event->position >= lane->cursor.position)
        add_letter(lane, chunk, MAX(event->position, lane->cursor.position), NULL, event->problem);
    forget_last(lane);
    seek(lane, LANE_READING, lane->cursor.position);
}

static void take_end(Lane *lane, int64_t position)
{
    lane->state = LANE_READING;
    lane->at_end = true;
    lane->changed = true;
    lane->cursor.position = MAX(lane->cursor.position, position);
}

void lane_take(Lane *lane, SourceEvent *event, Chunk *chunk)
{
    if (lane->state < LANE_CHECKING)
        return;
    const gint64 now = g_get_monotonic_time();
    const bool after_quiet = lane->at_end && now - lane->heard_at > QUIET_TIME;
    set_problem(lane, event->kind == SOURCE_PROBLEM ? event->problem : NULL);
    if (event->kind != SOURCE_PROBLEM)
        lane->heard_at = now;

    if (event->kind == SOURCE_RECORD)
        take_record(lane, event, chunk, after_quiet);
    else if (event->kind == SOURCE_UNREADABLE)
        take_unreadable(lane, event, chunk);
    else if (event->kind == SOURCE_END)
        take_end(lane, event->position);
    else if (event->kind == SOURCE_ASTRAY)
        seek(lane, LANE_CLOSED, NONE);
}

/* The time of the newest mark that the cursor has reached, or NONE. */
static Instant reach_marks(Lane *lane)
{
    if (lane->state != LANE_READING || lane->problem)
        return NONE;
    if (lane->goal.at != NONE && lane->cursor.position < lane->goal.end)
        return NONE;
    const Instant reached = lane->goal.at;
    lane->goal = lane->latest;
    return lane->cursor.position >= lane->latest.end ? lane->latest.at : reached;
}

bool lane_seal(Lane *lane, Chunk *chunk)
{
    if (!lane->changed || lane->state == LANE_STALE)
        return false;
    const bool recreated = lane->cursor.epoch != lane->from_epoch;
    last_hash(lane);
    chunk_add_step(chunk, &(CursorStep){.source = lane->source_id,
                                        .lane = lane->name.lane,
                                        .from_epoch = lane->from_epoch,
                                        .from_position = lane->from_position,
                                        .to = &lane->cursor,
                                        .end = lane->latest.end,
                                        .drained_at = reach_marks(lane),
                                        .gap = lane->gap,
                                        .recreated_lanes = recreated ? lane->siblings : NONE,
                                        .problem = lane->problem});
    const bool moved = recreated || lane->cursor.position != lane->from_position;
    lane->from_epoch = lane->cursor.epoch;
    lane->from_position = lane->cursor.position;
    lane->gap = 0;
    lane->changed = false;
    return moved;
}

bool lane_is_done(const Lane *lane)
{
    return (lane->problem && lane->state != LANE_STALE) ||
           (lane->state == LANE_READING &&
            (lane->at_end || lane->cursor.position >= lane->first_end));
}
