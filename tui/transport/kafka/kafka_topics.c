#include "kafka_topics.h"

#include <string.h>

/* orders-dlt, orders.DLQ, dlq.orders, dead-letter-topic-orders, and Spring Cloud Stream's
 * error.orders.billing. */
static const char *const usual_names[] = {
    "^(?i)(.*[._-])?(dlt|dlq|dead[._-]?letters?(queue|topic)?)([._-].*)?$",
    "^error\\..+\\..+$",
    NULL,
};

/* `patterns` has a GRegex for each of wanted that is one, and NULL for each name. */
static bool is_wanted(const char *topic, const char *const *wanted, const GPtrArray *patterns)
{
    for (guint i = 0; wanted[i]; i++) {
        const GRegex *pattern = g_ptr_array_index(patterns, i);
        if (pattern ? !g_str_has_prefix(topic, "__") && g_regex_match(pattern, topic, 0, NULL)
                    : strcmp(wanted[i], topic) == 0)
            return true;
    }
    return false;
}

static void free_pattern(gpointer pattern)
{
    if (pattern)
        g_regex_unref(pattern);
}

static int by_topic(gconstpointer a, gconstpointer b)
{
    return strcmp((*(rd_kafka_metadata_topic_t *const *)a)->topic,
                  (*(rd_kafka_metadata_topic_t *const *)b)->topic);
}

/* Of rd_kafka_metadata_topic_t, borrowed. */
static GPtrArray *match_topics(KafkaMetadata *metadata, const char *const *wanted)
{
    g_autoptr(GPtrArray) patterns = g_ptr_array_new_with_free_func(free_pattern);
    for (guint i = 0; wanted[i]; i++)
        g_ptr_array_add(patterns,
                        *wanted[i] == '^' ? g_regex_new(wanted[i], G_REGEX_RAW, 0, NULL) : NULL);
    GPtrArray *matches = g_ptr_array_new();
    for (int i = 0; i < metadata->topic_cnt; i++) {
        if (is_wanted(metadata->topics[i].topic, wanted, patterns))
            g_ptr_array_add(matches, &metadata->topics[i]);
    }
    g_ptr_array_sort(matches, by_topic);
    return matches;
}

/* MirrorMaker calls its copy of a topic ALIAS.TOPIC. A dot proves nothing, but these topics of its
 * own name the alias. Returns the aliases, interned. */
static GPtrArray *find_mirrored(KafkaMetadata *metadata)
{
    g_autoptr(GRegex) internal = g_regex_new(
        "^(?|(.+)\\.checkpoints|mm2-(?:configs|offsets|status|offset-syncs)\\.(.+))\\.internal$",
        G_REGEX_RAW, 0, NULL);
    GPtrArray *aliases = g_ptr_array_new();
    for (int i = 0; i < metadata->topic_cnt; i++) {
        g_autoptr(GMatchInfo) match = NULL;
        if (g_str_has_suffix(metadata->topics[i].topic, ".internal") &&
            g_regex_match(internal, metadata->topics[i].topic, 0, &match)) {
            g_autofree char *alias = g_match_info_fetch(match, 1);
            g_ptr_array_add(aliases, (gpointer)g_intern_string(alias));
        }
    }
    return aliases;
}

/* On purpose: by its name, or by a pattern that starts with the alias. */
static bool is_asked_for(const char *topic, const char *alias, const char *const *wanted)
{
    for (; wanted && *wanted; wanted++) {
        const bool spells_alias = **wanted == '^' && g_str_has_prefix(*wanted + 1, alias);
        if (g_str_equal(*wanted, topic) ||
            (spells_alias && g_regex_match_simple(*wanted, topic, G_REGEX_RAW, 0)))
            return true;
    }
    return false;
}

static bool leave_out_copy(KafkaTopics *topics, const char *topic, const GPtrArray *aliases,
                           const char *const *wanted)
{
    for (guint i = 0; i < aliases->len; i++) {
        const char *alias = g_ptr_array_index(aliases, i);
        if (g_str_has_prefix(topic, alias) && topic[strlen(alias)] == '.' &&
            !is_asked_for(topic, alias, wanted)) {
            g_array_append_vals(topics->copies, &(CopiedTopic){g_intern_string(topic), alias}, 1);
            return true;
        }
    }
    return false;
}

static void add_topic(KafkaTopics *topics, const rd_kafka_metadata_topic_t *topic)
{
    for (int32_t id = 0; id < topic->partition_cnt; id++) {
        const LaneExtent lane = {{g_intern_string(topic->topic), id}, NONE, NONE, NULL};
        g_array_append_vals(topics->lanes, &lane, 1);
    }
    kafka_leaders_append(topics->leaders, topic);
}

static bool is_listed(const GPtrArray *matches, const char *name)
{
    for (guint i = 0; i < matches->len; i++) {
        const rd_kafka_metadata_topic_t *topic = g_ptr_array_index(matches, i);
        if (strcmp(topic->topic, name) == 0)
            return true;
    }
    return false;
}

