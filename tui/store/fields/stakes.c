#include "ward/store/fields/stakes.h"

#include "ward/core/rules/route_fields.h"
#include "ward/store/entries/filter_sql.h"

static Rows *select_stakes(Hospital *hospital, const GArray *ids, const Filter *filter,
                           const GArray *among, GError **error)
{
    const bool kept = !among && !(filter_sql_kinds(filter) & TERMS_IN_SQL & ~TERMS_KEPT);
    g_autoptr(Statement) statement = statement_new(hospital);
    statement_bind(statement,
                   kept ? "WITH kept AS (SELECT * FROM ward.stake_groups e WHERE "
                        : "WITH listed AS (SELECT id, cause_id FROM ward.entries e WHERE ",
                   pg_ints(ids));
    filter_sql_where(statement, filter, filter_sql_states(filter, STATES_BACKLOG), TERMS_IN_SQL);
    if (among)
        statement_bind(statement, " AND e.id = ANY (?)", pg_ints(among));
    statement_add(statement, ") ");
    statement_add(statement, query_text(kept ? "stakes_of_kept" : "stakes_of_listed"));
    return statement_rows(statement, &cause_row_shape, error);
}

bool stakes_attach(Hospital *hospital, const Rows *causes, const Filter *filter,
                   const GArray *among, GError **error)
{
    g_autoptr(RouteFieldsCache) routes = route_fields_cache_new(hospital_rules(hospital));
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(Id));
    for (guint i = 0; i < causes->len; i++) {
        CauseRow *cause = cause_row_at(causes, i);
        const RouteFields *route = route_fields_of(routes, cause->route);
        if (route && route->amount) {
            g_hash_table_insert(by_id, &cause->id, cause);
            g_array_append_val(ids, cause->id);
        }
    }
    if (ids->len == 0)
        return true;
    g_autoptr(Rows) stakes = select_stakes(hospital, ids, filter, among, error);
    for (guint i = 0; stakes && i < stakes->len; i++) {
        CauseRow *found = cause_row_at(stakes, i);
        CauseRow *cause = g_hash_table_lookup(by_id, &found->id);
        cause->stake = g_steal_pointer(&found->stake);
        cause->amounts = g_steal_pointer(&found->amounts);
    }
    return stakes != NULL;
}
