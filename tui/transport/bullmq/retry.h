/* Retrying failed jobs where they are, each at most once for a marker. */
#pragma once

#include "redis.h"
#include "ward/transport/target.h"

/* After a queue's base: the markers of the last week's retries, scored by Redis's milliseconds. */
#define RECEIPTS_KEY "ward:sent"

/* As TargetOps.send. */
void retry_jobs(Redis *redis, const char *base, Parcel *parcels, guint count, Instant deadline);

/* As TargetOps.remove. */
const char *retry_forgo(Redis *redis, const char *base, const char *reference, GError **error);

/* Whether this user may run the script on that queue. Changes nothing. */
bool retry_check(Redis *redis, const char *base, GError **error);
