/* Finding out what became of a chunk whose sender died, froze or got no answer. An attempt is sent
 * again only when the target is known to have kept everything since the intent, and lacks it. */
#include "replay_parts.h"
#include "ward/core/letter/marker.h"
#include "ward/io/log.h"
#include "ward/worker/fault.h"

typedef struct {
    ScanVisitor visitor;
    const char *hospital;
    GHashTable *sought; /* from an entry's id to its Intent, which leaves doubt when it is found */
    Results *results;
    int64_t visited;
} Search;

static void visit_record(ScanVisitor *visitor, int64_t lane, int64_t position, const Record *record)
{
    Search *search = (Search *)visitor;
    search->visited++;
    Marker marker;
    if (!marker_find(record, &marker) || !g_str_equal(marker.hospital, search->hospital))
        return;
    Intent *intent = g_hash_table_lookup(search->sought, &marker.entry);
    if (intent && intent->attempt == marker.attempt) {
        intent->in_doubt = false;
        results_add_at(search->results, intent->entry, DELIVERY_DELIVERED, lane, position);
    }
}

bool recover_check_not_compacted(Target *target, bool has_holes, GError **error)
{
    g_autoptr(GError) trouble = NULL;
    TargetFacts facts = {0};
    if (!target->ops->inspect || target->ops->inspect(target, &facts, &trouble))
        return !facts.compacted || error_set(error, ERROR_FAILED, "it is compacted");
    if (has_holes)
        g_propagate_error(error, g_steal_pointer(&trouble));
    return !has_holes;
}

/* Reads what is left of all that was written since `before`. Fails unless that is all of it. */
static bool read_since(Target *target, const GArray *before, Search *search, GError **error)
{
    if (!before || !target->ops->scan)
        return error_set(error, ERROR_FAILED, "it cannot be searched");
    g_auto(TargetExtent) extent = {0};
    if (!target->ops->extent(target, &extent, error))
        return false;
    const GArray *starts = extent.starts;
    const GArray *ends = extent.ends;

    g_autoptr(GArray) from = positions_new(ends->len, NONE);
    bool whole = ends->len >= before->len;
    int64_t positions = 0;
    for (guint lane = 0; lane < ends->len; lane++) {
        if (lane < before->len && positions_at(before, lane) == NONE)
            continue; /* it was closed, so nothing went there */
        if (positions_at(ends, lane) == NONE)
            return error_set(error, ERROR_UNAVAILABLE, "%s", extent.trouble);
        const int64_t first = MAX(0, positions_at(before, lane));
        whole &= positions_at(starts, lane) <= first && first <= positions_at(ends, lane);
        g_array_index(from, int64_t, lane) = MAX(first, positions_at(starts, lane));
        positions += positions_at(ends, lane) - first;
    }
    return target->ops->scan(target, from, ends, &search->visitor, error) &&
           (whole || error_set(error, ERROR_FAILED, "it has lost records since")) &&
           recover_check_not_compacted(target, search->visited < positions, error);
}

/* `why` is NULL when what was not found is surely absent. */
static void judge_absent(const Target *target, const Rows *intents, const GError *why,
                         Results *results)
{
    g_autofree char *reason = why ? replay_first_line(why->message) : NULL;
    g_autofree char *problem =
        why ? g_strdup_printf("the send may have reached %s, and %s", target->name, reason) : NULL;
    for (guint i = 0; i < intents->len; i++) {
        const Intent *intent = intent_at(intents, i);
        if (intent->in_doubt)
            results_add(results, intent->entry, why ? DELIVERY_UNKNOWN : DELIVERY_LATER, problem);
    }
}

bool recover_chunk(Job *job, Target *target, const SendQueue *queue, Delay *delay, GError **error)
{
    Hospital *hospital = job_hospital(job);
    g_autoptr(Rows) intents = batch_sends_begin_search(hospital, queue->chunk, error);
    if (!intents || intents->len == 0)
        return intents != NULL;
    fault_point("recover-claimed");

    g_autoptr(GHashTable) sought = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < intents->len; i++)
        g_hash_table_insert(sought, &intent_at(intents, i)->entry, rows_at(intents, i));
    g_autoptr(Results) results = results_new();
    Search search = {
        {visit_record, NONE, job_stopping(job)}, hospital_info(hospital)->id, sought, results, 0,
    };
    g_autoptr(GError) trouble = NULL;
    if (!read_since(target, queue->ends, &search, &trouble) && replay_is_passing(trouble)) {
        if (queue->open && !error_is(trouble, ERROR_CANCELLED))
            replay_delay(delay, target->name, trouble->message);
        return true;
    }
    judge_absent(target, intents, trouble, results);
    fault_point("recover-searched");
    log_info("chunk searched", LOG_INT("batch", queue->batch), LOG_INT("chunk", queue->chunk),
             LOG_TEXT("target", target->name),
             LOG_TEXT("problem", trouble ? trouble->message : NULL));
    return batch_sends_record(hospital, queue->chunk, true, results, error);
}
