/* Sending one chunk: the target's ends, the intent, the lease, the records, the results. */
#include "inputs.h"
#include "replay_parts.h"
#include "send_lanes.h"
#include "ward/core/letter/marker.h"
#include "ward/core/text.h"
#include "ward/io/log.h"
#include "ward/store/replay/queue_targets.h"
#include "ward/transport/hook/hook_target.h"
#include "ward/worker/fault.h"

static const Duration LAG_RECHECK = G_TIME_SPAN_SECOND;

/* A shorter throttle ends within the time that a search waits anyway. */
static const Duration BRIEF_THROTTLE = G_TIME_SPAN_SECOND;

/* No further run of a chunk starts after this, so that other queues get their turn. */
static const Duration RUNS_BUDGET = 2 * G_TIME_SPAN_SECOND;

/* So many windows share the cost of one chunk's intent and record. */
enum { WINDOWS_IN_CHUNK = 20 };

typedef struct {
    Job *job;
    Target *target;
    const Rows *intents;
    Parcel *parcels; /* one for each intent */
} Outgoing;

static void wait_for_readers(Target *target, const SendQueue *queue, const TargetExtent *extent,
                             Delay *delay)
{
    for (char **reader = queue->readers; reader && *reader && !delay->waiting_for; reader++) {
        g_autoptr(GError) error = NULL;
        int64_t lag = 0;
        if (!lags_of_reader(target, *reader, extent, &lag, &error)) {
            replay_delay(delay, target->name, error->message);
        } else if (lag > queue->max_lag) {
            g_autofree char *now = text_count(lag);
            g_autofree char *most = text_count(queue->max_lag);
            delay->waiting_for =
                g_strdup_printf("the lag of group %s to fall from %s to %s", *reader, now, most);
            delay->retry_after = LAG_RECHECK;
        }
    }
}

/* Returns how many more the target may hold. */
static int64_t wait_for_depth(Target *target, int64_t max_lag, Delay *delay)
{
    g_autoptr(GError) error = NULL;
    int64_t depth = 0;
    if (!target->ops->depth(target, &depth, &error)) {
        replay_delay(delay, target->name, error->message);
    } else if (depth > max_lag) {
        g_autofree char *now = text_count(depth);
        g_autofree char *most = text_count(max_lag);
        delay->waiting_for =
            g_strdup_printf("the depth of %s to fall from %s to %s", target->name, now, most);
        delay->retry_after = LAG_RECHECK;
    }
    return max_lag - depth;
}

typedef struct {
    SendWatcher watcher;
    Hospital *hospital;
    Id chunk;
    GError *error;
} ThrottleNote;

/* At once, since the worker may die while its request waits in the broker. */
static void note_throttle(SendWatcher *watcher, Duration length)
{
    ThrottleNote *note = (ThrottleNote *)watcher;
    if (length > BRIEF_THROTTLE && !note->error)
        batch_sends_hold_up(note->hospital, note->chunk, length, &note->error);
}

static bool is_throttled(Target *target, Delay *delay)
{
    const Duration left = target->ops->throttle ? target->ops->throttle(target) : 0;
    if (left > 0)
        *delay = (Delay){
            .waiting_for = g_strdup_printf("the broker's quota to allow more in %s", target->name),
            .retry_after = left,
            .ends_itself = true};
    return left > 0;
}

static void address(const Outgoing *chunk, const GArray *ends, ParcelRun run)
{
    Marker marker = {0};
    g_strlcpy(marker.hospital, hospital_info(job_hospital(chunk->job))->id, sizeof marker.hospital);
    for (guint i = run.first; i < run.end; i++) {
        const Intent *intent = intent_at(chunk->intents, i);
        Parcel *parcel = &chunk->parcels[i];
        if (!parcel->record)
            continue;
        marker.entry = intent->entry;
        marker.attempt = (int32_t)intent->attempt;
        marker_add(parcel->record, &marker, intent->embeds && chunk->target->ops->lanes);
        parcel->reference = intent->reference;
        parcel->edited |= intent->edited;
        parcel->lane = ends && intent->lane < ends->len ? intent->lane : NONE;
    }
}

static bool is_final(const Parcel *parcel)
{
    return parcel->delivery != DELIVERY_LATER && parcel->delivery != DELIVERY_DOUBT;
}

/* Sends each stretch of parcels that have a record, for as long as nothing is left behind. */
static void send_filled(Target *target, Parcel *parcels, guint count, Instant deadline)
{
    for (guint first = 0; first < count; first++) {
        guint end = first;
        while (end < count && parcels[end].record)
            end++;
        if (end > first)
            target->ops->send(target, parcels + first, end - first, deadline);
        for (guint i = first; i < MIN(end + 1, count); i++) {
            if (!is_final(&parcels[i]))
                return;
        }
        first = end;
    }
}

