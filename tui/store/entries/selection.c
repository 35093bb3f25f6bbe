#include "ward/store/entries/selection.h"

#include "ward/core/text.h"
#include "ward/store/entries/entries.h"
#include "ward/store/entries/filter_sql.h"

enum { STEP_ROWS = 1000 };

SHAPE_DEFINE(change_shape, Change, FIELD(Change, audit, INT), FIELD(Change, batch, INT),
             FIELD(Change, changed, INT), FIELD(Change, stale, INT), FIELD(Change, ineligible, INT),
             FIELD(Change, owned, INT));

typedef struct {
    Row row;
    GArray *ids;
    GArray *versions;
} Matched;
ROW_DECLARE(Matched, matched)
SHAPE_DEFINE(matched_shape, Matched, FIELD(Matched, ids, INTS), FIELD(Matched, versions, INTS));

static Selection *selection_of(GArray *ids, GArray *versions)
{
    Selection *selection = g_new(Selection, 1);
    *selection = (Selection){ids, versions};
    return selection;
}

Selection *selection_new(void)
{
    return selection_of(g_array_new(false, false, sizeof(Id)),
                        g_array_new(false, false, sizeof(int64_t)));
}

Selection *selection_copy(const Selection *selection)
{
    return selection_of(g_array_copy(selection->ids), g_array_copy(selection->versions));
}

void selection_free(Selection *selection)
{
    if (!selection)
        return;
    g_array_unref(selection->ids);
    g_array_unref(selection->versions);
    g_free(selection);
}

void selection_add(Selection *selection, Id id, int64_t version)
{
    g_array_append_val(selection->ids, id);
    g_array_append_val(selection->versions, version);
}

void selection_remove(Selection *selection, const GArray *indexes)
{
    guint removed = 0;
    for (guint i = 0; i < selection_count(selection); i++) {
        if (removed < indexes->len && g_array_index(indexes, int64_t, removed) == i) {
            removed++;
            continue;
        }
        g_array_index(selection->ids, Id, i - removed) = g_array_index(selection->ids, Id, i);
        g_array_index(selection->versions, int64_t, i - removed) =
            g_array_index(selection->versions, int64_t, i);
    }
    g_array_set_size(selection->ids, selection->ids->len - removed);
    g_array_set_size(selection->versions, selection->ids->len);
}

guint selection_count(const Selection *selection)
{
    return selection->ids->len;
}

static Selection *match_in_sql(Hospital *hospital, const Filter *filter, StateSet usual,
                               GError **error)
{
    g_autoptr(Statement) statement = statement_new(hospital);
    statement_add(statement, "WITH matched AS (SELECT id, version FROM ward.entries e WHERE ");
    filter_sql_where(statement, filter, filter_sql_states(filter, usual), TERMS_IN_SQL);
    statement_bind(statement, " LIMIT ?) ", pg_int(SELECTION_MAX + 1));
    statement_add(statement, query_text("selection_of_matched"));
    g_autoptr(Rows) rows = statement_rows(statement, &matched_shape, error);
    if (!rows)
        return NULL;
    Selection *selection = selection_new();
    for (guint i = 0; i < rows->len; i++) {
        const Matched *piece = matched_at(rows, i);
        g_array_append_vals(selection->ids, piece->ids->data, piece->ids->len);
        g_array_append_vals(selection->versions, piece->versions->data, piece->versions->len);
    }
    return selection;
}

static Selection *match_by_walking(Hospital *hospital, const Filter *filter, StateSet usual,
                                   GError **error)
{
    g_autoptr(EntryWalk) walk = entries_walk_new(&(EntryQuery){
        .filter = filter, .usual = usual, .sort = entries_cheapest_sort(filter, usual)});
    g_autoptr(Selection) selection = selection_new();
    while (!entries_walk_done(walk) && selection_count(selection) <= SELECTION_MAX) {
        g_autoptr(Rows) rows = entries_walk_step(walk, hospital, STEP_ROWS, error);
        if (!rows)
            return NULL;
        for (guint i = 0; i < rows->len; i++)
            selection_add(selection, entry_row_at(rows, i)->id, entry_row_at(rows, i)->version);
    }
    return g_steal_pointer(&selection);
}

Selection *selection_match(Hospital *hospital, const Filter *filter, StateSet usual, GError **error)
{
    g_autoptr(Selection) selection = entries_scans(filter)
                                         ? match_by_walking(hospital, filter, usual, error)
                                         : match_in_sql(hospital, filter, usual, error);
    if (selection && selection_count(selection) > SELECTION_MAX) {
        g_autofree char *most = text_count(SELECTION_MAX);
        error_set(error, ERROR_INVALID,
                  "the filter matches more than %s entries, the limit for one selection\n"
                  "hint: narrow it, for example with cause: or until:",
                  most);
        return NULL;
    }
    return g_steal_pointer(&selection);
}

static void describe_part(GString *out, int64_t count, const char *one, const char *many)
{
    if (count <= 0)
        return;
    g_autofree char *part = text_plural(count, one, many);
    g_string_append_printf(out, "; %s", part);
}

char *change_describe(const Change *change, const char *done)
{
    g_autofree char *changed = text_plural(MAX(change->changed, 0), "entry", "entries");
    GString *out = g_string_new(NULL);
    g_string_printf(out, "%s %s", changed, done);
    describe_part(out, change->stale, "was changed by someone else meanwhile",
                  "were changed by someone else meanwhile");
    describe_part(out, change->ineligible, "is in a state that this does not apply to",
                  "are in a state that this does not apply to");
    describe_part(out, change->owned, "belongs to someone else", "belong to someone else");
    return g_string_free(out, false);
}
