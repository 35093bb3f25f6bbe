#include "table.h"

#include "ward/store/intake/admissions.h"

#define QUERY_TIMEOUT G_TIME_SPAN_MINUTE

/* One cursor asks for as many rows as a chunk can take. */
enum { CURSOR_ROWS = 10000, PAGE_ROWS = 50000 };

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
/* Of 63 bits, and far cheaper than a receipt. It is never stored. */
#define HASH                                                                                    \
    "(hashtextextended(concat(q.id, encode(timestamptz_send(q.failed_at::timestamptz), 'hex'))" \
    " COLLATE \"C\", 0) & 9223372036854775807)"

struct DeadTable {
    const TableConfig *config;
    Pg *pg;
    char *from; /* the config's query, as the relation q */

    PgResult *listed; /* the latest page */
    GArray *page;     /* of TableRow, which point into that */

    GPtrArray *wanted;   /* of TableRow, borrowed from the page */
    GHashTable *pending; /* those that are still to come, by their receipts */
    char *declare;       /* the start of the statement that makes a cursor for some ids */
    guint first, end;    /* the part of `wanted` that the latest cursor covers */
    PgResult *rows;      /* the latest that were fetched; NULL while there is no cursor */
    int next;
};

void digests_add(Digests *digests, const TableRow *row)
{
    Digest *digest = &digests->of[row->hash % TABLE_BUCKETS];
    digest->rows++;
    digest->sum = (digest->sum + row->hash) & (uint64_t)INT64_MAX;
}

void table_pass_clear(TablePass *pass)
{
    g_clear_pointer(&pass->buckets, g_array_unref);
    g_clear_pointer(&pass->after, g_free);
}

