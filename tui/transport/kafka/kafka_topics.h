/* Which of a cluster's topics the config means, and how much they hold. */
#pragma once

#include "ward/transport/kafka/kafka_leaders.h"
#include "ward/transport/source.h"

typedef struct {
    const char *name;         /* interned */
    rd_kafka_resp_err_t code; /* why the broker does not list it */
} AbsentTopic;

/* A topic that matches, but that MirrorMaker fills from another cluster. Both are interned. */
typedef struct {
    const char *name;
    const char *alias; /* MirrorMaker's name for that cluster */
} CopiedTopic;

typedef struct {
    GArray *lanes;   /* of LaneExtent, by topic and partition */
    GArray *leaders; /* of int32_t, one for each lane */
    GArray *absent;  /* of AbsentTopic: those that the config names, and the broker does not list */
    GArray *copies;  /* of CopiedTopic, which are left out */
    KafkaMetadata *metadata;
} KafkaTopics;

/* With extents of NONE. */
KafkaTopics *kafka_topics_list(KafkaClient *client, const char *const *wanted, GError **error);
void kafka_topics_free(KafkaTopics *topics);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KafkaTopics, kafka_topics_free)

/* Renews the extents. */
bool kafka_topics_renew(KafkaTopics *topics, KafkaLeaders *leaders, GError **error);

/* The same, for a single look. */
bool kafka_topics_measure(KafkaTopics *topics, KafkaClient *client, GError **error);

/* Whether a lane is out of reach, as when its topic went or its leader moved since the listing. */
bool kafka_topics_are_stale(const KafkaTopics *topics);

/* The lanes as a list in which each has that offset. */
KafkaPartitions *kafka_topics_partitions(const LaneExtent *lanes, guint count, int64_t offset);
