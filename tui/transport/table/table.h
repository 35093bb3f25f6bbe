/* An existing dead-letter table, read through the config's query. Rows may commit in any order, so
 * there is no position to go on from. Each row has a receipt and a hash, both made of its id and
 * failure time, and the hashes' sums tell which rows need to be listed. For one thread at a time.
 */
#pragma once

#include "ward/core/letter/admission.h"
#include "ward/io/config/config.h"

enum { TABLE_BUCKETS = 1024 };

/* Of the rows whose hash falls into one bucket. */
typedef struct {
    int64_t rows;
    uint64_t sum;
} Digest;

typedef struct {
    Digest of[TABLE_BUCKETS];
} Digests;

/* Its texts are borrowed until the next dead_table_list(). */
typedef struct {
    const char *receipt;
    const char *id;
    const char *failed_at; /* in its column's own type; may be NULL */
    uint64_t hash;
} TableRow;

void digests_add(Digests *digests, const TableRow *row);

/* A listing, page by page. It owns its members. */
typedef struct {
    GArray *buckets; /* of int64_t; NULL for all, and then only rows that have a time */
    char *after;     /* only rows that failed later; NULL for all */
    bool done;
} TablePass;

void table_pass_clear(TablePass *pass);

typedef struct DeadTable DeadTable;

/* Borrows config. Connects on first use, and changes nothing in that database. */
DeadTable *dead_table_new(const TableConfig *config, const char *hospital_database,
                          GCancellable *cancellable);
void dead_table_free(DeadTable *table);

/* Whether the query runs, and has the columns that it needs. Reads no row. */
bool dead_table_check(DeadTable *table, GError **error);

/* The time so long ago by the table's own server, for a pass to go on `after`. Owned. */
char *dead_table_time(DeadTable *table, Duration ago, GError **error);

/* Has the server go through all the rows, and send only their sums. */
bool dead_table_digest(DeadTable *table, Digests *digests, GError **error);

/* The pass's next page, of TableRow, oldest first. Borrowed until the next call. */
const GArray *dead_table_list(DeadTable *table, TablePass *pass, GError **error);

/* Starts reading some TableRows of that page, in their order. Keeps a reference to `rows`. */
bool dead_table_open(DeadTable *table, GPtrArray *rows, GError **error);

/* How many of those are still to come. */
int64_t dead_table_pending(const DeadTable *table);

/* The next of them, and its report, which the caller owns. *report is NULL after the last. */
bool dead_table_next(DeadTable *table, Report **report, const TableRow **row, GError **error);

/* Ends the transaction that dead_table_next() reads in, so that no lock, snapshot or pooled session
 * is held while the caller waits for something else. The next call goes on from there. */
void dead_table_pause(DeadTable *table);
