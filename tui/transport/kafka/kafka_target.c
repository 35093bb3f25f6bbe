/* Records go in waves that hold no key twice, and a wave is settled before the next starts. So a
 * refused or lost request can never let a key's later record overtake an earlier one. */
#include "ward/transport/kafka/kafka_target.h"

#include "ward/core/span.h"

enum { WAVE_BYTES = 900 * 1000, FIRST_WINDOW_BYTES = 16 * 1000, RECORD_OVERHEAD = 32 };

/* No further wave starts after this, so that a pause is felt. */
static const Duration SEND_BUDGET = 700 * G_TIME_SPAN_MILLISECOND;

static void on_throttle(KafkaThrottle *throttle, Duration length)
{
    KafkaLink *link = (KafkaLink *)throttle;
    link->throttled_until = MAX(link->throttled_until, g_get_monotonic_time() + length);
    if (length > SEND_BUDGET)
        link->window_bytes /= 2;
    if (link->sending && link->sending->watcher)
        link->sending->watcher->held_up(link->sending->watcher, length);
}

static Duration throttle_of(Target *target)
{
    return MAX(0, ((KafkaTarget *)target)->link->throttled_until - g_get_monotonic_time());
}

static int64_t lane_of(GBytes *key, guint lanes)
{
    const Span bytes = span_of_bytes(key);
    return rd_kafka_msg_partitioner_murmur2(NULL, bytes.size ? bytes.data : "", bytes.size,
                                            (int32_t)lanes, NULL, NULL);
}

KafkaLink *kafka_link_new(const ClusterConfig *cluster)
{
    KafkaLink *link = g_new0(KafkaLink, 1);
    link->throttle.begins = on_throttle;
    link->window_bytes = FIRST_WINDOW_BYTES;
    link->cluster = cluster;
    return link;
}

void kafka_link_free(KafkaLink *link)
{
    kafka_client_free(link->producer);
    kafka_client_free(link->reader);
    kafka_client_free(link->admin);
    kafka_client_free(link->asker);
    kafka_leaders_free(link->leaders);
    g_free(link);
}

KafkaClient *kafka_link_reader(KafkaLink *link, GError **error)
{
    const KafkaOptions options = {
        .type = RD_KAFKA_CONSUMER,
        .defaults = KAFKA_PROPERTIES({"queued.max.messages.kbytes", "16384"}),
        /* A waiting fetch holds up the requests behind it. */
        .fixed =
            KAFKA_PROPERTIES({"isolation.level", "read_uncommitted"}, {"fetch.wait.max.ms", "10"}),
        .cancellable = link->reads_end,
    };
    if (!link->reader)
        link->reader = kafka_client_new(link->cluster, &options, error);
    return link->reader;
}

KafkaClient *kafka_link_asker(KafkaLink *link, GError **error)
{
    const KafkaOptions options = {
        .type = RD_KAFKA_CONSUMER,
        .defaults = KAFKA_ASKER_DEFAULTS,
        .fixed = KAFKA_PROPERTIES({"isolation.level", "read_uncommitted"}),
        .cancellable = link->reads_end,
    };
    if (!link->asker)
        link->asker = kafka_client_new(link->cluster, &options, error);
    if (link->asker && !link->leaders)
        link->leaders = kafka_leaders_new(link->asker);
    return link->asker;
}

KafkaClient *kafka_link_admin(KafkaLink *link, GError **error)
{
    const KafkaOptions options = {
        .type = RD_KAFKA_CONSUMER, .group = KAFKA_ADMIN_GROUP, .cancellable = link->reads_end};
    if (!link->admin)
        link->admin = kafka_client_new(link->cluster, &options, error);
    return link->admin;
}

static bool is_too_large(rd_kafka_resp_err_t code)
{
    return code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE ||
           code == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE;
}

static bool is_refusal(rd_kafka_resp_err_t code)
{
    return is_too_large(code) || code == RD_KAFKA_RESP_ERR_INVALID_RECORD ||
           code == RD_KAFKA_RESP_ERR_INVALID_MSG || code == RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP ||
           code == RD_KAFKA_RESP_ERR_POLICY_VIOLATION || code == RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION;
}

static void settle(Parcel *parcel, Delivery delivery, const char *problem)
{
    parcel->delivery = delivery;
    g_free(parcel->problem);
    parcel->problem = g_strdup(problem);
}

static const char *words_for(rd_kafka_resp_err_t code)
{
    return kafka_is_denied(code) ? "an ACL denies this Kafka user the right to write"
                                 : rd_kafka_err2str(code);
}

