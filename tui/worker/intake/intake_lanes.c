#include "intake_lanes.h"

#include "ward/io/log.h"

/* A longer pause between rounds could hide a recreation. */
#define OUT_OF_SIGHT (5 * G_TIME_SPAN_SECOND)

/* The extents of one source's lanes, borrowed. */
typedef struct {
    const LaneExtent *lanes;
    guint count;
} Run;

Lanes *lanes_new(Source *source, SourceHome home, const ConfigStart *start, bool sharing)
{
    Lanes *lanes = g_new(Lanes, 1);
    *lanes = (Lanes){
        .source = source,
        .home = home,
        .start = start,
        .sharing = sharing,
        .lanes =
            g_hash_table_new_full(lane_name_hash, lane_name_equal, (GDestroyNotify)lane_free, NULL),
        .names = g_ptr_array_new_null_terminated(1, NULL, TRUE),
        .old_names = g_hash_table_new(NULL, NULL),
        .first_round = NONE,
    };
    return lanes;
}

void lanes_free(Lanes *lanes)
{
    if (!lanes)
        return;
    g_hash_table_unref(lanes->lanes);
    g_ptr_array_unref(lanes->names);
    g_hash_table_unref(lanes->old_names);
    g_free(lanes->problem);
    g_free(lanes);
}

static Run run_at(const GArray *extents, guint start)
{
    Run run = {&g_array_index(extents, LaneExtent, start), 1};
    while (start + run.count < extents->len &&
           run.lanes[run.count].name.name == run.lanes->name.name)
        run.count++;
    return run;
}

static void keep_problem(Lanes *lanes, const char *problem)
{
    if (!lanes->problem)
        lanes->problem = g_strdup(problem);
}

static GArray *measure(Lanes *lanes)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *withheld = NULL;
    GArray *extents = lanes->source->ops->measure(lanes->source, &withheld, &error);
    if (!error_is(error, ERROR_CANCELLED))
        keep_problem(lanes, error ? error->message : withheld);
    return extents;
}

/* Notes the sources that are there now, and reports those that no longer are. */
static bool renew_names(Lanes *lanes, const GArray *extents, Hospital *hospital, GError **error)
{
    g_autoptr(GPtrArray) earlier = lanes->names;
    g_autoptr(GHashTable) present = g_hash_table_new(NULL, NULL);
    lanes->names = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (guint i = 0; i < extents->len; i += run_at(extents, i).count) {
        gpointer name = (gpointer)run_at(extents, i).lanes->name.name;
        g_ptr_array_add(lanes->names, name);
        g_hash_table_add(present, name);
        if (lanes->first_round == NONE)
            g_hash_table_add(lanes->old_names, name);
    }
    if (lanes->first_round == NONE) {
        lanes->first_round = g_get_real_time();
        if (extents->len == 0)
            log_warn("no dead-letter topic found yet; --topics names them",
                     LOG_TEXT("cluster", lanes->home.cluster));
    }
    for (guint i = 0; i < earlier->len; i++) {
        const char *name = g_ptr_array_index(earlier, i);
        if (!g_hash_table_contains(present, name) &&
            !intake_report(hospital, lanes->home, name, "it was deleted, or an ACL hides it",
                           error))
            return false;
    }
    return true;
}

/* Where the lanes of a new source start, and where its historic records end. A source that appears
 * while the worker watches was most likely made by its first dead letter, which must not be
 * skipped, and only what is dated earlier is historic. */
static bool plan_source(Lanes *lanes, Run run, int64_t *starts, int64_t *historic)
{
    const bool old = g_hash_table_contains(lanes->old_names, run.lanes->name.name);
    const bool skips = old || lanes->start->kind != START_NOW;
    const ConfigStart earliest = {.kind = START_EARLIEST};
    const ConfigStart fresh = {.kind = old ? START_NOW : START_TIME, .time = lanes->first_round};
    Source *source = lanes->source;
    g_autoptr(GError) error = NULL;
    if (source->ops->locate(source, skips ? lanes->start : &earliest, run.lanes, run.count, starts,
                            &error) &&
        source->ops->locate(source, &fresh, run.lanes, run.count, historic, &error))
        return true;
    keep_problem(lanes, error->message);
    return false;
}

/* A source's lanes are added together, so that any which come later are known to be new. */
static bool add_lanes(Lanes *lanes, Run run, bool is_known, Hospital *hospital, GError **error)
{
    const char *name = run.lanes->name.name;
    g_autofree int64_t *starts = g_new0(int64_t, run.count);
    g_autofree int64_t *historic = g_new0(int64_t, run.count);
    /* Any other start would have to be looked up in every lane. */
    const bool from_first =
        lanes->start->kind == START_EARLIEST && g_hash_table_contains(lanes->old_names, name);
    for (guint i = 0; !is_known && !from_first && i < run.count; i++) {
        if (run.lanes[i].end == NONE) {
            keep_problem(lanes, run.lanes[i].trouble);
            return true;
        }
    }
    if (!is_known && !plan_source(lanes, run, starts, historic))
        return true;
    g_autofree NewLane *added = g_new(NewLane, run.count);
    for (guint i = 0; i < run.count; i++)
        added[i] = (NewLane){run.lanes[i].name.lane, MAX(starts[i], 0),
                             historic[i] == NONE ? LANE_UNMEASURED : historic[i],
                             MAX(run.lanes[i].end, 0)};
    log_info(is_known ? "a source has new partitions" : "new source", LOG_TEXT("source", name),
             LOG_TEXT("cluster", lanes->home.cluster), LOG_INT("partitions", run.count));
    return intake_add_lanes(hospital, lanes->home, name, added, run.count, error);
}

