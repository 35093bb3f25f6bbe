#include "shop.h"

#include "service.h"
#include "ward/transport/kafka/kafka_client.h"

enum { SEED = 4411, FLUSH_MS = 5000 };
#define IDLE_PAUSE (20 * G_TIME_SPAN_MILLISECOND)

/* A service at work. */
typedef struct {
    const Service *service;
    KafkaClient *consumer;
    /* Opened early: the producer takes up to a second to look up a topic that is new to it. */
    rd_kafka_topic_t *dead_letters;
    int made;
    int handled;
    Instant next_live;
} Desk;

struct Shop {
    KafkaClient *producer;
    Desk desks[SERVICE_COUNT];
    GRand *random;
    Instant began;
    int history_left;
    int failures;
    GThread *thread;

    /* Atomic. */
    int history_failures;
    int closing;
};

static void send_record(Shop *shop, const char *topic, int32_t partition, const Record *record)
{
    rd_kafka_headers_t *headers = rd_kafka_headers_new(record->headers->len);
    for (guint i = 0; i < record->headers->len; i++) {
        const Header *header = record_header(record, i);
        gsize size = 0;
        const char *data = header->value ? g_bytes_get_data(header->value, &size) : NULL;
        rd_kafka_header_add(headers, header->name, -1, data, (gssize)size);
    }
    gsize key_size = 0;
    gsize value_size = 0;
    const char *key = record->key ? g_bytes_get_data(record->key, &key_size) : NULL;
    const char *value = record->value ? g_bytes_get_data(record->value, &value_size) : NULL;
    if (rd_kafka_producev(kafka_client_handle(shop->producer), RD_KAFKA_V_TOPIC(topic),
                          RD_KAFKA_V_PARTITION(partition), RD_KAFKA_V_KEY(key, key_size),
                          RD_KAFKA_V_VALUE((char *)value, value_size), RD_KAFKA_V_HEADERS(headers),
                          RD_KAFKA_V_TIMESTAMP(record->time / G_TIME_SPAN_MILLISECOND),
                          RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY), RD_KAFKA_V_END))
        rd_kafka_headers_destroy(headers);
}

static void send_next(Shop *shop, Desk *desk, Instant time)
{
    g_autoptr(Record) record = desk->service->make(desk->made++, shop->began - time, shop->random);
    record->time = time;
    send_record(shop, desk->service->topic, RD_KAFKA_PARTITION_UA, record);
}

static int earlier_first(gconstpointer a, gconstpointer b)
{
    return (*(const Instant *)a > *(const Instant *)b) -
           (*(const Instant *)a < *(const Instant *)b);
}

static void send_history(Shop *shop, Desk *desk)
{
    g_autoptr(GArray) times = g_array_new(false, false, sizeof(Instant));
    for (int i = 0; i < SERVICE_TRAFFICS; i++) {
        const Traffic *traffic = &desk->service->history[i];
        for (int count = 0; count < traffic->count; count++) {
            double share = g_rand_double(shop->random);
            if (traffic->peaks)
                share = (share + g_rand_double(shop->random)) / 2;
            Instant time = shop->began - traffic->from +
                           (Duration)(share * (double)(traffic->from - traffic->to));
            g_array_append_val(times, time);
        }
    }
    g_array_sort(times, earlier_first);
    for (guint i = 0; i < times->len; i++)
        send_next(shop, desk, g_array_index(times, Instant, i));
    shop->history_left += (int)times->len;
}

static void handle(Shop *shop, Desk *desk, const rd_kafka_message_t *message)
{
    g_autoptr(Record) record = kafka_client_record(message);
    if (!record)
        return;
    Thrown thrown = desk->service->handle(record, shop->began - record->time, desk->handled++);
    shop->history_left--;
    if (!thrown.message)
        return;
    g_autoptr(Record) letter =
        service_dead_letter(desk->service, record, message->partition, message->offset, &thrown);
    send_record(shop, desk->service->dead_letters, message->partition, letter);
    shop->failures++;
    g_free(thrown.message);
}

