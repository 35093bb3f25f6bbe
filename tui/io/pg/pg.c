/* Running statements. */
#include "pg_wire.h"

#include <string.h>

enum { DEADLOCK_TRIES = 5, CANCEL_TRIES = 2, COPY_PIECE = 256 * 1024 };

/* How long the server gets to stop a statement before the connection is given up. */
#define CANCEL_PATIENCE G_TIME_SPAN_SECOND

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

struct Pg {
    char *conninfo;
    const char *const *opening;
    HostChoice choice;
    PGconn *conn;
    GCancellable *cancellable;
    Duration timeout;
    bool in_transaction; /* stays set when the connection is lost, until pg_rollback() */
    bool commits_next;
    char sqlstate[6];
    bool watching;
    PgWrites writes;

    /* Of the statement in hand. */
    int64_t deadline;
    WaitResult interrupted;
    int cancels;
    bool wrote; /* taken to be so unless it was asked */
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

void pg_set_opening(Pg *pg, const char *const *statements)
{
    pg->opening = statements;
}

void pg_prefer_writable(Pg *pg)
{
    pg->choice = HOST_WRITABLE;
}

void pg_commit_with_next(Pg *pg)
{
    pg->commits_next = pg->in_transaction;
}

void pg_watch_writes(Pg *pg)
{
    pg->watching = true;
    pg->writes = WROTE_NOTHING;
}

PgWrites pg_end_watch(Pg *pg)
{
    pg->watching = false;
    return pg->writes;
}

const char *pg_login(const Pg *pg)
{
    return PQuser(pg->conn);
}

int64_t pg_claimed_pid(const Pg *pg)
{
    return PQbackendPID(pg->conn);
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
        {"42501", ERROR_REFUSED},     {"55000", ERROR_REFUSED},   {"25006", ERROR_REFUSED},
        {"P0002", ERROR_NOT_FOUND},   {"22", ERROR_INVALID},      {"54", ERROR_INVALID},
        {"08", ERROR_UNAVAILABLE},    {"57P", ERROR_UNAVAILABLE}, {"57014", ERROR_TIMEOUT},
        {"25P03", ERROR_UNAVAILABLE},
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
    /* Another host may have become the writable one. */
    if (pg->choice == HOST_WRITABLE && g_str_equal(sqlstate, "25006"))
        disconnect(pg);
    const char *hint = PQresultErrorField(result, PG_DIAG_MESSAGE_HINT);
    return error_set(error, code_of(sqlstate), "%s%s%s",
                     PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY), hint ? "\nhint: " : "",
                     hint ? hint : "");
}

/* After an interruption the server's answer is still awaited, briefly, because the statement may
 * have finished first and the caller should then be told so. A server ignores a cancel that comes
 * while it reads a statement, so one is not enough. */
