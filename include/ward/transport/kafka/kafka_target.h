/* A Kafka topic as a target. kafka_target.c sends, and kafka_inspect*.c read. */
#pragma once

#include "ward/transport/kafka/kafka_leaders.h"
#include "ward/transport/target.h"

/* The clients that one cluster's targets share, each made on first use. */
typedef struct {
    KafkaThrottle throttle;
    const ClusterConfig *cluster;
    KafkaClient *producer;
    KafkaClient *reader; /* in no group; sees uncommitted records */
    KafkaClient *admin;  /* asks for settings, and for the offsets of any group */
    bool lacks_admin;    /* the broker answers no admin requests, as the embedded one */
    KafkaClient *asker;  /* looks up offsets, uncommitted records included */
    KafkaLeaders *leaders;
    GCancellable *reads_end; /* shortens the waits of all but the producer; borrowed, or NULL */

    Target *sending;         /* borrowed, during a send */
    Instant throttled_until; /* monotonic */
    gsize window_bytes;      /* the most in one wave; it follows the throttle */
} KafkaLink;

KafkaLink *kafka_link_new(const ClusterConfig *cluster);
void kafka_link_free(KafkaLink *link);

/* Borrowed. */
KafkaClient *kafka_link_reader(KafkaLink *link, GError **error);
KafkaClient *kafka_link_asker(KafkaLink *link, GError **error);
KafkaClient *kafka_link_admin(KafkaLink *link, GError **error);

typedef struct {
    Target target;
    KafkaLink *link;     /* borrowed */
    gsize wave_bytes;    /* shrinks when the topic refuses a request as too large */
    const char *trouble; /* as in the latest TargetExtent */
} KafkaTarget;

Target *kafka_target_new(KafkaLink *link, const char *topic);

/* The topic's partitions, in order, each with this offset. */
KafkaPartitions *kafka_inspect_partitions(KafkaClient *client, const char *topic, int64_t offset,
                                          GError **error);

/* The ops of the same names. */
GArray *kafka_inspect_starts(Target *target, GError **error);
GArray *kafka_inspect_ends(Target *target, GError **error);
bool kafka_inspect_extent(Target *target, TargetExtent *extent, GError **error);
GArray *kafka_inspect_since(Target *target, Instant time, GError **error);
GArray *kafka_inspect_committed(Target *target, const char *reader, GError **error);
bool kafka_inspect_scan(Target *target, const GArray *from, const GArray *to, ScanVisitor *visitor,
                        GError **error);
GStrv kafka_inspect_readers(Target *target, guint *hidden, GError **error);
bool kafka_inspect_facts(Target *target, TargetFacts *facts, GError **error);
