/* What a worker reads and writes for a target that has no positions. */
#pragma once

#include "ward/store/replay/batch_sends.h"

/* Fills in each Intent's reference. */
bool queue_targets_refer(Hospital *hospital, const Rows *intents, GError **error);

/* Whatever the route had sent by this time has been taken. */
bool queue_targets_record_empty(Hospital *hospital, const BatchRoute *route, Instant sent_by,
                                GError **error);

/* Of Intent, with only entry and attempt: some that are not known to have been taken. */
Rows *queue_targets_untaken(Hospital *hospital, const BatchRoute *route, int64_t most,
                            GError **error);

/* Both are of Id. */
bool queue_targets_record_fates(Hospital *hospital, const BatchRoute *route, const GArray *taken,
                                const GArray *done, GError **error);
