/* The record that a replay sends: the stored one, or else the one that its origin still holds. */
#include "replay_parts.h"
#include "ward/core/letter/marker.h"
#include "ward/store/entries/payloads.h"

/* Reading origins must end well before the chunk can be taken over. */
static const Duration READ_BUDGET = 3 * G_TIME_SPAN_SECOND;

/* How far a producer's clock may be ahead: what Kafka 4 allows by default. */
static const Duration CLOCK_SKEW = G_TIME_SPAN_HOUR;

typedef struct {
    ScanVisitor visitor;
    Record *found;
} OriginRead;

static void keep_record(ScanVisitor *visitor, int64_t lane, int64_t position, const Record *record)
{
    (void)lane;
    (void)position;
    Record *copy = record_new(record->key, record->value);
    copy->time = record->time;
    for (guint i = 0; i < record->headers->len; i++) {
        const Header *header = record_header(record, i);
        if (!g_str_equal(header->name, MARKER_HEADER))
            record_add_header(copy, header->name, header->value);
    }
    ((OriginRead *)visitor)->found = copy;
}

/* Sets *record to NULL if the lane has none there. */
static bool read_at(Target *topic, int64_t lane, int64_t position, Record **record, GError **error)
{
    g_autoptr(GArray) from = positions_new((guint)lane + 1, NONE);
    g_autoptr(GArray) to = positions_new((guint)lane + 1, NONE);
    g_array_index(from, int64_t, lane) = position;
    g_array_index(to, int64_t, lane) = position + 1;
    OriginRead read = {{keep_record, NONE, NULL}, NULL};
    const bool scanned = topic->ops->lanes->scan(topic, from, to, &read.visitor, error);
    *record = read.found;
    return scanned;
}

/* A record that is dated after its dead letter came from a clock that is ahead, or is another one
 * in a recreated topic. A date still to come shows the first, and so does an older record. */
static bool check_same_topic(Target *topic, const Origin *origin, Instant dated, GError **error)
{
    if (dated <= origin->admitted_at || dated > g_get_real_time())
        return true;
    g_autoptr(Record) oldest = NULL;
    if (dated <= origin->admitted_at + CLOCK_SKEW) {
        g_autoptr(GArray) first = topic->ops->lanes->since(topic, 0, error);
        const int64_t position = first ? positions_at(first, origin->lane) : NONE;
        if (!first || (position != NONE && !read_at(topic, origin->lane, position, &oldest, error)))
            return false;
    }
    return (oldest && oldest->time <= origin->admitted_at) ||
           error_set(error, ERROR_NOT_FOUND,
                     "%s no longer holds its record: the one at its offset is dated after the "
                     "failure, as in a recreated topic",
                     topic->name);
}

static Record *read_origin(Targets *targets, const Origin *origin, GError **error)
{
    Target *topic =
        targets_get(targets, (TargetName){origin->transport, origin->cluster, origin->topic});
    if (!topic || !topic->ops->lanes) {
        error_set(error, ERROR_UNAVAILABLE, "this worker cannot read the origin %s", origin->topic);
        return NULL;
    }
    g_auto(TargetExtent) extent = {0};
    if (!topic->ops->lanes->extent(topic, &extent, error))
        return NULL;
    const GArray *to = extent.ends;
    if (origin->lane >= 0 && origin->lane < to->len && positions_at(to, origin->lane) == NONE) {
        error_set(error, ERROR_UNAVAILABLE, "%s", extent.trouble);
        return NULL;
    }
    g_autoptr(Record) record = NULL;
    if (origin->lane >= 0 && origin->position < positions_at(to, origin->lane) &&
        !read_at(topic, origin->lane, origin->position, &record, error))
        return NULL;
    if (record && !check_same_topic(topic, origin, record->time, error))
        return NULL;

    if (!record)
        error_set(error, ERROR_NOT_FOUND, "%s no longer holds its record", origin->topic);
    else if (!record->value && !origin->null_allowed)
        error_set(error, ERROR_REFUSED, "its record in %s has a null value", origin->topic);
    else
        return g_steal_pointer(&record);
    return NULL;
}

static bool fill_from_origin(Job *job, Targets *targets, Id entry, Parcel *parcel, GError **error)
{
    g_autoptr(GError) trouble = NULL;
    g_autoptr(Origin) origin = batch_sends_origin(job_hospital(job), entry, &trouble);
    if (!origin && !error_is(trouble, ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&trouble));
        return false;
    }
    parcel->record = origin ? read_origin(targets, origin, &trouble) : NULL;
    if (!parcel->record) {
        parcel->delivery = replay_is_passing(trouble) ? DELIVERY_LATER : DELIVERY_REFUSED;
        parcel->problem = replay_first_line(
            origin ? trouble->message
                   : "its payload is gone, or its [dialect] in the rules finds none");
    }
    return true;
}

bool send_input(Job *job, Targets *targets, const Rows *intents, Parcel *parcels, GError **error)
{
    g_autoptr(GArray) ids = g_array_sized_new(false, false, sizeof(Id), intents->len);
    for (guint i = 0; i < intents->len; i++)
        g_array_append_val(ids, intent_at(intents, i)->entry);
    g_autoptr(GPtrArray) stored = payloads_replayable(job_hospital(job), ids, false, error);
    if (!stored)
        return false;

    const Instant deadline = g_get_monotonic_time() + READ_BUDGET;
    for (guint i = 0; i < intents->len; i++) {
        Parcel *parcel = &parcels[i];
        parcel->record = g_steal_pointer(&stored->pdata[i]);
        if (!parcel->record && g_get_monotonic_time() < deadline &&
            !fill_from_origin(job, targets, g_array_index(ids, Id, i), parcel, error))
            return false;
        if (!parcel->record && parcel->delivery == DELIVERY_LATER)
            break;
    }
    return true;
}
