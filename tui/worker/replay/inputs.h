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

/* Fills in one Parcel for each Intent: the record to send, without its marker, or else a refusal.
 * From the first that has neither, nothing can be sent yet. */
bool inputs_fill(Job *job, Targets *targets, const Rows *intents, Parcel *parcels, GError **error);

/* Holds the batch's hooks, as far as this worker has them, to where they led when it was planned.
 * If one leads elsewhere, the batch is stopped and *same is false. */
bool inputs_hold_hooks(Hospital *hospital, Targets *targets, Id batch, bool *same, GError **error);
