#include "table.h"

#include "ward/store/intake/admissions.h"

#define QUERY_TIMEOUT G_TIME_SPAN_MINUTE

/* The rows that one cursor asks for: as many as a chunk can take. */
enum { PAGE_ROWS = 10000 };

/* Receipts are stored, so no setting of a server or worker may change how their parts read. */
static const char *const OPENING[] = {
    "BEGIN READ ONLY",
    ("SELECT set_config('timezone', 'UTC', true), set_config('datestyle', 'ISO', true),"
     " set_config('bytea_output', 'hex', true), set_config('idle_in_transaction_session_timeout', '10s', true)"),
    NULL,
};
#define RECEIPT                                                                           \
    "left(encode(sha256(convert_to(ROW(q.id, q.failed_at::timestamptz)::text, 'UTF8')), " \
    "'hex'), 32)"
#define ID_TEXT "coalesce(q.id::text, '')"

struct DeadTable {
    const TableConfig *config;
    Pg *pg;
    char *from; /* the config's query, as the relation q */

    PgResult *wanted;    /* the receipt and id of each row to read, oldest first */
    GHashTable *pending; /* a set of those receipts, borrowed, that are still to come */
    char *declare;       /* the statement that makes a cursor for some ids */
    int first, end;      /* the part of `wanted` that the latest cursor covers */
    PgResult *rows;      /* the latest that were fetched; NULL while there is no cursor */
    int next;
};

DeadTable *dead_table_new(const TableConfig *config, const char *hospital_database,
                          GCancellable *cancellable)
{
    g_autofree char *query = g_strchomp(g_strdup(config->query));
    if (g_str_has_suffix(query, ";"))
        query[strlen(query) - 1] = '\0';
    DeadTable *table = g_new(DeadTable, 1);
    *table = (DeadTable){.config = config,
                         .pg = pg_new(config->database ? config->database : hospital_database),
                         .pending = g_hash_table_new(g_str_hash, g_str_equal),
                         /* The line break ends a comment. */
                         .from = g_strdup_printf("(%s\n) q", query)};
    pg_set_opening(table->pg, OPENING);
    pg_set_timeout(table->pg, QUERY_TIMEOUT);
    pg_set_cancellable(table->pg, cancellable);
    return table;
}

void dead_table_free(DeadTable *table)
{
    g_clear_pointer(&table->rows, pg_result_free);
    g_hash_table_unref(table->pending);
    g_clear_pointer(&table->wanted, pg_result_free);
    g_free(table->declare);
    pg_free(table->pg);
    g_free(table->from);
    g_free(table);
}

/* A result with the query's columns and no rows. */
static PgResult *describe(const DeadTable *table, GError **error)
{
    if (table->config->problem) {
        error_set(error, ERROR_INVALID, "%s", table->config->problem);
        return NULL;
    }
    g_autofree char *sql = g_strdup_printf("SELECT * FROM %s LIMIT 0", table->from);
    g_autoptr(PgResult) columns = pg_query_as_text(table->pg, sql, NULL, error);
    if (columns && (pg_column(columns, "id") < 0 || pg_column(columns, "failed_at") < 0)) {
        error_set(error, ERROR_INVALID,
                  "the query needs the columns id and failed_at\nhint: name them with AS");
        return NULL;
    }
    return g_steal_pointer(&columns);
}

bool dead_table_check(DeadTable *table, GError **error)
{
    g_autoptr(PgResult) columns = describe(table, error);
    return columns != NULL;
}

GHashTable *dead_table_list(DeadTable *table, GError **error)
{
    g_autoptr(PgResult) columns = describe(table, error);
    g_autofree char *sql = g_strdup_printf("SELECT " RECEIPT " FROM %s", table->from);
    g_autoptr(PgResult) result = columns ? pg_query_as_text(table->pg, sql, NULL, error) : NULL;
    if (!result)
        return NULL;
    g_autoptr(GHashTable) receipts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int row = 0; row < pg_row_count(result); row++) {
        if (!g_hash_table_add(receipts, g_strdup(pg_get_text(result, row, 0)))) {
            error_set(error, ERROR_INVALID,
                      "two rows have the same id and failed_at, so one would be missed\n"
                      "hint: make id the table's primary key");
            return NULL;
        }
    }
    return g_steal_pointer(&receipts);
}

