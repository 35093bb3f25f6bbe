/* What a replay sends: the stored record, the one that its origin still holds, or what a hook
 * gives. */
#pragma once

#include "ward/store/replay/batch_sends.h"
#include "ward/store/replay/hook_calls.h"
#include "ward/transport/target.h"
#include "ward/worker/job.h"

/* The call that a hook gets (hook_target.h). `stored` may be NULL. Owned by the caller.
 */
Record *inputs_call(const HookInput *input, const Record *stored);

/* Those of a chunk's parcels that are in memory together: from `first`, and before `end`. */
typedef struct {
    guint first;
    guint end;
} ParcelRun;

/* Fills in one Parcel for each Intent from run->first, as many as fit in memory, and sets run->end.
 * Each gets the record to send, without its marker, or else a refusal. The last may get neither,
 * and then nothing from there on can be sent yet. */
bool inputs_fill(Job *job, Targets *targets, const Rows *intents, Parcel *parcels, ParcelRun *run,
                 GError **error);

/* Holds the batch's hooks, as far as this worker has them, to where they led when it was planned.
 * If one leads elsewhere, the batch is stopped and *same is false. */
bool inputs_hold_hooks(Hospital *hospital, Targets *targets, Id batch, bool *same, GError **error);
