#include "queue_evidence.h"

#include "ward/core/letter/marker.h"
#include "ward/store/replay/queue_targets.h"

enum { MOST_INQUIRIES = 5000 };

bool queue_evidence_inquire(Hospital *hospital, Target *target, const Rows *intents, Fate *fates,
                            GError **trouble)
{
    g_autoptr(GStringChunk) markers = g_string_chunk_new(4096);
    g_autofree Inquiry *inquiries = g_new(Inquiry, intents->len);
    Marker marker = {0};
    g_strlcpy(marker.hospital, hospital_info(hospital)->id, sizeof marker.hospital);
    for (guint i = 0; i < intents->len; i++) {
        const Intent *intent = intent_at(intents, i);
        marker.entry = intent->entry;
        marker.attempt = (int32_t)intent->attempt;
        g_autoptr(GBytes) text = marker_format(&marker);
        inquiries[i] = (Inquiry){g_string_chunk_insert_len(markers, g_bytes_get_data(text, NULL),
                                                           (gssize)g_bytes_get_size(text)),
                                 intent->reference, FATE_UNKNOWN};
    }
    if (!target->ops->inquire(target, inquiries, intents->len, trouble))
        return false;
    for (guint i = 0; i < intents->len; i++)
        fates[i] = inquiries[i].fate;
    return true;
}

static bool ask_fates(Hospital *hospital, Target *target, const BatchRoute *route, bool *more,
                      GError **trouble, GError **error)
{
    g_autoptr(Rows) intents = queue_targets_untaken(hospital, route, MOST_INQUIRIES, error);
    if (!intents || !queue_targets_refer(hospital, intents, error))
        return false;
    g_autofree Fate *fates = g_new(Fate, intents->len);
    if (intents->len == 0 || !queue_evidence_inquire(hospital, target, intents, fates, trouble))
        return true;
    g_autoptr(GArray) taken = g_array_new(false, false, sizeof(Id));
    g_autoptr(GArray) done = g_array_new(false, false, sizeof(Id));
    for (guint i = 0; i < intents->len; i++) {
        if (fates[i] == FATE_TAKEN || fates[i] == FATE_DONE)
            g_array_append_val(fates[i] == FATE_DONE ? done : taken, intent_at(intents, i)->entry);
    }
    if (taken->len + done->len == 0)
        return true;
    *more |= intents->len == MOST_INQUIRIES;
    return queue_targets_record_fates(hospital, route, taken, done, error);
}

bool queue_evidence_gather(Hospital *hospital, Target *target, const BatchRoute *route, bool *more,
                           GError **trouble, GError **error)
{
    if (target->ops->inquire)
        return ask_fates(hospital, target, route, more, trouble, error);
    const Instant asked_at = hospital_now(hospital);
    int64_t depth = NONE;
    return !target->ops->depth(target, &depth, trouble) || depth > 0 ||
           queue_targets_record_empty(hospital, route, asked_at - target->depth_lag, error);
}
