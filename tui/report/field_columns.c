#include "ward/report/field_columns.h"

#include "ward/report/lists.h"
#include "ward/store/fields/breakdown.h"

enum { MEMBER_WIDTH = 8, MESSAGE_WIDTH = 16, SHED_DECLARED = 3 };

/* Takes the columns, whose texts are all static or interned. */
static const Layout *intern(const Shape *shape, GArray *columns)
{
    static GMutex lock;
    static GHashTable *layouts;
    g_autoptr(GString) name = g_string_new(NULL);
    g_string_printf(name, "%p", (const void *)shape);
    for (guint i = 0; i < columns->len; i++) {
        const Column *column = &g_array_index(columns, Column, i);
        g_string_append_printf(name, " %p %d %d", (const void *)column->title, column->format,
                               column->shed);
    }
    g_mutex_lock(&lock);
    if (!layouts)
        layouts = g_hash_table_new(g_str_hash, g_str_equal);
    Layout *layout = g_hash_table_lookup(layouts, name->str);
    if (layout) {
        g_array_unref(columns);
    } else {
        layout = g_new(Layout, 1);
        *layout = (Layout){shape, (Column *)g_array_free(columns, false)};
        g_hash_table_insert(layouts, g_strdup(name->str), layout);
    }
    g_mutex_unlock(&lock);
    return layout;
}

static void add_member(GArray *columns, const FieldPath *path, CellFormat format, int shed)
{
    const Column column = {"fields", g_intern_string(path->text), format, MEMBER_WIDTH, 0, shed};
    g_array_append_val(columns, column);
}

static GArray *members_of(const FieldPaths *paths)
{
    GArray *columns = g_array_new(true, true, sizeof(Column));
    for (guint i = 0; i < paths->len; i++)
        add_member(columns, field_paths_at(paths, i), CELL_MEMBER, 0);
    return columns;
}

static bool is_amount(RouteFieldsCache *routes, const Rows *entries, const FieldPath *path)
{
    for (guint i = 0; i < entries->len; i++) {
        const RouteFields *route = route_fields_of(routes, entry_row_at(entries, i)->route);
        if (route && route->amount && g_str_equal(route->amount->text, path->text))
            return true;
    }
    return false;
}

/* The fields stand before the message, which makes room for them. */
static bool has_several_routes(const Rows *entries)
{
    for (guint i = 1; i < entries->len; i++) {
        if (g_strcmp0(entry_row_at(entries, i)->route, entry_row_at(entries, 0)->route) != 0)
            return true;
    }
    return false;
}

const Layout *field_columns_of_entries(Rules *rules, const Rows *entries, const FieldPaths *paths,
                                       guint chosen)
{
    if (paths->len == 0)
        return &entry_layout;
    g_autoptr(RouteFieldsCache) routes = route_fields_cache_new(rules);
    GArray *columns = g_array_new(true, true, sizeof(Column));
    for (const Column *usual = entry_layout.columns; usual->field; usual++) {
        Column column = *usual;
        column.shed += column.shed ? SHED_DECLARED : 0;
        /* A route says more than its fields do, unless every row has the same. */
        if (g_str_equal(column.field, "route") && has_several_routes(entries))
            column.shed = SHED_DECLARED - 1;
        if (g_str_equal(column.field, "message")) {
            for (guint i = 0; i < paths->len; i++) {
                const FieldPath *path = field_paths_at(paths, i);
                add_member(columns, path,
                           is_amount(routes, entries, path) ? CELL_MEMBER_AMOUNT : CELL_MEMBER,
                           i < chosen ? 0 : SHED_DECLARED);
            }
            column.width = MESSAGE_WIDTH;
            column.shed = chosen > 0;
        }
        g_array_append_val(columns, column);
    }
    return intern(entry_layout.shape, columns);
}

const Layout *field_columns_of_breakdown(const FieldPaths *by)
{
    static const Column figures[] = {
        {"entries", "ENTRIES", CELL_PLAIN, 7, 0, 0},
        {"percent", "SHARE", CELL_PERCENT, 5, 0, 2},
        {"sum", "SUM", CELL_SUM, 3, 0, 0},
        {"per", "PER", CELL_OPTIONAL, 3, 0, 0},
        {"not_summed_why", "NOT SUMMED", CELL_OPTIONAL, 12, 2, 0},
    };
    return intern(&breakdown_row_shape,
                  g_array_append_vals(members_of(by), figures, G_N_ELEMENTS(figures)));
}

const Layout *field_columns_of_shape(const Shape *shape, const FieldPaths *paths)
{
    return intern(shape, members_of(paths));
}
