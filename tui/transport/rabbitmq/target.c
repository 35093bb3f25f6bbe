/* A queue as the target of a replay. It is reached by its own name, since the exchange that first
 * carried a message would give it to every other bound queue again. */
#include "message.h"
#include "publisher.h"
#include "rabbitmq.h"
#include "ward/core/error.h"
#include "ward/core/letter/dialect_amqp.h"
#include "ward/core/letter/marker.h"
#include "ward/core/text.h"

/* The broker tells its limit only by closing the channel, so a body this large goes alone. */
enum { LARGE_BODY = 1024 * 1024 };

/* A frame's own bytes, and those of a content header before its properties. */
enum { FRAME_OVERHEAD = 8 + 12, MARKER_FIELD_MAX = MARKER_SIZE_MAX + 6 };

enum { POOL_PAGE = 16 * 1024, ROUTING_KEY_MAX = 255, NAME_SHOWN = 60 };

static const Objection LARGE_HEADERS = {"large-headers",
                                        "with more headers than fit in one AMQP frame", true};
static const Objection KEY_NAMES_QUEUE = {
    "key-names-queue",
    "with a routing key that names another queue, which would get a copy: set `exchange` in the "
    "config, or edit out the header BCC",
    true};
static const Objection KEY_NOT_SENT = {
    "key-not-sent", "with a key that is not the property message_id, and so is not sent", false};

typedef struct {
    Link link;
    Reach reach;
    const char *exchange; /* NULL for the default one */
    Connection *asking;
    Publisher *publisher;
} Broker;

typedef struct {
    Target target;
    Broker *broker;
} QueueTarget;

/* Never the value, which a mask may hide. */
static char *fault_of(const Header *header)
{
    g_autofree char *name = text_clean(header->name, -1, NAME_SHOWN);
    g_autofree char *type = text_clean(header->type ? header->type : "string", -1, NAME_SHOWN);
    return g_strdup_printf(g_str_equal(type, HEADER_PROPERTY)
                               ? "the header %s (%s): AMQP has no such property, or not that value"
                               : "the header %s (%s): AMQP has no such type, or not that value",
                           name, type);
}

static Objection bad_header(const Header *header)
{
    g_autofree char *fault = fault_of(header);
    g_autofree char *sentence = g_strconcat("with ", fault, NULL);
    return (Objection){"bad-header", g_intern_string(sentence), true};
}

char *rabbitmq_fault_of_edit(const Record *original G_GNUC_UNUSED, const Record *edited)
{
    amqp_pool_t pool;
    init_amqp_pool(&pool, POOL_PAGE);
    const Header *bad = message_properties(edited, NULL, &pool, &(amqp_basic_properties_t){0});
    empty_amqp_pool(&pool);
    return bad ? fault_of(bad) : NULL;
}

static Broker *broker_of(Target *target)
{
    return ((QueueTarget *)target)->broker;
}

static bool count_queue(Broker *broker, const char *queue, QueueCounts *counts, GError **error)
{
    /* One that has lain idle may be dead, which says nothing of the broker. */
    for (bool fresh = !broker->asking;; fresh = true) {
        if (fresh)
            broker->asking = connection_open(broker->reach.cluster, USE_ASKING, error);
        if (!broker->asking)
            return false;
        if (connection_count(broker->asking, queue, counts, error))
            return true;
        if (!broker->asking->lost)
            return false;
        g_clear_pointer(&broker->asking, connection_free);
        if (fresh)
            return false;
        g_clear_error(error);
    }
}

static bool depth(Target *target, int64_t *messages, GError **error)
{
    QueueCounts counts = {0};
    const bool counted = count_queue(broker_of(target), target->name, &counts, error);
    *messages = counts.ready;
    return counted;
}

