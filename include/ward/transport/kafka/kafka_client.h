/* A librdkafka handle for a cluster of the config. It never creates a topic or writes to the
 * terminal, bounds its queues, and fetches its own OAuth tokens. For one thread at a time. */
#pragma once

#include "ward/core/error.h"
#include "ward/core/letter/record.h"
#include "ward/io/config/config.h"

#include <gio/gio.h>
#include <librdkafka/rdkafka.h>

typedef rd_kafka_topic_partition_list_t KafkaPartitions;
typedef const rd_kafka_metadata_t KafkaMetadata;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KafkaPartitions, rd_kafka_topic_partition_list_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KafkaMetadata, rd_kafka_metadata_destroy)

typedef struct {
    const char *name;
    const char *value;
} KafkaProperty;

#define KAFKA_PROPERTIES(...) ((const KafkaProperty[]){__VA_ARGS__, {0}})

/* The first member of what hears of a quota. */
typedef struct KafkaThrottle KafkaThrottle;
struct KafkaThrottle {
    void (*begins)(KafkaThrottle *throttle, Duration length);
};

/* Whatever the config says, a producer is idempotent and partitions as Java does. A consumer
 * commits nothing by itself, reports the end of a partition, reports an offset that is out of
 * range, and reads committed records unless `fixed` says otherwise. */
typedef struct {
    rd_kafka_type_t type;
    const char *group;             /* a consumer needs one in order to assign partitions */
    const KafkaProperty *defaults; /* the config may override these; may be NULL */
    const KafkaProperty *fixed;    /* and may not override these; may be NULL */
    /* For a producer. Its opaque is the client's: keep your own state in message->_private. */
    void (*delivered)(rd_kafka_t *handle, const rd_kafka_message_t *message, void *opaque);
    /* For a producer, on the thread that polls it: a broker will read no request for so long. */
    KafkaThrottle *throttle;
    GCancellable *cancellable; /* shortens the waits below; may be NULL */
} KafkaOptions;

/* For a client that asks for other groups' offsets; it never joins. Without a group of its own,
 * librdkafka crashes when such a request finds that the coordinator has moved. */
#define KAFKA_ADMIN_GROUP "ward-admin"

typedef struct KafkaClient KafkaClient;

/* Borrows the cluster. Does not wait for a broker; a bad property is ERROR_INVALID. */
KafkaClient *kafka_client_new(const ClusterConfig *cluster, const KafkaOptions *options,
                              GError **error);
void kafka_client_free(KafkaClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KafkaClient, kafka_client_free)

/* Borrowed. Never give it to rd_kafka_poll_set_consumer(): the calls below poll its main queue. */
rd_kafka_t *kafka_client_handle(const KafkaClient *client);

/* The id in the latest metadata, or NULL. Owned by the caller. */
char *kafka_client_identity(const KafkaClient *client);

/* Fails with ERROR_UNAVAILABLE when the latest metadata is not that of the cluster's `identity`.
 * Asking for metadata or offsets includes this. */
bool kafka_client_confirm(const KafkaClient *client, GError **error);

/* Whether that fails, or the client has ever heard from two clusters. What it has read or sent may
 * then be the wrong one's. */
bool kafka_client_strayed(const KafkaClient *client);

/* Sets an error such as "cluster default: cannot list topics: ...", with the last problem and a
 * hint, and returns false. It is ERROR_REFUSED for an ACL, ERROR_NOT_FOUND for a missing topic, and
 * otherwise ERROR_UNAVAILABLE. `doing` is "list topics" there. */
bool kafka_client_fail(KafkaClient *client, const char *doing, rd_kafka_resp_err_t code,
                       GError **error);

/* Of one topic, or of all when it is NULL. A topic's own error is left in the result. Gives up on
 * a broker that refuses after two seconds, and on a silent one after eight. */
KafkaMetadata *kafka_client_metadata(KafkaClient *client, const char *topic, GError **error);

/* Replaces each offset, which is RD_KAFKA_OFFSET_BEGINNING, RD_KAFKA_OFFSET_END or a time in
 * milliseconds, with the one that it stands for; -1 for a time that no record has reached. A
 * partition's own error is left in it. The end is that of the client's isolation level. */
bool kafka_client_offsets(KafkaClient *client, KafkaPartitions *partitions, GError **error);

/* The same in one try, which changes nothing if it fails. */
rd_kafka_resp_err_t kafka_client_offsets_once(KafkaClient *client, KafkaPartitions *partitions,
                                              int timeout_ms);

/* Fills in what the client's group has committed: negative where it has nothing. */
bool kafka_client_committed(KafkaClient *client, KafkaPartitions *partitions, GError **error);

/* Starts a request for another group's offsets (NULL partitions: all). librdkafka aborts if such a
 * request times out before its coordinator is found (its issue 4605), so this one has an hour. A
 * caller that stops waiting for the reply must free the client. */
void kafka_client_ask_group(KafkaClient *client, const char *group,
                            const KafkaPartitions *partitions, rd_kafka_queue_t *replies);

/* A copy of a consumed message, owned by the caller; NULL if its headers cannot be parsed. */
Record *kafka_client_record(const rd_kafka_message_t *message);

/* Whether the code says that an ACL refused the request. */
bool kafka_is_denied(rd_kafka_resp_err_t code);
