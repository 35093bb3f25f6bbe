/* What the parts of the PostgreSQL client share. */
#pragma once

#include "ward/io/pg/pg.h"

#include <libpq-fe.h>

/* Built-in types, whose numbers never change. */
enum {
    OID_INFERRED = 0,
    OID_BOOL = 16,
    OID_BYTEA = 17,
    OID_INT8 = 20,
    OID_INT2 = 21,
    OID_INT4 = 23,
    OID_TEXT = 25,
    OID_OID = 26,
    OID_FLOAT4 = 700,
    OID_FLOAT8 = 701,
    OID_BYTEA_ARRAY = 1001,
    OID_TEXT_ARRAY = 1009,
    OID_INT8_ARRAY = 1016,
    OID_TIMESTAMP = 1114,
    OID_TIMESTAMPTZ = 1184,
    OID_INTERVAL = 1186,
    OID_NUMERIC = 1700,
    OID_UUID = 2950,
    OID_JSONB = 3802,
};

/* The server counts from the year 2000. */
#define PG_EPOCH (INT64_C(946684800) * G_TIME_SPAN_SECOND)

typedef enum { WIRE_TEXT, WIRE_BINARY } WireFormat;

/* Queues the statement, and returns whether libpq took it. */
bool pg_wire_send(PGconn *conn, const char *sql, const PgValue *args, WireFormat results);

/* The header and rows, without the trailer. Borrowed. */
const GString *pg_wire_copy_rows(const PgCopy *copy);

/* Takes the result. */
PgResult *pg_wire_result(PGresult *raw);

typedef enum { WAIT_READY, WAIT_CANCELLED, WAIT_EXPIRED } WaitResult;

/* deadline is on the monotonic clock, or NONE. cancellable may be NULL. */
WaitResult pg_wire_wait(PGconn *conn, GIOCondition events, GCancellable *cancellable,
                        int64_t deadline);

typedef enum { HOST_ANY, HOST_WRITABLE } HostChoice;

/* A connection in non-blocking mode. */
PGconn *pg_wire_connect(const char *conninfo, HostChoice choice, GCancellable *cancellable,
                        GError **error);

/* Asks the server to stop the statement in hand; false if it had not heard by the deadline. */
bool pg_wire_cancel(PGconn *conn, int64_t deadline);

/* libpq's last complaint as one line. Owned by the caller. */
char *pg_wire_complaint(const PGconn *conn);
