#include "connection.h"

#include "message.h"
#include "ward/core/error.h"
#include "ward/core/text.h"

#include <amqp_ssl_socket.h>
#include <amqp_tcp_socket.h>
#include <curl/curl.h>
#include <sys/time.h>

enum { PLAIN_PORT = 5672, TLS_PORT = 5671, HEARTBEAT_SECONDS = 20, NAME_MAX_BYTES = 255 };

/* Dead-lettering adds headers without regard to the agreed size of a frame. */
enum { LARGEST_FRAME = 1024 * 1024 };

static const Duration ANSWER_TIME = 5 * G_TIME_SPAN_SECOND;
static const Duration CLOSE_TIME = 2 * G_TIME_SPAN_SECOND;

static struct timeval timeval_of(Duration duration)
{
    duration = MAX(duration, 0);
    return (struct timeval){duration / G_TIME_SPAN_SECOND, duration % G_TIME_SPAN_SECOND};
}

/* The address */

static char *setting_or(const ClusterConfig *cluster, const char *name, const char *otherwise)
{
    const char *setting = config_setting(cluster, name);
    return g_strdup(setting ? setting : otherwise);
}

bool address_read(const ClusterConfig *cluster, Address *address, GError **error)
{
    g_autoptr(GUri) uri =
        g_uri_parse(config_setting(cluster, "url"), G_URI_FLAGS_HAS_PASSWORD, NULL);
    const char *scheme = uri ? g_uri_get_scheme(uri) : "";
    const char *host = uri ? g_uri_get_host(uri) : NULL;
    address->secure = g_str_equal(scheme, "amqps");
    if (!host || !*host || !(address->secure || g_str_equal(scheme, "amqp")) ||
        g_uri_get_query(uri) || g_uri_get_fragment(uri))
        return error_set(error, ERROR_INVALID,
                         "the url of %s is not amqp[s]://[USER:PASSWORD@]HOST[:PORT][/VHOST]\n"
                         "hint: write @, /, ? and # in a password as %%40, %%2F, %%3F and %%23",
                         cluster->name);
    if (!address->secure && (cluster->tls.ca_file || cluster->tls.cert_file))
        return error_set(error, ERROR_INVALID, "%s has files for TLS, but its url is not amqps://",
                         cluster->name);
    address->host = g_strdup(host);
    address->port = g_uri_get_port(uri);
    if (address->port < 0)
        address->port = address->secure ? TLS_PORT : PLAIN_PORT;
    const char *path = g_uri_get_path(uri);
    address->vhost = g_strdup(strlen(path) > 1 ? path + 1 : "/");
    address->user = setting_or(cluster, "user", g_uri_get_user(uri));
    if (!address->user && !cluster->tls.cert_file)
        address->user = g_strdup("guest");
    const char *usual = g_strcmp0(address->user, "guest") == 0 ? "guest" : "";
    address->password =
        setting_or(cluster, "password", g_uri_get_password(uri) ? g_uri_get_password(uri) : usual);
    return true;
}

void address_clear(Address *address)
{
    g_free(address->host);
    g_free(address->vhost);
    g_free(address->user);
    g_free(address->password);
}

/* Trouble */

bool connection_check(Connection *connection, int status, GError **error)
{
    if (status == AMQP_STATUS_OK)
        return true;
    connection->lost = true;
    const char *hint = "";
    if (status == AMQP_STATUS_SSL_PEER_VERIFY_FAILED || status == AMQP_STATUS_SSL_CONNECTION_FAILED)
        hint = "\nhint: is that its port for TLS, and does ca_file name its authority?";
    else if (status == AMQP_STATUS_SSL_HOSTNAME_VERIFY_FAILED)
        hint = "\nhint: call it by a host name that its certificate has";
    return error_set(error, ERROR_UNAVAILABLE, "no connection to %s: %s%s",
                     connection->cluster->brokers, amqp_error_string2(status), hint);
}

static ErrorCode code_of(uint16_t reply_code)
{
    switch (reply_code) {
    case AMQP_NOT_FOUND:
        return ERROR_NOT_FOUND;
    case AMQP_ACCESS_REFUSED:
    case AMQP_RESOURCE_LOCKED:
    case AMQP_NOT_ALLOWED:
        return ERROR_REFUSED;
    case AMQP_PRECONDITION_FAILED:
        return ERROR_INVALID;
    default:
        return ERROR_UNAVAILABLE;
    }
}

static bool fail_as_told(const Connection *connection, uint16_t code, amqp_bytes_t words,
                         GError **error)
{
    g_autofree char *text = text_escape(words.bytes, (gssize)words.len, TEXT_ONE_LINE);
    /* The broker says NOT_FOUND of a queue whose node is down too, in other words. */
    const bool only_down = code == AMQP_NOT_FOUND && !g_str_has_prefix(text, "NOT_FOUND - no ");
    return error_set(error, only_down ? ERROR_UNAVAILABLE : code_of(code), "%s answers: %s",
                     connection->cluster->brokers, text);
}

