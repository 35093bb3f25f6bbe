/* The job that sends batches: each round recovers what is due, then sends one chunk of every queue
 * that may send. The hospital keeps the pace, so workers need not know of each other. */
#include "replay_parts.h"
#include "ward/io/log.h"
#include "ward/worker/jobs.h"

#include <inttypes.h>

static const Duration IDLE = 200 * G_TIME_SPAN_MILLISECOND;
static const Duration RETRY = 2 * G_TIME_SPAN_SECOND;

/* Long enough for --once to take over from a worker that has just died. */
static const Duration PATIENCE = 30 * G_TIME_SPAN_SECOND;

typedef struct {
    Job *job;
    Targets *targets;
    Recorder *recorder;
    GHashTable *given_up; /* under --once, the queues that were delayed */
    Duration next;        /* until the soonest work that this round saw, or NONE */
} Rounds;

bool replay_is_passing(const GError *error)
{
    return error_is(error, ERROR_UNAVAILABLE) || error_is(error, ERROR_TIMEOUT) ||
           error_is(error, ERROR_CANCELLED);
}

void replay_delay(Delay *delay, const char *target, const char *problem)
{
    if (delay->waiting_for)
        return;
    g_autofree char *line = error_first_line(problem);
    delay->waiting_for = g_strconcat(target, ": ", line, NULL);
    delay->is_fault = true;
}

static bool postpone(Rounds *rounds, const SendQueue *queue, const Delay *delay, GError **error)
{
    if (delay->is_fault && job_once(rounds->job))
        job_report(rounds->job, delay->waiting_for);
    else if (delay->is_fault && g_strcmp0(delay->waiting_for, queue->waiting_for) != 0)
        log_warn("batch waits", LOG_INT("batch", queue->batch),
                 LOG_TEXT("for", delay->waiting_for));
    return batch_sends_postpone(job_hospital(rounds->job), queue, delay->waiting_for,
                                delay->retry_after, error);
}

static bool serve(Rounds *rounds, const SendQueue *queue, GError **error)
{
    g_autofree char *key = g_strdup_printf("%" PRId64 " %" PRId64, queue->batch, queue->target_id);
    Target *target =
        targets_get(rounds->targets, (TargetName){queue->transport, queue->cluster, queue->target});
    if (!target || g_hash_table_contains(rounds->given_up, key) ||
        g_cancellable_is_cancelled(job_stopping(rounds->job)))
        return true;
    rounds->next = rounds->next == NONE ? queue->wait : MIN(rounds->next, queue->wait);
    if (queue->wait > 0)
        return true;

    Delay delay = {.retry_after = RETRY};
    bool ok = queue->chunk == NONE
                  ? send_chunk(rounds->job, rounds->targets, rounds->recorder, target, queue,
                               &delay, error)
                  : recorder_finish(rounds->recorder, error) &&
                        recover_chunk(rounds->job, rounds->targets, target, queue, &delay, error);
    if (ok && delay.waiting_for) {
        ok = postpone(rounds, queue, &delay, error);
        if (job_once(rounds->job) && !delay.ends_itself)
            g_hash_table_add(rounds->given_up, g_steal_pointer(&key));
    }
    g_free(delay.waiting_for);
    return ok;
}

static bool serve_all(Rounds *rounds, Rows *(*list)(Hospital *, GError **), GError **error)
{
    g_autoptr(Rows) queues = list(job_hospital(rounds->job), error);
    for (guint i = 0; queues && i < queues->len; i++) {
        if (!serve(rounds, send_queue_at(queues, i), error))
            return false;
    }
    return queues != NULL;
}

bool replay_job(Job *job, GError **error)
{
    g_autoptr(Targets) targets = targets_new(job_config(job), job_hospital(job));
    targets_set_stop(targets, (SendStop){job_stopping(job), job_overdue(job)});
    g_autoptr(GHashTable) given_up = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(Recorder) recorder = recorder_new(job);
    Duration wait = 0;
    while (job_next(job, wait)) {
        Rounds rounds = {job, targets, recorder, given_up, NONE};
        if (!serve_all(&rounds, batch_sends_searches, error) ||
            !serve_all(&rounds, batch_sends_queues, error))
            return false;
        wait = rounds.next == NONE ? IDLE : MIN(rounds.next, IDLE);
        if (wait > 0 && !recorder_finish(recorder, error))
            return false;
        if (job_once(job) && rounds.next != NONE && rounds.next <= PATIENCE && job_sleep(job, wait))
            wait = 0;
    }
    return recorder_finish(recorder, error);
}
