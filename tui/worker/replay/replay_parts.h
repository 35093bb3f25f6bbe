/* What the steps of a replay share. Each fails only when the hospital does: a target's trouble is
 * a Delay. */
#pragma once

#include "recorder.h"
#include "ward/store/replay/batch_sends.h"
#include "ward/transport/target.h"
#include "ward/worker/job.h"

/* No send starts later than this after the lease was asked for. See chunk_lease() in SQL. */
#define SEND_WINDOW (4 * G_TIME_SPAN_SECOND)

/* Why a queue cannot go on now. */
typedef struct {
    char *waiting_for; /* owned; NULL when it can */
    Duration retry_after;
    bool is_fault;    /* else the rules ask for it */
    bool ends_itself; /* it is worth waiting for under --once */
} Delay;

/* Sets the delay, unless it is set already, to "TARGET: " and the problem's first line. */
void replay_delay(Delay *delay, const char *target, const char *problem);

/* Whether the same call may work later without anyone's help. */
bool replay_is_passing(const GError *error);

/* For a target with lanes. *lag is NONE for a reader that commits nothing, whose lag would never
 * fall. */
bool lags_of_reader(Target *target, const char *reader, const TargetExtent *extent, int64_t *lag,
                    GError **error);

/* Sends the queue's next chunk, if it may. It may leave that with the recorder. */
bool send_chunk(Job *job, Targets *targets, Recorder *recorder, Target *target,
                const SendQueue *queue, Delay *delay, GError **error);

/* Repeats sends that are in doubt, where that is harmless. Adds the results that are final. */
bool send_again(Job *job, Targets *targets, Target *target, const Rows *intents, Results *results,
                GError **error);

/* Fails if the target drops records from its middle. Without its settings, it is taken to have kept
 * everything only if no position that was read is empty. */
bool recover_check_not_compacted(Target *target, bool has_holes, GError **error);

/* Looks for a chunk in its target, and records what is there. */
bool recover_chunk(Job *job, Targets *targets, Target *target, const SendQueue *queue, Delay *delay,
                   GError **error);
