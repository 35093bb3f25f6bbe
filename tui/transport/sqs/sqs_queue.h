/* Finding queues and reading their settings, which touches no message. */
#pragma once

#include "sqs_client.h"

#define SQS_NAME_PATTERN "[A-Za-z0-9_-]{1,80}(\\.fifo)?"

/* What SQS says of a queue at one time. Unknown numbers are NONE. */
typedef struct {
    int64_t waiting; /* with the delayed ones */
    int64_t in_flight;
    int64_t size_limit;
    Duration retention;
    Duration visibility;
    Duration delay;
    int64_t max_receives;          /* NONE without a redrive policy */
    const char *dead_letter_queue; /* interned; NULL likewise */
} SqsFacts;

SqsFacts sqs_facts_of(const json_t *answer);
json_t *sqs_facts_request(const char *url);
bool sqs_queue_facts(SqsClient *client, const char *url, SqsFacts *facts, GCancellable *cancellable,
                     GError **error);

/* ERROR_NOT_FOUND without such a queue. Refuses one in another account than the cluster's. Owned by
 * the caller, as are the rest. */
char *sqs_queue_url(SqsClient *client, const char *name, GCancellable *cancellable, GError **error);

/* The URLs of all the account's queues in the region. */
GStrv sqs_queue_list(SqsClient *client, GCancellable *cancellable, GError **error);

/* The URLs of the queues whose redrive policy names this one. */
GStrv sqs_queue_sources(SqsClient *client, const char *url, GCancellable *cancellable,
                        GError **error);

/* "REGION:ACCOUNT", by a queue's URL. */
char *sqs_queue_owner(const SqsClient *client, const char *url);

/* Borrowed from the URL. */
const char *sqs_queue_name(const char *url);
