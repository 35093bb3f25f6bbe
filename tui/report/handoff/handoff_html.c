/* A handoff as one HTML file. */
#include "handoff_document.h"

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
    ".quiet, footer, th, .sum span { color: var(--quiet) }\n"
    ".sum { display: flex; flex-wrap: wrap; justify-content: space-between; margin: .5rem 0 }\n"
    ".sum div { margin-right: 1.5rem }\n"
    ".sum b { display: block; font-size: 1.7rem; font-weight: 600; white-space: nowrap }\n"
    ".sum div:last-child b { color: var(--accent) }\n"
    "table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }\n"
    "th, td { padding: .35rem 1rem .35rem 0; text-align: left; vertical-align: top }\n"
    "th, footer { font-size: .8rem }\n"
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

static void add_section(GString *out, const HandoffSection *section)
{
    static const char *const classes[] = {
        [VALUE_PROSE] = "prose", [VALUE_DETAIL] = "prose", [VALUE_TIME] = "time",
        [VALUE_ID] = "number",   [VALUE_COUNT] = "number", [VALUE_AGE] = "number"};
    g_string_append(out, section->urgent ? "<section class=\"urgent\">\n" : "<section>\n");
    add_element(out, "h2", NULL, section->title);
    g_string_append(out, "<table>\n<tr>\n");
    for (const HandoffColumn *column = section->columns; column->field; column++)
        add_element(out, "th", column->kind >= VALUE_ID ? "number" : NULL, column->title);
    for (guint row = 0; row < section->rows->len; row++) {
        GStrv cells = section->rows->pdata[row];
        g_string_append(out, "</tr>\n<tr>\n");
        for (guint i = 0; cells[i]; i++)
            add_element(out, "td", classes[section->columns[i].kind], *cells[i] ? cells[i] : "-");
    }
    g_string_append(out, "</tr>\n</table>\n");
    add_element(out, "p", "quiet", section->more);
    g_string_append(out, "</section>\n");
}

static void add_backlog(GString *out, const HandoffDocument *document)
{
    g_string_append(out, "<section>\n<h2>Backlog</h2>\n<div class=\"sum\">\n");
    for (int i = 0; i < HANDOFF_FIGURE_COUNT; i++) {
        g_string_append_printf(out, "<div><b><span>%s</span> %s</b><span>%s</span></div>\n",
                               handoff_figure_signs[i], document->figures[i],
                               handoff_figure_labels[i]);
    }
    g_string_append(out, "</div>\n");
    add_element(out, "p", "quiet", document->standing);
    g_string_append(out, "</section>\n");
}

char *handoff_page_html(const Handoff *handoff, const CellContext *cells)
{
    g_autoptr(HandoffDocument) document = handoff_document_new(handoff, cells);
    GString *out = g_string_new(head);
    add_element(out, "title", NULL, document->title);
    g_string_append(out, "</head>\n<body>\n");
    add_element(out, "h1", NULL, document->title);
    add_element(out, "p", "quiet", document->period);
    add_element(out, "p", NULL, document->parties);
    add_element(out, "blockquote", NULL, document->message);
    add_backlog(out, document);
    for (guint i = 0; i < document->sections->len; i++)
        add_section(out, &g_array_index(document->sections, HandoffSection, i));
    g_string_append(out, "<footer>\n");
    add_element(out, "p", NULL, document->quiet);
    add_element(out, "p", NULL, document->chain);
    g_string_append(out, "</footer>\n</body>\n</html>\n");
    return g_string_free(out, false);
}
