/* Asking for offsets so that a leader that is down or frozen costs only its own partitions. */
#pragma once

#include "ward/transport/kafka/kafka_client.h"

/* For a client that only asks. librdkafka goes on choosing a frozen broker until a request to it
 * has timed out. */
#define KAFKA_ASKER_DEFAULTS KAFKA_PROPERTIES({"socket.timeout.ms", "4000"})

/* Remembers which brokers are silent. */
typedef struct KafkaLeaders KafkaLeaders;

/* Borrows the client. */
KafkaLeaders *kafka_leaders_new(KafkaClient *client);
void kafka_leaders_free(KafkaLeaders *leaders);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KafkaLeaders, kafka_leaders_free)

/* Appends to `ids` the int32_t leader of each of the topic's partitions in order; -1 for none. */
void kafka_leaders_append(GArray *ids, const rd_kafka_metadata_topic_t *topic);

/* As kafka_client_offsets(), given each partition's leader. One that is out of reach gets an error
 * of its own. */
bool kafka_leaders_offsets(KafkaLeaders *leaders, KafkaMetadata *metadata, const GArray *ids,
                           KafkaPartitions *partitions, GError **error);

/* Says that the partition is out of reach, and whose fault that is. Interned. */
const char *kafka_leaders_blame(KafkaMetadata *metadata, int32_t leader,
                                const rd_kafka_topic_partition_t *partition);
