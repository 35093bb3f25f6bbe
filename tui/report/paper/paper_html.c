/* A paper as one HTML file. */
#include "ward/core/text.h"
#include "ward/report/paper/paper.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\""
    " content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<style>\n"
    ":root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --ink: #1c2430;"
    " --quiet: #5c6878; --rule: #dfe3e9; --accent: #1f63b5; --urgent: #b23c17 }\n"
    "@media (prefers-color-scheme: dark) { :root { --page: #12161c; --card: #1b212a;"
    " --ink: #e3e8ef; --quiet: #98a4b4; --rule: #303946; --accent: #74b0f4; --urgent: #ff9770 } }\n"
    "body { max-width: 68rem; margin: 0 auto; padding: 2rem 1rem; background: var(--page);"
    " color: var(--ink); font: 15px/1.5 system-ui, sans-serif }\n"
    "h1 { margin: 0; font-size: 1.8rem }\n"
    "h2 { margin: 0 0 .5rem; font-size: 1.05rem }\n"
    "p { margin: .25rem 0; overflow-wrap: anywhere }\n"
    "section, blockquote { margin: 1rem 0; padding: 1rem 1.25rem; background: var(--card);"
    " border: 1px solid var(--rule); border-radius: 8px; overflow-x: auto; break-inside: avoid }\n"
    "blockquote { border-left: 4px solid var(--accent); font-size: 1.1rem }\n"
    ".urgent { border-left: 4px solid var(--urgent) }\n"
    ".urgent h2 { color: var(--urgent) }\n"
    ".quiet, th, dt { color: var(--quiet) }\n"
    "dl { display: grid; grid-template-columns: max-content 1fr; gap: .3rem 1.25rem; margin: 0;"
    " font-variant-numeric: tabular-nums }\n"
    "dd { margin: 0; overflow-wrap: anywhere }\n"
    "dt.alarm { color: var(--urgent); font-weight: 600 }\n"
    "svg { display: block; width: 100%; height: 10rem; border-bottom: 1px solid var(--quiet) }\n"
    "polygon { fill: var(--accent); fill-opacity: .55 }\n"
    ".axis { display: flex; justify-content: space-between; color: var(--quiet) }\n"
    "table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }\n"
    "th, td { padding: .35rem 1rem .35rem 0; text-align: left; vertical-align: top }\n"
    "th, .axis { font-size: .8rem }\n"
    "td { border-top: 1px solid var(--rule) }\n"
    "th, .time, .number { white-space: nowrap }\n"
    ".number { width: 1%; text-align: right }\n"
    "blockquote, .prose { white-space: pre-wrap; overflow-wrap: anywhere }\n"
    "</style>\n";

/* Nothing if text is NULL. class may be NULL. */
static void add_element(GString *out, const char *tag, const char *class, const char *text)
{
    if (!text)
        return;
    g_autofree char *escaped = g_markup_escape_text(text, -1);
    g_string_append_printf(out, "<%s", tag);
    if (class)
        g_string_append_printf(out, " class=\"%s\"", class);
    g_string_append_printf(out, ">%s</%s>\n", escaped, tag);
}

static void add_table(GString *out, const Block *table)
{
    static const char *const classes[] = {
        [VALUE_PROSE] = "prose", [VALUE_DETAIL] = "prose", [VALUE_TIME] = "time",
        [VALUE_ID] = "number",   [VALUE_COUNT] = "number", [VALUE_AGE] = "number"};
    g_string_append(out, "<table>\n<tr>\n");
    for (const TableColumn *column = table->columns; column->field; column++)
        add_element(out, "th", column->kind >= VALUE_ID ? "number" : NULL, column->title);
    for (guint row = 0; row < table->cells->len; row++) {
        GStrv cells = table->cells->pdata[row];
        g_string_append(out, "</tr>\n<tr>\n");
        for (guint i = 0; cells[i]; i++)
            add_element(out, "td", classes[table->columns[i].kind], *cells[i] ? cells[i] : "-");
    }
    g_string_append(out, "</tr>\n</table>\n");
}

static void add_points(GString *out, const Rows *points)
{
    g_string_append(out, "<dl>\n");
    for (guint i = 0; i < points->len; i++) {
        const Point *point = point_at(points, i);
        add_element(out, "dt", point->tone >= TONE_WARN ? "alarm" : NULL, point->label);
        add_element(out, "dd", NULL, point->text);
    }
    g_string_append(out, "</dl>\n");
}

/* In whole numbers, which no locale writes in another way. */
static void add_curve(GString *out, const Block *block)
{
    enum { HEIGHT = 1000 };
    const GArray *curve = block->curve;
    int64_t most = 1;
    for (guint i = 0; i < curve->len; i++)
        most = MAX(most, g_array_index(curve, int64_t, i));
    g_autofree char *top = text_count(most);
    add_element(out, "div", "axis", top);
    g_string_append_printf(out,
                           "<svg viewBox=\"0 0 %u %d\" preserveAspectRatio=\"none\" role=\"img\""
                           " aria-label=\"a curve that rises to %s\">\n<polygon points=\"0,%d",
                           curve->len, HEIGHT, top, HEIGHT);
    for (guint i = 0; i < curve->len; i++) {
        const int y = HEIGHT - (int)((g_array_index(curve, int64_t, i) * HEIGHT + most - 1) / most);
        g_string_append_printf(out, " %u,%d %u,%d", i, y, i + 1, y);
    }
    g_string_append_printf(out, " %u,%d\"/>\n</svg>\n<div class=\"axis\">\n", curve->len, HEIGHT);
    add_element(out, "span", NULL, block->ends[0]);
    add_element(out, "span", NULL, block->ends[1]);
    g_string_append(out, "</div>\n");
}

static void add_block(GString *out, const Block *block)
{
    if (block->kind == BLOCK_QUOTE || (block->kind == BLOCK_TEXT && !block->title)) {
        add_element(out, block->kind == BLOCK_QUOTE ? "blockquote" : "p",
                    block->tone == TONE_QUIET ? "quiet" : NULL, block->text);
        return;
    }
    g_string_append(out, block->tone == TONE_WARN ? "<section class=\"urgent\">\n" : "<section>\n");
    add_element(out, "h2", NULL, block->title);
    if (block->kind == BLOCK_TABLE)
        add_table(out, block);
    else if (block->kind == BLOCK_POINTS)
        add_points(out, block->points);
    else if (block->kind == BLOCK_CURVE)
        add_curve(out, block);
    add_element(out, "p", block->kind == BLOCK_TEXT ? NULL : "quiet", block->text);
    g_string_append(out, "</section>\n");
}

char *paper_html(const Paper *paper)
{
    GString *out = g_string_new(head);
    add_element(out, "title", NULL, paper->title);
    g_string_append(out, "</head>\n<body>\n");
    add_element(out, "h1", NULL, paper->title);
    for (guint i = 0; i < paper->blocks->len; i++)
        add_block(out, paper->blocks->pdata[i]);
    g_string_append(out, "</body>\n</html>\n");
    return g_string_free(out, false);
}
