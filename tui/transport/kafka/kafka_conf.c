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
    {"check.crcs", "true"},
    {0},
};

static const KafkaProperty producer_defaults[] = {
    {"linger.ms", "50"},
    {"message.max.bytes", "1000000000"},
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
    {"allow.auto.create.topics", "false"},
    {"acks", "all"},
    {"enable.idempotence", "true"},
    {"partitioner", "murmur2_random"},
    {"delivery.report.only.error", "false"},
    /* Less than TARGET_SEND_TIMEOUT: librdkafka looks for timed-out messages once a second. */
    {"message.timeout.ms", "8000"},
    {"queue.buffering.max.kbytes", "1000000"},
    /* A broker that throttles reads a waiting request late, even after the client has gone. It
     * announces that time only for the next one. */
    {"max.in.flight", "1"},
    {0},
};

/* Those that KafkaOptions.fixed sets for one client, and the config for the others. */
static const KafkaProperty partly_fixed[] = {
    {"fetch.wait.max.ms", "in searches of a target"},
    {"receive.message.max.bytes", "in intake, where a larger record would block its partition"},
    {0},
};

/* Other names for the above, and what would make a client someone else or silence it. */
static const char *const reserved[] = {
    "request.required.acks",
    "auto.commit.enable",
    "delivery.timeout.ms",
    "max.in.flight.requests.per.connection",
    "session.timeout.ms",
    "group.id",
    "group.instance.id",
    "group.protocol",
    "transactional.id",
    "log.queue",
    "log_level",
    NULL,
};

static const char *value_in(const KafkaProperty *properties, const char *name)
{
    for (; properties->name; properties++) {
        if (strcmp(properties->name, name) == 0)
            return properties->value;
    }
    return NULL;
}

static const char *plain_name(const char *property)
{
    static const char prefix[] = "topic.";
    return property + (g_str_has_prefix(property, prefix) ? strlen(prefix) : 0);
}

static const char *fixed_value(const char *property)
{
    const char *value = value_in(consumer_fixed, plain_name(property));
    return value ? value : value_in(producer_fixed, plain_name(property));
}

static bool is_ignored(const char *property)
{
    return fixed_value(property) || names_find(reserved, plain_name(property)) >= 0;
}

GStrv kafka_conf_overrides(const ClusterConfig *cluster)
{
    g_autoptr(GStrvBuilder) sentences = g_strv_builder_new();
    for (guint i = 0; cluster->properties && i < cluster->properties->len; i++) {
        const ConfigPair *pair = &g_array_index(cluster->properties, ConfigPair, i);
        const char *fixed = fixed_value(pair->name);
        const char *where = value_in(partly_fixed, pair->name);
        if (fixed ? g_ascii_strcasecmp(fixed, pair->value) == 0 : !where && !is_ignored(pair->name))
            continue;
        g_autofree char *detail = fixed   ? g_strconcat(": ward uses ", fixed, NULL)
                                  : where ? g_strconcat(" ", where, NULL)
                                          : g_strdup("");
        g_autofree char *sentence =
            g_strdup_printf("the Kafka property %s is ignored%s", pair->name, detail);
        g_strv_builder_add(sentences, sentence);
    }
    return g_strv_builder_end(sentences);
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

static bool set_configured(rd_kafka_conf_t *conf, const ClusterConfig *cluster, bool consumes,
                           GError **error)
{
    for (guint i = 0; cluster->properties && i < cluster->properties->len; i++) {
        const ConfigPair *pair = &g_array_index(cluster->properties, ConfigPair, i);
        /* It limits what is sent. A consumer would only refuse to fetch less at a time. */
        if (consumes && strcmp(pair->name, "message.max.bytes") == 0)
            continue;
        /* They go with the command's token, and a librdkafka without libcurl would refuse them. */
        if (cluster->token_command && strcmp(pair->name, KAFKA_TOKEN_EXTENSIONS) == 0)
            continue;
        if (is_ignored(pair->name) || set(conf, pair->name, pair->value, error))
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
        set_all(conf, options->defaults, error) && set_configured(conf, cluster, consumes, error) &&
        set_all(conf, consumes ? consumer_fixed : producer_fixed, error) &&
        set_all(conf, options->fixed, error) &&
        (!options->group || set(conf, "group.id", options->group, error)))
        return conf;
    rd_kafka_conf_destroy(conf);
    return NULL;
}
