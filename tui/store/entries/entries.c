#include "ward/store/entries/entries.h"

#include "entry_select.h"
#include "ward/store/entries/content_match.h"
#include "ward/store/entries/filter_sql.h"
#include "ward/store/hospital/surroundings.h"

enum {
    SCAN_STEP_ROWS = 1000,
    PAYLOAD_RUN_ROWS = 200,
    PAYLOAD_RUN_BYTES = 4 * 1024 * 1024,
};

struct EntryWalk {
    EntryQuery query; /* points to the next two */
    Filter *filter;
    EntryRow *last;
    int64_t seen;
    int64_t undecided;
    bool done;
};

bool entries_scans(const Filter *filter)
{
    return (filter_sql_kinds(filter) & TERMS_OF_CONTENT) != 0;
}

EntrySort entries_cheapest_sort(const Filter *filter, StateSet usual)
{
    return filter_sql_states(filter, usual) & STATES_CLOSED ? SORT_ID : SORT_AGE;
}

GArray *entries_payload_run(const Rows *rows, guint first)
{
    GArray *ids = g_array_new(false, false, sizeof(Id));
    int64_t bytes = 0;
    for (guint i = first; i < rows->len && ids->len < PAYLOAD_RUN_ROWS && bytes < PAYLOAD_RUN_BYTES;
         i++) {
        const EntryRow *entry = entry_row_at(rows, i);
        g_array_append_val(ids, entry->id);
        bytes += entry->size;
    }
    return ids;
}

static void walk_stand_at(EntryWalk *walk, const EntryRow *entry)
{
    entry_row_free(walk->last);
    walk->last = entry ? entry_row_of(row_copy(&entry->row)) : NULL;
    walk->query.from = walk->last;
}

EntryWalk *entries_walk_new(const EntryQuery *query)
{
    EntryWalk *walk = g_new0(EntryWalk, 1);
    walk->query = *query;
    walk->filter = query->filter ? filter_ref((Filter *)query->filter) : NULL;
    walk_stand_at(walk, query->from);
    return walk;
}

void entries_walk_free(EntryWalk *walk)
{
    if (!walk)
        return;
    g_clear_pointer(&walk->filter, filter_unref);
    entry_row_free(walk->last);
    g_free(walk);
}

static void walk_pass(EntryWalk *walk, const Rows *rows, int asked)
{
    walk->seen += rows->len;
    walk->done = rows->len < (guint)asked;
    if (rows->len > 0) {
        walk_stand_at(walk, entry_row_at(rows, rows->len - 1));
        walk->query.inclusive = false;
    }
}

Rows *entries_walk_step(EntryWalk *walk, Hospital *hospital, int limit, GError **error)
{
    if (!content_match_allowed(hospital, walk->filter, error))
        return NULL;
    const bool scans = entries_scans(walk->filter);
    const int asked = scans ? SCAN_STEP_ROWS : limit;
    g_autoptr(Rows) rows = entry_select(hospital, &walk->query, asked, error);
    if (!rows)
        return NULL;
    if (!scans) {
        walk_pass(walk, rows, asked);
        return g_steal_pointer(&rows);
    }

    g_autoptr(Rows) matches = rows_new();
    int64_t *undecided = &hospital_surroundings(hospital)->undecided;
    if (SET_HAS(filter_sql_kinds(walk->filter), TERM_FIELD))
        *undecided = walk->undecided;
    if (!content_match_rows(hospital, walk->filter, rows, matches, error))
        return NULL;
    walk->undecided = *undecided;
    if (matches->len <= (guint)limit) {
        walk_pass(walk, rows, asked);
    } else {
        g_ptr_array_set_size(matches, limit);
        walk_pass(walk, matches, limit);
    }
    return g_steal_pointer(&matches);
}

bool entries_walk_done(const EntryWalk *walk)
{
    return walk->done;
}

int64_t entries_walk_seen(const EntryWalk *walk)
{
    return walk->seen;
}

static bool count_in_sql(Hospital *hospital, const Filter *filter, StateSet usual,
                         const GArray *among, int64_t *count, GError **error)
{
    g_autoptr(Statement) statement = statement_new(hospital);
    statement_add(statement, "SELECT coalesce(sum(entries), 0)::bigint FROM (");
    filter_sql_groups(statement, filter, filter_sql_states(filter, usual), among);
    statement_add(statement, ") matched");
    return statement_int(statement, count, error);
}

bool entries_count_candidates(Hospital *hospital, const Filter *filter, StateSet usual,
                              int64_t *count, GError **error)
{
    return count_in_sql(hospital, filter, usual, NULL, count, error);
}

bool entries_count_is_kept(const Filter *filter)
{
    return !(filter_sql_kinds(filter) & ~TERMS_KEPT);
}

static bool count_by_walking(Hospital *hospital, const EntryQuery *query, int64_t *count,
                             GError **error)
{
    g_autoptr(EntryWalk) walk = entries_walk_new(query);
    *count = 0;
    while (!walk->done) {
        g_autoptr(Rows) rows = entries_walk_step(walk, hospital, SCAN_STEP_ROWS, error);
        if (!rows)
            return false;
        *count += rows->len;
    }
    return true;
}

bool entries_count_among(Hospital *hospital, const Filter *filter, StateSet usual,
                         const GArray *ids, int64_t *count, GError **error)
{
    if (!entries_scans(filter))
        return count_in_sql(hospital, filter, usual, ids, count, error);
    const EntryQuery query = {.filter = filter,
                              .usual = usual,
                              .among = ids,
                              .sort = entries_cheapest_sort(filter, usual)};
    return count_by_walking(hospital, &query, count, error);
}

bool entries_count(Hospital *hospital, const Filter *filter, StateSet usual, int64_t *count,
                   GError **error)
{
    return entries_count_among(hospital, filter, usual, NULL, count, error);
}