static Rows *share(const Lanes *lanes, Hospital *hospital, GError **error)
{
    return intake_share_lanes(hospital, lanes->home, (const char *const *)lanes->names->pdata,
                              lanes->sharing, error);
}

/* The cursors of every lane, after adding those that have none. */
static Rows *read_cursors(Lanes *lanes, const GArray *extents, Hospital *hospital, GError **error)
{
    g_autoptr(Rows) cursors = share(lanes, hospital, error);
    if (!cursors)
        return NULL;
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < cursors->len; i++) {
        char *name = cursor_row_at(cursors, i)->name;
        const guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, name));
        g_hash_table_insert(counts, name, GUINT_TO_POINTER(count + 1));
    }
    bool added = false;
    for (guint i = 0; i < extents->len; i += run_at(extents, i).count) {
        const Run run = run_at(extents, i);
        const guint known = GPOINTER_TO_UINT(g_hash_table_lookup(counts, run.lanes->name.name));
        if (known < run.count && !add_lanes(lanes, run, known > 0, hospital, error))
            return NULL;
        added = added || known < run.count;
    }
    return added ? share(lanes, hospital, error) : g_steal_pointer(&cursors);
}

static gboolean take_unseen(gpointer key, gpointer value, gpointer data)
{
    (void)value;
    (void)data;
    Lane *lane = key;
    const bool seen = lane->seen;
    lane->seen = false;
    return !seen;
}

/* Keeps the lanes that are this worker's, and says whether any of them took up its cursor. */
static bool follow_cursors(Lanes *lanes, const Rows *cursors)
{
    bool adopted = false;
    for (guint i = 0; i < cursors->len; i++) {
        const CursorRow *cursor = cursor_row_at(cursors, i);
        if (!cursor->mine)
            continue;
        const LaneName name = {g_intern_string(cursor->name), (int32_t)cursor->lane};
        Lane *lane = g_hash_table_lookup(lanes->lanes, &name);
        if (!lane) {
            lane = lane_new(lanes->source, name);
            g_hash_table_add(lanes->lanes, lane);
        }
        lane->seen = true;
        if (lane->state == LANE_STALE) {
            lane_adopt(lane, cursor);
            adopted = true;
        }
    }
    g_hash_table_foreach_remove(lanes->lanes, take_unseen, NULL);
    return adopted;
}

static void follow_extents(Lanes *lanes, const GArray *extents, Instant at)
{
    const gint64 now = g_get_monotonic_time();
    const bool doubt = lanes->measured_at == 0 || now - lanes->measured_at > OUT_OF_SIGHT;
    lanes->measured_at = now;
    for (guint i = 0; i < extents->len; i += run_at(extents, i).count) {
        const Run run = run_at(extents, i);
        for (guint k = 0; k < run.count; k++) {
            Lane *lane = g_hash_table_lookup(lanes->lanes, &run.lanes[k].name);
            if (!lane)
                continue;
            lane->seen = true;
            lane_measure(lane, &run.lanes[k], run.count, at, doubt);
        }
    }
    g_hash_table_foreach_remove(lanes->lanes, take_unseen, NULL);
}

/* Nothing is read while the source cannot be measured, since nothing could be checked. */
static bool give_up(Lanes *lanes, Hospital *hospital, GError **error)
{
    lanes->measured_at = 0;
    g_hash_table_remove_all(lanes->lanes);
    return !lanes->problem || intake_report(hospital, lanes->home, NULL, lanes->problem, error);
}

bool lanes_renew(Lanes *lanes, Hospital *hospital, GError **error)
{
    g_clear_pointer(&lanes->problem, g_free);
    const Instant at = hospital_now(hospital);
    g_autoptr(GArray) extents = measure(lanes);
    if (!extents)
        return give_up(lanes, hospital, error);
    if (!renew_names(lanes, extents, hospital, error))
        return false;
    g_autoptr(Rows) cursors = read_cursors(lanes, extents, hospital, error);
    if (!cursors)
        return false;
    /* Another worker may have moved a cursor past the end that was just measured. */
    if (follow_cursors(lanes, cursors)) {
        g_array_unref(extents);
        extents = measure(lanes);
    }
    if (!extents)
        return give_up(lanes, hospital, error);
    follow_extents(lanes, extents, at);
    return true;
}

void lanes_rewind(Lanes *lanes)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, lanes->lanes);
    for (gpointer lane = NULL; g_hash_table_iter_next(&each, &lane, NULL);)
        ((Lane *)lane)->state = LANE_STALE;
}

static gboolean has_problem(gpointer lane, gpointer value, gpointer data)
{
    (void)value;
    (void)data;
    return ((const Lane *)lane)->problem != NULL;
}

const char *lanes_problem(const Lanes *lanes)
{
    const Lane *lane = g_hash_table_find(lanes->lanes, has_problem, NULL);
    return lanes->problem || !lane ? lanes->problem : lane->problem;
}

static gboolean has_more(gpointer lane, gpointer value, gpointer data)
{
    (void)value;
    (void)data;
    return !lane_is_done(lane);
}

bool lanes_are_done(const Lanes *lanes)
{
    return !g_hash_table_find(lanes->lanes, has_more, NULL);
}