static void settle_unsent(Parcel *parcel, rd_kafka_resp_err_t code)
{
    const bool lacks_key = code == RD_KAFKA_RESP_ERR_INVALID_RECORD && !parcel->record->key;
    g_autofree char *problem = g_strconcat(
        words_for(code), lacks_key ? " (it has no key, which a compacted topic needs)" : "", NULL);
    settle(parcel, is_refusal(code) ? DELIVERY_REFUSED : DELIVERY_LATER, problem);
}

/* After a fatal error librdkafka reports each record only as purged. */
static rd_kafka_resp_err_t cause_of(rd_kafka_t *handle, rd_kafka_resp_err_t code)
{
    if (code != RD_KAFKA_RESP_ERR__PURGE_QUEUE && code != RD_KAFKA_RESP_ERR__FATAL)
        return code;
    char unused[1];
    const rd_kafka_resp_err_t fatal = rd_kafka_fatal_error(handle, unused, sizeof unused);
    return fatal ? fatal : code;
}

/* "Not persisted" alone proves nothing: librdkafka says it of NOT_LEADER too, which a broker also
 * answers when it loses the lead after it has appended the record. */
static void on_delivery(rd_kafka_t *handle, const rd_kafka_message_t *message, void *opaque)
{
    (void)opaque;
    Parcel *parcel = message->_private;
    const rd_kafka_resp_err_t code = cause_of(handle, message->err);
    if (!code) {
        settle(parcel, DELIVERY_DELIVERED, NULL);
        parcel->lane = message->partition;
        parcel->position = message->offset;
    } else if (rd_kafka_message_status(message) == RD_KAFKA_MSG_STATUS_NOT_PERSISTED &&
               (is_refusal(code) || kafka_is_denied(code))) {
        settle_unsent(parcel, code);
    } else {
        settle(parcel, DELIVERY_DOUBT, rd_kafka_err2str(code));
        parcel->lane = message->partition;
    }
}

/* Also brings the producer's list of partitions up to date, which spares it a wait. */
static bool prepare_producer(KafkaTarget *topic, GError **error)
{
    const KafkaOptions options = {
        .type = RD_KAFKA_PRODUCER,
        .delivered = on_delivery,
        .throttle = &topic->link->throttle,
    };
    KafkaLink *link = topic->link;
    if (!link->producer)
        link->producer = kafka_client_new(link->cluster, &options, error);
    g_autoptr(KafkaPartitions) partitions =
        link->producer ? kafka_inspect_partitions(link->producer, topic->target.name, 0, error)
                       : NULL;
    if (!partitions)
        g_clear_pointer(&link->producer, kafka_client_free);
    return partitions != NULL;
}

/* To librdkafka a NULL pointer is a null field, and GLib may hold an empty one as NULL. */
static void *data_of(GBytes *bytes)
{
    if (!bytes)
        return NULL;
    return (void *)(g_bytes_get_size(bytes) ? g_bytes_get_data(bytes, NULL) : "");
}

static size_t size_of(GBytes *bytes)
{
    return bytes ? g_bytes_get_size(bytes) : 0;
}

static void produce(rd_kafka_t *handle, const char *topic, Parcel *parcel)
{
    const Record *record = parcel->record;
    rd_kafka_headers_t *headers = rd_kafka_headers_new(record->headers->len);
    for (guint i = 0; i < record->headers->len; i++) {
        const Header *header = record_header(record, i);
        rd_kafka_header_add(headers, header->name, -1, data_of(header->value),
                            (ssize_t)size_of(header->value));
    }
    settle(parcel, DELIVERY_DOUBT, NULL);
    const rd_kafka_resp_err_t code = rd_kafka_producev(
        handle, RD_KAFKA_V_TOPIC(topic),
        RD_KAFKA_V_PARTITION(parcel->lane == NONE ? RD_KAFKA_PARTITION_UA : (int32_t)parcel->lane),
        RD_KAFKA_V_KEY(data_of(record->key), size_of(record->key)),
        RD_KAFKA_V_VALUE(data_of(record->value), size_of(record->value)),
        RD_KAFKA_V_HEADERS(headers), RD_KAFKA_V_OPAQUE(parcel), RD_KAFKA_V_END);
    if (code) {
        rd_kafka_headers_destroy(headers);
        settle_unsent(parcel, cause_of(handle, code));
    }
}

/* When a broker acknowledges a repeated request without its offset, librdkafka counts up from -1.
 */
static void doubt_invented_positions(Parcel *parcels, guint count)
{
    bool invented = false;
    for (guint i = 0; i < count; i++) {
        if (parcels[i].delivery != DELIVERY_DELIVERED)
            continue;
        invented |= parcels[i].position < 0;
        if (invented)
            settle(&parcels[i], DELIVERY_DOUBT, "the broker gave no offset");
    }
}

/* False, with the producer gone, unless every result is final. That leaves nothing queued that
 * could still be delivered, and no sequence numbers in doubt. */
