/* The steps of a replay that call hooks. */
#pragma once

#include "ward/store/replay/batch_sends.h"
#include "ward/store/replay/hook_calls.h"
#include "ward/transport/target.h"
#include "ward/worker/job.h"

/* The call that a hook gets (transport/hook_target.h). `stored` may be NULL. Owned by the caller.
 */
Record *inputs_call(const HookInput *input, const Record *stored);

/* After send_input(), for a chunk's first parcel: verifies it, and gives it the input that its plan
 * names, in the form that its target takes. One that is not to be sent is left without a record. */
bool inputs_apply(Job *job, Targets *targets, const Intent *intent, Parcel *parcel, GError **error);
