#include "ward/store/suspects/sample.h"

#include "ward/store/entries/filter_sql.h"
#include "ward/store/entries/selection.h"

SHAPE_DEFINE(cohort_shape, Cohort, FIELD(Cohort, route_id, INT), FIELD(Cohort, route, TEXT),
             FIELD(Cohort, transport, TEXT), FIELD(Cohort, cluster, TEXT),
             FIELD(Cohort, topic, TEXT), FIELD(Cohort, group, TEXT), FIELD(Cohort, entries, INT),
             FIELD(Cohort, elsewhere, INT), FIELD(Cohort, ids, INTS));

/* Adds the condition that `e` matches. The statement borrows from *scanned, which it may set. */
static bool add_match(Statement *statement, const EntryQuery *query, StateSet usual,
                      Selection **scanned, GError **error)
{
    const GArray *ids = query->among;
    if (!ids && entries_scans(query->filter)) {
        *scanned = selection_match(statement->hospital, query->filter, usual, error);
        if (!*scanned)
            return false;
        ids = (*scanned)->ids;
    }
    if (ids)
        statement_bind(statement, "e.id = ANY (?)", pg_ints(ids));
    else
        filter_sql_where(statement, query->filter, filter_sql_states(query->filter, usual),
                         TERMS_IN_SQL);
    return true;
}

Cohort *sample_take(Hospital *hospital, const EntryQuery *query, int most, GError **error)
{
    g_autoptr(Selection) scanned = NULL;
    g_autoptr(Statement) statement = statement_new(hospital);
    statement_add(statement, "WITH matched AS (SELECT id, cause_id FROM ward.entries e WHERE ");
    if (!add_match(statement, query, query->usual, &scanned, error))
        return NULL;
    statement_add(statement, ")");
    statement_bind(statement, query_text("sample_of_matched"), pg_int(most));
    g_autoptr(Rows) rows = statement_rows(statement, &cohort_shape, error);
    if (rows && rows->len == 0)
        error_set(error, ERROR_NOT_FOUND,
                  "no entry matches\nhint: try the filter with `ward list`");
    return rows && rows->len > 0 ? cohort_of(g_ptr_array_steal_index(rows, 0)) : NULL;
}

/* Adds a FROM clause for the route's entries, as `e`. */
static void add_route(Statement *statement, const Cohort *sample)
{
    statement_add(statement, " FROM (");
    statement_bind(statement, query_text("sample_of_route"), pg_int(sample->route_id));
    statement_add(statement, ") e ");
}

/* Every cell, row by row. */
static GArray *numbers_of(const Statement *statement, GError **error)
{
    g_autoptr(PgResult) result = statement_result(statement, error);
    GArray *numbers = result ? g_array_new(false, false, sizeof(int64_t)) : NULL;
    for (int row = 0; result && row < pg_row_count(result); row++) {
        for (int column = 0; column < pg_column_count(result); column++) {
            const int64_t number = pg_get_int(result, row, column);
            g_array_append_val(numbers, number);
        }
    }
    return numbers;
}

static GArray *others_among(Hospital *hospital, const Cohort *sample, const EntryQuery *query,
                            int most, bool by_chance, GError **error)
{
    g_autoptr(Selection) scanned = NULL;
    g_autoptr(Statement) statement = statement_new(hospital);
    statement_add(statement, "SELECT e.id");
    if (by_chance) {
        statement_bind(statement, " FROM (WITH wanted (route, most) AS (VALUES (?::bigint,",
                       pg_int(sample->route_id));
        statement_bind(statement, " ?::bigint))", pg_int(most));
        g_string_append_printf(statement->sql, "%s) e ", query_text("sample_by_chance"));
    } else {
        add_route(statement, sample);
    }
    statement_add(statement, "WHERE (");
    if (!add_match(statement, query, STATES_ANY, &scanned, error))
        return NULL;
    statement_bind(statement, ") IS NOT TRUE ORDER BY hashint8(e.id) LIMIT ?", pg_int(most));
    return numbers_of(statement, error);
}

GArray *sample_others(Hospital *hospital, const Cohort *sample, const EntryQuery *query, int most,
                      GError **error)
{
    /* A filter that scans reads every entry anyway, and should do so once. */
    if (!entries_scans(query->filter)) {
        g_autoptr(GArray) found = others_among(hospital, sample, query, most, true, error);
        if (!found || (int)found->len == most)
            return g_steal_pointer(&found);
    }
    return others_among(hospital, sample, query, most, false, error);
}

Rows *sample_entries(Hospital *hospital, const GArray *ids, GError **error)
{
    g_autoptr(EntryWalk) walk =
        entries_walk_new(&(EntryQuery){.usual = STATES_ANY, .among = ids, .sort = SORT_ID});
    return entries_walk_step(walk, hospital, (int)ids->len + 1, error);
}

GArray *sample_places(Hospital *hospital, const Cohort *sample, const Stretches *stretches,
                      GError **error)
{
    g_autoptr(Statement) statement = statement_new(hospital);
    statement_add(statement, "SELECT e.origin_lane, e.origin_position");
    add_route(statement, sample);
    statement_bind(statement, "JOIN unnest(?::bigint[],", pg_ints(stretches->lanes));
    statement_bind(statement, " ?::bigint[],", pg_ints(stretches->from));
    statement_bind(statement, " ?::bigint[]) s (lane, first, past)", pg_ints(stretches->to));
    statement_add(statement, " ON e.origin_lane = s.lane"
                             " AND e.origin_position >= s.first AND e.origin_position < s.past");
    return numbers_of(statement, error);
}