DeadTable *dead_table_new(const TableConfig *config, const char *hospital_database,
                          GCancellable *cancellable)
{
    g_autofree char *query = g_strchomp(g_strdup(config->query));
    if (g_str_has_suffix(query, ";"))
        query[strlen(query) - 1] = '\0';
    DeadTable *table = g_new(DeadTable, 1);
    *table = (DeadTable){.config = config,
                         .pg = pg_new(config->database ? config->database : hospital_database),
                         .page = g_array_new(false, false, sizeof(TableRow)),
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
    g_clear_pointer(&table->wanted, g_ptr_array_unref);
    g_array_unref(table->page);
    pg_result_free(table->listed);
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

char *dead_table_time(DeadTable *table, Duration ago, GError **error)
{
    g_autoptr(PgResult) result = pg_query_as_text(table->pg, "SELECT now() - $1::interval",
                                                  PG_ARGS(pg_duration(ago)), error);
    return result ? g_strdup(pg_get_text(result, 0, 0)) : NULL;
}

static uint64_t number_at(const PgResult *result, int row, int column)
{
    return g_ascii_strtoull(pg_get_text(result, row, column), NULL, 10);
}

bool dead_table_digest(DeadTable *table, Digests *digests, GError **error)
{
    enum { BUCKET, ROWS, SUM };
    /* The offset has each hash computed once. */
    g_autofree char *sql =
        g_strdup_printf("SELECT hash %% %d, count(*), sum(hash) %% 9223372036854775808 "
                        "FROM (SELECT " HASH " AS hash FROM %s OFFSET 0) hashed GROUP BY 1",
                        TABLE_BUCKETS, table->from);
    g_autoptr(PgResult) result = pg_query_as_text(table->pg, sql, NULL, error);
    *digests = (Digests){0};
    for (int row = 0; result && row < pg_row_count(result); row++)
        digests->of[number_at(result, row, BUCKET) % TABLE_BUCKETS] =
            (Digest){(int64_t)number_at(result, row, ROWS), number_at(result, row, SUM)};
    return result != NULL;
}

enum { LISTED_RECEIPT, LISTED_ID, LISTED_AT, LISTED_HASH };

/* A time is compared in its column's own type, so that an index on that serves. */
static bool list(DeadTable *table, const TablePass *pass, const char *until, int64_t limit,
                 GError **error)
{
    PgValue args[5] = {pg_int(limit)};
    int count = 1;
    g_autoptr(GString) where = g_string_new("true");
    if (pass->buckets && pass->buckets->len < TABLE_BUCKETS) {
        args[count++] = pg_ints(pass->buckets);
        g_string_append_printf(where, " AND " HASH " %% %d IN (SELECT unnest($%d::bigint[]))",
                               TABLE_BUCKETS, count);
    }
    if (pass->after) {
        args[count++] = pg_text(pass->after);
        g_string_append_printf(where, " AND (q.failed_at > $%d%s)", count,
                               pass->buckets ? " OR q.failed_at IS NULL" : "");
    }
    if (until) {
        args[count++] = pg_text(until);
        g_string_append_printf(where, " AND q.failed_at <= $%d", count);
    }
    g_autofree char *sql =
        g_strdup_printf("SELECT " RECEIPT ", " ID_TEXT ", q.failed_at::text AS at, " HASH
                        " FROM (SELECT q.id, q.failed_at FROM %s WHERE %s ORDER BY 2, 1 LIMIT $1) q"
                        " ORDER BY q.failed_at, q.id",
                        table->from, where->str);
    g_clear_pointer(&table->listed, pg_result_free);
    table->listed = pg_query_as_text(table->pg, sql, args, error);
    return table->listed != NULL;
}

const GArray *dead_table_list(DeadTable *table, TablePass *pass, GError **error)
{
    g_hash_table_remove_all(table->pending);
    g_array_set_size(table->page, 0);
    if (!list(table, pass, NULL, PAGE_ROWS, error))
        return NULL;
    g_autofree char *until = NULL;
    if (pg_row_count(table->listed) == PAGE_ROWS) {
        /* The next page starts after a time, so this one must have every row of that time. */
        until = g_strdup(pg_get_text(table->listed, PAGE_ROWS - 1, LISTED_AT));
        if (!list(table, pass, until, NONE, error))
            return NULL;
    }
    pass->done = !until;
    g_free(pass->after);
    pass->after = g_steal_pointer(&until);

    g_autoptr(GHashTable) receipts = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < pg_row_count(table->listed); i++) {
        const TableRow row = {
            pg_get_text(table->listed, i, LISTED_RECEIPT), pg_get_text(table->listed, i, LISTED_ID),
            pg_get_text(table->listed, i, LISTED_AT), number_at(table->listed, i, LISTED_HASH)};
        g_array_append_vals(table->page, &row, 1);
        if (!g_hash_table_add(receipts, (gpointer)row.receipt)) {
            error_set(error, ERROR_INVALID,
                      "two rows have the same id and failed_at, so one would be missed\n"
                      "hint: make id the table's primary key");
            return NULL;
        }
    }
    return table->page;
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

static const TableRow *wanted_at(const DeadTable *table, guint index)
{
    return table->wanted->pdata[index];
}

bool dead_table_open(DeadTable *table, GPtrArray *rows, GError **error)
{
    g_clear_pointer(&table->wanted, g_ptr_array_unref);
    table->wanted = g_ptr_array_ref(rows);
    table->first = 0;
    g_autoptr(PgResult) columns = describe(table, error);
    if (!columns)
        return false;
    g_autofree char *derived = derived_columns(columns);
    g_free(table->declare);
    table->declare = g_strdup_printf("DECLARE ward_rows NO SCROLL CURSOR FOR SELECT " RECEIPT
                                     ", q.*, %s FROM %s WHERE " ID_TEXT " = ANY ($1::text[])",
                                     derived, table->from);
    for (guint i = 0; i < rows->len; i++)
        g_hash_table_insert(table->pending, (gpointer)wanted_at(table, i)->receipt, rows->pdata[i]);
    return true;
}

int64_t dead_table_pending(const DeadTable *table)
{
    return g_hash_table_size(table->pending);
}

/* For the oldest rows that are pending, of which there must be one. */
static bool declare_cursor(DeadTable *table, GError **error)
{
    while (!g_hash_table_contains(table->pending, wanted_at(table, table->first)->receipt))
        table->first++;
    table->end = MIN(table->first + CURSOR_ROWS, table->wanted->len);
    g_autofree const char **ids = g_new0(const char *, CURSOR_ROWS + 1);
    for (guint i = table->first; i < table->end; i++)
        ids[i - table->first] = wanted_at(table, i)->id;
    /* Rows without a time come last. */
    const char *from = wanted_at(table, table->first)->failed_at;
    const char *until = wanted_at(table, table->end - 1)->failed_at;
    g_autofree char *sql =
        g_strconcat(table->declare, until ? " AND q.failed_at BETWEEN $2 AND $3" : "",
                    " ORDER BY q.failed_at, q.id", NULL);
    const PgValue args[] = {pg_texts(ids),
                            until ? pg_text(from) : (PgValue){.kind = PG_END},
                            pg_text(until),
                            {.kind = PG_END}};
    g_autoptr(PgResult) declared =
        pg_begin(table->pg, error) ? pg_query_as_text(table->pg, sql, args, error) : NULL;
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
        for (guint i = table->first; i < table->end; i++)
            g_hash_table_remove(table->pending, wanted_at(table, i)->receipt);
        dead_table_pause(table);
    }
    return true;
}

bool dead_table_next(DeadTable *table, Report **report, const TableRow **row, GError **error)
{
    while (g_hash_table_size(table->pending) > 0) {
        if (!table->rows || table->next == pg_row_count(table->rows)) {
            if (!fetch(table, error))
                return false;
            continue;
        }
        const int at = table->next++;
        *row = g_hash_table_lookup(table->pending, pg_get_text(table->rows, at, 0));
        if (*row) {
            g_hash_table_remove(table->pending, (*row)->receipt);
            *report = admissions_read_row(table->rows, at);
            report_set(*report, "route", span_of(table->config->route));
            break;
        }
    }
    return true;
}
