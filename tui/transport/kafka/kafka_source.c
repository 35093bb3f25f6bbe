/* Two clients: one fetches, and the other asks and commits. A broker answers a connection's
 * requests in order, so a question would otherwise wait behind a fetch. */
#include "kafka_source.h"

#include "kafka_topics.h"
#include "ward/io/log.h"

enum {
    /* Listing a large cluster's topics is slow, so it gets at most this share of the time. */
    LISTING_SHARE = 50,
    LISTING_MOST_SECONDS = 30,
    LAST_COMMIT_MS = 1000,
    LEADERS_MS = 1000,
    NUDGE_RECORDS = 1000,
    NUDGE_BYTES = 4 * 1024 * 1024,
    NUDGE_NEEDLESS_FROM = 0x02020000, /* the librdkafka that has fetch.queue.backoff.ms */
};

typedef struct {
    Source source;
    const ClusterConfig *cluster;
    GCancellable *cancellable;
    KafkaClient *reader;
    KafkaClient *asker;
    KafkaLeaders *leaders;

    KafkaTopics *topics;
    gint64 list_again_at; /* monotonic */
    const char *latest_topic;
    GHashTable *sought; /* a set of the topics that the reader was ever sent to */
    bool needs_leaders;
    guint records_taken; /* since the last nudge */
    size_t bytes_taken;

    KafkaPartitions *acknowledged; /* and not yet committed */
    rd_kafka_queue_t *commit_answers;
    bool committing;
    rd_kafka_resp_err_t commit_code;
} KafkaSource;

static void on_committed(rd_kafka_t *handle, rd_kafka_resp_err_t code, KafkaPartitions *offsets,
                         void *opaque)
{
    (void)handle;
    (void)offsets;
    KafkaSource *kafka = opaque;
    if (code && code != kafka->commit_code)
        log_warn("cannot commit offsets: nothing is lost, but lag monitors will be wrong",
                 LOG_TEXT("cluster", kafka->cluster->name),
                 LOG_TEXT("why", rd_kafka_err2str(code)));
    kafka->commit_code = code;
    kafka->committing = false;
}

static void await_commit(KafkaSource *kafka, int timeout_ms)
{
    if (kafka->committing)
        rd_kafka_queue_poll_callback(kafka->commit_answers, timeout_ms);
}

static bool strayed(const Source *source)
{
    const KafkaSource *kafka = (const KafkaSource *)source;
    return kafka_client_strayed(kafka->asker) ||
           (kafka->reader && kafka_client_strayed(kafka->reader));
}

/* One at a time, so that commits cannot pile up or pass each other. */
static void commit(KafkaSource *kafka, int timeout_ms)
{
    await_commit(kafka, timeout_ms);
    if (kafka->committing || kafka->acknowledged->cnt == 0 || strayed(&kafka->source))
        return;
    kafka->committing =
        !rd_kafka_commit_queue(kafka_client_handle(kafka->asker), kafka->acknowledged,
                               kafka->commit_answers, on_committed, kafka);
    rd_kafka_topic_partition_list_destroy(kafka->acknowledged);
    kafka->acknowledged = rd_kafka_topic_partition_list_new(0);
    await_commit(kafka, timeout_ms);
}

static void acknowledge(Source *source, LaneName lane, int64_t position)
{
    KafkaPartitions *list = ((KafkaSource *)source)->acknowledged;
    rd_kafka_topic_partition_t *partition =
        rd_kafka_topic_partition_list_find(list, lane.name, lane.lane);
    if (!partition)
        partition = rd_kafka_topic_partition_list_add(list, lane.name, lane.lane);
    partition->offset = position;
}

static bool list_topics(KafkaSource *kafka, GError **error)
{
    const gint64 start = g_get_monotonic_time();
    KafkaTopics *topics = kafka_topics_list(kafka->asker, kafka->cluster->topics, error);
    const gint64 now = g_get_monotonic_time();
    /* The first listing also had to connect, so its time says nothing. */
    const Duration pause = topics && kafka->topics ? (now - start) * LISTING_SHARE : 0;
    kafka->list_again_at = now + MIN(pause, LISTING_MOST_SECONDS * G_TIME_SPAN_SECOND);
    kafka_topics_free(kafka->topics);
    kafka->topics = topics;
    return topics != NULL;
}

static char *find_withheld(const KafkaSource *kafka)
{
    for (guint i = 0; i < kafka->topics->absent->len; i++) {
        const AbsentTopic *absent = &g_array_index(kafka->topics->absent, AbsentTopic, i);
        g_autofree char *doing = g_strconcat("describe topic ", absent->name, NULL);
        g_autoptr(GError) error = NULL;
        kafka_client_fail(kafka->asker, doing, absent->code, &error);
        if (error_is(error, ERROR_REFUSED))
            return g_strdup(error->message);
    }
    return NULL;
}

