/* What a target without positions can say of the replays that were sent to it. `trouble` is the
 * target's, and `error` the hospital's. */
#pragma once

#include "ward/store/replay/batch_sends.h"
#include "ward/transport/target.h"

/* Fills in one Inquiry for each Intent, whose references must have been read. Only its `fate`
 * and `why` outlive the call. */
bool queue_evidence_inquire(Hospital *hospital, Target *target, const Rows *intents,
                            Inquiry *inquiries, GError **trouble);

/* Records which of the route's replays have been taken. Sets *more if others can be asked about. */
bool queue_evidence_gather(Hospital *hospital, Target *target, const BatchRoute *route, bool *more,
                           GError **trouble, GError **error);
