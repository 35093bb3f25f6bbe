#include "ward/console/pager.h"

#include <string.h>

/* The part of a page's line that one line of the screen shows. */
typedef struct {
    guint line;
    guint start;
    guint end;
    int indent;
} Strip;

struct Pager {
    Page *page;
    GArray *strips; /* of Strip */
    int width;      /* that the strips were cut for; 0 when they are out of date */
    int height;
    int top;
    char *needle;
    int match; /* the strip of the current match, or -1 */
};

enum { USUAL_WIDTH = 76, LINES_ABOVE_MATCH = 2 };

Pager *pager_new(void)
{
    Pager *pager = g_new0(Pager, 1);
    pager->page = page_new();
    pager->strips = g_array_new(FALSE, FALSE, sizeof(Strip));
    pager->match = -1;
    return pager;
}

void pager_free(Pager *pager)
{
    page_unref(pager->page);
    g_array_unref(pager->strips);
    g_free(pager->needle);
    g_free(pager);
}

void pager_set_page(Pager *pager, Page *page)
{
    if (page == pager->page)
        return;
    page_unref(pager->page);
    pager->page = page_ref(page);
    pager->width = 0;
}

void pager_set_lines(Pager *pager, const Rows *lines)
{
    g_autoptr(Page) page = page_new();
    page_add_lines(page, lines);
    pager_set_page(pager, page);
}

const Page *pager_page(const Pager *pager)
{
    return pager->page;
}

void pager_rewind(Pager *pager)
{
    pager->top = 0;
    pager->match = -1;
}

/* Breaks after a space if one is in the second half, and always moves on. */
static guint break_at(const char *text, int width)
{
    const guint fits = (guint)text_prefix(text, width);
    if (!text[fits])
        return fits;
    for (guint at = fits; at > fits / 2; at--) {
        if (text[at - 1] == ' ')
            return at;
    }
    return fits ? fits : (guint)(g_utf8_next_char(text) - text);
}

int pager_height(Pager *pager, int width)
{
    width = MAX(width, 1);
    if (width == pager->width)
        return (int)pager->strips->len;
    pager->width = width;
    g_array_set_size(pager->strips, 0);
    for (guint i = 0; i < pager->page->lines->len; i++) {
        const PageLine *line = &g_array_index(pager->page->lines, PageLine, i);
        const int hang = line->indent >= 0 ? line->indent : (int)strspn(line->text->str, " ");
        Strip strip = {.line = i};
        do {
            strip.end = strip.start + break_at(line->text->str + strip.start, width - strip.indent);
            g_array_append_val(pager->strips, strip);
            strip.start = strip.end;
            strip.indent = MIN(hang, width / 2);
        } while (strip.start < line->text->len);
    }
    return (int)pager->strips->len;
}

int pager_top(const Pager *pager)
{
    return pager->top;
}

int pager_height_of(const Pager *pager, guint lines)
{
    guint strips = 0;
    while (strips < pager->strips->len && g_array_index(pager->strips, Strip, strips).line < lines)
        strips++;
    return (int)strips;
}

static int strip_count(Pager *pager)
{
    return pager_height(pager, pager->width ? pager->width : USUAL_WIDTH);
}

static const PageLine *line_of_strip(const Pager *pager, const Strip *strip)
{
    return &g_array_index(pager->page->lines, PageLine, strip->line);
}

/* Where the first match from `from` on starts, if it is before `end`; else end. */
static guint find_before(const Pager *pager, const GString *text, guint from, guint end)
{
    if (!pager->needle || from >= end)
        return end;
    const gsize reach = MIN(text->len, end + strlen(pager->needle));
    const gssize found = text_find(text->str + from, (gssize)(reach - from), pager->needle);
    return found < 0 ? end : MIN(end, from + (guint)found);
}