static GArray *measure(Source *source, char **problem, GError **error)
{
    KafkaSource *kafka = (KafkaSource *)source;
    commit(kafka, 0);
    const bool fresh = g_get_monotonic_time() >= kafka->list_again_at;
    if (fresh && !list_topics(kafka, error))
        return NULL;
    /* A failure may only mean that a topic went, or a leader moved, since the listing. */
    const bool measured = kafka_topics_renew(kafka->topics, kafka->leaders, NULL);
    if ((!measured || (!fresh && kafka_topics_are_stale(kafka->topics))) &&
        !(list_topics(kafka, error) && kafka_topics_renew(kafka->topics, kafka->leaders, error)))
        return NULL;
    if (!kafka_client_confirm(kafka->asker, error))
        return NULL;
    *problem = find_withheld(kafka);
    return g_array_copy(kafka->topics->lanes);
}

static bool locate_group(KafkaSource *kafka, const char *group, KafkaPartitions *list,
                         GError **error)
{
    const KafkaOptions options = {
        .type = RD_KAFKA_CONSUMER, .group = group, .cancellable = kafka->cancellable};
    g_autoptr(KafkaClient) client = kafka_client_new(kafka->cluster, &options, error);
    return client && kafka_client_committed(client, list, error);
}

static bool locate(Source *source, const ConfigStart *start, const LaneExtent *lanes, guint count,
                   int64_t *positions, GError **error)
{
    KafkaSource *kafka = (KafkaSource *)source;
    g_autoptr(KafkaPartitions) list = kafka_topics_partitions(
        lanes, count, start->kind == START_TIME ? start->time / 1000 : RD_KAFKA_OFFSET_INVALID);
    if (start->kind == START_TIME && !kafka_client_offsets(kafka->asker, list, error))
        return false;
    if (start->kind == START_GROUP && !locate_group(kafka, start->group, list, error))
        return false;
    const bool else_end = start->kind == START_NOW || start->kind == START_TIME;
    for (guint i = 0; i < count; i++) {
        const rd_kafka_topic_partition_t *found = &list->elems[i];
        if (found->err)
            return kafka_client_fail(kafka->asker, "look up offsets", found->err, error);
        if (found->offset >= 0)
            positions[i] = CLAMP(found->offset, lanes[i].first, lanes[i].end);
        else
            positions[i] = else_end ? lanes[i].end : lanes[i].first;
    }
    return true;
}

/* Unassigning also discards what was fetched, and fails harmlessly if it was not assigned. */
static void seek(Source *source, LaneName lane, int64_t position)
{
    KafkaSource *kafka = (KafkaSource *)source;
    rd_kafka_t *handle = kafka_client_handle(kafka->reader);
    if (position != NONE && g_hash_table_add(kafka->sought, (gpointer)lane.name))
        kafka->needs_leaders = true;
    g_autoptr(KafkaPartitions) list =
        kafka_topics_partitions(&(LaneExtent){.name = lane}, 1, position);
    rd_kafka_error_destroy(rd_kafka_incremental_unassign(handle, list));
    rd_kafka_error_t *refusal = position == NONE ? NULL : rd_kafka_incremental_assign(handle, list);
    if (refusal)
        log_warn("cannot read a partition", LOG_TEXT("topic", lane.name),
                 LOG_INT("partition", lane.lane), LOG_TEXT("why", rd_kafka_error_string(refusal)));
    rd_kafka_error_destroy(refusal);
}

static SourceEventKind kind_of(rd_kafka_resp_err_t code)
{
    switch (code) {
    case RD_KAFKA_RESP_ERR_NO_ERROR:
        return SOURCE_RECORD;
    case RD_KAFKA_RESP_ERR__PARTITION_EOF:
        return SOURCE_END;
    case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
    case RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE:
        return SOURCE_ASTRAY;
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
        return SOURCE_UNREADABLE;
    default:
        return SOURCE_PROBLEM;
    }
}

static char *describe_problem(KafkaSource *kafka, rd_kafka_resp_err_t code)
{
    g_autofree char *doing = g_strconcat("read topic ", kafka->latest_topic, NULL);
    g_autoptr(GError) error = NULL;
    kafka_client_fail(kafka->reader, doing, code, &error);
    return g_strdup(error->message);
}

static SourceEvent event_of(KafkaSource *kafka, const rd_kafka_message_t *message)
{
    const char *topic = rd_kafka_topic_name(message->rkt);
    if (g_strcmp0(topic, kafka->latest_topic) != 0)
        kafka->latest_topic = g_intern_string(topic);
    SourceEvent event = {.kind = kind_of(message->err),
                         .lane = {kafka->latest_topic, message->partition},
                         .position = message->offset};
    if (event.kind == SOURCE_RECORD) {
        event.record = kafka_client_record(message);
        event.kind = event.record ? SOURCE_RECORD : SOURCE_UNREADABLE;
    }
    if (event.kind == SOURCE_UNREADABLE)
        event.problem =
            g_strdup(message->err ? rd_kafka_err2str(message->err) : "its headers are malformed");
    else if (event.kind == SOURCE_PROBLEM)
        event.problem = describe_problem(kafka, message->err);
    return event;
}

