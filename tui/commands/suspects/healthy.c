#include "healthy.h"

#include "ward/core/letter/marker.h"

enum {
    MOST_READ = 3000, /* of the failures' own time; more are sampled in slices */
    SLICES = 6,
    ENOUGH = 300, /* where that time has fewer, the nearest records make up for it */
    MOST_BYTES = 32 * 1024 * 1024,
    STRAYS_IN = 20, /* one in so many, at each end, does not widen the failures' time */
};

static const Duration PATIENCE = 20 * G_TIME_SPAN_SECOND;

/* A stretch of each lane, as a scan takes it. */
typedef struct {
    GArray *from;
    GArray *to;
} Pass;

typedef struct {
    ScanVisitor visitor;
    const HealthySearch *search;
    GArray *starts;
    GArray *ends;
    Instant first; /* the failures' time */
    Instant last;
    GArray *failed; /* of Place, sorted */
    HealthySample *found;
    gsize bytes;
    GArray *nearby; /* of Healthy: from before and after that time */
    gsize nearby_bytes;
} Reading;

static int64_t *at(GArray *positions, int64_t lane)
{
    return &g_array_index(positions, int64_t, lane);
}

static Healthy *healthy_at(GArray *records, guint index)
{
    return &g_array_index(records, Healthy, index);
}

static void healthy_clear(gpointer healthy)
{
    g_clear_pointer(&((Healthy *)healthy)->record, record_free);
}

static GArray *healthy_list_new(void)
{
    GArray *records = g_array_new(false, false, sizeof(Healthy));
    g_array_set_clear_func(records, healthy_clear);
    return records;
}

void healthy_sample_clear(HealthySample *sample)
{
    g_clear_pointer(&sample->records, g_array_unref);
}

static void pass_clear(gpointer data)
{
    Pass *pass = data;
    g_clear_pointer(&pass->from, g_array_unref);
    g_clear_pointer(&pass->to, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pass, pass_clear)

static void reading_clear(Reading *reading)
{
    g_clear_pointer(&reading->starts, g_array_unref);
    g_clear_pointer(&reading->ends, g_array_unref);
    g_clear_pointer(&reading->failed, g_array_unref);
    g_array_unref(reading->nearby);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reading, reading_clear)

guint healthy_print(const Record *record)
{
    return (record->key ? g_bytes_hash(record->key) : 0) * 31 +
           (record->value ? g_bytes_hash(record->value) : 0);
}

static int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

/* Also for Healthy, whose first member is a Place. */
static int by_place(gconstpointer a, gconstpointer b)
{
    const Place *one = a;
    const Place *other = b;
    return one->lane != other->lane ? compare(one->lane, other->lane)
                                    : compare(one->position, other->position);
}

static bool scan(Reading *reading, const Pass *pass, GError **error)
{
    Target *origin = reading->search->origin;
    for (guint lane = 0; lane < pass->to->len; lane++) {
        if (*at(pass->from, lane) != NONE && *at(pass->from, lane) < *at(pass->to, lane))
            return origin->ops->lanes->scan(origin, pass->from, pass->to, &reading->visitor, error);
    }
    return true;
}

/* When they failed */

static int by_failure(gconstpointer a, gconstpointer b)
{
    return compare((*(EntryRow *const *)a)->failed_at, (*(EntryRow *const *)b)->failed_at);
}

static bool is_held(const Reading *reading, const EntryRow *entry)
{
    return entry->offset != NONE &&
           entry->offset >= positions_at(reading->starts, entry->partition) &&
           entry->offset < positions_at(reading->ends, entry->partition);
}

/* What the group has not come to yet may still fail. Positions that lie before a failure are not
 * those of the reader that failed, and say nothing. */
static void stop_at_reader(Reading *reading)
{
    const HealthySearch *search = reading->search;
    g_autoptr(GArray) committed =
        search->sample->group
            ? search->origin->ops->lanes->committed(search->origin, search->sample->group, NULL)
            : NULL;
    for (guint i = 0; committed && i < search->entries->len; i++) {
        const EntryRow *entry = entry_row_at(search->entries, i);
        if (is_held(reading, entry) && positions_at(committed, entry->partition) <= entry->offset)
            return;
    }
    for (guint lane = 0; committed && lane < reading->ends->len; lane++) {
        if (positions_at(committed, lane) != NONE)
            *at(reading->ends, lane) = CLAMP(positions_at(committed, lane),
                                             *at(reading->starts, lane), *at(reading->ends, lane));
    }
}

static void note_time(ScanVisitor *visitor, int64_t lane G_GNUC_UNUSED,
                      int64_t position G_GNUC_UNUSED, const Record *record)
{
    Reading *reading = (Reading *)visitor;
    if (record->time == NONE)
        return;
    reading->first = reading->first == NONE ? record->time : MIN(reading->first, record->time);
    reading->last = MAX(reading->last, record->time);
}

/* Reads the one record that lies `shift` from each of the positions. */
static bool probe(Reading *reading, GArray *positions, int64_t shift, GError **error)
{
    g_auto(Pass) pass = {positions_new(positions->len, NONE), positions_new(positions->len, NONE)};
    for (guint lane = 0; lane < positions->len; lane++) {
        if (*at(positions, lane) == NONE)
            continue;
        *at(pass.from, lane) = *at(positions, lane) + shift;
        *at(pass.to, lane) = *at(positions, lane) + shift + 1;
    }
    reading->visitor.visit = note_time;
    return scan(reading, &pass, error);
}

/* The stretches between the failed records, and the time in which those were written. A consumer
 * may lag, so the time of the failures themselves serves only where the records are not found. */
static bool find_failures(Reading *reading, Pass *own, GError **error)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    g_ptr_array_extend(entries, (GPtrArray *)reading->search->entries, NULL, NULL);
    g_ptr_array_sort(entries, by_failure);
    const guint strays = entries->len / STRAYS_IN;
    *own = (Pass){positions_new(reading->ends->len, NONE), positions_new(reading->ends->len, NONE)};
    for (guint i = strays; i < entries->len - strays; i++) {
        const EntryRow *entry = entry_row_at(entries, i);
        if (!is_held(reading, entry))
            continue;
        int64_t *from = at(own->from, entry->partition);
        *from = *from == NONE ? entry->offset : MIN(*from, entry->offset);
        *at(own->to, entry->partition) = MAX(*at(own->to, entry->partition), entry->offset + 1);
    }
    if (!probe(reading, own->from, 0, error) || !probe(reading, own->to, -1, error))
        return false;
    if (reading->first == NONE) {
        reading->first = entry_row_at(entries, strays)->failed_at;
        reading->last = entry_row_at(entries, entries->len - strays - 1)->failed_at;
    }
    return true;
}

