/* Running statements. */
#include "pg_wire.h"

#include <string.h>

enum { DEADLOCK_TRIES = 5, COPY_PIECE = 256 * 1024 };

/* How long the server gets to stop a statement before the connection is given up. */
#define CANCEL_PATIENCE G_TIME_SPAN_SECOND

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

struct Pg {
    char *conninfo;
    const char *setup;
    PGconn *conn;
    GCancellable *cancellable;
    Duration timeout;
    bool in_transaction; /* stays set when the connection is lost, until pg_rollback() */
    char sqlstate[6];

    /* Of the statement in hand. */
    int64_t deadline;
    WaitResult interrupted;
};

Pg *pg_new(const char *conninfo)
{
    Pg *pg = g_new0(Pg, 1);
    pg->conninfo = g_strdup(conninfo);
    pg->timeout = NONE;
    return pg;
}

static void disconnect(Pg *pg)
{
    g_clear_pointer(&pg->conn, PQfinish);
}

void pg_free(Pg *pg)
{
    if (!pg)
        return;
    disconnect(pg);
    g_clear_object(&pg->cancellable);
    g_free(pg->conninfo);
    g_free(pg);
}

void pg_set_cancellable(Pg *pg, GCancellable *cancellable)
{
    g_set_object(&pg->cancellable, cancellable);
}

void pg_set_timeout(Pg *pg, Duration timeout)
{
    pg->timeout = timeout;
}

void pg_set_setup(Pg *pg, const char *script)
{
    pg->setup = script;
}

const char *pg_sqlstate(const Pg *pg)
{
    return pg->sqlstate;
}

static bool fail_interrupted(const Pg *pg, GError **error)
{
    if (pg->interrupted == WAIT_CANCELLED)
        return error_set(error, ERROR_CANCELLED, "cancelled");
    return error_set(error, ERROR_TIMEOUT, "the database did not answer in time");
}

static bool fail_lost(Pg *pg, GError **error)
{
    g_autofree char *complaint = pg_wire_complaint(pg->conn);
    disconnect(pg);
    return error_set(error, ERROR_UNAVAILABLE, "lost the connection to the database: %s",
                     complaint);
}

static ErrorCode code_of(const char *sqlstate)
{
    static const struct {
        const char *prefix;
        ErrorCode code;
    } codes[] = {
        {"42501", ERROR_REFUSED},   {"55000", ERROR_REFUSED},   {"25006", ERROR_REFUSED},
        {"P0002", ERROR_NOT_FOUND}, {"22", ERROR_INVALID},      {"54", ERROR_INVALID},
        {"08", ERROR_UNAVAILABLE},  {"57P", ERROR_UNAVAILABLE}, {"57014", ERROR_TIMEOUT},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(codes); i++) {
        if (g_str_has_prefix(sqlstate, codes[i].prefix))
            return codes[i].code;
    }
    return ERROR_FAILED;
}

/* The detail field is left out: it can quote a row's values. */
static bool fail_refused(Pg *pg, const PGresult *result, GError **error)
{
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (!sqlstate)
        return fail_lost(pg, error);
    g_strlcpy(pg->sqlstate, sqlstate, sizeof pg->sqlstate);
    if (pg->interrupted != WAIT_READY && g_str_equal(sqlstate, "57014"))
        return fail_interrupted(pg, error);
    const char *hint = PQresultErrorField(result, PG_DIAG_MESSAGE_HINT);
    return error_set(error, code_of(sqlstate), "%s%s%s",
                     PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY), hint ? "\nhint: " : "",
                     hint ? hint : "");
}

/* After an interruption the server's answer is still awaited, briefly, because the statement may
 * have finished first and the caller should then be told so. */
static bool await(Pg *pg, GIOCondition events, GError **error)
{
    bool stopping = pg->interrupted != WAIT_READY;
    WaitResult waited =
        pg_wire_wait(pg->conn, events, stopping ? NULL : pg->cancellable, pg->deadline);
    if (waited == WAIT_READY)
        return PQconsumeInput(pg->conn) || fail_lost(pg, error);
    if (!stopping) {
        pg->interrupted = waited;
        pg->deadline = g_get_monotonic_time() + CANCEL_PATIENCE;
        if (pg_wire_cancel(pg->conn, pg->deadline))
            return true;
    }
    disconnect(pg);
    return fail_interrupted(pg, error);
}

static bool flush(Pg *pg, GError **error)
{
    for (;;) {
        int unsent = PQflush(pg->conn);
        if (unsent <= 0)
            return unsent == 0 || fail_lost(pg, error);
        if (!await(pg, G_IO_IN | G_IO_OUT, error))
            return false;
    }
}

