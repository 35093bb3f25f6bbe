/* Asking a batch's hook whether its downstream is back. */
#pragma once

#include "ward/store/approval/batches.h"
#include "ward/transport/target.h"
#include "ward/worker/job.h"

/* Only a yes is healthy, and it leaves the lease of the batch's checks with the caller. Fails only
 * when the hospital does. */
bool health_ask(Job *job, Targets *targets, const BatchRow *batch, bool *healthy, GError **error);
