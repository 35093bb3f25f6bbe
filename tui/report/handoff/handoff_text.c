/* A handoff as lines for a terminal. */
#include "handoff_document.h"
#include "ward/core/text.h"

enum { GAP = 2, LEAST_TEXT_WIDTH = 10, PROSE_INDENT = 6 };

static bool is_prose(ValueKind kind)
{
    return kind == VALUE_PROSE || kind == VALUE_DETAIL;
}

static void add_wrapped(Rows *lines, Tone tone, int indent, const char *text, int width)
{
    if (!text)
        return;
    g_auto(GStrv) parts = text_wrap(text, MAX(width - indent, LEAST_TEXT_WIDTH));
    for (guint i = 0; parts[i]; i++)
        lines_add(lines, tone, "%*s%s", indent, "", parts[i]);
}

/* Of int, 0 for prose. The widest text gives way until the table fits. */
static GArray *fit_columns(const HandoffSection *section, int width)
{
    GArray *widths = g_array_new(false, false, sizeof(int));
    for (guint i = 0; section->columns[i].field; i++) {
        int need = text_width(section->columns[i].title);
        for (guint row = 0; row < section->rows->len; row++)
            need = MAX(need, text_width(((GStrv)section->rows->pdata[row])[i]));
        need = is_prose(section->columns[i].kind) ? 0 : need;
        width -= need ? need + GAP : 0;
        g_array_append_val(widths, need);
    }
    for (; width < 0; width++) {
        int *widest = NULL;
        for (guint i = 0; i < widths->len; i++) {
            int *other = &g_array_index(widths, int, i);
            if (section->columns[i].kind == VALUE_TEXT && (!widest || *other > *widest))
                widest = other;
        }
        if (!widest || *widest <= LEAST_TEXT_WIDTH)
            break;
        (*widest)--;
    }
    return widths;
}

/* NULL cells stand for the titles. */
static void add_row(Rows *lines, const HandoffSection *section, const GArray *widths, GStrv cells,
                    const char *ellipsis)
{
    g_autoptr(GString) out = g_string_new(NULL);
    for (guint i = 0; i < widths->len; i++) {
        const HandoffColumn *column = &section->columns[i];
        if (is_prose(column->kind))
            continue;
        g_autofree char *title = g_ascii_strup(column->title, -1);
        const char *text = cells ? cells[i] : title;
        g_autofree char *cell =
            text_pad(*text ? text : "-", g_array_index(widths, int, i),
                     column->kind >= VALUE_ID ? TEXT_RIGHT : TEXT_LEFT, ellipsis);
        g_string_append_printf(out, "%*s%s", GAP, "", cell);
    }
    lines_add(lines, cells ? TONE_PLAIN : TONE_QUIET, "%s", g_strchomp(out->str));
}

static void add_section(Rows *lines, const HandoffSection *section, bool unicode, int width)
{
    const char *ellipsis = unicode ? "…" : "~";
    g_autoptr(GArray) widths = fit_columns(section, width);
    lines_add(lines, TONE_PLAIN, "%s", "");
    lines_add(lines, section->urgent ? TONE_WARN : TONE_HEADING, "%s", section->title);
    add_row(lines, section, widths, NULL, ellipsis);
    for (guint row = 0; row < section->rows->len; row++) {
        GStrv cells = section->rows->pdata[row];
        add_row(lines, section, widths, cells, ellipsis);
        for (guint i = 0; i < widths->len; i++) {
            if (!is_prose(section->columns[i].kind) || !*cells[i])
                continue;
            g_autofree char *label = g_ascii_strdown(section->columns[i].title, -1);
            g_autofree char *prose = g_strconcat(label, ": ", cells[i], NULL);
            add_wrapped(lines, TONE_PLAIN, PROSE_INDENT, prose, width);
        }
    }
    add_wrapped(lines, TONE_QUIET, GAP, section->more, width);
}

static void add_backlog(Rows *lines, const HandoffDocument *document, int width)
{
    int digits = 0;
    for (int i = 0; i < HANDOFF_FIGURE_COUNT; i++)
        digits = MAX(digits, text_width(document->figures[i]));
    lines_add(lines, TONE_PLAIN, "%s", "");
    lines_add(lines, TONE_HEADING, "Backlog");
    for (int i = 0; i < HANDOFF_FIGURE_COUNT; i++) {
        lines_add(lines, TONE_PLAIN, "  %1s %*s %s", handoff_figure_signs[i], digits,
                  document->figures[i], handoff_figure_labels[i]);
    }
    add_wrapped(lines, TONE_PLAIN, GAP, document->standing, width);
}

Rows *handoff_page_lines(const Handoff *handoff, const CellContext *cells, int width)
{
    g_autoptr(HandoffDocument) document = handoff_document_new(handoff, cells);
    Rows *lines = rows_new();
    add_wrapped(lines, TONE_HEADING, 0, document->title, width);
    add_wrapped(lines, TONE_QUIET, 0, document->period, width);
    add_wrapped(lines, handoff->accepted_by ? TONE_PLAIN : TONE_WARN, 0, document->parties, width);
    add_wrapped(lines, TONE_PLAIN, GAP, document->message, width);
    add_backlog(lines, document, width);
    for (guint i = 0; i < document->sections->len; i++) {
        add_section(lines, &g_array_index(document->sections, HandoffSection, i), cells->unicode,
                    width);
    }
    lines_add(lines, TONE_PLAIN, "%s", "");
    add_wrapped(lines, TONE_QUIET, 0, document->quiet, width);
    add_wrapped(lines, TONE_QUIET, 0, document->chain, width);
    return lines;
}
