/* The database groups the entries whose fields it keeps; the rest are read one by one. */
#include "ward/store/fields/breakdown.h"

#include "groups.h"
#include "ward/store/entries/filter_sql.h"
#include "ward/store/fields/values.h"

enum { STEP_ROWS = 1000, MOST_STRAGGLERS = 100000 };

typedef struct {
    Hospital *hospital;
    const BreakdownQuery *query;
    RouteFieldsCache *routes;
    const FieldPath *sum;
    FieldPaths *paths; /* `by`, the sum and the currencies */
    bool kept;         /* some route declares them all */
    int unitless;      /* how many routes have the sum as their amount, and no currency */
    Groups *groups;
    int64_t seen;
    int64_t total;
} Work;

static void work_clear(Work *work)
{
    groups_free(work->groups);
    g_ptr_array_unref(work->paths);
    route_fields_cache_free(work->routes);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Work, work_clear)

/* The route's fields if the sum is its amount, or may be money of its currency, as a fee is. */
static const RouteFields *summing(const Work *work, const char *name)
{
    const RouteFields *route = work->sum ? route_fields_of(work->routes, name) : NULL;
    if (route && route->amount_per)
        return route;
    return route && route->amount && g_str_equal(route->amount->text, work->sum->text) ? route
                                                                                       : NULL;
}

static const FieldPath *only_amount(const Work *work, const PgResult *names)
{
    const FieldPath *found = NULL;
    for (int i = 0; i < pg_row_count(names); i++) {
        const RouteFields *route = route_fields_of(work->routes, pg_get_text(names, i, 0));
        if (!route || !route->amount || (found && !g_str_equal(found->text, route->amount->text)))
            return NULL;
        found = route->amount;
    }
    return found && document_may_show(hospital_rules(work->hospital)->mask, found, NULL) ? found
                                                                                         : NULL;
}

static bool declares_all(const RouteFields *route, const FieldPaths *paths)
{
    for (guint i = 0; route && i < paths->len; i++) {
        if (field_paths_find(route->paths, field_paths_at(paths, i)) < 0)
            return false;
    }
    return route != NULL;
}

/* Learns from the routes of the entries which paths are needed, and where they are. */
static bool plan(Work *work, GError **error)
{
    const EntryQuery *entries = &work->query->entries;
    for (guint i = 0; i < work->query->by->len; i++)
        field_paths_add(work->paths, field_paths_at(work->query->by, i));
    g_autoptr(Statement) statement = statement_new(work->hospital);
    statement_add(statement, "WITH matched AS (");
    filter_sql_groups(statement, entries->filter,
                      filter_sql_states(entries->filter, entries->usual), entries->among);
    statement_add(statement, ") ");
    statement_add(statement, query_text("routes_of_matched"));
    g_autoptr(PgResult) names = statement_result(statement, error);
    if (!names)
        return false;
    if (!work->sum && work->query->sums_amount)
        work->sum = only_amount(work, names);
    if (work->sum)
        field_paths_add(work->paths, work->sum);
    if (!fields_may_show(work->hospital, work->paths, error))
        return false;
    for (int i = 0; i < pg_row_count(names); i++) {
        const char *name = pg_get_text(names, i, 0);
        const RouteFields *route = summing(work, name);
        work->total += pg_get_int(names, i, 1);
        work->kept |= declares_all(route_fields_of(work->routes, name), work->paths);
        work->unitless += route && !route->amount_per;
    }
    for (int i = 0; i < pg_row_count(names); i++) {
        const RouteFields *route = summing(work, pg_get_text(names, i, 0));
        if (route && route->amount_per)
            field_paths_add(work->paths, route->amount_per);
    }
    work->groups = groups_new(work->query->by, work->sum != NULL);
    return true;
}

/* `data` has one Datum for each path. */
static bool add(Work *work, const char *name, int64_t entries, const Datum *data,
                const Datum *amount, GError **error)
{
    static const Datum unread = {DATUM_UNREADABLE, NULL};
    const RouteFields *route = summing(work, name);
    Alike alike = {.entries = entries, .by = data, .amount = amount};
    if (route && route->amount_per) {
        /* A route that had no entries a moment ago may have a currency of its own. */
        const int index = field_paths_find(work->paths, route->amount_per);
        alike.per_path = route->amount_per;
        alike.per = index < 0 ? &unread : &data[index];
    } else if (route && work->unitless > 1) {
        alike.route = name;
    }
    return groups_add(work->groups, &alike, error);
}

static bool walk(Work *work, const EntryQuery *query, GError **error)
{
    const int sum = work->sum ? field_paths_find(work->paths, work->sum) : -1;
    const int64_t before = work->seen;
    g_autoptr(EntryWalk) entries = entries_walk_new(query);
    while (!entries_walk_done(entries)) {
        if (work->seen > 0 && work->query->progress)
            work->query->progress(work->query->sink, work->seen, work->total);
        g_autoptr(Rows) rows = entries_walk_step(entries, work->hospital, STEP_ROWS, error);
        g_autoptr(GArray) data =
            rows ? fields_read(work->hospital, rows, work->paths, error) : NULL;
        if (!data)
            return false;
        for (guint i = 0; i < rows->len; i++) {
            const Datum *own = &g_array_index(data, Datum, (gsize)i * work->paths->len);
            if (!add(work, entry_row_at(rows, i)->route, 1, own, sum < 0 ? NULL : &own[sum], error))
                return false;
        }
        work->seen = before + entries_walk_seen(entries);
        if (work->query->seen)
            g_atomic_int_set(work->query->seen, (int)MIN(work->seen, G_MAXINT));
    }
    return true;
}