static void draw_part(Pen *pen, const PageLine *line, guint start, guint end, bool is_match)
{
    for (guint i = 0; i < line->runs->len && start < end; i++) {
        const PageRun *run = &g_array_index(line->runs, PageRun, i);
        if (run->end <= start)
            continue;
        g_autofree char *text = g_strndup(line->text->str + start, MIN(run->end, end) - start);
        pen_put(pen, is_match ? STYLE_MATCH : run->style, text);
        start = run->end;
    }
}

static void draw_strip(const Pager *pager, const Strip *strip, Pen pen)
{
    const PageLine *line = line_of_strip(pager, strip);
    const guint length = pager->needle ? (guint)strlen(pager->needle) : 0;
    pen_skip(&pen, strip->indent);
    /* A match may have begun on the line above. */
    guint from = strip->start - MIN(strip->start, MAX(length, 1) - 1);
    for (guint at = strip->start; at < strip->end; from = at) {
        const guint match = find_before(pager, line->text, from, strip->end);
        guint after = MIN(match + length, strip->end);
        while ((line->text->str[after] & 0xc0) == 0x80)
            after++;
        draw_part(&pen, line, at, match, false);
        draw_part(&pen, line, MAX(at, match), after, true);
        at = after;
    }
}

void pager_scroll_to(Pager *pager, int top)
{
    const int last = strip_count(pager) - pager->height;
    pager->top = MAX(0, MIN(top, last));
}

void pager_draw(Pager *pager, Rect area)
{
    const int count = pager_height(pager, area.width);
    pager->height = area.height;
    pager_scroll_to(pager, pager->top);
    for (int i = 0; i < area.height && pager->top + i < count; i++)
        draw_strip(pager, &g_array_index(pager->strips, Strip, pager->top + i), pen_at(area, i));
    if (count <= area.height || area.width <= 0)
        return;
    const int length = MAX(1, area.height * area.height / count);
    const int start = pager->top * (area.height - length) / (count - area.height);
    for (int i = start; i < start + length; i++) {
        Pen pen = pen_at((Rect){area.x + area.width, area.y, 1, area.height}, i);
        pen_put(&pen, STYLE_QUIET, glyph(GLYPH_THUMB));
    }
}

/* Looks from strip `from`, round the ends of the page. */
static bool go_to_match(Pager *pager, int from, int step)
{
    const int count = strip_count(pager);
    for (int i = 0; i < count; i++) {
        const int index = ((from + i * step) % count + count) % count;
        const Strip *strip = &g_array_index(pager->strips, Strip, index);
        const GString *text = line_of_strip(pager, strip)->text;
        if (find_before(pager, text, strip->start, strip->end) < strip->end) {
            pager->match = index;
            pager_scroll_to(pager, index - MIN(LINES_ABOVE_MATCH, MAX(0, pager->height - 1)));
            return true;
        }
    }
    return false;
}

bool pager_search(Pager *pager, const char *needle)
{
    g_free(pager->needle);
    pager->needle = needle && *needle ? g_strdup(needle) : NULL;
    return pager->needle && go_to_match(pager, pager->top, 1);
}

const char *pager_needle(const Pager *pager)
{
    return pager->needle;
}

bool pager_handle(Pager *pager, const Event *event)
{
    const int page = MAX(1, pager->height - 1);
    const int direction = event->request == REQUEST_PREVIOUS_MATCH ? -1 : 1;
    switch (event->request) {
    case REQUEST_UP:
    case REQUEST_DOWN:
        pager_scroll_to(pager, pager->top + (event->request == REQUEST_UP ? -1 : 1));
        return true;
    case REQUEST_PAGE_UP:
    case REQUEST_PAGE_DOWN:
        pager_scroll_to(pager, pager->top + (event->request == REQUEST_PAGE_UP ? -page : page));
        return true;
    case REQUEST_FIRST:
    case REQUEST_LAST:
        pager_scroll_to(pager, event->request == REQUEST_FIRST ? 0 : G_MAXINT);
        return true;
    case REQUEST_NEXT_MATCH:
    case REQUEST_PREVIOUS_MATCH:
        return pager->needle && go_to_match(pager, pager->match + direction, direction);
    default:
        return false;
    }
}
