#include "ward/console/table.h"

#include "ward/console/chart.h"
#include "ward/console/names.h"
#include "ward/core/namesakes.h"

#include <string.h>

enum { GUTTER = 3, COLUMN_GAP = 2 };

struct Table {
    const Layout *layout;
    int column_count;
    const Field *key;
    TableDecor decor;

    Rows *rows;
    GPtrArray *shown; /* of Row, borrowed from rows */
    int cursor;
    int top;

    const Field *order;
    const Field *last;
    bool descending;
    bool sorts; /* rather than only showing the order */
    GStrv words;
    CellContext search_cells;

    GArray *needs;  /* of int: the widest cell yet drawn, so that columns keep still in a scroll */
    GArray *widths; /* of int, as last drawn */
    Rect area;
};

static const Field *field_of(const Table *table, int column)
{
    return shape_field(table->layout->shape, table->layout->columns[column].field);
}

void table_set_layout(Table *table, const Layout *layout)
{
    if (layout == table->layout)
        return;
    table->layout = layout;
    table->column_count = 0;
    while (layout->columns[table->column_count].field)
        table->column_count++;
    g_array_set_size(g_array_set_size(table->needs, 0), (guint)table->column_count);
    g_clear_pointer(&table->widths, g_array_unref);
}

Table *table_new(const Layout *layout, const char *key)
{
    Table *table = g_new0(Table, 1);
    table->key = key ? shape_field(layout->shape, key) : NULL;
    table->rows = rows_new();
    table->shown = g_ptr_array_new();
    table->needs = g_array_new(FALSE, TRUE, sizeof(int));
    table_set_layout(table, layout);
    table->sorts = true;
    return table;
}

void table_free(Table *table)
{
    g_ptr_array_unref(table->shown);
    g_ptr_array_unref(table->rows);
    g_array_unref(table->needs);
    g_clear_pointer(&table->widths, g_array_unref);
    g_clear_pointer(&table->search_cells.zone, g_time_zone_unref);
    g_strfreev(table->words);
    g_free(table);
}

int table_count(const Table *table)
{
    return (int)table->shown->len;
}

const Row *table_row(const Table *table, int index)
{
    return index >= 0 && index < table_count(table) ? table->shown->pdata[index] : NULL;
}

const Row *table_current(const Table *table)
{
    return table_row(table, table->cursor);
}

int table_cursor(const Table *table)
{
    return table->cursor;
}

void table_move_to(Table *table, int index)
{
    table->cursor = MAX(0, MIN(index, table_count(table) - 1));
}

void table_decorate(Table *table, TableDecor decor)
{
    table->decor = decor;
}

bool table_is_marked(const Table *table, const Row *row)
{
    return table->decor.marked && table->decor.marked(table->decor.view, row);
}

static char *row_text(const Table *table, const Row *row, const CellContext *cells)
{
    GString *text = g_string_new(NULL);
    for (int i = 0; i < table->column_count; i++) {
        g_autofree char *cell = layout_cell(row, &table->layout->columns[i], cells);
        g_string_append_printf(text, "%s%s", i ? "\t" : "", cell);
    }
    return g_string_free(text, FALSE);
}

char *table_current_text(const Table *table, const CellContext *cells)
{
    return table_current(table) ? row_text(table, table_current(table), cells) : NULL;
}

static bool matches(const Table *table, const Row *row)
{
    g_autofree char *text = table->words ? row_text(table, row, &table->search_cells) : NULL;
    for (GStrv word = table->words; word && *word; word++) {
        if (**word && text_find(text, -1, *word) < 0)
            return false;
    }
    return true;
}

static int compare_rows(gconstpointer first, gconstpointer second, gpointer data)
{
    const Table *table = data;
    const Row *a = *(Row *const *)first;
    const Row *b = *(Row *const *)second;
    const int apart = table->last ? row_compare(a, b, table->last) : 0;
    if (apart)
        return apart;
    const bool has_null = row_is_null(a, table->order) || row_is_null(b, table->order);
    return table->descending && !has_null ? row_compare(b, a, table->order)
                                          : row_compare(a, b, table->order);
}

static int compare_keys(gconstpointer a, gconstpointer b, gpointer key)
{
    return row_compare(a, b, key);
}

/* Where the first of `rows` from `start` on is that is still shown, or -1. */
static int find_any(const Table *table, const GPtrArray *rows, guint start)
{
    if (!table->key || start >= rows->len)
        return -1;
    for (int i = 0; i < table_count(table); i++) {
        if (row_compare(rows->pdata[start], table_row(table, i), table->key) == 0)
            return i;
    }
    /* A filter may have taken thousands away. */
    g_autoptr(GTree) places = g_tree_new_with_data(compare_keys, (gpointer)table->key);
    for (guint i = table->shown->len; i > 0; i--)
        g_tree_insert(places, table->shown->pdata[i - 1], GUINT_TO_POINTER(i));
    int place = 0;
    for (guint i = start + 1; place == 0 && i < rows->len; i++)
        place = GPOINTER_TO_INT(g_tree_lookup(places, rows->pdata[i]));
    return place - 1;
}

