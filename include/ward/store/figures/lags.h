/* What waits for the reader that a route's replays would go to. */
#pragma once

#include "ward/store/approval/batches.h"

/* Of BatchRoute, with no batch: the routes with a backlog that no worker has just measured. */
Rows *lags_due(Hospital *hospital, GError **error);

/* lag is NONE when the target did not tell. */
bool lags_record(Hospital *hospital, Id route, int64_t lag, bool is_depth, GError **error);
