/* Finding out what became of a chunk whose sender died, froze or got no answer. An attempt is sent
 * again only when the target is known to have kept everything since the intent, and lacks it.
 * An early search settles what it can, and leaves the rest in doubt for the one that follows. */
#include "queue_evidence.h"
#include "replay_parts.h"
#include "ward/core/letter/marker.h"
#include "ward/io/log.h"
#include "ward/store/replay/queue_targets.h"
#include "ward/transport/transport.h"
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
    if (!before || !target->ops->lanes)
        return error_set(error, ERROR_FAILED, "it cannot be searched");
    g_auto(TargetExtent) extent = {0};
    if (!target->ops->lanes->extent(target, &extent, error))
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
    return target->ops->lanes->scan(target, from, ends, &search->visitor, error) &&
           (whole || error_set(error, ERROR_FAILED, "it has lost records since")) &&
           recover_check_not_compacted(target, search->visited < positions, error);
}

/* Not while the sender may yet tell, nor while a send on its way could be found later or be
 * overtaken. Neither holds of a window that has nothing to ask: its queue promises no order. */
static bool may_park(const Target *target, const Intent *intent)
{
    const bool gains_nothing = target->transport->window > 0 && !target->ops->inquire;
    return !intent->may_report && (!intent->may_land || gains_nothing);
}

/* `why` is NULL when what was not found is surely absent. */
static void judge_absent(const Target *target, const Rows *intents, const GError *why,
                         Results *results)
{
    g_autofree char *reason = why ? error_first_line(why->message) : NULL;
    g_autofree char *problem =
        why ? g_strdup_printf("the send may have reached %s, and %s", target->name, reason) : NULL;
    for (guint i = 0; i < intents->len; i++) {
        const Intent *intent = intent_at(intents, i);
        if (intent->in_doubt && (why ? may_park(target, intent) : !intent->may_land))
            results_add(results, intent->entry, why ? DELIVERY_UNKNOWN : DELIVERY_LATER, problem);
    }
}

static void search_lanes(Job *job, Target *target, const SendQueue *queue, const Rows *intents,
                         Results *results, GError **trouble)
{
    g_autoptr(GHashTable) sought = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < intents->len; i++)
        g_hash_table_insert(sought, &intent_at(intents, i)->entry, rows_at(intents, i));
    Search search = {{visit_record, NONE, job_stopping(job)},
                     hospital_info(job_hospital(job))->id,
                     sought,
                     results,
                     0};
    read_since(target, queue->ends, &search, trouble);
}

/* Leaves in doubt those that surely never arrived. */
static void inquire(Job *job, Target *target, const Rows *doubted, Results *results,
                    GError **trouble)
{
    g_autofree Inquiry *answers = g_new(Inquiry, doubted->len);
    if (!queue_evidence_inquire(job_hospital(job), target, doubted, answers, trouble))
        return;
    for (guint i = 0; i < doubted->len; i++) {
        Intent *intent = intent_at(doubted, i);
        intent->in_doubt = answers[i].fate == FATE_ABSENT;
        if (answers[i].fate == FATE_UNKNOWN && may_park(target, intent))
            results_add(results, intent->entry, DELIVERY_UNKNOWN,
                        "its target cannot say whether the send reached it");
        else if (answers[i].fate != FATE_UNKNOWN && !intent->in_doubt)
            results_add(results, intent->entry,
                        answers[i].fate == FATE_DONE ? DELIVERY_CONFIRMED : DELIVERY_DELIVERED,
                        NULL);
    }
}

/* The last repeat must have arrived before the target forgets the first send. */
static bool can_repeat(Target *target, const Intent *intent)
{
    return target->ops->repeatable && !intent->ended &&
           intent->age + SEND_WINDOW + TARGET_SEND_TIMEOUT < target->ops->repeatable(target);
}

/* Borrows from `intents`. */
static Rows *those_in_doubt(const Rows *intents, Id chunk)
{
    Rows *doubted = g_ptr_array_new();
    for (guint i = 0; i < intents->len; i++) {
        intent_at(intents, i)->chunk = chunk;
        if (intent_at(intents, i)->in_doubt)
            g_ptr_array_add(doubted, rows_at(intents, i));
    }
    return doubted;
}

bool recover_chunk(Job *job, Targets *targets, Target *target, const SendQueue *queue, Delay *delay,
                   GError **error)
{
    Hospital *hospital = job_hospital(job);
    g_autoptr(Rows) intents = batch_sends_begin_search(hospital, queue->chunk, error);
    if (!intents || intents->len == 0)
        return intents != NULL;
    fault_point("recover-claimed");

    g_autoptr(Rows) doubted = those_in_doubt(intents, queue->chunk);
    g_autoptr(Results) results = results_new();
    g_autoptr(GError) trouble = NULL;
    const bool asks = doubted->len > 0 && target->ops->inquire;
    const bool repeats = doubted->len > 0 && !asks && can_repeat(target, intent_at(doubted, 0));
    if (repeats && !intent_at(doubted, 0)->may_send)
        return true;
    if ((repeats && !send_again(job, targets, target, doubted, results, error)) ||
        (asks && !queue_targets_refer(hospital, doubted, error)))
        return false;
    if (asks)
        inquire(job, target, doubted, results, &trouble);
    else if (!repeats)
        search_lanes(job, target, queue, intents, results, &trouble);
    if (replay_is_passing(trouble)) {
        if (queue->open && !error_is(trouble, ERROR_CANCELLED))
            replay_delay(delay, target->name, trouble->message);
        return true;
    }
    if (!repeats)
        judge_absent(target, intents, trouble, results);
    fault_point("recover-searched");
    g_autoptr(Rows) absent = those_in_doubt(intents, queue->chunk);
    log_info("chunk searched", LOG_INT("batch", queue->batch), LOG_INT("chunk", queue->chunk),
             LOG_TEXT("target", target->name), LOG_INT("in_doubt", doubted->len),
             LOG_INT("not_found", repeats ? 0 : absent->len),
             LOG_TEXT("problem", trouble ? trouble->message : NULL));
    return batch_sends_record(hospital, queue->chunk, true, results, error);
}
