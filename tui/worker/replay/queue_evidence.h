/* What a target without positions can say of the replays that were sent to it. `trouble` is the
 * target's, and `error` the hospital's. */
#pragma once

#include "ward/store/replay/batch_sends.h"
#include "ward/transport/target.h"

/* Fills in one Fate for each Intent, whose references must have been read. */
bool queue_evidence_inquire(Hospital *hospital, Target *target, const Rows *intents, Fate *fates,
                            GError **trouble);

/* Records which of the route's replays have been taken. Sets *more if others can be asked about. */
bool queue_evidence_gather(Hospital *hospital, Target *target, const BatchRoute *route, bool *more,
                           GError **trouble, GError **error);