bool connection_hear(Connection *connection, const amqp_frame_t *frame, GError **error)
{
    if (frame_is(frame, AMQP_CHANNEL_CLOSE_METHOD)) {
        const amqp_channel_close_t *close = frame->payload.method.decoded;
        connection_say(connection, AMQP_CHANNEL_CLOSE_OK_METHOD, &(amqp_channel_close_ok_t){0},
                       NULL);
        return fail_as_told(connection, close->reply_code, close->reply_text, error);
    }
    if (frame_is(frame, AMQP_CONNECTION_CLOSE_METHOD)) {
        const amqp_connection_close_t *close = frame->payload.method.decoded;
        amqp_send_method(connection->state, 0, AMQP_CONNECTION_CLOSE_OK_METHOD,
                         &(amqp_connection_close_ok_t){0});
        connection->lost = true;
        return fail_as_told(connection, close->reply_code, close->reply_text, error);
    }
    return true;
}

static bool judge(Connection *connection, amqp_rpc_reply_t reply, GError **error)
{
    if (reply.reply_type == AMQP_RESPONSE_NORMAL)
        return true;
    const amqp_frame_t frame = {.frame_type = AMQP_FRAME_METHOD, .payload.method = reply.reply};
    if (reply.reply_type == AMQP_RESPONSE_SERVER_EXCEPTION &&
        !connection_hear(connection, &frame, error))
        return false;
    return connection_check(
        connection, reply.library_error ? reply.library_error : AMQP_STATUS_WRONG_METHOD, error);
}

bool connection_reply(Connection *connection, GError **error)
{
    if (judge(connection, amqp_get_rpc_reply(connection->state), error))
        return true;
    if (!connection->lost && !amqp_channel_open(connection->state, CHANNEL))
        connection->lost = true;
    return false;
}

/* Opening and closing */

static bool open_socket(Connection *connection, const Address *address, GError **error)
{
    const TlsFiles *tls = &connection->cluster->tls;
    amqp_socket_t *socket = address->secure ? amqp_ssl_socket_new(connection->state)
                                            : amqp_tcp_socket_new(connection->state);
    if (!socket)
        return connection_check(connection, AMQP_STATUS_SSL_ERROR, error);
    /* librabbitmq loads no authorities by itself, and libcurl knows where the system's are. */
    const char *authorities =
        tls->ca_file ? tls->ca_file : curl_version_info(CURLVERSION_NOW)->cainfo;
    if (address->secure && (!authorities || amqp_ssl_socket_set_cacert(socket, authorities)))
        return error_set(error, ERROR_INVALID, "no certificate can be read from %s",
                         authorities ? authorities : "the system\nhint: set ca_file");
    if (tls->cert_file && amqp_ssl_socket_set_key(socket, tls->cert_file,
                                                  tls->key_file ? tls->key_file : tls->cert_file))
        return error_set(error, ERROR_INVALID,
                         "%s and its key cannot be read as a certificate and an unencrypted key",
                         tls->cert_file);
    struct timeval timeout = timeval_of(ANSWER_TIME);
    amqp_set_handshake_timeout(connection->state, &timeout);
    amqp_set_rpc_timeout(connection->state, &timeout);
    return connection_check(
        connection, amqp_socket_open_noblock(socket, address->host, address->port, &timeout),
        error);
}

static bool log_in(Connection *connection, const Address *address, Use use, GError **error)
{
    static const char *const names[] = {
        [USE_ASKING] = "ward", [USE_SENDING] = "ward replay", [USE_CONSUMING] = "ward intake"};
    const amqp_field_value_t yes = {AMQP_FIELD_KIND_BOOLEAN, .value.boolean = true};
    amqp_table_entry_t capabilities[] = {{amqp_cstring_bytes("consumer_cancel_notify"), yes},
                                         {amqp_cstring_bytes("connection.blocked"), yes}};
    amqp_table_entry_t properties[] = {
        {amqp_cstring_bytes("connection_name"),
         {AMQP_FIELD_KIND_UTF8, .value.bytes = amqp_cstring_bytes(names[use])}},
        {amqp_cstring_bytes("capabilities"),
         {AMQP_FIELD_KIND_TABLE, .value.table = {G_N_ELEMENTS(capabilities), capabilities}}},
    };
    /* With a certificate the broker ignores the name, but librabbitmq cannot send an empty one. */
    const amqp_rpc_reply_t reply = amqp_login_with_properties(
        connection->state, address->vhost, CHANNEL, AMQP_DEFAULT_FRAME_SIZE,
        use == USE_CONSUMING ? HEARTBEAT_SECONDS : 0,
        &(amqp_table_t){G_N_ELEMENTS(properties), properties},
        address->user ? AMQP_SASL_METHOD_PLAIN : AMQP_SASL_METHOD_EXTERNAL,
        address->user ? address->user : "certificate", address->password);
    if (!judge(connection, reply, error))
        return false;
    connection->lost = false;
    return use != USE_CONSUMING ||
           connection_check(connection,
                            amqp_tune_connection(connection->state, CHANNEL, LARGEST_FRAME,
                                                 amqp_get_heartbeat(connection->state)),
                            error);
}

