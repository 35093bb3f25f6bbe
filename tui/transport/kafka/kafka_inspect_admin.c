/* What only admin requests can tell of a target topic: its settings, who reads it, and how far. */
#include "ward/core/text.h"
#include "ward/transport/kafka/kafka_target.h"

#include <string.h>

enum {
    ADMIN_TIMEOUT_MS = 4000,
    GROUPS_AT_ONCE = 50,
    NAME_MAX_BYTES = 255,
    /* The limit is on a whole batch: its 61 bytes of header, and the lengths inside a record. */
    BATCH_OVERHEAD = 160,
};

typedef rd_kafka_event_t KafkaEvent;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KafkaEvent, rd_kafka_event_destroy)

typedef struct {
    KafkaLink *link;
    KafkaClient *client;
    rd_kafka_t *handle;
    rd_kafka_AdminOptions_t *options;
    rd_kafka_queue_t *replies;
    bool abandoned; /* a request may be unanswered, so the client must go */
} Admin;

static void admin_clear(Admin *admin)
{
    g_clear_pointer(&admin->options, rd_kafka_AdminOptions_destroy);
    g_clear_pointer(&admin->replies, rd_kafka_queue_destroy);
    if (admin->abandoned)
        g_clear_pointer(&admin->link->admin, kafka_client_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Admin, admin_clear)

static bool admin_open(Admin *admin, Target *target, GError **error)
{
    admin->link = ((KafkaTarget *)target)->link;
    admin->client = kafka_link_admin(admin->link, error);
    if (!admin->client)
        return false;
    admin->handle = kafka_client_handle(admin->client);
    admin->options = rd_kafka_AdminOptions_new(admin->handle, RD_KAFKA_ADMIN_OP_ANY);
    admin->replies = rd_kafka_queue_new(admin->handle);
    char problem[128];
    rd_kafka_AdminOptions_set_request_timeout(admin->options, ADMIN_TIMEOUT_MS, problem,
                                              sizeof problem);
    return true;
}

static bool admin_fail(const Admin *admin, const char *doing, rd_kafka_resp_err_t code,
                       GError **error)
{
    admin->link->lacks_admin = code == RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE;
    if (admin->link->lacks_admin)
        return error_set(error, ERROR_FAILED, "this broker cannot %s", doing);
    return kafka_client_fail(admin->client, doing, code, error);
}

static KafkaEvent *admin_reply(const Admin *admin, const char *doing, GError **error)
{
    g_autoptr(KafkaEvent) event = rd_kafka_queue_poll(admin->replies, 2 * ADMIN_TIMEOUT_MS);
    const rd_kafka_resp_err_t code =
        event ? rd_kafka_event_error(event) : RD_KAFKA_RESP_ERR__TIMED_OUT;
    if (!code)
        return g_steal_pointer(&event);
    admin_fail(admin, doing, code, error);
    return NULL;
}

static void read_settings(const rd_kafka_ConfigResource_t *resource, TargetFacts *facts)
{
    size_t count = 0;
    const rd_kafka_ConfigEntry_t **settings = rd_kafka_ConfigResource_configs(resource, &count);
    for (size_t i = 0; i < count; i++) {
        const char *name = rd_kafka_ConfigEntry_name(settings[i]);
        const char *value = rd_kafka_ConfigEntry_value(settings[i]);
        if (value && g_str_equal(name, "max.message.bytes"))
            facts->size_limit = MAX(0, g_ascii_strtoll(value, NULL, 10) - BATCH_OVERHEAD);
        else if (value && g_str_equal(name, "cleanup.policy"))
            facts->compacted = strstr(value, "compact") != NULL;
    }
}

bool kafka_inspect_facts(Target *target, TargetFacts *facts, GError **error)
{
    static const char doing[] = "describe a topic's settings";
    *facts = (TargetFacts){.size_limit = NONE};
    g_auto(Admin) admin = {0};
    if (!admin_open(&admin, target, error))
        return false;
    g_autoptr(KafkaMetadata) metadata = kafka_client_metadata(admin.client, target->name, error);
    if (!metadata)
        return false;
    /* The broker that just answered can; by default the request waits for a controller, which may
     * be absent. */
    char problem[128];
    if (metadata->broker_cnt > 0)
        rd_kafka_AdminOptions_set_broker(admin.options,
                                         metadata->orig_broker_id >= 0 ? metadata->orig_broker_id
                                                                       : metadata->brokers[0].id,
                                         problem, sizeof problem);
    rd_kafka_ConfigResource_t *asked =
        rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, target->name);
    rd_kafka_DescribeConfigs(admin.handle, &asked, 1, admin.options, admin.replies);
    rd_kafka_ConfigResource_destroy(asked);
    g_autoptr(KafkaEvent) event = admin_reply(&admin, doing, error);
    if (!event)
        return false;

    size_t count = 0;
    const rd_kafka_ConfigResource_t **resources = rd_kafka_DescribeConfigs_result_resources(
        rd_kafka_event_DescribeConfigs_result(event), &count);
    const rd_kafka_resp_err_t code =
        count == 1 ? rd_kafka_ConfigResource_error(resources[0]) : RD_KAFKA_RESP_ERR__BAD_MSG;
    if (code)
        return admin_fail(&admin, doing, code, error);
    /* A connection that had just dropped also looks like a broker without the request. */
    admin.link->lacks_admin = false;
    read_settings(resources[0], facts);
    return true;
}

