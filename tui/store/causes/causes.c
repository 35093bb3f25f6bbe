#include "ward/store/causes/causes.h"

#include "ward/core/cause/fingerprint.h"
#include "ward/core/cause/reason.h"
#include "ward/store/entries/entries.h"
#include "ward/store/entries/filter_sql.h"
#include "ward/store/entries/masking.h"
#include "ward/store/entries/selection.h"
#include "ward/store/fields/stakes.h"

const char *const cause_grouping_names[] = {"cause",    "reason", "route", "owner",
                                            "incident", "team",   NULL};

SHAPE_DEFINE(cause_row_shape, CauseRow, CAUSE_ROW_FIELDS);

SHAPE_DEFINE(cause_group_shape, CauseGroup, FIELD(CauseGroup, name, TEXT),
             FIELD(CauseGroup, term, TEXT), FIELD(CauseGroup, backlog, INT),
             FIELD(CauseGroup, causes, INT), FIELD(CauseGroup, unowned, INT),
             FIELD(CauseGroup, trend, INTS),
             FIELD_NAMED(CauseGroup, oldest, DURATION, "oldest_age_seconds"),
             FIELD(CauseGroup, first_seen, INSTANT), FIELD(CauseGroup, last_seen, INSTANT),
             FIELD(CauseGroup, routes, INT), FIELD(CauseGroup, cause_ids, INTS),
             FIELD(CauseGroup, title, MASKED), FIELD(CauseGroup, began_at, INSTANT),
             FIELD(CauseGroup, muted, BOOL), FIELD(CauseGroup, lag, INT),
             FIELD(CauseGroup, lag_words, TEXT));

/* Runs a named query, which reads the filter's matches from `matched` and has one parameter.
 * `limit` is for a query that ends without one, and else NONE. */
static Rows *read_matched(Hospital *hospital, const Filter *filter, const char *query,
                          PgValue parameter, int64_t limit, const Shape *shape, GError **error)
{
    g_autoptr(Selection) found = NULL;
    if (entries_scans(filter)) {
        found = selection_match(hospital, filter, STATES_BACKLOG, error);
        if (!found)
            return NULL;
    }
    g_autoptr(Statement) statement = statement_new(hospital);
    statement_bind(statement, "WITH matched AS (", parameter);
    filter_sql_groups(statement, filter, filter_sql_states(filter, STATES_BACKLOG),
                      found ? found->ids : NULL);
    statement_add(statement, ") ");
    statement_add(statement, query_text(query));
    if (limit != NONE)
        statement_bind(statement, "\nLIMIT ?", pg_int(limit));
    g_autoptr(Rows) rows = statement_rows(statement, shape, error);
    if (rows && shape == &cause_row_shape &&
        !stakes_attach(hospital, rows, filter, found ? found->ids : NULL, error))
        return NULL;
    return g_steal_pointer(&rows);
}

Rows *causes_list(Hospital *hospital, const Filter *filter, int64_t limit, GError **error)
{
    Rows *causes = read_matched(hospital, filter, "causes_of_matched", pg_int(limit), NONE,
                                &cause_row_shape, error);
    for (guint i = 0; causes && i < causes->len; i++)
        masking_texts(hospital_rules(hospital)->mask, cause_row_at(causes, i)->links);
    return causes;
}

bool causes_find_incidents(Hospital *hospital, const Rows *causes, GError **error)
{
    enum { CAUSE, INCIDENT };
    g_autoptr(PgResult) members = query_result(hospital, "causes_in_incidents", NULL, error);
    if (!members)
        return false;
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < causes->len; i++)
        g_hash_table_insert(by_id, &cause_row_at(causes, i)->id, cause_row_at(causes, i));
    for (int i = 0; i < pg_row_count(members); i++) {
        const Id id = pg_get_int(members, i, CAUSE);
        CauseRow *cause = g_hash_table_lookup(by_id, &id);
        if (cause)
            cause->incident = pg_get_int(members, i, INCIDENT);
    }
    return true;
}