static bool exists(Target *target, GError **error)
{
    Broker *broker = broker_of(target);
    if (!depth(target, &(int64_t){0}, error))
        return false;
    if (!broker->exchange)
        return true;
    amqp_exchange_declare(broker->asking->state, CHANNEL, amqp_cstring_bytes(broker->exchange),
                          amqp_cstring_bytes("headers"), true, false, false, false,
                          amqp_empty_table);
    /* The config's mistake is no reason to park what is meant for a queue that exists. */
    g_autoptr(GError) trouble = NULL;
    if (connection_reply(broker->asking, &trouble))
        return true;
    if (broker->asking->lost)
        g_clear_pointer(&broker->asking, connection_free);
    return error_set(error, ERROR_UNAVAILABLE, "%s", trouble->message);
}

/* What a page of records is made ready with. */
typedef struct {
    Target *target;
    amqp_pool_t pool;
    GHashTable *is_queue; /* from each routing key that was asked about to whether it names one */
    char *frame;
} Bench;

static void bench_init(Bench *bench, Target *target)
{
    *bench = (Bench){.target = target,
                     .is_queue = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                     .frame = g_malloc(AMQP_DEFAULT_FRAME_SIZE)};
    init_amqp_pool(&bench->pool, POOL_PAGE);
}

static void bench_clear(Bench *bench)
{
    empty_amqp_pool(&bench->pool);
    g_hash_table_unref(bench->is_queue);
    g_free(bench->frame);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bench, bench_clear)

static bool names_other_queue(Bench *bench, Span key, bool *names, GError **error)
{
    g_autofree char *name = g_strndup(key.data, key.size);
    gpointer known = NULL;
    if (!g_str_equal(name, bench->target->name) &&
        !g_hash_table_lookup_extended(bench->is_queue, name, NULL, &known)) {
        g_autoptr(GError) trouble = NULL;
        Broker *broker = broker_of(bench->target);
        count_queue(broker, name, &(QueueCounts){0}, &trouble);
        if (trouble && !broker->asking)
            return error_set(error, ERROR_UNAVAILABLE, "%s", trouble->message);
        /* A queue that ward may not ask about could exist, and so counts. */
        known = GINT_TO_POINTER(!error_is(trouble, ERROR_NOT_FOUND));
        g_hash_table_insert(bench->is_queue, g_steal_pointer(&name), known);
    }
    *names = GPOINTER_TO_INT(known);
    return true;
}

static bool check_copies(Bench *bench, const amqp_table_t *headers, Objection *objection,
                         GError **error)
{
    const amqp_field_value_t *bcc = message_field(headers, BCC_HEADER, AMQP_FIELD_KIND_ARRAY);
    for (int i = 0; bcc && i < bcc->value.array.num_entries; i++) {
        const amqp_field_value_t *key = &bcc->value.array.entries[i];
        bool names = false;
        if (key->kind != AMQP_FIELD_KIND_UTF8)
            *objection =
                bad_header(&(Header){.name = (char[]){BCC_HEADER}, .type = (char[]){"array"}});
        else if (!names_other_queue(bench, span_of_amqp(key->value.bytes), &names, error))
            return false;
        if (names)
            *objection = KEY_NAMES_QUEUE;
    }
    return true;
}

/* `room` is for what the record is yet to gain. */
static bool fits_a_frame(Bench *bench, amqp_basic_properties_t *properties, size_t room)
{
    const Connection *asking = broker_of(bench->target)->asking;
    const size_t most =
        asking ? (size_t)amqp_get_frame_max(asking->state) : AMQP_DEFAULT_FRAME_SIZE;
    const amqp_bytes_t frame = {most - FRAME_OVERHEAD - room, bench->frame};
    return amqp_encode_properties(AMQP_BASIC_CLASS, properties, frame) >= 0;
}

