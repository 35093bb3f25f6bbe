/* What AWS says of a message besides its own attributes, as headers that come before those. No
 * attribute can have such a name, since AWS reserves the prefix. */
#pragma once

#include "ward/core/letter/record.h"

#define AWS_PREFIX "AWS."
#define AWS_MESSAGE_ID AWS_PREFIX "MessageId"
#define AWS_SENT_AT AWS_PREFIX "SentTimestamp"
#define AWS_RECEIVES AWS_PREFIX "ApproximateReceiveCount"
#define AWS_SOURCE_ARN AWS_PREFIX "DeadLetterQueueSourceArn"
#define AWS_SOLE_SOURCE AWS_PREFIX "DeadLetterSourceQueue" /* inferred, for want of that */
#define AWS_TRACE AWS_PREFIX "TraceHeader"                 /* the only one that a replay keeps */

/* The queue whose redrive policy moved the letter; NULL if that is unknown, or if another service
 * wrote the letter. Owned by the caller. */
char *aws_origin(const Record *record);
