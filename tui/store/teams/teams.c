#include "ward/store/teams/teams.h"

#include "ward/store/entries/filter_sql.h"
#include "ward/store/query.h"

SHAPE_DEFINE(team_shape, Team, FIELD(Team, name, TEXT), FIELD(Team, routes, TEXTS),
             FIELD(Team, members, TEXTS), FIELD(Team, approvers, TEXTS),
             FIELD(Team, threshold, INT), FIELD(Team, notify, TEXTS), FIELD(Team, mine, BOOL),
             FIELD(Team, backlog, INT));

typedef struct {
    Row row;
    GArray *ids;
    char *others;
} Sorted;
ROW_DECLARE(Sorted, sorted)
SHAPE_DEFINE(sorted_shape, Sorted, FIELD(Sorted, ids, INTS), FIELD(Sorted, others, TEXT));

Rows *teams_list(Hospital *hospital, GError **error)
{
    return query_rows(hospital, "teams_list", NULL, &team_shape, error);
}

static bool require_entries(Hospital *hospital, const GArray *ids, GError **error)
{
    return !hospital_rules(hospital)->has_teams ||
           query_run(hospital, "teams_require_entries", PG_ARGS(pg_ints(ids)), error);
}

bool teams_require_entry(Hospital *hospital, Id entry, GError **error)
{
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(Id));
    g_array_append_val(ids, entry);
    return require_entries(hospital, ids, error);
}

bool teams_require_source(Hospital *hospital, Id source, GError **error)
{
    return !hospital_rules(hospital)->has_teams ||
           query_run(hospital, "teams_require_source", PG_ARGS(pg_int(source)), error);
}

bool teams_require_say(Hospital *hospital, Id batch, const char *verb, GError **error)
{
    return !hospital_rules(hospital)->has_teams ||
           query_run(hospital, "teams_require_say", PG_ARGS(pg_int(batch), pg_text(verb)), error);
}

bool teams_keep_own_causes(Hospital *hospital, GArray *causes, char **others, GError **error)
{
    *others = NULL;
    if (!hospital_rules(hospital)->has_teams)
        return true;
    g_autoptr(Sorted) own = sorted_of(
        query_row(hospital, "teams_own_causes", PG_ARGS(pg_ints(causes)), &sorted_shape, error));
    if (own && own->ids->len > 0) {
        g_array_append_vals(g_array_set_size(causes, 0), own->ids->data, own->ids->len);
        *others = g_steal_pointer(&own->others);
    }
    return own != NULL;
}

bool teams_keep_own(Hospital *hospital, Selection *selection, char **others, GError **error)
{
    *others = NULL;
    if (!hospital_rules(hospital)->has_teams)
        return true;
    g_autoptr(Sorted) theirs = sorted_of(query_row(
        hospital, "teams_other_entries", PG_ARGS(pg_ints(selection->ids)), &sorted_shape, error));
    if (!theirs || (theirs->ids->len == selection_count(selection) &&
                    !require_entries(hospital, selection->ids, error)))
        return false;
    selection_remove(selection, theirs->ids);
    *others = g_steal_pointer(&theirs->others);
    return true;
}

bool teams_hidden(Hospital *hospital, const Filter *filter, char **others, GError **error)
{
    *others = NULL;
    if (!hospital_rules(hospital)->has_teams)
        return true;
    g_autoptr(Statement) statement = statement_new(hospital);
    const bool by_id = filter_find(filter, TERM_ID) || filter_find(filter, TERM_BATCH);
    statement_add(statement, by_id ? "WITH matched AS (SELECT cause_id, 1 AS entries"
                                     " FROM ward.entries e WHERE "
                                   : "WITH matched AS (SELECT * FROM ward.entry_groups e WHERE ");
    filter_sql_where(statement, filter, filter_sql_states(filter, STATES_BACKLOG),
                     TERMS_KEPT | (by_id ? SET_OF(TERM_ID) | SET_OF(TERM_BATCH) : 0));
    statement_add(statement, ") ");
    statement_add(statement, query_text("teams_hidden_of_matched"));
    g_autoptr(PgResult) result = statement_result(statement, error);
    if (result)
        *others = g_strdup(pg_get_text(result, 0, 0));
    return result != NULL;
}
