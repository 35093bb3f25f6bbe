/* Reaching the server, for a connection or a cancel request, without waiting for ever. */
#include "pg_wire.h"

#include "ward/io/log.h"

#include <string.h>

enum { CONNECT_SECONDS = 10, TLS_RECHECK_MS = 20 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGconn, PQfinish)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PQconninfoOption, PQconninfoFree)

WaitResult pg_wire_wait(PGconn *conn, GIOCondition events, GCancellable *cancellable,
                        int64_t deadline)
{
    GPollFD fds[2] = {{.fd = PQsocket(conn), .events = (gushort)events}};
    bool watching = g_cancellable_make_pollfd(cancellable, &fds[1]);
    /* The rest of a large TLS record waits inside OpenSSL, where poll() cannot see it. */
    const bool may_hide = PQstatus(conn) == CONNECTION_OK && PQsslInUse(conn);
    const int longest = may_hide ? TLS_RECHECK_MS : G_MAXINT;
    WaitResult result = WAIT_READY;
    while (result == WAIT_READY && !fds[0].revents) {
        int64_t left = deadline - g_get_monotonic_time();
        if (g_cancellable_is_cancelled(cancellable))
            result = WAIT_CANCELLED;
        else if (deadline != NONE && left <= 0)
            result = WAIT_EXPIRED;
        else if (!g_poll(fds, watching ? 2 : 1,
                         deadline == NONE ? longest : (int)MIN(left / 1000 + 1, longest)) &&
                 may_hide)
            break;
    }
    if (watching)
        g_cancellable_release_fd(cancellable);
    return result;
}

char *pg_wire_complaint(const PGconn *conn)
{
    return error_first_line(PQerrorMessage(conn));
}

static const char *option_value(const PQconninfoOption *options, const char *keyword)
{
    for (; options && options->keyword; options++) {
        if (g_str_equal(options->keyword, keyword) && options->val)
            return options->val;
    }
    return "";
}

/* An unescaped @ or / in a URI's password moves the rest of it into the host or database name. */
static bool password_has_strayed(const PQconninfoOption *options)
{
    const char *host = option_value(options, "host");
    return (*host && *host != '/' && strchr(host + 1, '@')) ||
           strchr(option_value(options, "port"), '@') ||
           strchr(option_value(options, "dbname"), '@');
}

/* libpq's own complaints quote the text, and with it any password. */
static bool check_conninfo(const char *conninfo, GError **error)
{
    if (!conninfo || !strpbrk(conninfo, "=:"))
        return true;
    g_autoptr(PQconninfoOption) options = PQconninfoParse(conninfo, NULL);
    if (!options || (g_str_has_prefix(conninfo, "postgres") && password_has_strayed(options)))
        return error_set(
            error, ERROR_INVALID,
            "the database setting is not a connection string that PostgreSQL understands\n"
            "hint: write \"host=HOST dbname=NAME user=LOGIN\", with quotes round a value that has "
            "spaces, or postgresql://LOGIN@HOST/NAME, with %%40 for @ and %%2F for / in a password");
    log_add_secret(option_value(options, "password"));
    return true;
}

/* libpq leaves connect_timeout to those who connect asynchronously. */
static int64_t connect_deadline(PGconn *conn)
{
    g_autoptr(PQconninfoOption) options = PQconninfo(conn);
    const char *text = option_value(options, "connect_timeout");
    int64_t seconds = *text ? g_ascii_strtoll(text, NULL, 10) : CONNECT_SECONDS;
    return seconds > 0 ? g_get_monotonic_time() + MIN(seconds, G_MAXINT) * G_TIME_SPAN_SECOND
                       : NONE;
}

static void ignore_notice(G_GNUC_UNUSED gpointer data, G_GNUC_UNUSED const char *message)
{
}

static bool finish_connecting(PGconn *conn, GCancellable *cancellable, GError **error)
{
    int64_t deadline = connect_deadline(conn);
    PostgresPollingStatusType status = PGRES_POLLING_WRITING;
    while (PQstatus(conn) != CONNECTION_BAD && status != PGRES_POLLING_FAILED) {
        if (status == PGRES_POLLING_OK)
            return true;
        GIOCondition events = status == PGRES_POLLING_READING ? G_IO_IN : G_IO_OUT;
        WaitResult waited = pg_wire_wait(conn, events, cancellable, deadline);
        if (waited == WAIT_CANCELLED)
            return error_set(error, ERROR_CANCELLED, "cancelled");
        if (waited == WAIT_EXPIRED)
            return error_set(error, ERROR_TIMEOUT,
                             "cannot connect to the database: %s, port %s, did not answer in time",
                             PQhost(conn), PQport(conn));
        status = PQconnectPoll(conn);
    }
    g_autofree char *complaint = pg_wire_complaint(conn);
    return error_set(error, ERROR_UNAVAILABLE, "cannot connect to the database: %s%s", complaint,
                     PQconnectionNeedsPassword(conn)
                         ? "\nhint: put the password in ~/.pgpass or PGPASSWORD"
                         : "");
}

