/* Signed calls in SQS's JSON protocol. A client belongs to one thread. */
#pragma once

#include "sqs_credentials.h"
#include "ward/core/error.h"
#include "ward/transport/transport.h"

#include <jansson.h>

enum {
    SQS_BATCH_MOST = 10,
    SQS_BATCH_BYTES = 1024 * 1024,
    /* A call moves ten messages and mostly waits for the network, so several go at once. */
    SQS_CALLS_AT_ONCE = 5,
};

typedef struct SqsClient SqsClient;

/* Connects to nothing yet. Borrows the cluster. */
SqsClient *sqs_client_new(const ClusterConfig *cluster);
void sqs_client_free(SqsClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SqsClient, sqs_client_free)

const ClusterConfig *sqs_client_cluster(const SqsClient *client);
const SqsLogin *sqs_client_login(const SqsClient *client);

/* How old SQS's counts of messages may be. */
Duration sqs_client_count_lag(const SqsClient *client);

/* Owns its members. After the call, one of answer and error is set. Only ERROR_TIMEOUT may have
 * taken effect; ERROR_INVALID blames the request, and ERROR_REFUSED the login. */
typedef struct {
    json_t *request;
    json_t *answer;
    GError *error;
} SqsCall;

void sqs_call_clear(SqsCall *call);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SqsCall, sqs_call_clear)

/* An empty array of SqsCall that clears them. */
GArray *sqs_calls_new(void);

/* Makes them all, SQS_CALLS_AT_ONCE at a time. None starts after `deadline` (monotonic, or NONE).
 */
void sqs_call_all(SqsClient *client, const char *action, GArray *calls, Instant deadline,
                  GCancellable *cancellable);

/* Takes the request. The answer is owned by the caller. */
json_t *sqs_call(SqsClient *client, const char *action, json_t *request, GCancellable *cancellable,
                 GError **error);

/* What an error's name means, in a whole answer or for one entry of a batch; else ERROR_FAILED. */
ErrorCode sqs_code_of(const char *fault);

/* A member that is a string; else NULL. */
const char *sqs_text(const json_t *object, const char *name);