static GStrv list_groups(const Admin *admin, GError **error)
{
    static const char doing[] = "list consumer groups";
    /* librdkafka 2.0.2 leaks when this request is unsupported. */
    if (admin->link->lacks_admin) {
        admin_fail(admin, doing, RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE, error);
        return NULL;
    }
    rd_kafka_ListConsumerGroups(admin->handle, admin->options, admin->replies);
    g_autoptr(KafkaEvent) event = admin_reply(admin, doing, error);
    if (!event)
        return NULL;
    const rd_kafka_ListConsumerGroups_result_t *result =
        rd_kafka_event_ListConsumerGroups_result(event);
    size_t count = 0;
    const rd_kafka_error_t **failures = rd_kafka_ListConsumerGroups_result_errors(result, &count);
    if (count > 0) {
        admin_fail(admin, doing, rd_kafka_error_code(failures[0]), error);
        return NULL;
    }
    const rd_kafka_ConsumerGroupListing_t **groups =
        rd_kafka_ListConsumerGroups_result_valid(result, &count);
    GStrv names = g_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++)
        names[i] = g_strdup(rd_kafka_ConsumerGroupListing_group_id(groups[i]));
    return names;
}

static bool has_committed(const KafkaPartitions *partitions)
{
    for (int i = 0; partitions && i < partitions->cnt; i++) {
        if (partitions->elems[i].offset >= 0)
            return true;
    }
    return false;
}

/* The next answer to kafka_client_ask_group(). *group belongs to *event, and is NULL on an error.
 */
static rd_kafka_resp_err_t await_group(Admin *admin, KafkaEvent **event,
                                       const rd_kafka_group_result_t **group)
{
    *event = rd_kafka_queue_poll(admin->replies, 2 * ADMIN_TIMEOUT_MS);
    rd_kafka_resp_err_t code = *event ? rd_kafka_event_error(*event) : RD_KAFKA_RESP_ERR__TIMED_OUT;
    size_t count = 0;
    const rd_kafka_group_result_t **groups =
        code ? NULL
             : rd_kafka_ListConsumerGroupOffsets_result_groups(
                   rd_kafka_event_ListConsumerGroupOffsets_result(*event), &count);
    if (!code)
        code = count == 1 ? rd_kafka_error_code(rd_kafka_group_result_error(groups[0]))
                          : RD_KAFKA_RESP_ERR__BAD_MSG;
    *group = code ? NULL : groups[0];
    /* A client also remembers a coordinator that has moved. */
    admin->abandoned =
        code && !kafka_is_denied(code) && code != RD_KAFKA_RESP_ERR_GROUP_ID_NOT_FOUND;
    return code;
}

GArray *kafka_inspect_committed(Target *target, const char *reader, GError **error)
{
    g_auto(Admin) admin = {0};
    if (!admin_open(&admin, target, error))
        return NULL;
    g_autoptr(GError) failure = NULL;
    g_autoptr(KafkaPartitions) partitions =
        kafka_inspect_partitions(admin.client, target->name, RD_KAFKA_OFFSET_INVALID, &failure);
    /* Its questions may be going to a frozen broker. */
    admin.abandoned = error_is(failure, ERROR_UNAVAILABLE);
    if (!partitions) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    kafka_client_ask_group(admin.client, reader, partitions, admin.replies);
    g_autoptr(KafkaEvent) event = NULL;
    const rd_kafka_group_result_t *group = NULL;
    rd_kafka_resp_err_t code = await_group(&admin, &event, &group);
    const KafkaPartitions *answers = group ? rd_kafka_group_result_partitions(group) : NULL;
    g_autoptr(GArray) positions = positions_new((guint)partitions->cnt, NONE);
    for (int i = 0; answers && !code && i < answers->cnt; i++) {
        const rd_kafka_topic_partition_t *answer = &answers->elems[i];
        code = answer->err;
        if (answer->partition >= 0 && answer->partition < partitions->cnt)
            g_array_index(positions, int64_t, answer->partition) = MAX(answer->offset, NONE);
    }
    /* A share group has no offsets to show. */
    if (!code || code == RD_KAFKA_RESP_ERR_GROUP_ID_NOT_FOUND)
        return g_steal_pointer(&positions);
    kafka_client_fail(admin.client, "read a group's offsets", code, error);
    return NULL;
}

static bool take_reader(Admin *admin, GStrvBuilder *readers, guint *hidden, GError **error)
{
    g_autoptr(KafkaEvent) event = NULL;
    const rd_kafka_group_result_t *group = NULL;
    const rd_kafka_resp_err_t code = await_group(admin, &event, &group);
    *hidden += kafka_is_denied(code);
    /* Share and streams groups are listed too, and a group may have gone since. */
    if (!group)
        return !admin->abandoned || admin_fail(admin, "read a group's offsets", code, error);
    if (has_committed(rd_kafka_group_result_partitions(group))) {
        g_autofree char *name = text_clean(rd_kafka_group_result_name(group), -1, NAME_MAX_BYTES);
        g_strv_builder_add(readers, name);
    }
    return true;
}

/* A reader is a group that has committed an offset in the topic, running or not. */
GStrv kafka_inspect_readers(Target *target, guint *hidden, GError **error)
{
    *hidden = 0;
    g_auto(Admin) admin = {0};
    if (!admin_open(&admin, target, error))
        return NULL;
    g_autoptr(KafkaPartitions) partitions =
        kafka_inspect_partitions(admin.client, target->name, RD_KAFKA_OFFSET_INVALID, error);
    g_auto(GStrv) groups = partitions ? list_groups(&admin, error) : NULL;
    if (!groups)
        return NULL;

    g_autoptr(GStrvBuilder) readers = g_strv_builder_new();
    for (guint asked = 0, answered = 0; groups[answered]; answered++) {
        for (; groups[asked] && asked < answered + GROUPS_AT_ONCE; asked++)
            kafka_client_ask_group(admin.client, groups[asked], partitions, admin.replies);
        if (!take_reader(&admin, readers, hidden, error))
            return NULL;
    }
    return g_strv_builder_end(readers);
}