/* What every lane holds of that time. */
static bool find_window(Reading *reading, Pass *window, GError **error)
{
    Target *origin = reading->search->origin;
    g_auto(Pass) own = {0};
    if (!find_failures(reading, &own, error))
        return false;
    g_autoptr(GArray) first = origin->ops->lanes->since(origin, reading->first, error);
    g_autoptr(GArray) past =
        first ? origin->ops->lanes->since(origin, reading->last + G_TIME_SPAN_MILLISECOND, error)
              : NULL;
    if (!past)
        return false;
    *window = (Pass){g_array_copy(reading->ends), g_array_copy(reading->ends)};
    for (guint lane = 0; lane < reading->ends->len; lane++) {
        int64_t *from = at(window->from, lane);
        int64_t *to = at(window->to, lane);
        if (positions_at(first, lane) != NONE)
            *from = MIN(*from, positions_at(first, lane));
        if (*at(own.from, lane) != NONE)
            *from = MIN(*from, *at(own.from, lane));
        if (positions_at(past, lane) != NONE)
            *to = CLAMP(MAX(positions_at(past, lane), *at(own.to, lane)), *from, *to);
    }
    return true;
}

/* What to read */

/* Each lane gives the same share of what it has, or a busy one would be a suspect. The last two
 * passes lie before and after the window. */
static GArray *plan_passes(const Reading *reading, const Pass *window)
{
    const guint lanes = window->to->len;
    int64_t total = 0;
    for (guint lane = 0; lane < lanes; lane++)
        total += *at(window->to, lane) - *at(window->from, lane);
    const int slices = total > MOST_READ ? SLICES : 1;
    const double share = total > MOST_READ ? (double)MOST_READ / (double)total : 1;
    GArray *passes = g_array_new(false, false, sizeof(Pass));
    g_array_set_clear_func(passes, pass_clear);
    for (int i = 0; i < slices; i++) {
        const Pass slice = {positions_new(lanes, NONE), positions_new(lanes, NONE)};
        for (guint lane = 0; lane < lanes; lane++) {
            const int64_t from = *at(window->from, lane);
            const double length = (double)(*at(window->to, lane) - from) / slices;
            *at(slice.from, lane) = from + (int64_t)(length * (i + (1 - share) / 2));
            *at(slice.to, lane) = from + (int64_t)(length * (i + (1 + share) / 2));
        }
        g_array_append_val(passes, slice);
    }
    const Pass before = {g_array_copy(window->from), g_array_copy(window->from)};
    const Pass after = {g_array_copy(window->to), g_array_copy(window->to)};
    for (guint lane = 0; lane < lanes; lane++) {
        *at(before.from, lane) = MAX(*at(reading->starts, lane), *at(before.to, lane) - ENOUGH);
        *at(after.to, lane) = MIN(*at(reading->ends, lane), *at(after.from, lane) + ENOUGH);
    }
    g_array_append_val(passes, before);
    g_array_append_val(passes, after);
    return passes;
}

