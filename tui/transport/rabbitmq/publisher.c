#include "publisher.h"

#include "message.h"
#include "ward/core/error.h"
#include "ward/core/letter/marker.h"
#include "ward/core/text.h"

#include <sys/socket.h>
#include <unistd.h>

static const Duration PROBE_WAIT = G_TIME_SPAN_SECOND;

/* After this long without heartbeats, a connection may have died unnoticed. */
static const Duration LONG_IDLE = 2 * G_TIME_SPAN_SECOND;

struct Publisher {
    Reach reach;
    Connection *connection;
    uint64_t published; /* on this channel, which numbers them from 1 */
    Instant used_at;
    bool probing; /* the first of them is not confirmed yet */
    char *alarm;  /* why the broker has stopped reading, or NULL */
};

/* What is published and not yet answered is DELIVERY_UNKNOWN. */
typedef struct {
    const Publication *publications;
    uint64_t first; /* the number of the first */
    guint sent;
    guint unanswered;
} Flight;

Publisher *publisher_new(const Reach *reach)
{
    Publisher *publisher = g_new0(Publisher, 1);
    publisher->reach = *reach;
    return publisher;
}

static void hang_up(Publisher *publisher)
{
    if (publisher->connection && publisher->alarm)
        publisher->connection->lost = true;
    g_clear_pointer(&publisher->connection, connection_free);
    g_clear_pointer(&publisher->alarm, g_free);
}

void publisher_free(Publisher *publisher)
{
    hang_up(publisher);
    g_free(publisher);
}

/* Hearing */

static void settle(Flight *flight, Parcel *parcel, Delivery delivery, const char *problem)
{
    if (parcel->delivery != DELIVERY_UNKNOWN)
        return;
    parcel->delivery = delivery;
    parcel->problem = g_strdup(problem);
    flight->unanswered--;
}

static void settle_up_to(Flight *flight, uint64_t number, bool multiple, Delivery delivery)
{
    for (guint i = 0; i < flight->sent && flight->first + i <= number; i++) {
        if (multiple || flight->first + i == number)
            settle(flight, flight->publications[i].parcel, delivery,
                   delivery == DELIVERY_LATER ? "the queue takes no more, as when it is full"
                                              : NULL);
    }
}

/* A return has no number, and an acknowledgement follows it. */
static void settle_returned(Flight *flight, const amqp_basic_properties_t *properties)
{
    const amqp_field_value_t *marker =
        properties->_flags & AMQP_BASIC_HEADERS_FLAG
            ? message_field(&properties->headers, MARKER_HEADER, AMQP_FIELD_KIND_UTF8)
            : NULL;
    g_autoptr(GBytes) returned =
        marker ? g_bytes_new(marker->value.bytes.bytes, marker->value.bytes.len) : NULL;
    for (guint i = 0; returned && i < flight->sent; i++) {
        const Publication *publication = &flight->publications[i];
        const Header *own = record_last_header(publication->parcel->record, MARKER_HEADER);
        if (own && g_bytes_equal(own->value, returned))
            settle(flight, publication->parcel, DELIVERY_REFUSED,
                   publication->exchange.len
                       ? "the exchange in the config has no binding for its queue"
                       : "its queue no longer exists");
    }
}

static bool hear(Publisher *publisher, Flight *flight, Duration wait, bool *heard, GError **error)
{
    amqp_frame_t frame;
    amqp_maybe_release_buffers(publisher->connection->state);
    if (!connection_read(publisher->connection, wait, &frame, error))
        return false;
    *heard = frame.frame_type != 0;
    if (frame_is(&frame, AMQP_BASIC_ACK_METHOD)) {
        const amqp_basic_ack_t *ack = frame.payload.method.decoded;
        publisher->probing = false;
        settle_up_to(flight, ack->delivery_tag, ack->multiple, DELIVERY_DELIVERED);
    } else if (frame_is(&frame, AMQP_BASIC_NACK_METHOD)) {
        const amqp_basic_nack_t *nack = frame.payload.method.decoded;
        settle_up_to(flight, nack->delivery_tag, nack->multiple, DELIVERY_LATER);
    } else if (frame.frame_type == AMQP_FRAME_HEADER) {
        settle_returned(flight, frame.payload.properties.decoded);
    } else if (frame_is(&frame, AMQP_CONNECTION_BLOCKED_METHOD)) {
        const amqp_bytes_t why =
            ((amqp_connection_blocked_t *)frame.payload.method.decoded)->reason;
        g_free(publisher->alarm);
        publisher->alarm = text_escape(why.bytes, (gssize)why.len, TEXT_ONE_LINE);
    } else if (frame_is(&frame, AMQP_CONNECTION_UNBLOCKED_METHOD)) {
        g_clear_pointer(&publisher->alarm, g_free);
    }
    return true;
}

static bool fail_as_silent(const Publisher *publisher, GError **error)
{
    if (publisher->alarm)
        return error_set(error, ERROR_UNAVAILABLE, "the broker blocks publishers: %s",
                         publisher->alarm);
    return error_set(error, ERROR_TIMEOUT, "the broker has not answered");
}

/* Getting ready */

/* A connection hears of an alarm only once it has published. So the first message is an empty one
 * that goes to no queue, and no replay is left in doubt just to find out. */
