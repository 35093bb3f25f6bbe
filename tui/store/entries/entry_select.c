#include "entry_select.h"

#include "entry_fields.h"
#include "ward/store/entries/filter_sql.h"
#include "ward/store/entries/masking.h"
#include "ward/store/fields/field_match.h"

/* Merging one run for each cause reads this many rows of each, so only a page can afford it. */
enum { MERGE_MOST_ROWS = 400 };

SHAPE_DEFINE(entry_row_shape, EntryRow, ENTRY_FIELDS, ENTRY_LAST_FIELDS);

const char *const entries_sort_fields[] = {
    [SORT_AGE] = "age_seconds",
    [SORT_ID] = "id",
    [SORT_STATE] = "state",
    [SORT_REASON] = "reason",
    [SORT_CAUSE] = "cause",
    [SORT_FAILURES] = "failures",
    [SORT_OWNER] = "owner",
    [SORT_ROUTE] = "route",
    [SORT_KEY] = "key",
    [SORT_MESSAGE] = "message",
    [SORT_CHANGED] = "changed_at",
    [SORT_COUNT] = NULL,
};

#define OF_LATEST(column)                                                        \
    "coalesce((SELECT f." column " FROM ward.failures f WHERE f.entry_id = e.id" \
    " AND f.n = e.failures), '')"

static const char *const sort_values[] = {
    [SORT_AGE] = "e.failed_at",
    [SORT_ID] = "e.id",
    [SORT_STATE] = "e.state",
    [SORT_REASON] = "(SELECT c.reason FROM ward.causes c WHERE c.id = e.cause_id)",
    [SORT_CAUSE] = "e.cause_id",
    [SORT_FAILURES] = "e.failures",
    [SORT_OWNER] = "coalesce(e.owner, '')",
    [SORT_ROUTE] = "(SELECT r.name FROM ward.causes c JOIN ward.routes r ON r.id = c.route_id"
                   " WHERE c.id = e.cause_id)",
    [SORT_KEY] = OF_LATEST("key"),
    [SORT_MESSAGE] = OF_LATEST("message"),
    [SORT_CHANGED] = "e.changed_at",
};

void entry_fields_mask(EntryRow *entry, const Mask *mask)
{
    g_autofree char *key = entry->key;
    entry->key = masking_key(mask, key);
    masking_id(mask, &entry->correlation_id);
}

static bool descends(const EntryQuery *query)
{
    return query->reversed != query->backward;
}

static void add_from_value(Statement *statement, const EntryQuery *query)
{
    const EntryRow *from = query->from;
    const PgValue values[SORT_COUNT] = {
        [SORT_AGE] = pg_instant(from->failed_at),
        [SORT_STATE] = pg_text(state_names[from->state]),
        [SORT_REASON] = pg_text(reason_names[from->reason]),
        [SORT_CAUSE] = pg_int(from->cause),
        [SORT_FAILURES] = pg_int(from->failures),
        [SORT_OWNER] = pg_text(from->owner ? from->owner : ""),
        [SORT_ROUTE] = pg_text(from->route),
        [SORT_CHANGED] = pg_instant(from->changed_at),
    };
    if (values[query->sort].kind != PG_END) {
        statement_bind(statement, "?", values[query->sort]);
        return;
    }
    /* The row has only the masked text. */
    g_string_append_printf(statement->sql, "(SELECT %s", sort_values[query->sort]);
    statement_bind(statement, " FROM ward.entries e WHERE e.id = ?)", pg_int(from->id));
}

static void add_keyset(Statement *statement, const EntryQuery *query)
{
    if (!query->from)
        return;
    const char *beyond = descends(query) ? "<" : ">";
    const char *equal = query->inclusive ? "=" : "";
    if (query->sort == SORT_ID) {
        g_string_append_printf(statement->sql, " AND (e.id) %s%s (", beyond, equal);
    } else {
        g_string_append_printf(statement->sql, " AND (%s, e.id) %s%s (", sort_values[query->sort],
                               beyond, equal);
        add_from_value(statement, query);
        statement_add(statement, ", ");
    }
    statement_bind(statement, "?)", pg_int(query->from->id));
}