static char *server_says(const Connection *connection, const char *name)
{
    const amqp_field_value_t *field =
        message_field(amqp_get_server_properties(connection->state), name, AMQP_FIELD_KIND_UTF8);
    return text_escape(field ? field->value.bytes.bytes : NULL,
                       field ? (gssize)field->value.bytes.len : 0, TEXT_ONE_LINE);
}

static bool check_identity(Connection *connection, const Address *address, GError **error)
{
    connection->version = server_says(connection, "version");
    /* Until a cluster is given a name, it goes by a node's, which comes and goes. */
    g_autofree char *name = server_says(connection, "cluster_name");
    connection->identity =
        !*name || strchr(name, '@') ? g_strdup("") : g_strdup_printf("%s:%s", name, address->vhost);
    const ClusterConfig *cluster = connection->cluster;
    return !cluster->identity || g_str_equal(cluster->identity, connection->identity) ||
           error_set(error, ERROR_UNAVAILABLE, "%s is not the cluster %s that is known as %s",
                     cluster->brokers, cluster->identity, cluster->name);
}

Connection *connection_open(const ClusterConfig *cluster, Use use, GError **error)
{
    g_auto(Address) address = {0};
    g_autoptr(Connection) connection = g_new(Connection, 1);
    *connection = (Connection){.state = amqp_new_connection(), .cluster = cluster, .lost = true};
    if (!address_read(cluster, &address, error) || !open_socket(connection, &address, error) ||
        !log_in(connection, &address, use, error) || !check_identity(connection, &address, error))
        return NULL;
    amqp_channel_open(connection->state, CHANNEL);
    return connection_reply(connection, error) ? g_steal_pointer(&connection) : NULL;
}

/* amqp_connection_close() would keep in memory every delivery that is still under way. */
static void take_leave(Connection *connection)
{
    amqp_connection_close_t close = {.reply_code = AMQP_REPLY_SUCCESS};
    amqp_send_method(connection->state, 0, AMQP_CONNECTION_CLOSE_METHOD, &close);
    const Instant deadline = g_get_monotonic_time() + CLOSE_TIME;
    amqp_frame_t frame;
    while (g_get_monotonic_time() < deadline &&
           connection_read(connection, deadline - g_get_monotonic_time(), &frame, NULL) &&
           !frame_is(&frame, AMQP_CONNECTION_CLOSE_OK_METHOD))
        amqp_maybe_release_buffers(connection->state);
}

void connection_free(Connection *connection)
{
    if (!connection)
        return;
    if (!connection->lost)
        take_leave(connection);
    amqp_destroy_connection(connection->state);
    g_free(connection->identity);
    g_free(connection->version);
    g_free(connection);
}

/* Talking */

bool connection_read(Connection *connection, Duration wait, amqp_frame_t *frame, GError **error)
{
    struct timeval timeout = timeval_of(wait);
    const int status = amqp_simple_wait_frame_noblock(connection->state, frame, &timeout);
    if (status == AMQP_STATUS_TIMEOUT) {
        frame->frame_type = 0;
        return true;
    }
    return connection_check(connection, status, error) && connection_hear(connection, frame, error);
}

bool connection_say(Connection *connection, amqp_method_number_t id, void *method, GError **error)
{
    return connection_check(connection, amqp_send_method(connection->state, CHANNEL, id, method),
                            error);
}

bool connection_count(Connection *connection, const char *queue, QueueCounts *counts,
                      GError **error)
{
    /* The empty name means the channel's last queue. */
    if (!*queue || strlen(queue) > NAME_MAX_BYTES)
        return error_set(error, ERROR_NOT_FOUND, "a queue's name has 1 to 255 bytes");
    amqp_maybe_release_buffers(connection->state);
    const amqp_queue_declare_ok_t *found =
        amqp_queue_declare(connection->state, CHANNEL, amqp_cstring_bytes(queue), true, false,
                           false, false, amqp_empty_table);
    if (!connection_reply(connection, error))
        return false;
    *counts = (QueueCounts){found->message_count, found->consumer_count};
    return true;
}