/* A later column takes the place of an earlier one with its name. */
static char *derived_columns(const PgResult *columns)
{
    GString *sql = g_string_new("to_json(q.failed_at::timestamptz) #>> '{}' AS failed_at");
    const char *work =
        pg_column(columns, "work") < 0 ? "q.id" : "coalesce(q.work::text, q.id::text)";
    g_string_append_printf(sql, ", %s AS work", work);
    if (pg_column(columns, "key") < 0)
        g_string_append_printf(sql, ", %s AS key", work);
    if (pg_column(columns, "history") >= 0)
        g_string_append(sql, ", to_jsonb(q.history) AS history");
    if (pg_column(columns, "context") >= 0)
        g_string_append(sql, ", to_jsonb(q.context) AS context");
    return g_string_free(sql, FALSE);
}

void dead_table_pause(DeadTable *table)
{
    g_clear_pointer(&table->rows, pg_result_free);
    pg_rollback(table->pg);
}

bool dead_table_open(DeadTable *table, const char *const *receipts, GError **error)
{
    g_hash_table_remove_all(table->pending);
    g_clear_pointer(&table->wanted, pg_result_free);
    table->first = 0;
    g_autoptr(PgResult) columns = describe(table, error);
    if (!columns)
        return false;
    g_autofree char *derived = derived_columns(columns);
    g_free(table->declare);
    table->declare = g_strdup_printf(
        "DECLARE ward_rows NO SCROLL CURSOR FOR SELECT " RECEIPT ", q.*, %s FROM %s "
        "WHERE " ID_TEXT " = ANY ($1::text[]) ORDER BY q.failed_at, q.id",
        derived, table->from);
    g_autofree char *sql = g_strdup_printf("SELECT " RECEIPT ", " ID_TEXT " FROM %s WHERE " RECEIPT
                                           " IN (SELECT unnest($1::text[])) "
                                           "ORDER BY q.failed_at, q.id",
                                           table->from);
    table->wanted = pg_query_as_text(table->pg, sql, PG_ARGS(pg_texts(receipts)), error);
    for (int row = 0; table->wanted && row < pg_row_count(table->wanted); row++)
        g_hash_table_add(table->pending, (gpointer)pg_get_text(table->wanted, row, 0));
    return table->wanted != NULL;
}

/* For the oldest rows that are pending, of which there must be one. */
static bool declare_cursor(DeadTable *table, GError **error)
{
    const PgResult *wanted = table->wanted;
    while (!g_hash_table_contains(table->pending, pg_get_text(wanted, table->first, 0)))
        table->first++;
    table->end = MIN(table->first + PAGE_ROWS, pg_row_count(wanted));
    g_autofree const char **ids = g_new0(const char *, PAGE_ROWS + 1);
    for (int row = table->first; row < table->end; row++)
        ids[row - table->first] = pg_get_text(wanted, row, 1);
    g_autoptr(PgResult) declared =
        pg_begin(table->pg, error)
            ? pg_query_as_text(table->pg, table->declare, PG_ARGS(pg_texts(ids)), error)
            : NULL;
    return declared != NULL;
}

static bool fetch(DeadTable *table, GError **error)
{
    const bool has_cursor = table->rows || declare_cursor(table, error);
    g_clear_pointer(&table->rows, pg_result_free);
    table->next = 0;
    if (has_cursor)
        table->rows = pg_query_as_text(table->pg, "FETCH 50 FROM ward_rows", NULL, error);
    if (!table->rows) {
        dead_table_pause(table);
        return false;
    }
    if (pg_row_count(table->rows) == 0) {
        /* Those that did not come have left the query. */
        for (int row = table->first; row < table->end; row++)
            g_hash_table_remove(table->pending, pg_get_text(table->wanted, row, 0));
        dead_table_pause(table);
    }
    return true;
}

bool dead_table_next(DeadTable *table, Report **report, char **receipt, GError **error)
{
    while (g_hash_table_size(table->pending) > 0) {
        if (!table->rows || table->next == pg_row_count(table->rows)) {
            if (!fetch(table, error))
                return false;
            continue;
        }
        const int row = table->next++;
        if (g_hash_table_remove(table->pending, pg_get_text(table->rows, row, 0))) {
            *receipt = g_strdup(pg_get_text(table->rows, row, 0));
            *report = admissions_read_row(table->rows, row);
            report_set(*report, "route", span_of(table->config->route));
            break;
        }
    }
    return true;
}