typedef struct {
    Row row;
    char *route;
    int64_t entries;
    GStrv kept;         /* for each path; NULL for the entries whose fields are not kept */
    char *amount;       /* as kept */
    GArray *stragglers; /* of Id: those entries, up to one more than MOST_STRAGGLERS */
} KeptGroup;
ROW_DECLARE(KeptGroup, kept_group)
SHAPE_DEFINE(kept_group_shape, KeptGroup, FIELD(KeptGroup, route, TEXT),
             FIELD(KeptGroup, entries, INT), FIELD(KeptGroup, kept, TEXTS),
             FIELD(KeptGroup, amount, TEXT), FIELD(KeptGroup, stragglers, INTS));

static Rows *select_kept(const Work *work, GError **error)
{
    const EntryQuery *entries = &work->query->entries;
    g_autoptr(Statement) statement = statement_new(work->hospital);
    statement_bind(statement,
                   "WITH matched AS (SELECT e.id, f.route, f.fields ->> ?::text AS amount",
                   pg_text(work->sum ? work->sum->text : NULL));
    for (guint i = 0; i < work->paths->len; i++) {
        const FieldPath *path = field_paths_at(work->paths, i);
        const bool only_summed =
            work->sum && i >= work->query->by->len && g_str_equal(path->text, work->sum->text);
        statement_add(statement, i ? ", " : ", ARRAY[");
        statement_bind(statement,
                       only_summed ? "left(f.fields ->> ?::text, 1)" : "f.fields ->> ?::text",
                       pg_text(path->text));
    }
    statement_add(statement,
                  "] AS kept FROM ward.entries e LEFT JOIN ward.entry_fields f USING (id) WHERE ");
    filter_sql_where(statement, entries->filter, filter_sql_states(entries->filter, entries->usual),
                     TERMS_IN_SQL);
    if (entries->among)
        statement_bind(statement, " AND e.id = ANY (?)", pg_ints(entries->among));
    statement_add(statement, ") ");
    statement_add(statement, query_text("breakdown_of_matched"));
    return statement_rows(statement, &kept_group_shape, error);
}

static bool add_kept(Work *work, const KeptGroup *group, GError **error)
{
    g_autofree Datum *data = g_new(Datum, work->paths->len);
    for (guint i = 0; i < work->paths->len; i++)
        data[i] = kept_datum(group->kept[i]);
    g_auto(Datum) amount = group->amount ? kept_datum(group->amount) : (Datum){0};
    const bool added =
        add(work, group->route, group->entries, data, group->amount ? &amount : NULL, error);
    for (guint i = 0; i < work->paths->len; i++)
        datum_clear(&data[i]);
    work->seen += group->entries;
    return added;
}

static bool walk_stragglers(Work *work, const GArray *stragglers, GError **error)
{
    for (guint done = 0; done < stragglers->len; done += STEP_ROWS - 1) {
        g_autoptr(GArray) ids = g_array_new(false, false, sizeof(Id));
        g_array_append_vals(ids, &g_array_index(stragglers, Id, done),
                            MIN(STEP_ROWS - 1, stragglers->len - done));
        if (!walk(work, &(EntryQuery){.usual = STATES_ANY, .among = ids, .sort = SORT_ID}, error))
            return false;
    }
    return true;
}

static bool count(Work *work, GError **error)
{
    if (!work->kept || entries_scans(work->query->entries.filter))
        return walk(work, &work->query->entries, error);
    g_autoptr(Rows) kept = select_kept(work, error);
    if (!kept)
        return false;
    const KeptGroup *first = kept->len ? kept_group_at(kept, 0) : NULL;
    if (kept->len > BREAKDOWN_MOST_GROUPS ||
        (first && !first->kept && first->entries > MOST_STRAGGLERS)) {
        g_ptr_array_set_size(kept, 0);
        return walk(work, &work->query->entries, error);
    }
    for (guint i = kept->len; i-- > 0; g_ptr_array_set_size(kept, (gint)i)) {
        const KeptGroup *group = kept_group_at(kept, i);
        if (!(group->kept ? add_kept(work, group, error)
                          : walk_stragglers(work, group->stragglers, error)))
            return false;
    }
    return true;
}

Rows *breakdown_read(Hospital *hospital, const BreakdownQuery *query, GError **error)
{
    g_auto(Work) work = {.hospital = hospital,
                         .query = query,
                         .routes = route_fields_cache_new(hospital_rules(hospital)),
                         .sum = query->sum,
                         .paths = field_paths_new()};
    return plan(&work, error) && count(&work, error) ? groups_take_rows(work.groups) : NULL;
}
