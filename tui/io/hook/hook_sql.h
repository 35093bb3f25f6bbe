/* The SQL kind of hook. Only hook.c uses it. */
#pragma once

#include "ward/io/hook/hook.h"

typedef struct HookSql HookSql;

/* Borrows spec, and copies the conninfo database. */
HookSql *hook_sql_new(const HookSpec *spec, const char *database);
void hook_sql_free(HookSql *sql);

/* values includes the idempotency key. */
Outcome *hook_sql_call(HookSql *sql, const HookValue *values, GBytes *body,
                       GCancellable *cancellable);