Rows *causes_regroup(Hospital *hospital, const Filter *filter, CauseGrouping by, int64_t limit,
                     GError **error)
{
    return read_matched(hospital, filter,
                        by == BY_INCIDENT ? "incidents_of_matched" : "cause_groups_of_matched",
                        pg_text(cause_grouping_names[by]), limit, &cause_group_shape, error);
}

CauseGroup *causes_total(Hospital *hospital, const Filter *filter, GError **error)
{
    g_autoptr(Rows) rows = read_matched(hospital, filter, "cause_totals_of_matched", pg_int(1),
                                        NONE, &cause_group_shape, error);
    return rows ? cause_group_of(g_ptr_array_steal_index(rows, 0)) : NULL;
}

bool causes_mask(Hospital *hospital, GError **error)
{
    enum { ID, EXCEPTION, FRAME, TITLE, MESSAGE };
    const Mask *mask = hospital_rules(hospital)->mask;
    if (mask_is_empty(mask))
        return true;
    g_autoptr(PgResult) causes = query_result(hospital, "causes_to_mask", NULL, error);
    if (!causes)
        return false;

    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(Id));
    g_autoptr(GStrvBuilder) templates = g_strv_builder_new();
    g_autoptr(GStrvBuilder) titles = g_strv_builder_new();
    for (int i = 0; i < pg_row_count(causes); i++) {
        g_autoptr(Failure) failure = failure_new();
        failure->root_exception = g_strdup(pg_get_text(causes, i, EXCEPTION));
        failure->frame = g_strdup(pg_get_text(causes, i, FRAME));
        failure->root_message = g_strdup(pg_get_text(causes, i, MESSAGE));
        g_autoptr(Fingerprint) plain = fingerprint_new(failure);
        g_autoptr(Fingerprint) masked = fingerprint_masked(failure, mask);
        g_autofree char *title = fingerprint_title(masked);
        if ((g_str_equal(masked->template, plain->template) &&
             g_str_equal(masked->wording, plain->wording)) ||
            g_str_equal(title, pg_get_text(causes, i, TITLE)))
            continue;
        const Id id = pg_get_int(causes, i, ID);
        g_array_append_val(ids, id);
        g_strv_builder_add(templates, masked->template);
        g_strv_builder_add(titles, title);
    }
    g_auto(GStrv) new_templates = g_strv_builder_end(templates);
    g_auto(GStrv) new_titles = g_strv_builder_end(titles);
    return ids->len == 0 ||
           query_run(hospital, "causes_retitle",
                     PG_ARGS(pg_ints(ids), pg_texts((const char *const *)new_templates),
                             pg_texts((const char *const *)new_titles)),
                     error);
}

bool causes_reclassify(Hospital *hospital, GError **error)
{
    enum { ID, REASON, ROUTE, EXCEPTION, TEMPLATE, OUTER_EXCEPTION, WORDING };
    if (!hospital_refresh(hospital, error))
        return false;
    g_autoptr(PgResult) causes = query_result(hospital, "causes_to_classify", NULL, error);
    if (!causes)
        return false;

    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(Id));
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (int i = 0; i < pg_row_count(causes); i++) {
        const CauseFacts facts = {.route = pg_get_text(causes, i, ROUTE),
                                  .exception = pg_get_text(causes, i, EXCEPTION),
                                  .template = pg_get_text(causes, i, TEMPLATE),
                                  .outer_exception = pg_get_text(causes, i, OUTER_EXCEPTION),
                                  .wording = pg_get_text(causes, i, WORDING)};
        const char *name = reason_names[reason_classify(&facts, hospital_rules(hospital)->reasons)];
        if (g_str_equal(name, pg_get_text(causes, i, REASON)))
            continue;
        const Id id = pg_get_int(causes, i, ID);
        g_array_append_val(ids, id);
        g_strv_builder_add(names, name);
    }
    g_auto(GStrv) reasons = g_strv_builder_end(names);
    return ids->len == 0 ||
           query_run(hospital, "causes_reclassify",
                     PG_ARGS(pg_ints(ids), pg_texts((const char *const *)reasons)), error);
}
