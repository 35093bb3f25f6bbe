/* A paper as lines for a terminal. */
#include "ward/core/namesakes.h"
#include "ward/core/text.h"
#include "ward/report/paper/paper.h"

enum { GAP = 2, LEAST_TEXT_WIDTH = 10, PROSE_INDENT = 6, WIDEST_CURVE = 120 };

typedef struct {
    Rows *lines;
    int width;
    bool unicode;
    const char *ellipsis;
} Sheet;

static bool is_prose(ValueKind kind)
{
    return kind == VALUE_PROSE || kind == VALUE_DETAIL;
}

/* `lead` starts the first line, and the others hang below its end. */
static void add_wrapped(const Sheet *sheet, Tone tone, const char *lead, const char *text)
{
    if (!text)
        return;
    const int indent = text_width(lead);
    g_auto(GStrv) parts = text_wrap(text, MAX(sheet->width - indent, LEAST_TEXT_WIDTH));
    for (guint i = 0; parts[i]; i++)
        lines_add(sheet->lines, tone, "%*s%s", i ? indent : 0, i ? "" : lead, parts[i]);
}

/* Of int, 0 for prose. The widest text gives way until the table fits. */
static GArray *fit_columns(const Block *table, int width)
{
    GArray *widths = g_array_new(false, false, sizeof(int));
    for (guint i = 0; table->columns[i].field; i++) {
        int need = text_width(table->columns[i].title);
        for (guint row = 0; row < table->cells->len; row++)
            need = MAX(need, text_width(((GStrv)table->cells->pdata[row])[i]));
        need = is_prose(table->columns[i].kind) ? 0 : need;
        width -= need ? need + GAP : 0;
        g_array_append_val(widths, need);
    }
    for (; width < 0; width++) {
        int *widest = NULL;
        for (guint i = 0; i < widths->len; i++) {
            int *other = &g_array_index(widths, int, i);
            if (table->columns[i].kind <= VALUE_NAME && (!widest || *other > *widest))
                widest = other;
        }
        if (!widest || *widest <= LEAST_TEXT_WIDTH)
            break;
        (*widest)--;
    }
    return widths;
}

/* NULL cells stand for the titles. */
static void add_row(const Sheet *sheet, const Block *table, const GArray *widths, GStrv cells)
{
    g_autoptr(GString) out = g_string_new(NULL);
    for (guint i = 0; i < widths->len; i++) {
        const TableColumn *column = &table->columns[i];
        const int width = g_array_index(widths, int, i);
        if (is_prose(column->kind))
            continue;
        g_autofree char *text = !cells ? g_ascii_strup(column->title, -1)
                                : column->kind == VALUE_NAME
                                    ? namesakes_cut_middle(cells[i], width, sheet->ellipsis)
                                    : g_strdup(cells[i]);
        g_autofree char *cell =
            text_pad(*text ? text : "-", width, column->kind >= VALUE_ID ? TEXT_RIGHT : TEXT_LEFT,
                     sheet->ellipsis);
        g_string_append_printf(out, "%*s%s", GAP, "", cell);
    }
    lines_add(sheet->lines, cells ? TONE_PLAIN : TONE_QUIET, "%s", g_strchomp(out->str));
}

static void add_table(const Sheet *sheet, const Block *table)
{
    g_autoptr(GArray) widths = fit_columns(table, sheet->width);
    add_row(sheet, table, widths, NULL);
    for (guint row = 0; row < table->cells->len; row++) {
        GStrv cells = table->cells->pdata[row];
        add_row(sheet, table, widths, cells);
        for (guint i = 0; i < widths->len; i++) {
            if (!is_prose(table->columns[i].kind) || !*cells[i])
                continue;
            g_autofree char *label = g_ascii_strdown(table->columns[i].title, -1);
            g_autofree char *lead = g_strdup_printf("%*s%s: ", PROSE_INDENT, "", label);
            add_wrapped(sheet, TONE_PLAIN, lead, cells[i]);
        }
    }
}

static void add_points(const Sheet *sheet, const Rows *points)
{
    enum { LEAST_LABEL_WIDTH = 9 }; /* so that lists of words line up with each other */
    int label_width = LEAST_LABEL_WIDTH;
    for (guint i = 0; i < points->len; i++)
        label_width = MAX(label_width, text_width(point_at(points, i)->label));
    const int room = MAX(sheet->width - label_width - 2 * GAP, LEAST_TEXT_WIDTH);
    for (guint i = 0; i < points->len; i++) {
        const Point *point = point_at(points, i);
        g_autofree char *label = text_pad(point->label, label_width + GAP, TEXT_LEFT, NULL);
        g_autofree char *lead = g_strdup_printf("%*s%s", GAP, "", label);
        g_autofree char *text =
            point->terse ? text_cut(point->text, room, sheet->ellipsis) : g_strdup(point->text);
        add_wrapped(sheet, point->tone, lead, text);
    }
}

static void add_curve(const Sheet *sheet, const Block *block)
{
    const int width = CLAMP(sheet->width - GAP, LEAST_TEXT_WIDTH, WIDEST_CURVE);
    g_autofree char *line = paper_sparkline(block->curve, width, sheet->unicode);
    g_autofree char *last =
        text_pad(block->ends[1], MAX(width - text_width(block->ends[0]), 0), TEXT_RIGHT, NULL);
    lines_add(sheet->lines, TONE_PLAIN, "%*s%s", GAP, "", line);
    lines_add(sheet->lines, TONE_QUIET, "%*s%s%s", GAP, "", block->ends[0], last);
}

static void add_block(const Sheet *sheet, const Block *block)
{
    if (!block->close)
        lines_add(sheet->lines, TONE_PLAIN, "%s", "");
    add_wrapped(sheet, block->tone == TONE_WARN ? TONE_WARN : TONE_HEADING, "", block->title);
    switch (block->kind) {
    case BLOCK_TEXT:
        add_wrapped(sheet, block->tone, block->title ? "  " : "", block->text);
        return;
    case BLOCK_QUOTE:
        add_wrapped(sheet, block->tone, "  ", block->text);
        return;
    case BLOCK_POINTS:
        add_points(sheet, block->points);
        break;
    case BLOCK_TABLE:
        add_table(sheet, block);
        break;
    case BLOCK_CURVE:
        add_curve(sheet, block);
        break;
    }
    add_wrapped(sheet, TONE_QUIET, "  ", block->text);
}

Rows *paper_lines(const Paper *paper, int width, bool unicode)
{
    const Sheet sheet = {rows_new(), width, unicode, unicode ? "…" : "~"};
    add_wrapped(&sheet, TONE_HEADING, "", paper->title);
    for (guint i = 0; i < paper->blocks->len; i++)
        add_block(&sheet, paper->blocks->pdata[i]);
    return sheet.lines;
}
