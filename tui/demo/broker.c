#include "broker.h"

#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>

struct Broker {
    rd_kafka_t *owner; /* a cluster must belong to a client, which is otherwise unused */
    rd_kafka_mock_cluster_t *cluster;
};

Broker *broker_new(GError **error)
{
    char complaint[256] = "it cannot listen on a loopback port";
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_log_cb(conf, NULL);
    g_autoptr(Broker) broker = g_new0(Broker, 1);
    broker->owner = rd_kafka_new(RD_KAFKA_PRODUCER, conf, complaint, sizeof complaint);
    if (broker->owner)
        broker->cluster = rd_kafka_mock_cluster_new(broker->owner, 1);
    else
        rd_kafka_conf_destroy(conf);
    if (broker->cluster)
        return g_steal_pointer(&broker);
    error_set(error, ERROR_FAILED, "the embedded broker did not start: %s", complaint);
    return NULL;
}

void broker_free(Broker *broker)
{
    if (!broker)
        return;
    g_clear_pointer(&broker->cluster, rd_kafka_mock_cluster_destroy);
    g_clear_pointer(&broker->owner, rd_kafka_destroy);
    g_free(broker);
}

void broker_add_topic(Broker *broker, const char *name)
{
    rd_kafka_mock_topic_create(broker->cluster, name, BROKER_PARTITIONS, 1);
}

const char *broker_address(const Broker *broker)
{
    return rd_kafka_mock_cluster_bootstraps(broker->cluster);
}
