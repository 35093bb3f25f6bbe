#include "ward/transport/kafka/kafka_leaders.h"

#include "ward/core/text.h"

enum { TOGETHER_MS = 500, ALONE_MS = 2000, PROBE_MS = 1000, HOST_MAX_BYTES = 255 };

/* Every leader that is not known to be silent. */
enum { ANSWERING = -2 };

static const Duration PROBE_EVERY = 5 * G_TIME_SPAN_SECOND;

struct KafkaLeaders {
    KafkaClient *client;
    GHashTable *silent; /* from a broker's id to the monotonic Instant at which to ask it again */
};

KafkaLeaders *kafka_leaders_new(KafkaClient *client)
{
    KafkaLeaders *leaders = g_new(KafkaLeaders, 1);
    *leaders = (KafkaLeaders){client, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return leaders;
}

void kafka_leaders_free(KafkaLeaders *leaders)
{
    if (!leaders)
        return;
    g_hash_table_unref(leaders->silent);
    g_free(leaders);
}

void kafka_leaders_append(GArray *ids, const rd_kafka_metadata_topic_t *topic)
{
    const guint start = ids->len;
    for (int i = 0; i < topic->partition_cnt; i++)
        g_array_append_vals(ids, &(int32_t){-1}, 1);
    for (int i = 0; i < topic->partition_cnt; i++) {
        const rd_kafka_metadata_partition_t *partition = &topic->partitions[i];
        if (partition->id >= 0 && partition->id < topic->partition_cnt)
            g_array_index(ids, int32_t, start + (guint)partition->id) = partition->leader;
    }
}

static const Instant *probe_time(const KafkaLeaders *leaders, int32_t broker)
{
    return g_hash_table_lookup(leaders->silent, GINT_TO_POINTER(broker));
}

static bool is_asked(const KafkaLeaders *leaders, int32_t leader, int32_t broker)
{
    return leader >= 0 && (broker == ANSWERING ? !probe_time(leaders, leader) : leader == broker);
}

static KafkaPartitions *led_by(const KafkaLeaders *leaders, int32_t broker, const GArray *ids,
                               const KafkaPartitions *partitions)
{
    KafkaPartitions *some = rd_kafka_topic_partition_list_new(partitions->cnt);
    for (int i = 0; i < partitions->cnt; i++) {
        const rd_kafka_topic_partition_t *one = &partitions->elems[i];
        if (is_asked(leaders, g_array_index(ids, int32_t, i), broker))
            rd_kafka_topic_partition_list_add(some, one->topic, one->partition)->offset =
                one->offset;
    }
    return some;
}

static void take_answers(const KafkaLeaders *leaders, int32_t broker, const GArray *ids,
                         const KafkaPartitions *answers, KafkaPartitions *partitions)
{
    for (int i = 0, next = 0; i < partitions->cnt; i++) {
        if (!is_asked(leaders, g_array_index(ids, int32_t, i), broker))
            continue;
        partitions->elems[i].offset = answers->elems[next].offset;
        partitions->elems[i].err = answers->elems[next++].err;
    }
}

static rd_kafka_resp_err_t ask(const KafkaLeaders *leaders, int32_t broker, const GArray *ids,
                               KafkaPartitions *partitions, int timeout_ms)
{
    g_autoptr(KafkaPartitions) some = led_by(leaders, broker, ids, partitions);
    const rd_kafka_resp_err_t code = kafka_client_offsets_once(leaders->client, some, timeout_ms);
    if (!code)
        take_answers(leaders, broker, ids, some, partitions);
    return code;
}

/* False when the client was cancelled, which is no fault of the broker. */
static bool ask_alone(KafkaLeaders *leaders, int32_t broker, const GArray *ids,
                      KafkaPartitions *partitions, int timeout_ms)
{
    const rd_kafka_resp_err_t code = ask(leaders, broker, ids, partitions, timeout_ms);
    const Instant again = g_get_monotonic_time() + PROBE_EVERY;
    if (code == RD_KAFKA_RESP_ERR__TIMED_OUT || code == RD_KAFKA_RESP_ERR__TRANSPORT)
        g_hash_table_insert(leaders->silent, GINT_TO_POINTER(broker),
                            g_memdup2(&again, sizeof again));
    else
        g_hash_table_remove(leaders->silent, GINT_TO_POINTER(broker));
    for (int i = 0; code && i < partitions->cnt; i++) {
        if (g_array_index(ids, int32_t, i) == broker)
            partitions->elems[i].err = code;
    }
    return code != RD_KAFKA_RESP_ERR__INTR;
}

static bool leads_any(const GArray *ids, int32_t broker)
{
    for (guint i = 0; i < ids->len; i++) {
        if (g_array_index(ids, int32_t, i) == broker)
            return true;
    }
    return false;
}

bool kafka_leaders_offsets(KafkaLeaders *leaders, KafkaMetadata *metadata, const GArray *ids,
                           KafkaPartitions *partitions, GError **error)
{
    for (int i = 0; i < partitions->cnt; i++)
        partitions->elems[i].err = RD_KAFKA_RESP_ERR__TIMED_OUT;
    /* An only broker has no others to hold up, so it gets all the patience. */
    if (metadata->broker_cnt == 1) {
        const int32_t only = metadata->brokers[0].id;
        g_autoptr(KafkaPartitions) led = led_by(leaders, only, ids, partitions);
        if (!kafka_client_offsets(leaders->client, led, error))
            return false;
        take_answers(leaders, only, ids, led, partitions);
        return true;
    }
    const bool answered = !ask(leaders, ANSWERING, ids, partitions, TOGETHER_MS);
    for (int i = 0; i < metadata->broker_cnt; i++) {
        const int32_t broker = metadata->brokers[i].id;
        const Instant *probe_at = probe_time(leaders, broker);
        if ((probe_at ? *probe_at <= g_get_monotonic_time() : !answered) &&
            leads_any(ids, broker) &&
            !ask_alone(leaders, broker, ids, partitions, probe_at ? PROBE_MS : ALONE_MS))
            return error_set(error, ERROR_CANCELLED, "cancelled");
    }
    return kafka_client_confirm(leaders->client, error);
}

const char *kafka_leaders_blame(KafkaMetadata *metadata, int32_t leader,
                                const rd_kafka_topic_partition_t *partition)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "partition %d of %s is out of reach: ", partition->partition,
                    partition->topic);
    const rd_kafka_metadata_broker_t *broker = NULL;
    for (int i = 0; i < metadata->broker_cnt; i++)
        broker = metadata->brokers[i].id == leader ? &metadata->brokers[i] : broker;
    if (!broker)
        return g_intern_string(g_string_append(text, "it has no leader")->str);

    g_autofree char *host = text_clean(broker->host, -1, HOST_MAX_BYTES);
    g_string_append_printf(text, "its leader, broker %d at %s:%d, ", leader, host, broker->port);
    /* librdkafka's own codes are negative, and a broker's positive. */
    if (partition->err > 0)
        g_string_append_printf(text, "answers \"%s\"", rd_kafka_err2str(partition->err));
    else
        g_string_append(text, "does not answer");
    return g_intern_string(text->str);
}