static bool await(Pg *pg, GIOCondition events, GError **error)
{
    bool stopping = pg->interrupted != WAIT_READY;
    WaitResult waited =
        pg_wire_wait(pg->conn, events, stopping ? NULL : pg->cancellable, pg->deadline);
    if (waited == WAIT_READY)
        return PQconsumeInput(pg->conn) || fail_lost(pg, error);
    if (!stopping)
        pg->interrupted = waited;
    if (pg->cancels++ < CANCEL_TRIES) {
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

/* Reads the results of one statement or script. *last keeps the first error, or else the last. */
static bool read_results(Pg *pg, const PgCopy *copy, PGresult **last, GError **error)
{
    for (;;) {
        while (PQisBusy(pg->conn)) {
            if (!await(pg, G_IO_IN, error))
                return false;
        }
        g_autoptr(PGresult) next = PQgetResult(pg->conn);
        if (!next)
            return true;
        ExecStatusType status = PQresultStatus(next);
        if (status == PGRES_PIPELINE_SYNC)
            return PQexitPipelineMode(pg->conn) || fail_lost(pg, error);
        if (status == PGRES_COPY_IN && copy) {
            if (!send_rows(pg, copy, error))
                return false;
        } else if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT) {
            disconnect(pg);
            return error_set(error, ERROR_INVALID, "a COPY statement cannot be used here");
        } else if (!*last || PQresultStatus(*last) != PGRES_FATAL_ERROR) {
            PQclear(*last);
            *last = g_steal_pointer(&next);
        }
    }
}

static bool is_error(const PGresult *result)
{
    return result && PQresultStatus(result) == PGRES_FATAL_ERROR;
}

#define ASK_IF_WROTE "SELECT WHERE pg_current_xact_id_if_assigned() IS NOT NULL"

/* Indexes among the statements that were queued together. */
typedef struct {
    int wanted;
    int asking; /* of ASK_IF_WROTE, which is never the first; or 0 */
} Places;

/* Reads all that was just queued, and returns the result of the wanted statement. A
 * server that refuses and hangs up has its refusal told, and not the hanging up. */
static PGresult *collect(Pg *pg, bool queued, Places places, const PgCopy *copy, GError **error)
{
    pg->deadline = pg->timeout == NONE ? NONE : g_get_monotonic_time() + pg->timeout;
    pg->interrupted = WAIT_READY;
    pg->cancels = 0;
    if (!(queued ? flush(pg, error) : fail_lost(pg, error)))
        return NULL;
    g_autoptr(PGresult) kept = NULL;
    g_autoptr(GError) broken = NULL;
    for (int index = 0; index == 0 || PQpipelineStatus(pg->conn) != PQ_PIPELINE_OFF; index++) {
        g_autoptr(PGresult) result = NULL;
        const bool read = read_results(pg, copy, &result, &broken);
        if (index == places.asking)
            pg->wrote = index == 0 || PQntuples(result) > 0;
        if (!is_error(kept) && (index == places.wanted || is_error(result))) {
            PQclear(kept);
            kept = g_steal_pointer(&result);
        }
        if (!read || (PQstatus(pg->conn) != CONNECTION_OK && !fail_lost(pg, &broken)))
            break;
    }
    if (!broken)
        pg->in_transaction = PQtransactionStatus(pg->conn) != PQTRANS_IDLE;
    if (broken && !PQresultErrorField(kept, PG_DIAG_SQLSTATE))
        g_propagate_error(error, g_steal_pointer(&broken));
    else if (!kept || is_error(kept))
        fail_refused(pg, kept, error);
    else
        return g_steal_pointer(&kept);
    return NULL;
}

typedef struct {
    bool opens;
    const char *sql; /* may be NULL */
    const PgValue *args;
    WireFormat format;
    bool commits;
} Exchange;

/* One round trip. The server skips whatever follows a statement that fails. */
static PGresult *exchange(Pg *pg, const Exchange *what, GError **error)
{
    bool queued = PQenterPipelineMode(pg->conn);
    int before = 0;
    for (; what->opens && pg->opening[before]; before++)
        queued = queued && pg_wire_send(pg->conn, pg->opening[before], NULL, WIRE_TEXT);
    const bool asks = pg->watching && what->commits && what->sql;
    queued = queued &&
             (!what->sql || pg_wire_send(pg->conn, what->sql, what->args, what->format)) &&
             (!asks || pg_wire_send(pg->conn, ASK_IF_WROTE, NULL, WIRE_TEXT)) &&
             (!what->commits || pg_wire_send(pg->conn, "COMMIT", NULL, WIRE_TEXT)) &&
             PQpipelineSync(pg->conn);
    const Places places = {what->sql ? before : 0, asks ? before + 1 : 0};
    PGresult *result = collect(pg, queued, places, NULL, error);
    /* Only a refusal by the server shows a rollback. A pool's farewell does not. */
    if (what->commits && !result && (!*pg->sqlstate || code_of(pg->sqlstate) == ERROR_UNAVAILABLE))
        pg->writes = WROTE_UNKNOWN;
    else if (what->commits && result && pg->wrote)
        pg->writes = MAX(pg->writes, WROTE_SOMETHING);
    return result;
}

static bool run_script(Pg *pg, const char *script, const PgCopy *copy, GError **error)
{
    g_autoptr(PGresult) result =
        collect(pg, PQsendQuery(pg->conn, script), (Places){0}, copy, error);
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
    pg->conn = pg_wire_connect(pg->conninfo, pg->choice, pg->cancellable, error);
    return pg->conn != NULL;
}

static PgResult *query(Pg *pg, const char *sql, const PgValue *args, WireFormat format,
                       GError **error)
{
    const bool alone = !pg->in_transaction;
    const bool opens = alone && pg->opening;
    const Exchange what = {opens, sql, args, format, opens || pg->commits_next};
    pg->commits_next = false;
    for (int tries = 1;; tries++) {
        PGresult *result = pg_connect(pg, error) ? exchange(pg, &what, error) : NULL;
        if (result)
            return pg_wire_result(result);
        if (what.commits)
            pg_rollback(pg);
        if (!alone || !g_str_equal(pg->sqlstate, "40P01") || tries == DEADLOCK_TRIES)
            return NULL;
        g_clear_error(error);
    }
}

bool pg_begin(Pg *pg, GError **error)
{
    g_autoptr(PGresult) result =
        pg_connect(pg, error) ? exchange(pg, &(Exchange){.opens = true}, error) : NULL;
    if (!result)
        pg_rollback(pg);
    return result != NULL;
}

bool pg_commit(Pg *pg, GError **error)
{
    g_autoptr(PGresult) result =
        pg_connect(pg, error) ? exchange(pg, &(Exchange){.commits = true}, error) : NULL;
    return result != NULL;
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
    /* Also for a caller that was cancelled, but briefly: closing the connection rolls back too. */
    GCancellable *cancellable = g_steal_pointer(&pg->cancellable);
    const Duration timeout = pg->timeout;
    pg->timeout = CANCEL_PATIENCE;
    if (pg->in_transaction && !pg_run(pg, "ROLLBACK", NULL))
        disconnect(pg);
    pg->cancellable = cancellable;
    pg->timeout = timeout;
    pg->in_transaction = false;
    memcpy(pg->sqlstate, sqlstate, sizeof sqlstate);
}
