#include "ward/store/causes/life.h"

#include "ward/store/entries/masking.h"
#include "ward/store/fields/stakes.h"
#include "ward/store/query.h"

SHAPE_DEFINE(split_shape, Split, FIELD(Split, id, INT), FIELD(Split, from, INT),
             FIELD(Split, audit, INT), FIELD(Split, entries, INT), FIELD(Split, lasting, INT));

CauseRow *cause_get(Hospital *hospital, Id id, GError **error)
{
    g_autoptr(Rows) rows =
        query_rows(hospital, "cause_row", PG_ARGS(pg_int(id)), &cause_row_shape, error);
    if (rows && rows->len == 0)
        error_set(error, ERROR_NOT_FOUND,
                  "cause %" G_GINT64_FORMAT " does not exist\nhint: see `ward causes state:any`",
                  id);
    if (!rows || rows->len == 0 || !stakes_attach(hospital, rows, NULL, NULL, error))
        return NULL;
    CauseRow *cause = cause_row_of(g_ptr_array_steal_index(rows, 0));
    masking_texts(hospital_rules(hospital)->mask, cause->links);
    return cause;
}

bool causes_of_incident(Hospital *hospital, Id cause, GArray *ids, GError **error)
{
    g_autoptr(PgResult) found =
        query_result(hospital, "incident_causes", PG_ARGS(pg_int(cause)), error);
    if (!found)
        return false;
    for (int i = 0; i < pg_row_count(found); i++) {
        const Id id = pg_get_int(found, i, 0);
        g_array_append_val(ids, id);
    }
    return pg_row_count(found) > 0 || error_set(error, ERROR_NOT_FOUND,
                                                "there is no incident %" G_GINT64_FORMAT
                                                "\nhint: see `ward causes --by incident`",
                                                cause);
}

bool cause_successors(Hospital *hospital, Id id, char **term, GError **error)
{
    g_autoptr(PgResult) found =
        query_result(hospital, "cause_successors", PG_ARGS(pg_int(id)), error);
    if (!found)
        return false;
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < pg_row_count(found); i++)
        g_string_append_printf(text, "%s%" G_GINT64_FORMAT,
                               i ? "," : "cause:", pg_get_int(found, i, 0));
    *term = text->len ? g_strdup(text->str) : NULL;
    return true;
}

bool causes_mute(Hospital *hospital, const GArray *ids, Instant until, const char *why,
                 GError **error)
{
    return query_run(hospital, "causes_mute",
                     PG_ARGS(pg_ints(ids), pg_instant(until), pg_text(why)), error);
}

bool causes_unmute(Hospital *hospital, const GArray *ids, const char *why, GError **error)
{
    return query_run(hospital, "causes_unmute", PG_ARGS(pg_ints(ids), pg_text(why)), error);
}

bool causes_mark_fixed(Hospital *hospital, const GArray *ids, const char *why, GError **error)
{
    return query_run(hospital, "causes_mark_fixed", PG_ARGS(pg_ints(ids), pg_text(why)), error);
}

bool cause_link(Hospital *hospital, Id id, const char *url, bool remove, const char *why,
                GError **error)
{
    return query_run(hospital, "cause_link",
                     PG_ARGS(pg_int(id), pg_text(url), pg_bool(remove), pg_text(why)), error);
}

bool causes_check_merge(Hospital *hospital, const GArray *ids, GError **error)
{
    return query_run(hospital, "causes_preview_merge", PG_ARGS(pg_ints(ids)), error);
}

bool causes_merge(Hospital *hospital, const GArray *ids, const char *why, GError **error)
{
    return query_run(hospital, "causes_merge", PG_ARGS(pg_ints(ids), pg_text(why)), error);
}

Split *cause_plan_split(Hospital *hospital, Id id, const Filter *filter, Selection **entries,
                        GError **error)
{
    Id newest = NONE;
    if (!query_int(hospital, "cause_newest_entry", NULL, &newest, error))
        return NULL;
    *entries = selection_match(hospital, filter, STATES_ANY, error);
    if (!*entries)
        return NULL;
    Split *plan = split_of(query_row(hospital, "cause_preview_split",
                                     PG_ARGS(pg_int(id), pg_ints((*entries)->ids), pg_int(newest)),
                                     &split_shape, error));
    if (plan)
        plan->newest = newest;
    return plan;
}

Split *cause_split(Hospital *hospital, const Split *plan, const Selection *entries, const char *why,
                   const char *scope, GError **error)
{
    return split_of(query_row(hospital, "cause_split",
                              PG_ARGS(pg_int(plan->from), pg_ints(entries->ids),
                                      pg_int(plan->newest), pg_text(why), pg_text(scope)),
                              &split_shape, error));
}