static bool connect_and_probe(Publisher *publisher, GError **error)
{
    Connection *connection = connection_open(publisher->reach.cluster, USE_SENDING, error);
    if (!connection)
        return false;
    publisher->connection = connection;
    publisher->published = 1;
    publisher->probing = true;
    amqp_confirm_select(connection->state, CHANNEL);
    return connection_reply(connection, error) &&
           connection_check(connection,
                            amqp_basic_publish(connection->state, CHANNEL, amqp_empty_bytes,
                                               amqp_empty_bytes, false, false, NULL,
                                               amqp_empty_bytes),
                            error);
}

static bool catch_up(Publisher *publisher, GError **error)
{
    Flight none = {0};
    for (bool heard = true; heard;) {
        const bool awaited = publisher->probing && !publisher->alarm;
        if (!hear(publisher, &none, awaited ? PROBE_WAIT : 0, &heard, error))
            return false;
    }
    return true;
}

static bool is_alive(Publisher *publisher)
{
    if (!catch_up(publisher, NULL))
        return false;
    if (publisher->alarm || g_get_monotonic_time() - publisher->used_at < LONG_IDLE)
        return true;
    amqp_confirm_select(publisher->connection->state, CHANNEL);
    return connection_reply(publisher->connection, NULL) && catch_up(publisher, NULL);
}

static bool get_ready(Publisher *publisher, GError **error)
{
    if (publisher->connection && !is_alive(publisher))
        hang_up(publisher);
    if (!publisher->connection &&
        !(connect_and_probe(publisher, error) && catch_up(publisher, error))) {
        hang_up(publisher);
        return false;
    }
    return !(publisher->alarm || publisher->probing) || fail_as_silent(publisher, error);
}

/* Sending */

/* librabbitmq writes for as long as it takes, so another thread ends what takes too long. */
typedef struct {
    int socket;
    GCancellable *landed;
    GCancellable *overdue;
} Watch;

static gpointer watch_flight(gpointer data)
{
    const Watch *watch = data;
    GPollFD ends[2];
    g_cancellable_make_pollfd(watch->landed, &ends[0]);
    const bool has_overdue = g_cancellable_make_pollfd(watch->overdue, &ends[1]);
    const Instant deadline = g_get_monotonic_time() + TARGET_SEND_TIMEOUT;
    int ready = -1;
    while (ready < 0)
        ready = g_poll(ends, has_overdue ? 2 : 1,
                       (int)(MAX(deadline - g_get_monotonic_time(), 0) / G_TIME_SPAN_MILLISECOND));
    const bool cut = !g_cancellable_is_cancelled(watch->landed);
    if (cut)
        shutdown(watch->socket, SHUT_RDWR);
    g_cancellable_release_fd(watch->landed);
    if (has_overdue)
        g_cancellable_release_fd(watch->overdue);
    return GINT_TO_POINTER(cut);
}

static bool fly(Publisher *publisher, Flight *flight, guint count, Instant deadline, GError **error)
{
    while (flight->sent < count && g_get_monotonic_time() < deadline) {
        const Publication *next = &flight->publications[flight->sent++];
        next->parcel->delivery = DELIVERY_UNKNOWN;
        flight->unanswered++;
        publisher->published++;
        const int status = amqp_basic_publish(
            publisher->connection->state, CHANNEL, next->exchange, next->routing_key, true, false,
            &next->properties, span_to_amqp(span_of_bytes(next->parcel->record->value)));
        if (!connection_check(publisher->connection, status, error))
            return false;
    }
    for (bool heard = true; flight->unanswered > 0;) {
        if (!hear(publisher, flight, TARGET_SEND_TIMEOUT, &heard, error))
            return false;
        if (!heard) {
            publisher->connection->lost = true;
            return fail_as_silent(publisher, error);
        }
    }
    return true;
}

/* A closed channel takes the confirms of earlier messages with it, so only a message that went
 * alone is known to be the one refused. */
static void judge_unanswered(const Flight *flight, bool by_channel, const GError *why)
{
    const bool refused = by_channel && flight->sent == 1;
    for (guint i = 0; i < flight->sent; i++) {
        Parcel *parcel = flight->publications[i].parcel;
        if (parcel->delivery != DELIVERY_UNKNOWN)
            continue;
        if (refused)
            parcel->delivery = error_is(why, ERROR_INVALID) ? DELIVERY_REFUSED : DELIVERY_LATER;
        parcel->problem = g_strdup_printf(
            "%s%s",
            refused ? "" : "the send was not confirmed and may still arrive: ", why->message);
    }
}

void publisher_send(Publisher *publisher, const Publication *publications, guint count,
                    Instant deadline)
{
    g_autoptr(GError) trouble = NULL;
    if (!get_ready(publisher, &trouble)) {
        publications->parcel->problem = g_strdup(trouble->message);
        return;
    }
    g_autoptr(GCancellable) landed = g_cancellable_new();
    /* A copy, since the library closes its own at an error, and the number could be reused. */
    Watch watch = {dup(amqp_get_sockfd(publisher->connection->state)), landed,
                   publisher->reach.overdue};
    GThread *watcher = g_thread_new("confirms", watch_flight, &watch);
    Flight flight = {.publications = publications, .first = publisher->published + 1};
    const bool answered = fly(publisher, &flight, count, deadline, &trouble);
    g_cancellable_cancel(landed);
    const bool cut = GPOINTER_TO_INT(g_thread_join(watcher));
    close(watch.socket);
    publisher->used_at = g_get_monotonic_time();
    if (cut) {
        g_clear_error(&trouble);
        fail_as_silent(publisher, &trouble);
    }
    if (!answered)
        judge_unanswered(&flight, !publisher->connection->lost, trouble);
    if (trouble)
        hang_up(publisher);
}
