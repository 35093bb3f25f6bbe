#include "kafka_conf.h"
#include "kafka_source.h"
#include "kafka_survey.h"
#include "ward/core/times.h"
#include "ward/transport/kafka/kafka_target.h"
#include "ward/transport/transport.h"

/* To assign partitions a consumer needs a group, though it neither joins nor commits. */
#define SOME_GROUP "ward-doctor"

static const char *own_group(const Reach *reach)
{
    return reach->hospital ? hospital_group(reach->hospital) : NULL;
}

static char *identify(const Reach *reach, GError **error)
{
    const KafkaOptions options = {.type = RD_KAFKA_CONSUMER, .cancellable = reach->cancellable};
    g_autoptr(KafkaClient) client = kafka_client_new(reach->cluster, &options, error);
    g_autoptr(KafkaMetadata) metadata = client ? kafka_client_metadata(client, NULL, error) : NULL;
    char *given = metadata ? kafka_client_identity(client) : NULL;
    return metadata && !given ? g_strdup("") : given;
}

static Rows *survey(const Reach *reach, bool quick, GError **error)
{
    return quick ? kafka_survey_settings(reach->cluster, reach->cancellable, error)
                 : kafka_survey(reach->cluster, own_group(reach), reach->cancellable, error);
}

static void examine_topic(const Surveyed *topic, bool own_is_known, Examiner *examiner)
{
    if (!topic->problem && !topic->described)
        examiner_find(examiner, HEALTH_WARN, "topics",
                      "%s: its retention and compaction are unknown\n"
                      "hint: let this Kafka user DescribeConfigs on it",
                      topic->name);
    g_autofree char *retention = times_format_duration(topic->retention);
    if (topic->retention != NONE && topic->retention < G_TIME_SPAN_DAY)
        examiner_find(examiner, HEALTH_WARN, "topics",
                      "%s keeps records for only %s, so a longer stop of the workers loses some\n"
                      "hint: raise its retention.ms to a day or more",
                      topic->name, retention);
    for (GStrv other = topic->hospitals; *other; other++)
        examiner_find(examiner, HEALTH_WARN, "topics",
                      "%s has %s, as group %s\n"
                      "hint: if two hospitals replay a record, it is delivered twice",
                      topic->name,
                      own_is_known ? "also been read by another hospital"
                                   : "been read by a hospital, which may be yours",
                      *other);
}

static void examine(const Reach *reach, const Rows *topics, Examiner *examiner)
{
    g_autoptr(GError) error = NULL;
    if (!kafka_survey_producer(reach->cluster, &error))
        examiner_find(examiner, HEALTH_FAIL, "config", "no replay can be sent: %s", error->message);
    g_clear_error(&error);
    const char *group = own_group(reach);
    const Surveyed *first = topics->len > 0 ? surveyed_at(topics, 0) : NULL;
    if (group && first && !first->problem &&
        !kafka_survey_group(reach->cluster, group, first->name, reach->cancellable, &error))
        examiner_find(examiner, HEALTH_WARN, "brokers", "lag monitors cannot follow group %s: %s",
                      group, error->message);
    for (guint i = 0; i < topics->len; i++) {
        if (!surveyed_at(topics, i)->left_out)
            examine_topic(surveyed_at(topics, i), group != NULL, examiner);
    }
}

static Source *open_log(const Reach *reach, GError **error)
{
    return kafka_source_new(reach->cluster, reach->hospital ? own_group(reach) : SOME_GROUP,
                            reach->cancellable, error);
}

typedef struct {
    Link link;
    KafkaLink *clients;
} TopicLink;

static Target *open_topic(Link *link, const char *name)
{
    return kafka_target_new(((TopicLink *)link)->clients, name);
}

static void free_link(Link *link)
{
    kafka_link_free(((TopicLink *)link)->clients);
    g_free(link);
}

static Link *open_link(const Reach *reach)
{
    TopicLink *made = g_new(TopicLink, 1);
    *made = (TopicLink){{open_topic, free_link}, kafka_link_new(reach->cluster)};
    /* Where stopping has no time of grace, nothing is sent whose fate a read must settle. */
    if (reach->cancellable == reach->overdue)
        made->clients->reads_end = reach->overdue;
    return &made->link;
}

const Transport kafka_transport = {
    .name = "kafka",
    .title = "Kafka",
    .noun = "topic",
    .traits = SET_OF(TRAIT_CLUSTERS) | SET_OF(TRAIT_DEFAULT) | SET_OF(TRAIT_LANES),
    /* Its keys may stand in [ward] and in a context too, so the config reads them itself. */
    .section = {.kind = CONFIG_CLUSTER},
    .name_pattern = "[A-Za-z0-9._-]{1,249}",
    .name_hint = "a topic has up to 249 letters, digits, dots, dashes and underscores",
    .identify = identify,
    .survey = survey,
    .overrides = kafka_conf_overrides,
    .examine = examine,
    .open_log = open_log,
    .open_link = open_link,
};