static bool send_rows(Pg *pg, const PgCopy *copy, GError **error)
{
    const GString *rows = pg_wire_copy_rows(copy);
    for (gsize sent = 0; sent < rows->len; sent += COPY_PIECE) {
        if (PQputCopyData(pg->conn, rows->str + sent, (int)MIN(rows->len - sent, COPY_PIECE)) != 1)
            return fail_lost(pg, error);
        if (!flush(pg, error))
            return false;
    }
    if (PQputCopyData(pg->conn, "\xff\xff", 2) != 1 || PQputCopyEnd(pg->conn, NULL) != 1)
        return fail_lost(pg, error);
    return flush(pg, error);
}

/* Reads every result of what was just queued, and returns the last. */
static PGresult *collect(Pg *pg, bool queued, const PgCopy *copy, GError **error)
{
    pg->deadline = pg->timeout == NONE ? NONE : g_get_monotonic_time() + pg->timeout;
    pg->interrupted = WAIT_READY;
    if (!(queued ? flush(pg, error) : fail_lost(pg, error)))
        return NULL;
    g_autoptr(PGresult) last = NULL;
    for (;;) {
        while (PQisBusy(pg->conn)) {
            if (!await(pg, G_IO_IN, error))
                return NULL;
        }
        g_autoptr(PGresult) next = PQgetResult(pg->conn);
        if (!next)
            break;
        ExecStatusType status = PQresultStatus(next);
        if (status == PGRES_COPY_IN && copy) {
            if (!send_rows(pg, copy, error))
                return NULL;
        } else if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT) {
            disconnect(pg);
            error_set(error, ERROR_INVALID, "a COPY statement cannot be used here");
            return NULL;
        } else if (!last || PQresultStatus(last) != PGRES_FATAL_ERROR) {
            PQclear(last);
            last = g_steal_pointer(&next);
        }
    }
    if (PQstatus(pg->conn) == CONNECTION_OK)
        pg->in_transaction = PQtransactionStatus(pg->conn) != PQTRANS_IDLE;
    if (PQresultStatus(last) != PGRES_FATAL_ERROR)
        return g_steal_pointer(&last);
    fail_refused(pg, last, error);
    return NULL;
}

static bool run_script(Pg *pg, const char *script, const PgCopy *copy, GError **error)
{
    g_autoptr(PGresult) result = collect(pg, PQsendQuery(pg->conn, script), copy, error);
    return result != NULL;
}

/* A server that has closed an idle connection has left its farewell and an end of file to read. */
static bool is_alive(PGconn *conn)
{
    GPollFD fd = {.fd = PQsocket(conn), .events = G_IO_IN};
    while (PQstatus(conn) == CONNECTION_OK && g_poll(&fd, 1, 0) > 0) {
        if (!PQconsumeInput(conn))
            return false;
    }
    return PQstatus(conn) == CONNECTION_OK;
}

bool pg_connect(Pg *pg, GError **error)
{
    pg->sqlstate[0] = '\0';
    if (g_cancellable_is_cancelled(pg->cancellable))
        return error_set(error, ERROR_CANCELLED, "cancelled");
    if (pg->conn && is_alive(pg->conn))
        return true;
    disconnect(pg);
    if (pg->in_transaction)
        return error_set(error, ERROR_UNAVAILABLE,
                         "lost the connection to the database during a transaction");
    pg->conn = pg_wire_connect(pg->conninfo, pg->cancellable, error);
    if (pg->conn && pg->setup && !run_script(pg, pg->setup, NULL, error))
        disconnect(pg);
    return pg->conn != NULL;
}

static PgResult *query(Pg *pg, const char *sql, const PgValue *args, WireFormat format,
                       GError **error)
{
    for (int tries = 1; pg_connect(pg, error); tries++) {
        PGresult *result = collect(pg, pg_wire_send(pg->conn, sql, args, format), NULL, error);
        if (result)
            return pg_wire_result(result);
        if (pg->in_transaction || !g_str_equal(pg->sqlstate, "40P01") || tries == DEADLOCK_TRIES)
            break;
        g_clear_error(error);
    }
    return NULL;
}

PgResult *pg_query(Pg *pg, const char *sql, const PgValue *args, GError **error)
{
    return query(pg, sql, args, WIRE_BINARY, error);
}

PgResult *pg_query_as_text(Pg *pg, const char *sql, const PgValue *args, GError **error)
{
    return query(pg, sql, args, WIRE_TEXT, error);
}

bool pg_run(Pg *pg, const char *script, GError **error)
{
    return pg_connect(pg, error) && run_script(pg, script, NULL, error);
}

bool pg_copy_send(Pg *pg, const char *statement, const PgCopy *copy, GError **error)
{
    return pg_connect(pg, error) && run_script(pg, statement, copy, error);
}

void pg_rollback(Pg *pg)
{
    char sqlstate[sizeof pg->sqlstate];
    memcpy(sqlstate, pg->sqlstate, sizeof sqlstate);
    /* Closing the connection rolls back too. */
    if (pg->in_transaction && !pg_run(pg, "ROLLBACK", NULL))
        disconnect(pg);
    pg->in_transaction = false;
    memcpy(pg->sqlstate, sqlstate, sizeof sqlstate);
}