static bool wrap(const Outgoing *chunk, Targets *targets, const GArray *ends, ParcelRun *run,
                 GError **error)
{
    if (!inputs_fill(chunk->job, targets, chunk->intents, chunk->parcels, run, error))
        return false;
    if (run->first == 0 && SET_HAS(chunk->target->transport->traits, TRAIT_IN_PLACE) &&
        !queue_targets_refer(job_hospital(chunk->job), chunk->intents, error))
        return false;
    address(chunk, ends, *run);
    return true;
}

static bool send_window(const Outgoing *chunk, guint first, guint count, Instant deadline,
                        GError **error)
{
    Hospital *hospital = job_hospital(chunk->job);
    const Intent *opening = intent_at(chunk->intents, first);
    SendWindow window = {NONE, NONE};
    if (chunk->target->transport->window > 0 && count < chunk->intents->len)
        window = (SendWindow){opening->entry, intent_at(chunk->intents, first + count - 1)->entry};
    bool held = false;
    if (!batch_sends_hold(hospital, opening->chunk, window, &held, error))
        return false;
    fault_point("replay-held");
    ThrottleNote note = {{note_throttle}, hospital, opening->chunk, NULL};
    chunk->target->watcher = &note.watcher;
    if (held)
        send_filled(chunk->target, chunk->parcels + first, count, deadline);
    chunk->target->watcher = NULL;
    fault_point("replay-sent");
    if (note.error)
        g_propagate_error(error, note.error);
    return !note.error;
}

static bool are_delivered(const Parcel *parcels, guint count)
{
    for (guint i = 0; i < count; i++) {
        if (parcels[i].delivery != DELIVERY_DELIVERED)
            return false;
    }
    return true;
}

/* Asking for a window records that all before it were delivered, so any other result ends the
 * chunk. Without windows, only one that is not final does. */
static bool may_go_on(const Outgoing *chunk, guint first, guint count)
{
    for (guint i = first; i < first + count; i++) {
        if (!is_final(&chunk->parcels[i]))
            return false;
    }
    return (chunk->target->transport->window == 0 ||
            are_delivered(chunk->parcels + first, count)) &&
           !g_cancellable_is_cancelled(job_stopping(chunk->job));
}

/* Frees the run's records. */
static bool send_run(const Outgoing *chunk, ParcelRun run, bool *going, GError **error)
{
    const Instant deadline = g_get_monotonic_time() + SEND_WINDOW;
    const int window = chunk->target->transport->window;
    for (guint first = run.first, count = 0; first < run.end && *going; first += count) {
        count = window > 0 ? MIN((guint)window, run.end - first) : run.end - first;
        if (!send_window(chunk, first, count, deadline, error))
            return false;
        *going = may_go_on(chunk, first, count);
    }
    for (guint i = run.first; i < run.end; i++)
        g_clear_pointer(&chunk->parcels[i].record, record_free);
    return true;
}

/* What is left goes back to the head of its queue. */
static bool deliver(const Outgoing *chunk, Targets *targets, const GArray *ends, GError **error)
{
    const Instant last_run = g_get_monotonic_time() + RUNS_BUDGET;
    bool going = true;
    for (ParcelRun run = {0}; going && run.first < chunk->intents->len; run.first = run.end) {
        if (!wrap(chunk, targets, ends, &run, error))
            return false;
        if (!send_lanes_are_open(ends)) {
            /* This reorders the whole chunk, so no run can follow. */
            run.end = chunk->intents->len;
            if (!send_lanes_set_aside(job_hospital(chunk->job), chunk->target, ends, chunk->intents,
                                      chunk->parcels, error))
                return false;
        }
        if (!send_run(chunk, run, &going, error))
            return false;
        going = going && g_get_monotonic_time() < last_run;
    }
    return true;
}

static void refuse_all(const Outgoing *chunk)
{
    for (guint i = 0; i < chunk->intents->len; i++) {
        chunk->parcels[i].delivery = DELIVERY_REFUSED;
        chunk->parcels[i].problem = g_strdup_printf("%s no longer exists", chunk->target->name);
    }
}

static Results *results_of(const Outgoing *chunk, Delay *delay)
{
    Results *results = results_new();
    for (guint i = 0; i < chunk->intents->len; i++) {
        const Id entry = intent_at(chunk->intents, i)->entry;
        const Parcel *parcel = &chunk->parcels[i];
        if (parcel->delivery == DELIVERY_DELIVERED || parcel->delivery == DELIVERY_CONFIRMED)
            results_add_at(results, entry, parcel->delivery, parcel->lane, parcel->position);
        else
            results_add(results, entry, parcel->delivery, parcel->problem);
        if (!is_final(parcel) && parcel->problem) {
            replay_delay(delay, chunk->target->name, parcel->problem);
            delay->retry_after = MAX(delay->retry_after, parcel->retry_after);
        }
    }
    return results;
}