static const char *after_first(const PQconninfoOption *options, const char *keyword)
{
    const char *comma = strchr(option_value(options, keyword), ',');
    return comma ? comma + 1 : "";
}

/* An empty value overrides nothing, so it would start the whole list again. */
static bool has_next_host(const PQconninfoOption *options)
{
    return *after_first(options, "host") || *after_first(options, "hostaddr");
}

/* With the hosts after the first of `tried`, which may be NULL. */
static PGconn *start_connecting(const char *conninfo, HostChoice choice,
                                const PQconninfoOption *tried)
{
    /* The conninfo overrides what stands before it, and not what stands after. */
    const char *const keywords[] = {"fallback_application_name",
                                    "keepalives_idle",
                                    "keepalives_interval",
                                    "keepalives_count",
                                    "tcp_user_timeout",
                                    "target_session_attrs",
                                    "dbname",
                                    "client_encoding",
                                    "host",
                                    "hostaddr",
                                    "port",
                                    NULL};
    const char *const values[] = {"ward",
                                  "15",
                                  "5",
                                  "3",
                                  "60000",
                                  choice == HOST_WRITABLE ? "read-write" : NULL,
                                  conninfo,
                                  "UTF8",
                                  after_first(tried, "host"),
                                  after_first(tried, "hostaddr"),
                                  after_first(tried, "port"),
                                  NULL};
    PGconn *conn = PQconnectStartParams(keywords, values, true);
    PQsetNoticeProcessor(conn, ignore_notice, NULL);
    return conn;
}

/* libpq passes from a host that refuses to the next, but leaves a silent one to the caller. */
static PGconn *connect_in_turn(const char *conninfo, HostChoice choice,
                               const PQconninfoOption *tried, GCancellable *cancellable,
                               GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(PGconn) conn = start_connecting(conninfo, choice, tried);
    if (finish_connecting(conn, cancellable, &failure)) {
        PQsetnonblocking(conn, true);
        return g_steal_pointer(&conn);
    }
    g_autoptr(PQconninfoOption) options = PQconninfo(conn);
    if (error_is(failure, ERROR_TIMEOUT)) {
        if (has_next_host(options))
            return connect_in_turn(conninfo, choice, options, cancellable, error);
        failure->code = ERROR_UNAVAILABLE;
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return NULL;
}

/* Whether it only reads, and the list of hosts leaves ward free to look for another. */
static bool could_do_better(PGconn *conn)
{
    if (g_strcmp0(PQparameterStatus(conn, "in_hot_standby"), "on") != 0 &&
        g_strcmp0(PQparameterStatus(conn, "default_transaction_read_only"), "on") != 0)
        return false;
    g_autoptr(PQconninfoOption) options = PQconninfo(conn);
    return has_next_host(options) &&
           g_str_equal(option_value(options, "target_session_attrs"), "any");
}

/* While no host can be written to, a standby still serves those who only read. */
PGconn *pg_wire_connect(const char *conninfo, HostChoice choice, GCancellable *cancellable,
                        GError **error)
{
    if (!check_conninfo(conninfo, error))
        return NULL;
    g_autoptr(PGconn) first = connect_in_turn(conninfo, HOST_ANY, NULL, cancellable, error);
    PGconn *writable = first && choice == HOST_WRITABLE && could_do_better(first)
                           ? connect_in_turn(conninfo, HOST_WRITABLE, NULL, cancellable, NULL)
                           : NULL;
    return writable ? writable : g_steal_pointer(&first);
}

/* Shared with a thread that may outlive the wait, because PQcancel() has no time limit. */
typedef struct {
    PGcancel *request;
    GAsyncQueue *heard;
} Cancellation;

static gpointer send_cancellation(gpointer data)
{
    g_autofree Cancellation *cancellation = data;
    char complaint[256];
    PQcancel(cancellation->request, complaint, sizeof complaint);
    PQfreeCancel(cancellation->request);
    g_async_queue_push(cancellation->heard, cancellation->heard);
    g_async_queue_unref(cancellation->heard);
    return NULL;
}

bool pg_wire_cancel(PGconn *conn, int64_t deadline)
{
    g_autoptr(GAsyncQueue) heard = g_async_queue_new();
    Cancellation *cancellation = g_new(Cancellation, 1);
    *cancellation = (Cancellation){PQgetCancel(conn), g_async_queue_ref(heard)};
    g_thread_unref(g_thread_new("cancel", send_cancellation, cancellation));
    return g_async_queue_timeout_pop(heard, (guint64)MAX(deadline - g_get_monotonic_time(), 0));
}
