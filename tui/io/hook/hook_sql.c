#include "hook_sql.h"

#include "ward/core/placeholders.h"
#include "ward/core/text.h"
#include "ward/io/pg/pg.h"

#include <string.h>

struct HookSql {
    const HookSpec *spec;
    Pg *pg;
    char *statement;  /* with $n */
    GPtrArray *names; /* of each $n */
};

HookSql *hook_sql_new(const HookSpec *spec, const char *database)
{
    HookSql *sql = g_new0(HookSql, 1);
    sql->spec = spec;
    sql->names = g_ptr_array_new_with_free_func(g_free);
    sql->statement = placeholders_number(spec->sql, sql->names);
    sql->pg = pg_new(database);
    pg_prefer_writable(sql->pg);
    pg_set_timeout(sql->pg, spec->timeout);
    return sql;
}

void hook_sql_free(HookSql *sql)
{
    if (!sql)
        return;
    pg_free(sql->pg);
    g_ptr_array_unref(sql->names);
    g_free(sql->statement);
    g_free(sql);
}

/* Fills args, which borrow *body_text. NULL, or why the statement cannot be run. */
static Outcome *bind_values(const HookSql *sql, const HookValue *values, GBytes *body,
                            PgValue *args, char **body_text)
{
    for (guint i = 0; i < sql->names->len; i++) {
        const char *name = sql->names->pdata[i];
        const HookValue *value = hook_value(values, name);
        if (value) {
            args[i] = pg_text(value->text);
        } else if (strcmp(name, "payload_bytes") == 0) {
            args[i] = pg_bytes(body);
        } else if (strcmp(name, "payload") == 0) {
            gsize size = 0;
            const char *data = body ? g_bytes_get_data(body, &size) : NULL;
            if (size > 0 && !g_utf8_validate_len(data, size, NULL))
                return outcome_new(OUTCOME_REFUSED,
                                   "not run: :payload is not text; use :payload_bytes");
            *body_text = body ? text_clean(data, (gssize)size, size) : NULL;
            args[i] = pg_text(*body_text);
        } else {
            return outcome_new(OUTCOME_REFUSED, "not run: there is no value named :%s", name);
        }
    }
    args[sql->names->len] = (PgValue){.kind = PG_END};
    return NULL;
}

static OutcomeKind kind_of_error(const GError *error, const char *sqlstate)
{
    if (error_is(error, ERROR_TIMEOUT) || error_is(error, ERROR_CANCELLED) ||
        error_is(error, ERROR_UNAVAILABLE))
        return OUTCOME_UNKNOWN;
    /* Rolled back for a conflict, for lack of resources, or for a lock that was not free. */
    if (g_str_has_prefix(sqlstate, "40") || g_str_has_prefix(sqlstate, "53") ||
        strcmp(sqlstate, "55P03") == 0)
        return OUTCOME_RETRY;
    return OUTCOME_REFUSED;
}

static bool found_no_row(const HookSql *sql, const PgResult *result)
{
    if (pg_column_count(result) > 0)
        return pg_row_count(result) == 0;
    /* A procedure reports no count of rows, whatever it did. */
    return pg_changed_count(result) == 0 &&
           !g_regex_match_simple("^\\s*call\\b", sql->statement, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

static Outcome *outcome_of_result(const HookSql *sql, const PgResult *result)
{
    gsize max_size = sql->spec->max_size;
    bool has_cell = pg_column_count(result) > 0;
    if (found_no_row(sql, result))
        return outcome_new(OUTCOME_ABSENT, "no row");
    /* Or SELECT EXISTS (...) would always mean yes. */
    if (has_cell && g_strcmp0(pg_get_text(result, 0, 0), "f") == 0)
        return outcome_new(OUTCOME_ABSENT, "false");

    g_autoptr(GBytes) cell = has_cell ? pg_get_bytes(result, 0, 0) : g_bytes_new_static("", 0);
    if (cell && g_bytes_get_size(cell) > max_size) {
        g_autofree char *limit = text_size(max_size);
        return outcome_new(OUTCOME_UNKNOWN, "it ran, but the answer is over %s", limit);
    }
    Outcome *outcome = outcome_new(OUTCOME_OK, "the statement succeeded");
    outcome->body = g_steal_pointer(&cell);
    return outcome;
}

static Outcome *run(const HookSql *sql, const PgValue *args)
{
    g_autoptr(GError) error = NULL;
    if (!pg_connect(sql->pg, &error))
        return outcome_new(OUTCOME_UNDELIVERED, "not run: %s", error->message);
    /* A connection that died while idle shows here, where it cannot put the outcome in doubt. */
    if (!pg_run(sql->pg, "SELECT", NULL) && !pg_run(sql->pg, "SELECT", &error))
        return outcome_new(OUTCOME_UNDELIVERED, "not run: %s", error->message);

    g_autoptr(PgResult) result = pg_query_as_text(sql->pg, sql->statement, args, &error);
    if (!result)
        return outcome_new(kind_of_error(error, pg_sqlstate(sql->pg)), "%s", error->message);
    return outcome_of_result(sql, result);
}

Outcome *hook_sql_call(HookSql *sql, const HookValue *values, GBytes *body,
                       GCancellable *cancellable)
{
    g_autofree PgValue *args = g_new0(PgValue, sql->names->len + 1);
    g_autofree char *body_text = NULL;
    Outcome *refusal = bind_values(sql, values, body, args, &body_text);
    if (refusal)
        return refusal;
    pg_set_cancellable(sql->pg, cancellable);
    Outcome *outcome = run(sql, args);
    pg_set_cancellable(sql->pg, NULL);
    return outcome;
}
