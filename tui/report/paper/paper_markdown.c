/* A paper as CommonMark with GitHub's tables. */
#include "ward/report/paper/paper.h"

#include <string.h>

enum { CURVE_WIDTH = 60 };

/* Any ASCII punctuation may be escaped, and these are all that mean something inside a line. */
static void add_text(GString *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '\n')
            g_string_append(out, "<br>");
        else
            g_string_append_printf(out, "%s%c", strchr("\\`*_[]<>&|~$#@", *text) ? "\\" : "",
                                   *text);
    }
}

static void add_paragraph(GString *out, const char *before, const char *text)
{
    if (!text)
        return;
    g_string_append(out, before);
    add_text(out, text);
    g_string_append(out, "\n\n");
}

static void add_cells(GString *out, const char *const *cells, guint count)
{
    for (guint i = 0; i < count; i++) {
        g_string_append(out, "| ");
        add_text(out, cells[i]);
        g_string_append(out, " ");
    }
    g_string_append(out, "|\n");
}

static void add_table(GString *out, const Block *table)
{
    for (const TableColumn *column = table->columns; column->field; column++)
        g_string_append_printf(out, "| %s ", column->title);
    g_string_append(out, "|\n");
    for (const TableColumn *column = table->columns; column->field; column++)
        g_string_append(out, column->kind >= VALUE_ID ? "| ---: " : "| --- ");
    g_string_append(out, "|\n");
    for (guint i = 0; i < table->cells->len; i++)
        add_cells(out, table->cells->pdata[i], g_strv_length(table->cells->pdata[i]));
    g_string_append(out, "\n");
}

/* The label keeps people's words from the start of a line, where more has a meaning. */
static void add_points(GString *out, const Rows *points)
{
    for (guint i = 0; i < points->len; i++) {
        g_string_append(out, "- **");
        add_text(out, point_at(points, i)->label);
        g_string_append(out, "** ");
        add_text(out, point_at(points, i)->text);
        g_string_append(out, i + 1 < points->len ? "\n" : "\n\n");
    }
}

static void add_block(GString *out, const Block *block)
{
    add_paragraph(out, "## ", block->title);
    if (block->kind == BLOCK_TABLE) {
        add_table(out, block);
    } else if (block->kind == BLOCK_POINTS) {
        add_points(out, block->points);
    } else if (block->kind == BLOCK_CURVE) {
        g_autofree char *line = paper_sparkline(block->curve, CURVE_WIDTH, true);
        g_string_append_printf(out, "%s `%s` %s\n\n", block->ends[0], line, block->ends[1]);
    }
    add_paragraph(out, block->kind == BLOCK_QUOTE ? "> **Message:** " : "", block->text);
}

char *paper_markdown(const Paper *paper)
{
    GString *out = g_string_new(NULL);
    add_paragraph(out, "# ", paper->title);
    for (guint i = 0; i < paper->blocks->len; i++)
        add_block(out, paper->blocks->pdata[i]);
    return g_string_free(g_string_truncate(out, out->len - 1), false);
}