/* The cursor keeps its row or, if that has gone, takes the next that has not. */
static void arrange(Table *table)
{
    g_autoptr(GPtrArray) before = g_steal_pointer(&table->shown);
    table->shown = g_ptr_array_sized_new(table->rows->len);
    for (guint i = 0; i < table->rows->len; i++) {
        if (matches(table, rows_at(table->rows, i)))
            g_ptr_array_add(table->shown, rows_at(table->rows, i));
    }
    if (table->sorts && table->order)
        g_ptr_array_sort_with_data(table->shown, compare_rows, table);

    const int index = find_any(table, before, (guint)table->cursor);
    if (index >= 0 && table->top > 0)
        table->top += index - table->cursor;
    table_move_to(table, index >= 0 ? index : table->cursor);
}

void table_set_rows(Table *table, Rows *rows)
{
    g_autoptr(Rows) old G_GNUC_UNUSED = table->rows;
    table->rows = g_ptr_array_ref(rows);
    arrange(table);
}

void table_set_search(Table *table, const char *text, const CellContext *cells)
{
    g_strfreev(table->words);
    table->words = text && *text ? g_strsplit(text, " ", -1) : NULL;
    g_clear_pointer(&table->search_cells.zone, g_time_zone_unref);
    table->search_cells = *cells;
    g_time_zone_ref(cells->zone);
    arrange(table);
}

void table_sort(Table *table, const char *field, bool descending)
{
    table_show_order(table, field, descending);
    table->sorts = true;
    arrange(table);
}

void table_keep_last(Table *table, const char *field)
{
    table->last = shape_field(table->layout->shape, field);
}

void table_show_order(Table *table, const char *field, bool descending)
{
    table->order = field ? shape_field(table->layout->shape, field) : NULL;
    table->descending = descending;
    table->sorts = false;
}

/* Drawing */

static int width_of(const Table *table, int column)
{
    return table->widths ? g_array_index(table->widths, int, column) : 0;
}

static TextAlign align_of(const Table *table, int column)
{
    return layout_aligns_right(table->layout, &table->layout->columns[column]) ? TEXT_RIGHT
                                                                               : TEXT_LEFT;
}

/* The cells of the rows in sight, row by row. */
static GStrv format_cells(Table *table, int count, const CellContext *cells)
{
    GStrv texts = g_new0(char *, (gsize)count * table->column_count + 1);
    for (int at = 0; at < count * table->column_count; at++) {
        const Row *row = table_row(table, table->top + at / table->column_count);
        const int column = at % table->column_count;
        texts[at] = layout_cell(row, &table->layout->columns[column], cells);
        const int width = text_width(texts[at]);
        int *need = &g_array_index(table->needs, int, column);
        *need = MAX(*need, width);
    }
    return texts;
}

static void draw_headings(const Table *table, Pen pen)
{
    pen_skip(&pen, GUTTER);
    for (int i = 0; i < table->column_count; i++) {
        const int width = width_of(table, i);
        if (!width)
            continue;
        g_autofree char *title = g_ascii_strup(table->layout->columns[i].title, -1);
        const bool is_order = table->order == field_of(table, i);
        Pen arrow = pen;
        pen_cell(&pen, is_order ? STYLE_ACCENT : STYLE_HEADING, title, width, align_of(table, i));
        pen_skip(&pen, COLUMN_GAP);
        pen_skip(&arrow, align_of(table, i) == TEXT_RIGHT ? width : MIN(width, text_width(title)));
        if (is_order)
            pen_put(&arrow, STYLE_ACCENT, glyph(table->descending ? GLYPH_DOWN : GLYPH_UP));
    }
}

/* NULL for a cell that may lose its end. */
static char *cut_cell(const Column *column, const char *text, int width)
{
    if (column->format == CELL_KEY || column->format == CELL_MEMBER)
        return namesakes_cut_middle(text, width, glyph(GLYPH_ELLIPSIS));
    return column->format == CELL_NAME ? names_cut(text, width) : NULL;
}

static void draw_cell(const Table *table, Pen *pen, const Row *row, int index, const char *text,
                      bool marked)
{
    const Column *column = &table->layout->columns[index];
    const Field *field = field_of(table, index);
    Style style = row_is_null(row, field)        ? STYLE_QUIET
                  : column->format == CELL_TREND ? STYLE_BAR
                  : marked                       ? STYLE_MARK
                  : column->format == CELL_WORD  ? style_of_word(text)
                                                 : STYLE_TEXT;
    if (table->decor.style && !marked)
        style = table->decor.style(table->decor.view, row, column, style);
    const char *shorter = table->decor.shorter ? table->decor.shorter(row, column) : NULL;
    if (shorter && *shorter && text_width(text) > width_of(table, index))
        text = shorter;
    g_autofree char *name = cut_cell(column, text, width_of(table, index));
    if (column->format == CELL_TREND)
        chart_sparkline(pen, style, row_get(row, field).numbers, width_of(table, index));
    else
        pen_cell(pen, style, name ? name : text, width_of(table, index), align_of(table, index));
    pen_skip(pen, COLUMN_GAP);
}

