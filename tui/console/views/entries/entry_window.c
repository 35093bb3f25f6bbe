#include "entry_window.h"

#include "ward/report/field_columns.h"
#include "ward/store/fields/values.h"

#include "ward/store/scope/emptied.h"

/* In the direction of travel. A walk, so that a scan can say how far it has come. */
static Rows *read_side(Snapshot *snapshot, Hospital *hospital, const EntryQuery *query, int limit,
                       GError **error)
{
    g_autoptr(EntryWalk) walk = entries_walk_new(query);
    g_autoptr(Rows) rows = rows_new();
    while ((int)rows->len < limit && !entries_walk_done(walk)) {
        Rows *found = entries_walk_step(walk, hospital, limit - (int)rows->len, error);
        if (!found)
            return NULL;
        g_ptr_array_extend_and_steal(rows, found);
        g_atomic_int_set(&snapshot->progress, (int)MIN(entries_walk_seen(walk), G_MAXINT));
    }
    return g_steal_pointer(&rows);
}

static bool settle_aim(EntryWindow *self, Hospital *hospital, GError **error)
{
    int64_t matches = self->anchor != NULL;
    if (self->aim == AIM_MATCH && self->anchor) {
        g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(Id));
        g_array_append_val(ids, self->anchor->id);
        if (!entries_count_among(hospital, self->snapshot.filter, STATES_BACKLOG, ids, &matches,
                                 error))
            return false;
    }
    if (self->aim == AIM_MATCH || self->aim == AIM_CURSOR)
        self->aim = matches ? AIM_CURSOR : AIM_FIRST;
    return true;
}

bool entry_window_load(Snapshot *snapshot, Hospital *hospital, GError **error)
{
    EntryWindow *self = (EntryWindow *)snapshot;
    if (!settle_aim(self, hospital, error))
        return false;
    EntryQuery query = {.filter = snapshot->filter,
                        .sort = self->sort,
                        .reversed = self->reversed,
                        .from = self->aim == AIM_CURSOR ? self->anchor : NULL,
                        .backward = true};
    g_autoptr(Rows) before =
        read_side(snapshot, hospital, &query, self->aim == AIM_FIRST ? 0 : self->reach, error);
    if (!before)
        return false;
    query.backward = false;
    query.inclusive = true;
    Rows *after =
        read_side(snapshot, hospital, &query, self->aim == AIM_LAST ? 0 : self->reach, error);
    if (!after)
        return false;
    self->more_before = (int)before->len == self->reach;
    self->more_after = (int)after->len == self->reach;
    snapshot->rows = rows_new();
    while (before->len)
        g_ptr_array_add(snapshot->rows, g_ptr_array_steal_index(before, before->len - 1));
    g_ptr_array_extend_and_steal(snapshot->rows, after);
    g_autoptr(FieldPaths) paths =
        fields_attach(hospital, snapshot->rows, self->columns, true, error);
    if (!paths)
        return false;
    self->layout = field_columns_of_entries(hospital_rules(hospital), snapshot->rows, paths,
                                            self->columns ? self->columns->len : 0);
    return snapshot->rows->len > 0 ||
           emptied_entries(hospital, snapshot->filter, STATES_BACKLOG, &snapshot->emptied, error);
}

void entry_window_clear(Snapshot *snapshot)
{
    g_clear_pointer(&((EntryWindow *)snapshot)->anchor, entry_row_free);
    g_clear_pointer(&((EntryWindow *)snapshot)->columns, g_ptr_array_unref);
}