static bool prepare(Bench *bench, const Record *record, Publication *publication,
                    Objection *objection, GError **error)
{
    const char *exchange = broker_of(bench->target)->exchange;
    const char *queue = bench->target->name;
    const Header *key = exchange ? record_last_header(record, ORIGINAL_KEY_HEADER) : NULL;
    publication->exchange = span_to_amqp(span_of(exchange));
    publication->routing_key = span_to_amqp(key ? span_of_bytes(key->value) : span_of(queue));
    amqp_basic_properties_t *properties = &publication->properties;
    const Header *bad =
        message_properties(record, exchange ? queue : NULL, &bench->pool, properties);
    if (!bad && publication->routing_key.len > ROUTING_KEY_MAX)
        bad = key;
    if (bad) {
        *objection = bad_header(bad);
        return true;
    }
    if (!fits_a_frame(bench, properties, publication->parcel ? 0 : MARKER_FIELD_MAX)) {
        *objection = LARGE_HEADERS;
        return true;
    }
    g_autoptr(GBytes) id =
        g_bytes_new_static(properties->message_id.bytes, properties->message_id.len);
    if (record->key && !g_bytes_equal(record->key, id))
        *objection = KEY_NOT_SENT;
    return check_copies(bench, &properties->headers, objection, error);
}

static bool object(Target *target, const Record *const *records, Objection *objections, guint count,
                   GError **error)
{
    g_auto(Bench) bench;
    bench_init(&bench, target);
    for (guint i = 0; i < count; i++) {
        if (!prepare(&bench, records[i], &(Publication){0}, &objections[i], error))
            return false;
    }
    return true;
}

static bool is_large(const Publication *publication)
{
    return span_of_bytes(publication->parcel->record->value).size >= LARGE_BODY;
}

/* How many can be under way together: none that is large, and no two with one key. */
static guint flight_size(const Publication *publications, guint count)
{
    g_autoptr(GHashTable) keys = g_hash_table_new(g_bytes_hash, g_bytes_equal);
    guint size = 0;
    for (; size < count && !is_large(&publications[size]); size++) {
        GBytes *key = publications[size].parcel->record->key;
        if (key && !g_hash_table_add(keys, key))
            break;
    }
    return MAX(size, 1);
}

static void send_flights(Publisher *publisher, const Publication *publications, guint count,
                         Instant deadline)
{
    for (guint done = 0; done < count;) {
        const guint end = done + flight_size(publications + done, count - done);
        publisher_send(publisher, publications + done, end - done, deadline);
        for (; done < end; done++) {
            const Delivery delivery = publications[done].parcel->delivery;
            if (delivery == DELIVERY_LATER || delivery == DELIVERY_UNKNOWN)
                return;
        }
    }
}

static void send_parcels(Target *target, Parcel *parcels, guint count, Instant deadline)
{
    g_auto(Bench) bench;
    bench_init(&bench, target);
    g_autofree Publication *publications = g_new0(Publication, count);
    guint ready = 0;
    for (Parcel *parcel = parcels; parcel < parcels + count; parcel++) {
        g_autoptr(GError) trouble = NULL;
        Objection objection = {0};
        publications[ready].parcel = parcel;
        if (!prepare(&bench, parcel->record, &publications[ready], &objection, &trouble)) {
            parcel->problem = g_strdup(trouble->message);
            break;
        }
        if (objection.leaves_out) {
            parcel->delivery = DELIVERY_REFUSED;
            parcel->problem = g_strconcat("it is a message ", objection.sentence, NULL);
        } else {
            ready++;
        }
    }
    send_flights(broker_of(target)->publisher, publications, ready, deadline);
}

static void free_target(Target *target)
{
    g_free(target);
}

static Target *open_target(Link *link, const char *name)
{
    static const TargetOps ops = {.send = send_parcels,
                                  .exists = exists,
                                  .depth = depth,
                                  .object = object,
                                  .free = free_target};
    QueueTarget *target = g_new(QueueTarget, 1);
    *target = (QueueTarget){{.ops = &ops, .name = g_strdup(name)}, (Broker *)link};
    return &target->target;
}

static void free_link(Link *link)
{
    Broker *broker = (Broker *)link;
    connection_free(broker->asking);
    publisher_free(broker->publisher);
    g_free(broker);
}

Link *rabbitmq_open_link(const Reach *reach)
{
    Broker *broker = g_new(Broker, 1);
    *broker = (Broker){.link = {open_target, free_link},
                       .reach = *reach,
                       .exchange = config_setting(reach->cluster, "exchange"),
                       .publisher = publisher_new(reach)};
    return &broker->link;
}
