#include "queue_evidence.h"

#include "ward/core/letter/marker.h"
#include "ward/store/replay/queue_targets.h"

enum { MOST_INQUIRIES = 5000 };

bool queue_evidence_inquire(Hospital *hospital, Target *target, const Rows *intents,
                            Inquiry *inquiries, GError **trouble)
{
    g_autoptr(GStringChunk) markers = g_string_chunk_new(4096);
    Marker marker = {0};
    g_strlcpy(marker.hospital, hospital_info(hospital)->id, sizeof marker.hospital);
    for (guint i = 0; i < intents->len; i++) {
        const Intent *intent = intent_at(intents, i);
        marker.entry = intent->entry;
        marker.attempt = (int32_t)intent->attempt;
        g_autoptr(GBytes) text = marker_format(&marker);
        inquiries[i] = (Inquiry){g_string_chunk_insert_len(markers, g_bytes_get_data(text, NULL),
                                                           (gssize)g_bytes_get_size(text)),
                                 intent->reference, FATE_UNKNOWN, NULL};
    }
    return target->ops->inquire(target, inquiries, intents->len, trouble);
}

/* Those that end the wait. */
static const char *const fate_names[] = {[FATE_ABSENT] = "absent",
                                         [FATE_TAKEN] = "taken",
                                         [FATE_DONE] = "done",
                                         [FATE_FAILED] = "failed",
                                         [FATE_UNEXPLAINED] = "unexplained"};

static bool ask_fates(Hospital *hospital, Target *target, const BatchRoute *route, bool *more,
                      GError **trouble, GError **error)
{
    g_autoptr(Rows) intents = queue_targets_untaken(hospital, route, MOST_INQUIRIES, error);
    if (!intents || !queue_targets_refer(hospital, intents, error))
        return false;
    g_autofree Inquiry *answers = g_new(Inquiry, intents->len);
    if (intents->len == 0 || !queue_evidence_inquire(hospital, target, intents, answers, trouble))
        return true;
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(Id));
    g_autofree const char **fates = g_new0(const char *, intents->len + 1);
    g_autofree const char **whys = g_new0(const char *, intents->len + 1);
    for (guint i = 0; i < intents->len; i++) {
        if (!fate_names[answers[i].fate])
            continue;
        fates[entries->len] = fate_names[answers[i].fate];
        whys[entries->len] = answers[i].why ? answers[i].why : "";
        g_array_append_val(entries, intent_at(intents, i)->entry);
    }
    if (entries->len == 0)
        return true;
    *more |= intents->len == MOST_INQUIRIES;
    return queue_targets_record_fates(hospital, route, entries, fates, whys, error);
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
