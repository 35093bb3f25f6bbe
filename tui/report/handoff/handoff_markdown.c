/* A handoff as CommonMark with GitHub's tables. */
#include "handoff_document.h"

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

static void add_section(GString *out, const HandoffSection *section)
{
    add_paragraph(out, "## ", section->title);
    for (const HandoffColumn *column = section->columns; column->field; column++)
        g_string_append_printf(out, "| %s ", column->title);
    g_string_append(out, "|\n");
    for (const HandoffColumn *column = section->columns; column->field; column++)
        g_string_append(out, column->kind >= VALUE_ID ? "| ---: " : "| --- ");
    g_string_append(out, "|\n");
    for (guint i = 0; i < section->rows->len; i++)
        add_cells(out, section->rows->pdata[i], g_strv_length(section->rows->pdata[i]));
    g_string_append(out, "\n");
    add_paragraph(out, "", section->more);
}

char *handoff_page_markdown(const Handoff *handoff, const CellContext *cells)
{
    g_autoptr(HandoffDocument) document = handoff_document_new(handoff, cells);
    GString *out = g_string_new(NULL);
    add_paragraph(out, "# ", document->title);
    add_paragraph(out, "", document->period);
    add_paragraph(out, "", document->parties);
    add_paragraph(out, "> **Message:** ", document->message);

    g_string_append(out, "## Backlog\n\n");
    for (int i = 0; i < HANDOFF_FIGURE_COUNT; i++) {
        g_string_append_printf(out, "| %s%s%s ", handoff_figure_signs[i], i ? " " : "",
                               handoff_figure_labels[i]);
    }
    g_string_append(out, "|\n");
    for (int i = 0; i < HANDOFF_FIGURE_COUNT; i++)
        g_string_append(out, "| ---: ");
    g_string_append(out, "|\n");
    add_cells(out, (const char *const *)document->figures, HANDOFF_FIGURE_COUNT);
    add_paragraph(out, "\n", document->standing);

    for (guint i = 0; i < document->sections->len; i++)
        add_section(out, &g_array_index(document->sections, HandoffSection, i));
    add_paragraph(out, "", document->quiet);
    add_paragraph(out, "", document->chain);
    return g_string_free(g_string_truncate(out, out->len - 1), false);
}
