#include "send_lanes.h"

static GArray *open_lanes(const GArray *ends)
{
    GArray *lanes = g_array_new(false, false, sizeof(int64_t));
    for (int64_t lane = 0; lane < ends->len; lane++) {
        if (positions_at(ends, lane) != NONE)
            g_array_append_val(lanes, lane);
    }
    return lanes;
}

guint send_lanes_close(const SendQueue *queue, GArray *ends)
{
    for (guint i = 0; i < queue->doubted_lanes->len; i++) {
        const int64_t lane = g_array_index(queue->doubted_lanes, int64_t, i);
        if (lane < ends->len)
            g_array_index(ends, int64_t, lane) = NONE;
    }
    g_autoptr(GArray) open = open_lanes(ends);
    return open->len;
}

bool send_lanes_are_open(const GArray *ends)
{
    g_autoptr(GArray) open = ends ? open_lanes(ends) : NULL;
    return !open || open->len == ends->len;
}

void send_lanes_wait(const Target *target, const SendQueue *queue, const TargetExtent *extent,
                     Delay *delay)
{
    if (extent->trouble) {
        replay_delay(delay, target->name, extent->trouble);
    } else if (queue->doubted_lanes->len > 0) {
        delay->waiting_for = g_strconcat("the end of the search in ", target->name, NULL);
        delay->ends_itself = true;
    }
}

/* NONE when that cannot be known without its record. */
static int64_t lane_for(const Target *target, const GArray *ends, const GArray *open,
                        const Intent *intent, const Parcel *parcel)
{
    if (intent->lane != NONE && intent->lane < ends->len)
        return intent->lane;
    if (!parcel->record)
        return NONE;
    return parcel->record->key ? target->ops->lanes->lane_of(parcel->record->key, ends->len)
                               : g_array_index(open, int64_t, intent->entry % open->len);
}

bool send_lanes_set_aside(Hospital *hospital, const Target *target, const GArray *ends,
                          const Rows *intents, Parcel *parcels, GError **error)
{
    g_autoptr(GArray) open = open_lanes(ends);
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(Id));
    guint going = 0;
    bool placed = true; /* no entry may be set aside ahead of one whose lane is unknown */
    for (guint i = 0; i < intents->len; i++) {
        Intent *intent = intent_at(intents, i);
        Parcel parcel = parcels[i];
        const bool waits = parcel.delivery == DELIVERY_LATER;
        parcel.lane = lane_for(target, ends, open, intent, &parcel);
        placed = placed && (!waits || parcel.lane != NONE);
        if (waits && positions_at(ends, parcel.lane) == NONE)
            g_clear_pointer(&parcel.record, record_free);
        if (waits && placed && positions_at(ends, parcel.lane) == NONE) {
            g_array_append_val(ids, intent->entry);
            g_clear_pointer(&parcel.problem, g_free);
            parcels[i] = parcel;
            continue;
        }
        parcels[i] = parcels[going];
        parcels[going] = parcel;
        intents->pdata[i] = intents->pdata[going];
        intents->pdata[going++] = intent;
    }
    return ids->len == 0 ||
           batch_sends_set_aside(hospital, intent_at(intents, 0)->chunk, ids, error);
}

bool send_lanes_narrow_doubt(Hospital *hospital, const Rows *intents, const Parcel *parcels,
                             GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GArray) lanes = g_array_new(false, false, sizeof(int64_t));
    for (guint i = 0; i < intents->len; i++) {
        if (parcels[i].delivery != DELIVERY_DOUBT)
            continue;
        if (parcels[i].lane == NONE)
            return true;
        if (g_hash_table_add(seen, (gpointer)&parcels[i].lane))
            g_array_append_val(lanes, parcels[i].lane);
    }
    return lanes->len == 0 ||
           batch_sends_narrow_doubt(hospital, intent_at(intents, 0)->chunk, lanes, error);
}