/* A list leaves out what an ACL hides; only asking by name tells that from a missing topic. */
static bool add_absent(KafkaTopics *topics, KafkaClient *client, const char *name, GError **error)
{
    g_autoptr(KafkaMetadata) metadata = kafka_client_metadata(client, name, error);
    if (metadata && metadata->topic_cnt > 0 && metadata->topics[0].err) {
        const AbsentTopic absent = {g_intern_string(name), metadata->topics[0].err};
        g_array_append_vals(topics->absent, &absent, 1);
    }
    return metadata != NULL;
}

KafkaTopics *kafka_topics_list(KafkaClient *client, const char *const *wanted, GError **error)
{
    g_autoptr(KafkaMetadata) metadata = kafka_client_metadata(client, NULL, error);
    if (!metadata)
        return NULL;
    g_autoptr(KafkaTopics) topics = g_new(KafkaTopics, 1);
    *topics = (KafkaTopics){
        g_array_new(FALSE, FALSE, sizeof(LaneExtent)), g_array_new(FALSE, FALSE, sizeof(int32_t)),
        g_array_new(FALSE, FALSE, sizeof(AbsentTopic)),
        g_array_new(FALSE, FALSE, sizeof(CopiedTopic)), g_steal_pointer(&metadata)};
    g_autoptr(GPtrArray) matches = match_topics(topics->metadata, wanted ? wanted : usual_names);
    g_autoptr(GPtrArray) aliases = find_mirrored(topics->metadata);
    for (guint i = 0; i < matches->len; i++) {
        const rd_kafka_metadata_topic_t *topic = g_ptr_array_index(matches, i);
        if (!leave_out_copy(topics, topic->topic, aliases, wanted))
            add_topic(topics, topic);
    }
    for (; wanted && *wanted; wanted++) {
        if (**wanted != '^' && !is_listed(matches, *wanted) &&
            !add_absent(topics, client, *wanted, error))
            return NULL;
    }
    return g_steal_pointer(&topics);
}

void kafka_topics_free(KafkaTopics *topics)
{
    if (!topics)
        return;
    g_array_unref(topics->lanes);
    g_array_unref(topics->leaders);
    rd_kafka_metadata_destroy(topics->metadata);
    g_array_unref(topics->absent);
    g_array_unref(topics->copies);
    g_free(topics);
}

static KafkaPartitions *look_up(const KafkaTopics *topics, KafkaLeaders *leaders, int64_t offset,
                                GError **error)
{
    g_autoptr(KafkaPartitions) list = kafka_topics_partitions(
        (const LaneExtent *)(gconstpointer)topics->lanes->data, topics->lanes->len, offset);
    return kafka_leaders_offsets(leaders, topics->metadata, topics->leaders, list, error)
               ? g_steal_pointer(&list)
               : NULL;
}

bool kafka_topics_renew(KafkaTopics *topics, KafkaLeaders *leaders, GError **error)
{
    g_autoptr(KafkaPartitions) firsts = look_up(topics, leaders, RD_KAFKA_OFFSET_BEGINNING, error);
    g_autoptr(KafkaPartitions) ends =
        firsts ? look_up(topics, leaders, RD_KAFKA_OFFSET_END, error) : NULL;
    if (!ends)
        return false;
    for (guint i = 0; i < topics->lanes->len; i++) {
        const rd_kafka_topic_partition_t *first = &firsts->elems[i];
        const rd_kafka_topic_partition_t *end = &ends->elems[i];
        const bool known =
            !first->err && !end->err && first->offset >= 0 && end->offset >= first->offset;
        LaneExtent *lane = &g_array_index(topics->lanes, LaneExtent, i);
        lane->first = known ? first->offset : NONE;
        lane->end = known ? end->offset : NONE;
        lane->trouble = known ? NULL
                              : kafka_leaders_blame(topics->metadata,
                                                    g_array_index(topics->leaders, int32_t, i),
                                                    first->err ? first : end);
    }
    return true;
}

bool kafka_topics_measure(KafkaTopics *topics, KafkaClient *client, GError **error)
{
    g_autoptr(KafkaLeaders) leaders = kafka_leaders_new(client);
    return kafka_topics_renew(topics, leaders, error);
}

bool kafka_topics_are_stale(const KafkaTopics *topics)
{
    for (guint i = 0; i < topics->lanes->len; i++) {
        if (g_array_index(topics->lanes, LaneExtent, i).trouble)
            return true;
    }
    return false;
}

KafkaPartitions *kafka_topics_partitions(const LaneExtent *lanes, guint count, int64_t offset)
{
    KafkaPartitions *list = rd_kafka_topic_partition_list_new((int)count);
    for (guint i = 0; i < count; i++)
        rd_kafka_topic_partition_list_add(list, lanes[i].name.name, lanes[i].name.lane)->offset =
            offset;
    return list;
}
