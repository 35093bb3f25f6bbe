/* Retention and other hospitals come from admin requests, which a broker may lack or deny. They
 * are then left unknown. */
#include "kafka_survey.h"

#include "kafka_topics.h"
#include "ward/core/text.h"

#include <string.h>

enum { ADMIN_TIMEOUT_MS = 3000 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(rd_kafka_event_t, rd_kafka_event_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rd_kafka_queue_t, rd_kafka_queue_destroy)

static Surveyed *find_topic(const Rows *topics, const char *name)
{
    for (guint i = topics->len; i-- > 0;) {
        if (strcmp(surveyed_at(topics, i)->name, name) == 0)
            return surveyed_at(topics, i);
    }
    return NULL;
}

static Surveyed *add_topic(Rows *topics, const char *name)
{
    Surveyed *topic = surveyed_new();
    topic->name = g_strdup(name);
    topic->partitions = topic->records = 0;
    topic->hospitals = g_new0(char *, 1);
    g_ptr_array_add(topics, topic);
    return topic;
}

static void add_lanes(Rows *topics, const GArray *lanes)
{
    Surveyed *topic = NULL;
    for (guint i = 0; i < lanes->len; i++) {
        const LaneExtent *lane = &g_array_index(lanes, LaneExtent, i);
        if (!topic || lane->name.lane == 0)
            topic = add_topic(topics, lane->name.name);
        topic->partitions++;
        topic->records += lane->end - lane->first;
        if (lane->end == NONE && !topic->problem)
            topic->problem = g_strdup(lane->trouble);
    }
}

static void add_absent(Rows *topics, const GArray *absent)
{
    for (guint i = 0; i < absent->len; i++) {
        const AbsentTopic *topic = &g_array_index(absent, AbsentTopic, i);
        add_topic(topics, topic->name)->problem =
            g_strdup(topic->code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED
                         ? "an ACL hides it from this Kafka user"
                         : "it does not exist");
    }
}

static void add_copies(Rows *topics, const GArray *copies)
{
    for (guint i = 0; i < copies->len; i++) {
        const CopiedTopic *copy = &g_array_index(copies, CopiedTopic, i);
        Surveyed *topic = add_topic(topics, copy->name);
        topic->left_out = true;
        topic->warning = g_strdup_printf(
            "left out as MirrorMaker's copy from cluster %s; to read it, name it in topics",
            copy->alias);
    }
}

/* NULL when the request failed. */
static rd_kafka_event_t *await_answer(rd_kafka_queue_t *queue)
{
    g_autoptr(rd_kafka_event_t) event = rd_kafka_queue_poll(queue, ADMIN_TIMEOUT_MS);
    return event && !rd_kafka_event_error(event) ? g_steal_pointer(&event) : NULL;
}

static void take_settings(Surveyed *topic, const rd_kafka_ConfigResource_t *resource)
{
    size_t count = 0;
    const rd_kafka_ConfigEntry_t **entries = rd_kafka_ConfigResource_configs(resource, &count);
    gint64 milliseconds = NONE;
    gint64 bytes = NONE;
    const char *policy = "delete";
    for (size_t i = 0; i < count; i++) {
        const char *name = rd_kafka_ConfigEntry_name(entries[i]);
        const char *value = rd_kafka_ConfigEntry_value(entries[i]);
        if (value && strcmp(name, "retention.ms") == 0)
            g_ascii_string_to_signed(value, 10, 0, INT64_MAX / 1000, &milliseconds, NULL);
        else if (value && strcmp(name, "retention.bytes") == 0)
            g_ascii_string_to_signed(value, 10, 0, INT64_MAX, &bytes, NULL);
        else if (value && strcmp(name, "cleanup.policy") == 0)
            policy = value;
    }
    topic->described = count > 0;
    topic->retention =
        strstr(policy, "delete") && milliseconds != NONE ? milliseconds * 1000 : NONE;
    g_autofree char *size = bytes != NONE ? text_size((guint64)bytes) : NULL;
    if (strstr(policy, "compact"))
        topic->warning = g_strdup("it is compacted, so a key's unread letters can vanish with no "
                                  "gap to show it; set cleanup.policy=delete");
    else if (size)
        topic->warning = g_strdup_printf("retention.bytes keeps %s a partition, so a burst can "
                                         "push out unread letters; set it to -1",
                                         size);
}

/* False when the broker does not answer admin requests. */
static bool read_settings(Rows *topics, KafkaClient *client)
{
    rd_kafka_t *handle = kafka_client_handle(client);
    g_autoptr(KafkaMetadata) metadata =
        kafka_client_metadata(client, surveyed_at(topics, 0)->name, NULL);
    if (!metadata)
        return false;
    /* By default the request waits for a controller, which may be absent. This broker answers. */
    rd_kafka_AdminOptions_t *options = rd_kafka_AdminOptions_new(handle, RD_KAFKA_ADMIN_OP_ANY);
    char problem[128];
    const bool is_listed = metadata->orig_broker_id >= 0 || metadata->broker_cnt == 0;
    rd_kafka_AdminOptions_set_broker(options,
                                     is_listed ? metadata->orig_broker_id : metadata->brokers[0].id,
                                     problem, sizeof problem);
    g_autofree rd_kafka_ConfigResource_t **asked = g_new(rd_kafka_ConfigResource_t *, topics->len);
    for (guint i = 0; i < topics->len; i++)
        asked[i] =
            rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, surveyed_at(topics, i)->name);
    g_autoptr(rd_kafka_queue_t) queue = rd_kafka_queue_new(handle);
    rd_kafka_DescribeConfigs(handle, asked, topics->len, options, queue);
    rd_kafka_AdminOptions_destroy(options);
    rd_kafka_ConfigResource_destroy_array(asked, topics->len);

