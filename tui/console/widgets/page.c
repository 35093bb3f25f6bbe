#include "ward/console/page.h"

#include "ward/core/text.h"

#include <string.h>

static void clear_line(gpointer data)
{
    PageLine *line = data;
    g_string_free(line->text, TRUE);
    g_array_unref(line->runs);
}

static void clear_page(gpointer page)
{
    g_array_unref(((Page *)page)->lines);
}

Page *page_new(void)
{
    Page *page = g_atomic_rc_box_new0(Page);
    page->lines = g_array_new(FALSE, FALSE, sizeof(PageLine));
    g_array_set_clear_func(page->lines, clear_line);
    return page;
}

Page *page_ref(Page *page)
{
    return g_atomic_rc_box_acquire(page);
}

void page_unref(Page *page)
{
    g_atomic_rc_box_release_full(page, clear_page);
}

static PageLine *open_line(Page *page)
{
    if (!page->open) {
        const PageLine line = {g_string_new(NULL), g_array_new(FALSE, FALSE, sizeof(PageRun)), -1};
        g_array_append_val(page->lines, line);
        page->open = true;
    }
    return &g_array_index(page->lines, PageLine, page->lines->len - 1);
}

void page_put(Page *page, Style style, const char *text)
{
    g_autofree char *escaped = text_escape(text, -1, TEXT_MULTI_LINE);
    for (const char *at = escaped; *at;) {
        const size_t length = strcspn(at, "\n");
        PageLine *line = open_line(page);
        g_string_append_len(line->text, at, (gssize)length);
        const PageRun run = {(guint)line->text->len, style};
        g_array_append_val(line->runs, run);
        page->open = !at[length];
        at += length + !page->open;
    }
}

void page_printf(Page *page, Style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    page_put(page, style, text);
}

void page_hang(Page *page)
{
    PageLine *line = open_line(page);
    line->indent = text_width(line->text->str);
}

void page_label(Page *page, const char *label, int width)
{
    page->open = false;
    page_printf(page, STYLE_QUIET, "%s%*s", label, MAX(1, width - text_width(label)), "");
    page_hang(page);
}

/* "warn  text" wraps under its text. */
static int hang_of(const char *text)
{
    enum { LONGEST_LABEL = 14 };
    const char *gap = strstr(text + strspn(text, " "), "  ");
    return gap && gap - text <= LONGEST_LABEL ? (int)(gap - text) + (int)strspn(gap, " ") : -1;
}

void page_add_lines(Page *page, const Rows *lines)
{
    for (guint i = 0; lines && i < lines->len; i++) {
        const Line *line = line_at(lines, i);
        open_line(page)->indent = hang_of(line->text);
        page_printf(page, style_of_tone(line->tone), "%s\n", line->text);
    }
}

void page_add_payload(Page *page, const PayloadView *payload)
{
    static const Style styles[] = {
        [PIECE_PLAIN] = STYLE_TEXT,      [PIECE_KEY] = STYLE_KEY,
        [PIECE_STRING] = STYLE_STRING,   [PIECE_NUMBER] = STYLE_NUMBER,
        [PIECE_LITERAL] = STYLE_LITERAL, [PIECE_PUNCTUATION] = STYLE_QUIET,
        [PIECE_OFFSET] = STYLE_QUIET,    [PIECE_MASKED] = STYLE_MASKED,
        [PIECE_NOTE] = STYLE_QUIET,
    };
    for (guint i = 0; i < payload->lines->len; i++) {
        const GArray *pieces = payload->lines->pdata[i];
        for (guint j = 0; j < pieces->len; j++) {
            const Piece *piece = &g_array_index(pieces, Piece, j);
            page_put(page, styles[piece->style], piece->text);
        }
        page_put(page, STYLE_TEXT, "\n");
    }
}

char *page_text(const Page *page)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < page->lines->len; i++) {
        g_string_append(text, i ? "\n" : "");
        g_string_append(text, g_array_index(page->lines, PageLine, i).text->str);
    }
    return g_string_free(text, FALSE);
}
