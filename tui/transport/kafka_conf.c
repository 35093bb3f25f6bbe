#include "kafka_conf.h"

#include "ward/core/names.h"
#include "ward/io/log.h"

#include <string.h>

static const KafkaProperty common_defaults[] = {
    {"client.id", "ward"},
    {"socket.keepalive.enable", "true"},
    {"socket.nagle.disable", "true"},
    {"reconnect.backoff.max.ms", "2000"},
    {"log.thread.name", "false"},
    {0},
};

static const KafkaProperty consumer_defaults[] = {
    {"queued.max.messages.kbytes", "32768"},
    {"fetch.max.bytes", "16777216"},
    {"fetch.wait.max.ms", "100"},
    {"fetch.error.backoff.ms", "200"},
    {0},
};

static const KafkaProperty producer_defaults[] = {
    {"queue.buffering.max.kbytes", "65536"},
    {0},
};

static const KafkaProperty consumer_fixed[] = {
    {"allow.auto.create.topics", "false"},
    {"auto.offset.reset", "error"},
    {"enable.auto.commit", "false"},
    {"enable.auto.offset.store", "false"},
    {"enable.partition.eof", "true"},
    {"isolation.level", "read_committed"},
    {0},
};

static const KafkaProperty producer_fixed[] = {
    {"allow.auto.create.topics", "false"},   {"acks", "all"},
    {"enable.idempotence", "true"},          {"partitioner", "murmur2_random"},
    {"delivery.report.only.error", "false"}, {0},
};

/* Other names for the above, and what would make a client someone else or silence it. */
static const char *const reserved[] = {
    "request.required.acks",
    "auto.commit.enable",
    "group.id",
    "group.instance.id",
    "group.protocol",
    "transactional.id",
    "log.queue",
    "log_level",
    NULL,
};

static bool has_property(const KafkaProperty *properties, const char *name)
{
    for (; properties && properties->name; properties++) {
        if (strcmp(properties->name, name) == 0)
            return true;
    }
    return false;
}

bool kafka_conf_ignores(const char *property)
{
    static const char prefix[] = "topic.";
    const char *name = property + (g_str_has_prefix(property, prefix) ? strlen(prefix) : 0);
    return has_property(consumer_fixed, name) || has_property(producer_fixed, name) ||
           names_find(reserved, name) >= 0;
}

static bool set(rd_kafka_conf_t *conf, const char *name, const char *value, GError **error)
{
    char problem[512];
    const rd_kafka_conf_res_t result =
        rd_kafka_conf_set(conf, name, value, problem, sizeof problem);
    if (result == RD_KAFKA_CONF_OK)
        return true;
    g_autofree char *redacted = log_redact(problem);
    return error_set(error, ERROR_INVALID,
                     "Kafka property %s: %s\n"
                     "hint: ward takes librdkafka's properties, which its CONFIGURATION.md lists",
                     name,
                     result == RD_KAFKA_CONF_UNKNOWN ? "there is none of that name" : redacted);
}

static bool set_all(rd_kafka_conf_t *conf, const KafkaProperty *properties, GError **error)
{
    for (; properties && properties->name; properties++) {
        if (!set(conf, properties->name, properties->value, error))
            return false;
    }
    return true;
}

static bool set_configured(rd_kafka_conf_t *conf, const ClusterConfig *cluster, GError **error)
{
    for (guint i = 0; cluster->properties && i < cluster->properties->len; i++) {
        const ConfigPair *pair = &g_array_index(cluster->properties, ConfigPair, i);
        if (kafka_conf_ignores(pair->name) || set(conf, pair->name, pair->value, error))
            continue;
        if (pair->line > 0)
            g_prefix_error(error, "line %d of the config: ", pair->line);
        return false;
    }
    return set(conf, "bootstrap.servers", cluster->brokers, error);
}

rd_kafka_conf_t *kafka_conf_new(const ClusterConfig *cluster, const KafkaOptions *options,
                                GError **error)
{
    const bool consumes = options->type == RD_KAFKA_CONSUMER;
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    /* Known from librdkafka 2.2. Without it, a full queue stops fetching for a second. */
    if (consumes)
        set(conf, "fetch.queue.backoff.ms", "10", NULL);
    if (set_all(conf, common_defaults, error) &&
        set_all(conf, consumes ? consumer_defaults : producer_defaults, error) &&
        set_all(conf, options->defaults, error) && set_configured(conf, cluster, error) &&
        set_all(conf, consumes ? consumer_fixed : producer_fixed, error) &&
        set_all(conf, options->fixed, error) &&
        (!options->group || set(conf, "group.id", options->group, error)))
        return conf;
    rd_kafka_conf_destroy(conf);
    return NULL;
}
