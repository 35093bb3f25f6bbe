/* An existing dead-letter table, read through the config's query. Rows may commit in any order, so
 * there is no position to go on from: each row has a receipt, made of its id and failure time, and
 * every read lists them all. For one thread at a time. */
#pragma once

#include "ward/core/letter/admission.h"
#include "ward/io/config/config.h"

typedef struct DeadTable DeadTable;

/* Borrows config. Connects on first use, and changes nothing in that database. */
DeadTable *dead_table_new(const TableConfig *config, const char *hospital_database,
                          GCancellable *cancellable);
void dead_table_free(DeadTable *table);

/* Whether the query runs, and has the columns that it needs. Reads no row. */
bool dead_table_check(DeadTable *table, GError **error);

/* The receipts of all its rows, as a set that the caller owns. */
GHashTable *dead_table_list(DeadTable *table, GError **error);

/* Starts reading the rows that have these receipts, oldest first. */
bool dead_table_open(DeadTable *table, const char *const *receipts, GError **error);

/* The next row and its receipt, both owned by the caller. *report is NULL after the last. */
bool dead_table_next(DeadTable *table, Report **report, char **receipt, GError **error);

/* Ends the transaction that dead_table_next() reads in, so that no lock, snapshot or pooled session
 * is held while the caller waits for something else. The next call goes on from there. */
void dead_table_pause(DeadTable *table);