/* As in a real framework, an offset is committed only once its dead letter is safe. */
static bool work(Shop *shop, Desk *desk)
{
    rd_kafka_t *consumer = kafka_client_handle(desk->consumer);
    int before = desk->handled;
    rd_kafka_poll(consumer, 0);
    for (rd_kafka_message_t *message; (message = rd_kafka_consumer_poll(consumer, 0));) {
        if (!message->err)
            handle(shop, desk, message);
        rd_kafka_message_destroy(message);
    }
    if (desk->handled == before)
        return false;
    rd_kafka_flush(kafka_client_handle(shop->producer), FLUSH_MS);
    g_autoptr(KafkaPartitions) positions = NULL;
    if (!rd_kafka_assignment(consumer, &positions) && !rd_kafka_position(consumer, positions))
        rd_kafka_commit(consumer, positions, true);
    return true;
}

static void send_live(Shop *shop, Desk *desk)
{
    Instant now = g_get_real_time();
    if (now < desk->next_live)
        return;
    if (desk->next_live)
        send_next(shop, desk, now);
    desk->next_live = now + desk->service->every;
}

static gpointer trade(gpointer data)
{
    Shop *shop = data;
    while (!g_atomic_int_get(&shop->closing)) {
        bool is_live = shop_history_failures(shop) != NONE;
        bool worked = false;
        for (int i = 0; i < SERVICE_COUNT; i++) {
            if (is_live)
                send_live(shop, &shop->desks[i]);
            worked |= work(shop, &shop->desks[i]);
        }
        if (!is_live && shop->history_left <= 0)
            g_atomic_int_set(&shop->history_failures, shop->failures);
        rd_kafka_poll(kafka_client_handle(shop->producer), 0);
        if (!worked)
            g_usleep(IDLE_PAUSE);
    }
    return NULL;
}

/* Assigned, not subscribed: the embedded broker takes three seconds to form a group. */
static bool open_desk(Desk *desk, const ClusterConfig *cluster, GError **error)
{
    KafkaOptions options = {.type = RD_KAFKA_CONSUMER, .group = desk->service->group};
    desk->consumer = kafka_client_new(cluster, &options, error);
    if (!desk->consumer)
        return false;
    g_autoptr(KafkaPartitions) partitions = rd_kafka_topic_partition_list_new(BROKER_PARTITIONS);
    for (int32_t i = 0; i < BROKER_PARTITIONS; i++)
        rd_kafka_topic_partition_list_add(partitions, desk->service->topic, i)->offset = 0;
    rd_kafka_resp_err_t code = rd_kafka_assign(kafka_client_handle(desk->consumer), partitions);
    return !code || kafka_client_fail(desk->consumer, "start a service", code, error);
}

Shop *shop_new(Broker *broker, const ClusterConfig *cluster, GError **error)
{
    g_autoptr(Shop) shop = g_new(Shop, 1);
    *shop = (Shop){
        .random = g_rand_new_with_seed(SEED), .began = g_get_real_time(), .history_failures = NONE};
    shop->producer = kafka_client_new(cluster, &(KafkaOptions){.type = RD_KAFKA_PRODUCER}, error);
    if (!shop->producer)
        return NULL;
    for (int i = 0; i < SERVICE_COUNT; i++) {
        broker_add_topic(broker, services[i].topic);
        broker_add_topic(broker, services[i].dead_letters);
    }
    for (int i = 0; i < SERVICE_COUNT; i++) {
        shop->desks[i].service = &services[i];
        shop->desks[i].dead_letters =
            rd_kafka_topic_new(kafka_client_handle(shop->producer), services[i].dead_letters, NULL);
        send_history(shop, &shop->desks[i]);
        if (!open_desk(&shop->desks[i], cluster, error))
            return NULL;
    }
    return g_steal_pointer(&shop);
}

void shop_open(Shop *shop)
{
    shop->thread = g_thread_new("shop", trade, shop);
}

int64_t shop_history_failures(Shop *shop)
{
    return g_atomic_int_get(&shop->history_failures);
}

void shop_free(Shop *shop)
{
    if (!shop)
        return;
    g_atomic_int_set(&shop->closing, true);
    if (shop->thread)
        g_thread_join(shop->thread);
    for (int i = 0; i < SERVICE_COUNT; i++) {
        g_clear_pointer(&shop->desks[i].consumer, kafka_client_free);
        g_clear_pointer(&shop->desks[i].dead_letters, rd_kafka_topic_destroy);
    }
    g_clear_pointer(&shop->producer, kafka_client_free);
    g_rand_free(shop->random);
    g_free(shop);
}