static void draw_row(const Table *table, Pen pen, const Row *row, char *const *texts, bool current)
{
    const bool marked = table->decor.marked && table->decor.marked(table->decor.view, row);
    if (current)
        pen_fill(&pen, STYLE_CURSOR);
    pen_cell(&pen, STYLE_ACCENT, current ? ">" : NULL, 1, TEXT_LEFT);
    pen_cell(&pen, STYLE_MARK, marked ? "*" : NULL, GUTTER - 1, TEXT_LEFT);
    for (int i = 0; i < table->column_count; i++) {
        if (width_of(table, i))
            draw_cell(table, &pen, row, i, texts[i], marked);
    }
}

void table_draw(Table *table, Rect area, const CellContext *cells, bool focused)
{
    table->area = area;
    const int room = MAX(1, area.height - 1);
    table->top = CLAMP(table->top, table->cursor - room + 1, table->cursor);
    table->top = MAX(0, MIN(table->top, table_count(table) - room));
    const int count = MIN(room, table_count(table) - table->top);

    g_auto(GStrv) texts = format_cells(table, count, cells);
    g_clear_pointer(&table->widths, g_array_unref);
    table->widths = layout_share(table->layout, table->needs, MAX(1, area.width - GUTTER - 1));
    draw_headings(table, pen_at(area, 0));
    for (int i = 0; i < count; i++)
        draw_row(table, pen_at(area, i + 1), table_row(table, table->top + i),
                 texts + (gsize)i * table->column_count,
                 focused && table->top + i == table->cursor);
}

/* Events */

const char *table_heading_at(const Table *table, int x, int y)
{
    if (!rect_contains(table->area, x, y) || y != table->area.y)
        return NULL;
    int end = table->area.x + GUTTER;
    for (int i = 0; i < table->column_count; i++) {
        end += width_of(table, i) ? width_of(table, i) + COLUMN_GAP : 0;
        if (width_of(table, i) && x < end)
            return table->layout->columns[i].field;
    }
    return NULL;
}

static int index_at(const Table *table, int x, int y)
{
    const int index = table->top + y - table->area.y - 1;
    const bool inside = rect_contains(table->area, x, y) && y > table->area.y;
    return inside && index < table_count(table) ? index : -1;
}

bool table_is_cursor_at(const Table *table, int x, int y)
{
    return index_at(table, x, y) == table->cursor;
}

static bool is_sortable(const Field *field)
{
    return field && field->type <= FIELD_MASKED;
}

/* Amounts and times start with the greatest, and words with the first. */
static void sort_by(Table *table, const Field *field)
{
    const bool descending = field == table->order ? !table->descending : field->type < FIELD_ENUM;
    table_sort(table, field->name, descending);
    table_move_to(table, 0);
}

static void sort_by_next(Table *table)
{
    int current = -1;
    for (int i = 0; i < table->column_count; i++)
        current = field_of(table, i) == table->order ? i : current;
    for (int step = 1; step <= table->column_count; step++) {
        const int i = (current + step) % table->column_count;
        const Field *field = field_of(table, i);
        if (width_of(table, i) && is_sortable(field)) {
            sort_by(table, field);
            return;
        }
    }
}

static bool click(Table *table, int x, int y)
{
    const char *heading = table_heading_at(table, x, y);
    const Field *field = heading ? shape_field(table->layout->shape, heading) : NULL;
    if (table->sorts && is_sortable(field)) {
        sort_by(table, field);
        return true;
    }
    const int index = index_at(table, x, y);
    if (index < 0 || index == table->cursor)
        return false;
    table_move_to(table, index);
    return true;
}

bool table_is_step(Request request)
{
    return request == REQUEST_UP || request == REQUEST_DOWN || request == REQUEST_PAGE_UP ||
           request == REQUEST_PAGE_DOWN;
}

int table_step(Table *table, Request request)
{
    const bool is_page = request == REQUEST_PAGE_UP || request == REQUEST_PAGE_DOWN;
    const int direction = request == REQUEST_UP || request == REQUEST_PAGE_UP ? -1 : 1;
    const int distance = direction * (is_page ? MAX(1, table->area.height - 2) : 1);
    const int wanted = table->cursor + distance;
    table->top += is_page ? distance : 0;
    table_move_to(table, wanted);
    return wanted - table->cursor;
}

bool table_handle(Table *table, const Event *event)
{
    switch (event->request) {
    case REQUEST_UP:
    case REQUEST_DOWN:
    case REQUEST_PAGE_UP:
    case REQUEST_PAGE_DOWN:
        table_step(table, event->request);
        return true;
    case REQUEST_FIRST:
    case REQUEST_LAST:
        table_move_to(table, event->request == REQUEST_FIRST ? 0 : G_MAXINT);
        return true;
    case REQUEST_SORT:
    case REQUEST_INVERT:
        if (table->sorts && table->order && event->request == REQUEST_INVERT)
            sort_by(table, table->order);
        else if (table->sorts)
            sort_by_next(table);
        return table->sorts;
    case REQUEST_CLICK:
        return click(table, event->x, event->y);
    default:
        return false;
    }
}