static bool find_failed(Reading *reading, const GArray *passes, GError **error)
{
    g_autoptr(GArray) lanes = positions_new(0, NONE);
    g_auto(Pass) all = {positions_new(0, NONE), positions_new(0, NONE)};
    for (guint i = 0; i < passes->len; i++) {
        const Pass *pass = &g_array_index(passes, Pass, i);
        for (int64_t lane = 0; lane < pass->to->len; lane++)
            g_array_append_val(lanes, lane);
        g_array_append_vals(all.from, pass->from->data, pass->from->len);
        g_array_append_vals(all.to, pass->to->data, pass->to->len);
    }
    g_autoptr(GArray) places = sample_places(reading->search->hospital, reading->search->sample,
                                             &(Stretches){lanes, all.from, all.to}, error);
    if (!places)
        return false;
    reading->failed = g_array_new(false, false, sizeof(Place));
    g_array_append_vals(reading->failed, places->data, places->len / 2);
    g_array_sort(reading->failed, by_place);
    return true;
}

/* Reading it */

static bool has_failed(const Reading *reading, Place place, const Record *record)
{
    if (g_array_binary_search(reading->failed, &place, by_place, NULL))
        return true;
    GHashTable *unplaced = reading->search->unplaced;
    gpointer print = GUINT_TO_POINTER(healthy_print(record));
    const guint left = GPOINTER_TO_UINT(g_hash_table_lookup(unplaced, print));
    if (left > 0)
        g_hash_table_insert(unplaced, print, GUINT_TO_POINTER(left - 1));
    return left > 0;
}

static Duration distance_of(const Reading *reading, const Record *record)
{
    return MAX(0, MAX(reading->first - record->time, record->time - reading->last));
}

static int nearest_first(gconstpointer a, gconstpointer b, gpointer reading)
{
    return compare(distance_of(reading, ((const Healthy *)a)->record),
                   distance_of(reading, ((const Healthy *)b)->record));
}

/* Keeps as many as there is still need and room for. */
static void keep_nearest(Reading *reading)
{
    g_array_sort_with_data(reading->nearby, nearest_first, reading);
    guint kept = 0;
    reading->nearby_bytes = 0;
    while (kept < reading->nearby->len && kept + reading->found->records->len < ENOUGH &&
           reading->bytes + reading->nearby_bytes < MOST_BYTES)
        reading->nearby_bytes += record_size(healthy_at(reading->nearby, kept++)->record);
    g_array_set_size(reading->nearby, kept);
}

static void collect(ScanVisitor *visitor, int64_t lane, int64_t position, const Record *record)
{
    Reading *reading = (Reading *)visitor;
    if (marker_find(record, &(Marker){0}))
        return;
    const bool in_time = distance_of(reading, record) == 0;
    const bool failed = has_failed(reading, (Place){lane, position}, record);
    reading->found->seen += in_time;
    reading->found->failed += in_time && failed;
    if (failed || reading->bytes >= MOST_BYTES)
        return;
    const Healthy healthy = {{lane, position},
                             record_with_headers(record->key, record->value, record)};
    healthy.record->time = record->time;
    g_array_append_val(in_time ? reading->found->records : reading->nearby, healthy);
    *(in_time ? &reading->bytes : &reading->nearby_bytes) += record_size(record);
    if (reading->nearby->len > 2 * ENOUGH || reading->nearby_bytes > MOST_BYTES + MOST_BYTES / 2)
        keep_nearest(reading);
}

bool healthy_find(const HealthySearch *search, HealthySample *found, GError **error)
{
    const LaneOps *lanes = search->origin->ops->lanes;
    *found = (HealthySample){.records = healthy_list_new()};
    g_auto(Reading) reading = {
        .visitor = {.deadline = g_get_monotonic_time() + PATIENCE,
                    .cancellable = search->cancellable},
        .search = search,
        .first = NONE,
        .last = NONE,
        .found = found,
        .nearby = healthy_list_new(),
    };
    reading.starts = lanes->starts(search->origin, error);
    reading.ends = reading.starts ? lanes->ends(search->origin, error) : NULL;
    if (!reading.ends)
        return false;
    g_array_set_size(reading.ends, MIN(reading.starts->len, reading.ends->len));
    stop_at_reader(&reading);
    g_auto(Pass) window = {0};
    if (!find_window(&reading, &window, error))
        return false;
    g_autoptr(GArray) passes = plan_passes(&reading, &window);
    if (!find_failed(&reading, passes, error))
        return false;
    reading.visitor.visit = collect;
    for (guint i = 0; i < passes->len; i++) {
        if (i + 2 == passes->len && found->records->len >= ENOUGH)
            break;
        if (!scan(&reading, &g_array_index(passes, Pass, i), error))
            return false;
    }
    keep_nearest(&reading);
    g_array_append_vals(found->records, reading.nearby->data, reading.nearby->len);
    g_array_set_clear_func(reading.nearby, NULL);
    g_array_sort(found->records, by_place);
    return true;
}
