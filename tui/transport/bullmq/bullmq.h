/* BullMQ: a queue's failed jobs stay in Redis, and are retried there (docs/transports/bullmq.md).
 */
#pragma once

#include "redis.h"
#include "ward/transport/transport.h"

/* The job's field that holds the marker of its latest replay. */
#define JOB_MARKER "ward-replay"

/* The cluster's server. Owned by the caller. */
Redis *bullmq_connect(const ClusterConfig *cluster, GCancellable *cancellable, GError **error);

/* "PREFIX:QUEUE:", with which all of a queue's keys start. Owned by the caller. */
char *bullmq_base(const ClusterConfig *cluster, const char *queue);

QueueSource *bullmq_open_queue(const Reach *reach, const char *name, GError **error);
Link *bullmq_open_link(const Reach *reach);
