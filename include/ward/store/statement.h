/* A statement that is put together at run time. Its text is only ever ward's own: every value goes
 * in as a parameter. */
#pragma once

#include "ward/store/query.h"

typedef struct {
    Hospital *hospital;
    GString *sql;
    GArray *args; /* of PgValue; ends with a zeroed one, which is PG_END */
    GStringChunk *texts;
} Statement;

Statement *statement_new(Hospital *hospital);
void statement_free(Statement *statement);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Statement, statement_free)

void statement_add(Statement *statement, const char *sql);

/* Adds sql, with a parameter for `value` in place of each ?. The value stays borrowed. */
void statement_bind(Statement *statement, const char *sql, PgValue value);

/* The same for a text, which it copies. */
void statement_bind_text(Statement *statement, const char *sql, const char *text);

PgResult *statement_result(const Statement *statement, GError **error);

/* Masked, as query_rows(). */
Rows *statement_rows(const Statement *statement, const Shape *shape, GError **error);

/* The first cell of a statement that always gives one row. */
bool statement_int(const Statement *statement, int64_t *value, GError **error);

/* Puts a page that was read backward in its list's order. */
void statement_reverse(Rows *rows);