static bool send_together(KafkaTarget *topic, Parcel *parcels, guint count)
{
    rd_kafka_t *handle = kafka_client_handle(topic->link->producer);
    for (guint i = 0; i < count; i++)
        produce(handle, topic->target.name, &parcels[i]);
    bool final = !rd_kafka_flush(handle, TARGET_SEND_TIMEOUT / G_TIME_SPAN_MILLISECOND);
    doubt_invented_positions(parcels, count);
    const bool strayed = kafka_client_strayed(topic->link->producer);
    for (guint i = 0; strayed && i < count; i++)
        settle(&parcels[i], DELIVERY_DOUBT, "another cluster has answered at its address");
    for (guint i = 0; i < count; i++)
        final &= parcels[i].delivery != DELIVERY_LATER && parcels[i].delivery != DELIVERY_DOUBT;
    if (!final) {
        rd_kafka_purge(handle, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
        rd_kafka_poll(handle, 0);
        g_clear_pointer(&topic->link->producer, kafka_client_free);
    }
    return final;
}

/* False if no send could start before the deadline. */
static bool await_throttle(KafkaTarget *topic, Instant deadline)
{
    const Duration left = throttle_of(&topic->target);
    if (g_get_monotonic_time() + left >= deadline)
        return false;
    if (left > 0)
        g_usleep((gulong)left);
    return true;
}

/* One bad record fails its whole request, so a refusal counts only for a record that went alone. */
static bool send_wave(KafkaTarget *topic, Parcel *parcels, guint count, Instant deadline)
{
    bool going = send_together(topic, parcels, count);
    guint refused = 0;
    guint guilty = 0;
    for (guint i = 0; count > 1 && i < count; i++) {
        if (parcels[i].delivery != DELIVERY_REFUSED)
            continue;
        settle(&parcels[i], DELIVERY_LATER, NULL);
        going = going && await_throttle(topic, deadline) && send_together(topic, &parcels[i], 1);
        refused++;
        guilty += parcels[i].delivery == DELIVERY_REFUSED;
    }
    /* With no record to blame, it was the request that was too large. */
    if (refused > 0 && guilty == 0)
        topic->wave_bytes /= 2;
    return going;
}

/* A quota shows only after it is overrun, so the window starts small, and grows when it is filled.
 */
static guint wave_length(const KafkaTarget *topic, const Parcel *parcels, guint count, bool *full)
{
    g_autoptr(GHashTable) keys = g_hash_table_new(g_bytes_hash, g_bytes_equal);
    gsize bytes = 0;
    for (guint i = 0; i < count; i++) {
        const Record *record = parcels[i].record;
        bytes += record_size(record) + RECORD_OVERHEAD;
        const bool repeats = record->key && !g_hash_table_add(keys, record->key);
        *full = bytes > topic->link->window_bytes;
        if (i > 0 && (repeats || *full || bytes > topic->wave_bytes))
            return i;
    }
    return count;
}

static void send_parcels(Target *target, Parcel *parcels, guint count, Instant deadline)
{
    KafkaTarget *topic = (KafkaTarget *)target;
    g_autoptr(GError) error = NULL;
    if (!prepare_producer(topic, &error)) {
        settle(&parcels[0], DELIVERY_LATER, error->message);
        return;
    }
    const Instant last_wave = MIN(deadline, g_get_monotonic_time() + SEND_BUDGET);
    KafkaLink *link = topic->link;
    link->sending = target;
    for (guint sent = 0; sent < count && await_throttle(topic, last_wave);) {
        bool full = false;
        const guint length = wave_length(topic, parcels + sent, count - sent, &full);
        if (!send_wave(topic, parcels + sent, length, deadline))
            break;
        if (full && throttle_of(target) == 0)
            link->window_bytes = MIN(2 * link->window_bytes + 1, WAVE_BYTES);
        sent += length;
    }
    link->sending = NULL;
}

static void free_topic(Target *target)
{
    g_free(target);
}

Target *kafka_target_new(KafkaLink *link, const char *topic)
{
    static const LaneOps lanes = {
        .starts = kafka_inspect_starts,
        .ends = kafka_inspect_ends,
        .extent = kafka_inspect_extent,
        .lane_of = lane_of,
        .since = kafka_inspect_since,
        .scan = kafka_inspect_scan,
        .committed = kafka_inspect_committed,
        .readers = kafka_inspect_readers,
    };
    static const TargetOps ops = {
        .send = send_parcels,
        .inspect = kafka_inspect_facts,
        .throttle = throttle_of,
        .lanes = &lanes,
        .free = free_topic,
    };
    KafkaTarget *made = g_new(KafkaTarget, 1);
    *made = (KafkaTarget){
        .target = {.ops = &ops, .name = g_strdup(topic)}, .link = link, .wave_bytes = WAVE_BYTES};
    return &made->target;
}