/* Passing comes before the wait for the chunk before, so that a crash there leaves no doubt. */
static bool record_results(const Outgoing *chunk, Recorder *recorder, Delay *delay, GError **error)
{
    Hospital *hospital = job_hospital(chunk->job);
    const Intent *first = intent_at(chunk->intents, 0);
    g_autoptr(Results) results = results_of(chunk, delay);
    bool passed = false;
    if (!first->hooked && are_delivered(chunk->parcels, chunk->intents->len) &&
        !batch_sends_pass(hospital, first->chunk, &passed, error))
        return false;
    if (passed)
        fault_point("replay-passed");
    if (!recorder_finish(recorder, error))
        return false;
    if (passed) {
        recorder_keep(recorder, first->chunk, g_steal_pointer(&results));
        return true;
    }
    if (!batch_sends_record(hospital, first->chunk, false, results, error) ||
        !send_lanes_narrow_doubt(hospital, chunk->intents, chunk->parcels, error))
        return false;
    fault_point("replay-recorded");
    return true;
}

static void clear_parcel(Parcel *parcel)
{
    record_free(parcel->record);
    g_free(parcel->problem);
}

static GArray *empty_parcels(guint count)
{
    GArray *parcels = g_array_sized_new(false, false, sizeof(Parcel), count);
    g_array_set_clear_func(parcels, (GDestroyNotify)clear_parcel);
    const Parcel empty = {.lane = NONE, .position = NONE, .retry_after = NONE};
    for (guint i = 0; i < count; i++)
        g_array_append_val(parcels, empty);
    return parcels;
}

/* A hook gets no more than it may have under way. A queue's depth passes max_lag by one window
 * at most. */
static int64_t chunk_limit(const Target *target, int64_t room)
{
    const int64_t window = target->transport->window;
    if (SET_HAS(target->transport->traits, TRAIT_CALLS))
        return hook_target_spec(target)->concurrency;
    if (window == 0)
        return NONE;
    return CLAMP(room, window, window * WINDOWS_IN_CHUNK);
}

bool send_chunk(Job *job, Targets *targets, Recorder *recorder, Target *target,
                const SendQueue *queue, Delay *delay, GError **error)
{
    if (is_throttled(target, delay))
        return true;
    g_autoptr(GError) trouble = NULL;
    g_auto(TargetExtent) extent = {0};
    if (target->ops->lanes)
        target->ops->lanes->extent(target, &extent, &trouble);
    else if (target->ops->exists)
        target->ops->exists(target, &trouble);
    GArray *ends = extent.ends;
    int64_t room = G_MAXINT64;
    const bool missing = error_is(trouble, ERROR_NOT_FOUND);
    if (trouble && !missing)
        replay_delay(delay, target->name, trouble->message);
    else if (ends && send_lanes_close(queue, ends) == 0)
        send_lanes_wait(target, queue, &extent, delay);
    else if (ends)
        wait_for_readers(target, queue, &extent, delay);
    else if (!missing && queue->readers && target->ops->depth)
        room = wait_for_depth(target, queue->max_lag, delay);
    if (delay->waiting_for)
        return true;

    bool as_planned = true;
    if (queue->has_hooks &&
        !inputs_hold_hooks(job_hospital(job), targets, queue->batch, &as_planned, error))
        return false;
    if (!as_planned)
        return true;

    fault_point("replay-ready");
    g_autoptr(Rows) intents =
        batch_sends_begin(job_hospital(job), queue, ends, chunk_limit(target, room), error);
    if (intents && intents->len == 0)
        send_lanes_wait(target, queue, &extent, delay);
    if (!intents || intents->len == 0)
        return intents != NULL;
    fault_point("replay-intended");
    recorder_start(recorder);
    log_debug("sending", LOG_INT("batch", queue->batch),
              LOG_INT("chunk", intent_at(intents, 0)->chunk), LOG_TEXT("target", target->name),
              LOG_INT("entries", intents->len));

    g_autoptr(GArray) parcels = empty_parcels(intents->len);
    const Outgoing chunk = {job, target, intents, &g_array_index(parcels, Parcel, 0)};
    if (missing)
        refuse_all(&chunk);
    else if (!deliver(&chunk, targets, ends, error))
        return false;
    return record_results(&chunk, recorder, delay, error);
}

bool send_again(Job *job, Targets *targets, Target *target, const Rows *intents, Results *results,
                GError **error)
{
    const Instant deadline = g_get_monotonic_time() + SEND_WINDOW;
    g_autoptr(GArray) parcels = empty_parcels(intents->len);
    const Outgoing chunk = {job, target, intents, &g_array_index(parcels, Parcel, 0)};
    ParcelRun run = {0};
    if (!wrap(&chunk, targets, NULL, &run, error))
        return false;
    send_filled(target, chunk.parcels, intents->len, deadline);
    for (guint i = 0; i < intents->len; i++) {
        const Parcel *parcel = &chunk.parcels[i];
        /* A refusal says nothing of the first send. */
        if (is_final(parcel))
            results_add(results, intent_at(intents, i)->entry,
                        parcel->delivery == DELIVERY_REFUSED ? DELIVERY_UNKNOWN : parcel->delivery,
                        parcel->problem);
    }
    return true;
}
