#include "metrics.h"

#include "ward/io/log.h"
#include "ward/worker/jobs.h"
#include "ward/worker/worker.h"

#include <fcntl.h>
#include <microhttpd.h>

#define PLAIN_TEXT "text/plain; charset=utf-8"
#define PROMETHEUS_TEXT "text/plain; version=0.0.4; charset=utf-8"

enum { MOST_CONNECTIONS = 64, IDLE_SECONDS = 10 };

typedef struct MHD_Connection Connection;

/* PORT, :PORT or HOST:PORT. Without a host it is loopback. */
static GSocketAddress *parse_address(const char *text, GError **error)
{
    const char *colon = strrchr(text, ':');
    const char *port = colon ? colon + 1 : text;
    g_autofree char *whole =
        colon && colon > text ? g_strdup(text) : g_strconcat("127.0.0.1:", port, NULL);
    g_autoptr(GSocketConnectable) place = g_network_address_parse(whole, 0, NULL);
    if (!place || g_network_address_get_port(G_NETWORK_ADDRESS(place)) == 0) {
        error_set(error, ERROR_USAGE,
                  "cannot listen on '%s': it needs a port from 1 to 65535\n"
                  "hint: write 9464 for loopback, or 0.0.0.0:9464 or [::]:9464 for every interface",
                  text);
        return NULL;
    }
    g_autoptr(GSocketAddressEnumerator) addresses = g_socket_connectable_enumerate(place);
    GSocketAddress *address = g_socket_address_enumerator_next(addresses, NULL, NULL);
    if (!address)
        error_set(
            error, ERROR_INVALID,
            "cannot listen on '%s': the host is unknown\nhint: use an address of this machine",
            text);
    return address;
}

bool worker_check_listen(const char *listen, GError **error)
{
    g_autoptr(GSocketAddress) address = listen ? parse_address(listen, error) : NULL;
    return !listen || address;
}

static GSocket *listen_on(const char *text, GError **error)
{
    g_autoptr(GSocketAddress) address = parse_address(text, error);
    if (!address)
        return NULL;
    g_autoptr(GError) failure = NULL;
    g_autoptr(GSocket) listener =
        g_socket_new(g_socket_address_get_family(address), G_SOCKET_TYPE_STREAM,
                     G_SOCKET_PROTOCOL_TCP, &failure);
    if (listener && g_socket_bind(listener, address, TRUE, &failure) &&
        g_socket_listen(listener, &failure))
        return g_steal_pointer(&listener);
    const bool in_use = g_error_matches(failure, G_IO_ERROR, G_IO_ERROR_ADDRESS_IN_USE);
    error_set(error, ERROR_FAILED, "cannot listen on '%s': %s\nhint: give --listen another address",
              text, in_use ? "the port is in use" : failure->message);
    return NULL;
}

bool metrics_check_address(const char *address, GError **error)
{
    g_autoptr(GSocket) listener = address ? listen_on(address, error) : NULL;
    return !address || listener;
}

static enum MHD_Result reply(Connection *connection, unsigned status, const char *type,
                             const char *text)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    const enum MHD_Result queued = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return queued;
}

/* Whoever asks has not logged in, so the details stay in the log. */
static enum MHD_Result reply_unavailable(Connection *connection, const GError *error)
{
    log_warn("metrics unavailable", LOG_TEXT("problem", error->message));
    return reply(connection, MHD_HTTP_SERVICE_UNAVAILABLE, PLAIN_TEXT,
                 "the hospital cannot be read\n");
}

static enum MHD_Result reply_metrics(Connection *connection, Job *job)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Rows) samples = metrics_read(job_hospital(job), &error);
    if (!samples)
        return reply_unavailable(connection, error);
    g_autofree char *text = metrics_format(samples);
    return reply(connection, MHD_HTTP_OK, PROMETHEUS_TEXT, text);
}

static enum MHD_Result reply_health(Connection *connection, Job *job)
{
    g_autoptr(GError) error = NULL;
    bool troubled = false;
    if (!metrics_read_trouble(job_hospital(job), job_worker(job), &troubled, &error))
        return reply_unavailable(connection, error);
    return troubled ? reply(connection, MHD_HTTP_SERVICE_UNAVAILABLE, PLAIN_TEXT,
                            "a job is in trouble; see the worker's log\n")
                    : reply(connection, MHD_HTTP_OK, PLAIN_TEXT, "ok\n");
}

static enum MHD_Result answer(void *job, Connection *connection, const char *path,
                              const char *method, G_GNUC_UNUSED const char *version,
                              G_GNUC_UNUSED const char *upload, G_GNUC_UNUSED size_t *upload_size,
                              G_GNUC_UNUSED void **request)
{
    if (!g_str_equal(method, "GET") && !g_str_equal(method, "HEAD"))
        return reply(connection, MHD_HTTP_METHOD_NOT_ALLOWED, PLAIN_TEXT, "use GET\n");
    if (g_str_equal(path, "/metrics"))
        return reply_metrics(connection, job);
    if (g_str_equal(path, "/healthz"))
        return reply_health(connection, job);
    return reply(connection, MHD_HTTP_NOT_FOUND, PLAIN_TEXT, "try /metrics or /healthz\n");
}

bool metrics_job(Job *job, GError **error)
{
    const char *address = job_config(job)->listen;
    if (!address)
        return true;
    g_autoptr(GSocket) listener = listen_on(address, error);
    if (!listener)
        return false;
    /* The daemon closes the descriptor that it is given. */
    const int descriptor = fcntl(g_socket_get_fd(listener), F_DUPFD_CLOEXEC, 0);
    struct MHD_Daemon *server =
        MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, job,
                         MHD_OPTION_LISTEN_SOCKET, descriptor, MHD_OPTION_CONNECTION_LIMIT,
                         (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
                         (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    if (!server)
        return error_set(error, ERROR_FAILED, "cannot serve metrics on '%s'", address);
    log_info("serving metrics", LOG_TEXT("address", address));

    /* The daemon's one thread has the job's connection now, and answers 503 while that is lost. */
    while (job_sleep(job, G_TIME_SPAN_HOUR))
        continue;
    MHD_stop_daemon(server);
    return true;
}
