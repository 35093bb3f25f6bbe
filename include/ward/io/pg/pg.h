/* One PostgreSQL connection, for one thread at a time. It connects on first use, and again on the
 * first use after it was lost. Values travel as parameters. */
#pragma once

#include "ward/core/error.h"
#include "ward/core/row.h"

#include <gio/gio.h>

typedef enum {
    PG_END,
    PG_NULL,
    PG_INT,
    PG_BOOL,
    PG_INSTANT,
    PG_DURATION,
    PG_TEXT,
    PG_TEXTS,
    PG_INTS,
    PG_BYTES,
    PG_BLOBS,
} PgKind;

/* Borrows what it points to. The server infers the type of a number or text from its place. */
typedef struct {
    PgKind kind;
    union {
        int64_t number;
        const char *text;
        const char *const *texts;
        const GArray *numbers;
        GBytes *bytes;
        const GPtrArray *blobs;
    };
} PgValue;

/* NONE and NULL become SQL NULL, inside arrays too. */
PgValue pg_int(int64_t number);
PgValue pg_bool(bool flag);
PgValue pg_instant(Instant instant);
PgValue pg_duration(Duration duration);     /* interval */
PgValue pg_text(const char *text);          /* also an enum's name, or JSON */
PgValue pg_texts(const char *const *texts); /* text[], from a list that ends in NULL */
PgValue pg_ints(const GArray *numbers);     /* bigint[], from int64_t */
PgValue pg_bytes(GBytes *bytes);            /* bytea */
PgValue pg_blobs(const GPtrArray *blobs);   /* bytea[], from GBytes */

/* A parameter list; NULL serves for none. */
#define PG_ARGS(...) ((const PgValue[]){__VA_ARGS__, {.kind = PG_END}})

typedef struct Pg Pg;
typedef struct PgResult PgResult;

/* A NULL conninfo leaves everything to libpq's environment. */
Pg *pg_new(const char *conninfo);
void pg_free(Pg *pg);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pg, pg_free)

/* From now on, cancelling this stops the statement in hand, on the server too. May be NULL. */
void pg_set_cancellable(Pg *pg, GCancellable *cancellable);

/* The longest that a statement may take before ERROR_TIMEOUT; NONE, the default, is no limit. */
void pg_set_timeout(Pg *pg, Duration timeout);

/* Static statements, ending in NULL, that start every transaction: a BEGIN, then any that make
 * local settings. Behind a pool the session is someone else's too, so nothing may be set on it. */
void pg_set_opening(Pg *pg, const char *const *statements);

/* Of a list of hosts, takes one that can be written to if there is any. */
void pg_prefer_writable(Pg *pg);

/* Fails with ERROR_UNAVAILABLE. Every call below does this first. */
bool pg_connect(Pg *pg, GError **error);

/* Runs one statement; outside a transaction, again after a deadlock. The error holds the server's
 * message and hint. By SQLSTATE: 42501 and 55000 are ERROR_REFUSED, P0002 is ERROR_NOT_FOUND,
 * classes 22 and 54 are ERROR_INVALID, and a lost or closing server is ERROR_UNAVAILABLE. */
PgResult *pg_query(Pg *pg, const char *sql, const PgValue *args, GError **error);

/* The same for a statement that a user wrote: every cell comes in its text form, so only
 * pg_get_text() and pg_get_bytes() apply. */
PgResult *pg_query_as_text(Pg *pg, const char *sql, const PgValue *args, GError **error);

/* Any number of statements, without parameters, results or the opening: a migration. */
bool pg_run(Pg *pg, const char *script, GError **error);

/* Runs the opening, for a transaction of several calls. A connection that is lost inside it is not
 * made again until pg_rollback(), which does nothing outside one. */
bool pg_begin(Pg *pg, GError **error);
void pg_rollback(Pg *pg);

/* The next query ends the transaction, with a rollback if it fails. Its COMMIT travels with it, so
 * the locks that it takes never wait for this process. */
void pg_commit_with_next(Pg *pg);

/* Ends a transaction that pg_begin() opened. After a failure, call pg_rollback(). */
bool pg_commit(Pg *pg, GError **error);

typedef enum {
    WROTE_NOTHING,
    WROTE_SOMETHING, /* a transaction that wrote has committed */
    WROTE_UNKNOWN,   /* a COMMIT got no answer: it may have run, or may still */
} PgWrites;

/* Between these two, every transaction is asked whether it wrote. */
void pg_watch_writes(Pg *pg);
PgWrites pg_end_watch(Pg *pg);

/* Once connected: the login that was asked for, borrowed, and the server process that the other
 * side claimed to be. A pool may make up either. */
const char *pg_login(const Pg *pg);
int64_t pg_claimed_pid(const Pg *pg);

/* The SQLSTATE of the last error, or "". Borrowed. */
const char *pg_sqlstate(const Pg *pg);

void pg_result_free(PgResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PgResult, pg_result_free)

int pg_row_count(const PgResult *result);
int64_t pg_changed_count(const PgResult *result);
int pg_column_count(const PgResult *result);
const char *pg_column_name(const PgResult *result, int column);
int pg_column(const PgResult *result, const char *name); /* -1 when there is none */

/* Any integer or numeric, a timestamptz as an Instant, an interval as a Duration; NONE for NULL. */
int64_t pg_get_int(const PgResult *result, int row, int column);
bool pg_get_bool(const PgResult *result, int row, int column);
const char *pg_get_text(const PgResult *result, int row, int column); /* borrowed, or NULL */
GBytes *pg_get_bytes(const PgResult *result, int row, int column);    /* owned, or NULL */

/* Fills each field from the column of its name; a field without a column stays null. */
Rows *pg_get_rows(const PgResult *result, const Shape *shape);

/* Rows in COPY's binary format. Each value must have its column's exact type: PG_INT is bigint. */
typedef struct PgCopy PgCopy;
PgCopy *pg_copy_new(void);
void pg_copy_free(PgCopy *copy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PgCopy, pg_copy_free)
void pg_copy_add(PgCopy *copy, const PgValue *values);
gsize pg_copy_size(const PgCopy *copy);

/* statement is "COPY ... FROM STDIN (FORMAT binary)". */
bool pg_copy_send(Pg *pg, const char *statement, const PgCopy *copy, GError **error);
