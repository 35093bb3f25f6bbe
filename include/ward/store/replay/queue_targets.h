/* What a worker reads and writes for a target that has no positions. */
#pragma once

#include "ward/store/replay/batch_sends.h"

/* Fills in each Intent's `reference` and `edited`. */
bool queue_targets_refer(Hospital *hospital, const Rows *intents, GError **error);

/* Whatever the route had sent by this time has been taken. */
bool queue_targets_record_empty(Hospital *hospital, const BatchRoute *route, Instant sent_by,
                                GError **error);

/* Of Intent, with only entry and attempt: some that are not known to have been taken. */
Rows *queue_targets_untaken(Hospital *hospital, const BatchRoute *route, int64_t most,
                            GError **error);

/* For each Id, a fate as record_fates() names it, and why or "". Both lists end in NULL. */
bool queue_targets_record_fates(Hospital *hospital, const BatchRoute *route, const GArray *entries,
                                const char *const *fates, const char *const *whys, GError **error);