    g_autoptr(rd_kafka_event_t) answer = await_answer(queue);
    size_t count = 0;
    const rd_kafka_ConfigResource_t **resources =
        answer ? rd_kafka_DescribeConfigs_result_resources(
                     rd_kafka_event_DescribeConfigs_result(answer), &count)
               : NULL;
    for (size_t i = 0; resources && i < count; i++) {
        Surveyed *topic = find_topic(topics, rd_kafka_ConfigResource_name(resources[i]));
        if (topic)
            take_settings(topic, resources[i]);
    }
    return answer != NULL;
}

static void add_hospital(Surveyed *topic, const char *group)
{
    if (!topic || g_strv_contains((const char *const *)topic->hospitals, group))
        return;
    const guint count = g_strv_length(topic->hospitals);
    topic->hospitals = g_renew(char *, topic->hospitals, count + 2);
    topic->hospitals[count] = g_strdup(group);
    topic->hospitals[count + 1] = NULL;
}

static void read_hospital(Rows *topics, KafkaClient *client, const char *group)
{
    g_autoptr(rd_kafka_queue_t) queue = rd_kafka_queue_new(kafka_client_handle(client));
    kafka_client_ask_group(client, group, NULL, queue);

    g_autoptr(rd_kafka_event_t) answer = await_answer(queue);
    size_t count = 0;
    const rd_kafka_group_result_t **results =
        answer ? rd_kafka_ListConsumerGroupOffsets_result_groups(
                     rd_kafka_event_ListConsumerGroupOffsets_result(answer), &count)
               : NULL;
    const KafkaPartitions *offsets =
        results && count ? rd_kafka_group_result_partitions(*results) : NULL;
    for (int i = 0; offsets && i < offsets->cnt; i++) {
        if (offsets->elems[i].offset >= 0)
            add_hospital(find_topic(topics, offsets->elems[i].topic), group);
    }
}

static void read_hospitals(Rows *topics, KafkaClient *client, const char *own_group)
{
    rd_kafka_t *handle = kafka_client_handle(client);
    g_autoptr(rd_kafka_queue_t) queue = rd_kafka_queue_new(handle);
    rd_kafka_ListConsumerGroups(handle, NULL, queue);
    g_autoptr(rd_kafka_event_t) answer = await_answer(queue);
    size_t count = 0;
    const rd_kafka_ConsumerGroupListing_t **groups =
        answer ? rd_kafka_ListConsumerGroups_result_valid(
                     rd_kafka_event_ListConsumerGroups_result(answer), &count)
               : NULL;
    for (size_t i = 0; groups && i < count; i++) {
        const char *group = rd_kafka_ConsumerGroupListing_group_id(groups[i]);
        if (g_regex_match_simple("^ward-[0-9a-f]{12}$", group, G_REGEX_RAW, 0) &&
            g_strcmp0(group, own_group) != 0)
            read_hospital(topics, client, group);
    }
}

Rows *kafka_survey(const ClusterConfig *cluster, const char *own_group, GCancellable *cancellable,
                   GError **error)
{
    const KafkaOptions options = {
        .type = RD_KAFKA_CONSUMER, .group = KAFKA_ADMIN_GROUP, .cancellable = cancellable};
    g_autoptr(KafkaClient) client = kafka_client_new(cluster, &options, error);
    g_autoptr(KafkaTopics) found =
        client ? kafka_topics_list(client, cluster->topics, error) : NULL;
    if (!found || !kafka_topics_measure(found, client, error))
        return NULL;
    Rows *topics = rows_new();
    add_lanes(topics, found->lanes);
    /* librdkafka 2.0.2 leaks when it asks for groups where that is unsupported. */
    if (topics->len > 0 && read_settings(topics, client))
        read_hospitals(topics, client, own_group);
    add_absent(topics, found->absent);
    add_copies(topics, found->copies);
    return topics;
}

Rows *kafka_survey_settings(const ClusterConfig *cluster, GCancellable *cancellable, GError **error)
{
    const KafkaOptions options = {.type = RD_KAFKA_CONSUMER, .cancellable = cancellable};
    g_autoptr(KafkaClient) client = kafka_client_new(cluster, &options, error);
    g_autoptr(KafkaTopics) found =
        client ? kafka_topics_list(client, cluster->topics, error) : NULL;
    if (!found)
        return NULL;
    Rows *topics = rows_new();
    add_lanes(topics, found->lanes);
    if (topics->len > 0)
        read_settings(topics, client);
    add_copies(topics, found->copies);
    return topics;
}

bool kafka_survey_group(const ClusterConfig *cluster, const char *group, const char *topic,
                        GCancellable *cancellable, GError **error)
{
    const KafkaOptions options = {
        .type = RD_KAFKA_CONSUMER, .group = group, .cancellable = cancellable};
    g_autoptr(KafkaClient) client = kafka_client_new(cluster, &options, error);
    g_autoptr(KafkaPartitions) asked = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(asked, topic, 0);
    return client && kafka_client_committed(client, asked, error);
}

bool kafka_survey_producer(const ClusterConfig *cluster, GError **error)
{
    const KafkaOptions options = {.type = RD_KAFKA_PRODUCER};
    g_autoptr(KafkaClient) client = kafka_client_new(cluster, &options, error);
    return client != NULL;
}
