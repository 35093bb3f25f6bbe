#include "ward/store/fields/field_list.h"

#include "ward/core/filter/field_test.h"
#include "ward/core/text.h"
#include "ward/store/fields/scan.h"
#include "ward/store/fields/values.h"

enum { MOST_LEAVES = 1000, MOST_ROWS = 10000, VALUE_BYTES = 500 };

SHAPE_DEFINE(field_row_shape, FieldRow, FIELD(FieldRow, entry, INT), FIELD(FieldRow, path, TEXT),
             FIELD_OF(FieldRow, kind, datum_kind_names), FIELD(FieldRow, value, TEXT),
             FIELD(FieldRow, term, TEXT), FIELD(FieldRow, hidden, BOOL));

static void add_row(Rows *rows, const Mask *mask, Id entry, const FieldPath *path,
                    const Datum *datum)
{
    FieldRow *row = field_row_new();
    row->entry = entry;
    row->path = g_strdup(path->text);
    row->kind = datum->kind;
    row->hidden = !document_may_show(mask, path, NULL);
    row->value = datum->text ? text_clean(datum->text, -1, VALUE_BYTES) : NULL;
    if (!row->hidden && g_strcmp0(row->value, datum->text) == 0)
        row->term = field_test_term(path, datum);
    g_ptr_array_add(rows, row);
}

static bool add_declared(Rows *rows, Hospital *hospital, EntryRow *entry, GError **error)
{
    g_autoptr(RouteFields) route = route_fields_new(hospital_rules(hospital), entry->route);
    if (!route)
        return true;
    g_autoptr(Rows) one = g_ptr_array_new();
    g_ptr_array_add(one, entry);
    g_autoptr(GArray) data = fields_read(hospital, one, route->paths, error);
    for (guint i = 0; data && i < data->len; i++)
        add_row(rows, hospital_rules(hospital)->mask, entry->id, field_paths_at(route->paths, i),
                &g_array_index(data, Datum, i));
    return data != NULL;
}

static bool add_leaves(Rows *rows, Hospital *hospital, Scan *scan, GError **error)
{
    const Scanned *next = scan_next(scan, error);
    g_autoptr(GArray) leaves = next ? document_leaves(next->document, MOST_LEAVES) : NULL;
    for (guint i = 0; leaves && i < leaves->len; i++) {
        const Leaf *leaf = &g_array_index(leaves, Leaf, i);
        add_row(rows, hospital_rules(hospital)->mask, next->entry->id, leaf->path, &leaf->datum);
    }
    return next != NULL;
}

Rows *field_list(Hospital *hospital, Rows *entries, Duration patience, GError **error)
{
    const bool reads_payloads = SET_HAS(hospital_roles(hospital), ROLE_OPERATOR);
    const int64_t deadline = g_get_monotonic_time() + patience;
    g_autoptr(Scan) scan = scan_of_rows(hospital, entries);
    g_autoptr(Rows) rows = rows_new();
    for (guint i = 0; i < entries->len && rows->len < MOST_ROWS; i++) {
        if (!(reads_payloads ? add_leaves(rows, hospital, scan, error)
                             : add_declared(rows, hospital, entry_row_at(entries, i), error)))
            return NULL;
        if (g_get_monotonic_time() > deadline)
            break;
    }
    return g_steal_pointer(&rows);
}

Rows *field_list_sample(Hospital *hospital, Id entry, const Filter *filter, int most,
                        GError **error)
{
    g_autoptr(GArray) one = g_array_new(false, false, sizeof(Id));
    g_array_append_val(one, entry);
    g_autoptr(EntryWalk) walk = entries_walk_new(
        entry == NONE
            ? &(EntryQuery){.filter = filter, .sort = entries_cheapest_sort(filter, STATES_BACKLOG)}
            : &(EntryQuery){.usual = STATES_ANY, .among = one, .sort = SORT_ID});
    for (;;) {
        g_autoptr(Rows) rows = entries_walk_step(walk, hospital, most, error);
        if (!rows || rows->len > 0 || entries_walk_done(walk))
            return g_steal_pointer(&rows);
    }
}
