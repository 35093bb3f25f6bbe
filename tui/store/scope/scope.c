#include "ward/store/scope/scope.h"

#include "ward/store/entries/filter_sql.h"

typedef struct {
    Row row;
    GArray *routes;
    GArray *sources;
} Reach;
ROW_DECLARE(Reach, reach)
SHAPE_DEFINE(reach_shape, Reach, FIELD(Reach, routes, INTS), FIELD(Reach, sources, INTS));

Filter *scope_parse(const char *text, GError **error)
{
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(Filter) filter = filter_parse(text, FILTER_READ, g_get_real_time(), utc, error);
    if (filter && filter_sql_kinds(filter) & ~TERMS_OF_ROUTES) {
        error_set(error, ERROR_USAGE,
                  "a scope covers whole routes\n"
                  "hint: use only team:, cluster:, route:, topic: and group:");
        return NULL;
    }
    return g_steal_pointer(&filter);
}

Filter *scope_own(Hospital *hospital, GError **error)
{
    int64_t teams = 0;
    return query_int(hospital, "scope_own_teams", NULL, &teams, error)
               ? scope_parse(teams ? "team:me" : "", error)
               : NULL;
}

void scope_clear(Scope *scope)
{
    filter_unref(scope->filter);
    g_free(scope->text);
    g_clear_pointer(&scope->routes, g_array_unref);
    g_clear_pointer(&scope->sources, g_array_unref);
    *scope = (Scope){0};
}

bool scope_enter(Hospital *hospital, Filter *filter, GError **error)
{
    scope_clear(scope_of(hospital));
    if (!filter_sql_kinds(filter))
        return true;
    g_autoptr(Statement) statement = statement_new(hospital);
    statement_add(statement, "WITH chosen AS (SELECT DISTINCT route_id FROM"
                             " (SELECT id AS cause_id, route_id FROM ward.causes) e WHERE ");
    filter_sql_where(statement, filter, STATES_ANY, TERMS_OF_ROUTES);
    statement_add(statement, "), near AS (SELECT id FROM ward.sources WHERE true");
    filter_sql_terms(statement, filter, SET_OF(TERM_CLUSTER), filter_sql_cluster);
    g_string_append_printf(statement->sql, ") %s", query_text("scope_of_chosen"));
    g_autoptr(Rows) rows = statement_rows(statement, &reach_shape, error);
    if (!rows)
        return false;
    const Reach *reach = reach_at(rows, 0);
    *scope_of(hospital) = (Scope){filter_ref(filter), filter_to_string(filter),
                                  g_array_ref(reach->routes), g_array_ref(reach->sources)};
    return true;
}

bool scope_require(Hospital *hospital, Scoped kind, const GArray *ids, GError **error)
{
    static const struct {
        const char *noun;
        const char *query;
    } kinds[] = {
        [SCOPED_ENTRIES] = {"entry", "scope_stray_entry"},
        [SCOPED_CAUSES] = {"cause", "scope_stray_cause"},
        [SCOPED_BATCHES] = {"batch", "scope_stray_batch"},
    };
    const Scope *scope = scope_of(hospital);
    Id stray = NONE;
    if (scope->filter && !query_int(hospital, kinds[kind].query,
                                    PG_ARGS(pg_ints(ids), pg_ints(scope->routes)), &stray, error))
        return false;
    return stray == NONE ||
           error_set(error, ERROR_REFUSED,
                     "%s %" G_GINT64_FORMAT " is outside the scope %s, so nothing was changed\n"
                     "hint: choose a wider one with :scope",
                     kinds[kind].noun, stray, scope->text);
}