/* Left alone, librdkafka looks for a new topic's leaders only at its next scan, a second later. */
static void find_leaders(rd_kafka_t *handle)
{
    g_autoptr(KafkaMetadata) metadata = NULL;
    rd_kafka_metadata(handle, 0, NULL, &metadata, LEADERS_MS);
}

/* Once its queue has been full, an early librdkafka sleeps for up to a second before it fetches
 * again. Any request to the leaders wakes it, and the answer is of no interest. */
static void nudge(KafkaSource *kafka, size_t bytes)
{
    kafka->bytes_taken += bytes;
    if (++kafka->records_taken < NUDGE_RECORDS && kafka->bytes_taken < NUDGE_BYTES)
        return;
    kafka->records_taken = 0;
    kafka->bytes_taken = 0;
    rd_kafka_t *handle = kafka_client_handle(kafka->reader);
    g_autoptr(KafkaPartitions) assigned = NULL;
    if (rd_kafka_version() >= NUDGE_NEEDLESS_FROM || rd_kafka_assignment(handle, &assigned))
        return;
    for (int i = 0; i < assigned->cnt; i++)
        assigned->elems[i].offset = RD_KAFKA_OFFSET_END;
    rd_kafka_offsets_for_times(handle, assigned, 1);
}

static SourceEvent next(Source *source, Duration wait)
{
    KafkaSource *kafka = (KafkaSource *)source;
    rd_kafka_t *handle = kafka_client_handle(kafka->reader);
    if (kafka->needs_leaders)
        find_leaders(handle);
    kafka->needs_leaders = false;
    rd_kafka_message_t *message = rd_kafka_consumer_poll(handle, (int)(wait / 1000));
    if (!message) {
        rd_kafka_poll(handle, 0);
        return (SourceEvent){.kind = SOURCE_IDLE};
    }
    nudge(kafka, message->len);
    /* What concerns no topic concerns the group, which reading does not need. */
    const SourceEvent event = message->rkt ? event_of(kafka, message) : (SourceEvent){0};
    rd_kafka_message_destroy(message);
    return event;
}

static void free_source(Source *source)
{
    KafkaSource *kafka = (KafkaSource *)source;
    if (kafka->commit_answers) {
        commit(kafka, kafka->commit_code ? 0 : LAST_COMMIT_MS);
        rd_kafka_queue_destroy(kafka->commit_answers);
    }
    kafka_client_free(kafka->reader);
    kafka_client_free(kafka->asker);
    kafka_leaders_free(kafka->leaders);
    kafka_topics_free(kafka->topics);
    g_hash_table_unref(kafka->sought);
    rd_kafka_topic_partition_list_destroy(kafka->acknowledged);
    g_free(kafka);
}

static const SourceOps kafka_ops = {measure, locate, seek, next, acknowledge, strayed, free_source};

Source *kafka_source_new(const ClusterConfig *cluster, const char *group, GCancellable *cancellable,
                         GError **error)
{
    KafkaSource *kafka = g_new(KafkaSource, 1);
    *kafka = (KafkaSource){.source = {&kafka_ops},
                           .cluster = cluster,
                           .cancellable = cancellable,
                           .sought = g_hash_table_new(NULL, NULL),
                           .acknowledged = rd_kafka_topic_partition_list_new(0)};
    g_autoptr(Source) source = &kafka->source;

    /* Uncommitted, so that the end of a partition lies past any open transaction. A commit
     * waits a whole session for the group's coordinator, and holds up the client's end. */
    KafkaOptions options = {.type = RD_KAFKA_CONSUMER,
                            .group = group,
                            .defaults = KAFKA_ASKER_DEFAULTS,
                            .fixed = KAFKA_PROPERTIES({"isolation.level", "read_uncommitted"},
                                                      {"session.timeout.ms", "1500"}),
                            .cancellable = cancellable};
    kafka->asker = kafka_client_new(cluster, &options, error);
    if (!kafka->asker)
        return NULL;
    kafka->leaders = kafka_leaders_new(kafka->asker);
    kafka->commit_answers = rd_kafka_queue_new(kafka_client_handle(kafka->asker));

    /* librdkafka's limit in bytes counts only values, and a dead letter is mostly headers. */
    options.defaults = KAFKA_PROPERTIES({"queued.min.messages", "5000"});
    /* A record that is too large to receive would block its partition for good. */
    options.fixed = KAFKA_PROPERTIES({"receive.message.max.bytes", "2147483647"});
    kafka->reader = kafka_client_new(cluster, &options, error);
    return kafka->reader ? g_steal_pointer(&source) : NULL;
}
