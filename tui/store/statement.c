#include "ward/store/statement.h"

Statement *statement_new(Hospital *hospital)
{
    Statement *statement = g_new(Statement, 1);
    *statement = (Statement){hospital, g_string_new(NULL), g_array_new(true, true, sizeof(PgValue)),
                             g_string_chunk_new(64)};
    return statement;
}

void statement_free(Statement *statement)
{
    g_string_free(statement->sql, true);
    g_array_unref(statement->args);
    g_string_chunk_free(statement->texts);
    g_free(statement);
}

void statement_add(Statement *statement, const char *sql)
{
    g_string_append(statement->sql, sql);
}

void statement_bind(Statement *statement, const char *sql, PgValue value)
{
    g_array_append_val(statement->args, value);
    for (; *sql; sql++) {
        if (*sql == '?')
            g_string_append_printf(statement->sql, "$%u", statement->args->len);
        else
            g_string_append_c(statement->sql, *sql);
    }
}

void statement_bind_text(Statement *statement, const char *sql, const char *text)
{
    statement_bind(statement, sql, pg_text(g_string_chunk_insert(statement->texts, text)));
}

PgResult *statement_result(const Statement *statement, GError **error)
{
    return pg_query(hospital_pg(statement->hospital), statement->sql->str,
                    &g_array_index(statement->args, PgValue, 0), error);
}

Rows *statement_rows(const Statement *statement, const Shape *shape, GError **error)
{
    g_autoptr(PgResult) result = statement_result(statement, error);
    return result ? query_read(statement->hospital, result, shape) : NULL;
}

bool statement_int(const Statement *statement, int64_t *value, GError **error)
{
    g_autoptr(PgResult) result = statement_result(statement, error);
    if (result)
        *value = pg_get_int(result, 0, 0);
    return result != NULL;
}

void statement_reverse(Rows *rows)
{
    for (guint i = 0; i < rows->len / 2; i++) {
        Row *row = rows->pdata[i];
        rows->pdata[i] = rows->pdata[rows->len - 1 - i];
        rows->pdata[rows->len - 1 - i] = row;
    }
}