static bool names_owners(const Filter *filter)
{
    const FilterTerm *term = filter_find(filter, TERM_OWNER);
    for (guint i = 0; term && i < term->values->len; i++) {
        if (filter_value(term, i)->person == PERSON_NONE)
            return false;
    }
    return term != NULL;
}

/* The column before failed_at in the index to read, or NULL to leave it to the planner, which takes
 * matches to be spread evenly over time. They never are: a cause comes in a burst. */
static const char *leading_column(const EntryQuery *query, StateSet states, int limit)
{
    static const TermSet lookups = SET_OF(TERM_ID) | SET_OF(TERM_KEY) | SET_OF(TERM_CORRELATION) |
                                   SET_OF(TERM_TRACE) | SET_OF(TERM_BATCH) | SET_OF(TERM_AUDIT);
    const TermSet kinds = filter_sql_kinds(query->filter);
    if (query->sort != SORT_AGE || states & STATES_CLOSED || kinds & lookups || !kinds)
        return NULL;
    const bool names_causes = filter_find(query->filter, TERM_CAUSE) != NULL;
    if (!SET_HAS(states, STATE_OPEN) && (!names_causes || !(states & ~STATES_WAITING)))
        return "state";
    if (names_causes)
        return "cause_id";
    if (names_owners(query->filter))
        return "owner";
    return kinds & TERMS_KEPT && limit <= MERGE_MOST_ROWS ? "cause_id" : NULL;
}

/* The kept counts say which values of the leading column have matches, and each gives one run.
 * With = ANY the column stays in the ORDER BY, which only the index that it leads can serve. */
static void add_runs(Statement *statement, const EntryQuery *query, int limit)
{
    const StateSet states = filter_sql_states(query->filter, query->usual);
    const char *lead = leading_column(query, states, limit);
    const char *direction = descends(query) ? "DESC" : "ASC";
    GString *sql = statement->sql;
    if (lead) {
        g_string_append_printf(
            sql, "SELECT run.* FROM (SELECT DISTINCT %s AS lead FROM ward.entry_groups e WHERE ",
            lead);
        filter_sql_where(statement, query->filter, states, TERMS_KEPT);
        statement_add(statement, ") leads, LATERAL (");
    }
    g_string_append_printf(sql, "SELECT %s AS place, e.id FROM ward.entries e WHERE ",
                           sort_values[query->sort]);
    const TermSet settled = g_strcmp0(lead, "cause_id") == 0 ? TERMS_OF_CAUSES
                            : g_strcmp0(lead, "owner") == 0  ? SET_OF(TERM_OWNER)
                                                             : 0;
    const bool by_state = g_strcmp0(lead, "state") == 0;
    filter_sql_where(statement, query->filter, by_state ? STATES_BACKLOG : states, ~settled);
    if (query->among)
        statement_bind(statement, " AND e.id = ANY (?)", pg_ints(query->among));
    field_match_sql(statement, query->filter);
    add_keyset(statement, query);
    if (lead) {
        g_string_append_printf(sql,
                               "%s AND e.%s = ANY (ARRAY[lead]) ORDER BY e.%s %s, 1 %s, 2 %s"
                               " LIMIT %d) run",
                               by_state ? " AND e.state > 'open'" : " AND e.state < 'resolved'",
                               lead, lead, direction, direction, direction, limit);
    }
    g_string_append_printf(sql, " ORDER BY 1 %s, 2 %s LIMIT %d", direction, direction, limit);
}

Rows *entry_select(Hospital *hospital, const EntryQuery *query, int limit, GError **error)
{
    g_autoptr(Statement) statement = statement_new(hospital);
    statement_add(statement, "WITH page AS (SELECT ARRAY(SELECT id FROM (");
    add_runs(statement, query, limit);
    statement_add(statement, ") sorted) AS ids) ");
    statement_add(statement, query_text("entry_rows_of_page"));
    Rows *rows = statement_rows(statement, &entry_row_shape, error);
    for (guint i = 0; rows && i < rows->len; i++)
        entry_fields_mask(entry_row_at(rows, i), hospital_rules(hospital)->mask);
    return rows;
}
