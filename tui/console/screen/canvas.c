#include "ward/console/canvas.h"

#include "terminal.h"

#include <curses.h>
#include <string.h>
#include <wchar.h>

enum { FACT_GAP = 3, NOTICE_WIDTH = 76, REMARK_HEIGHT = 5 };

Rect rect_take_top(Rect *area, int height)
{
    const Rect strip = {area->x, area->y, area->width, MAX(0, MIN(height, area->height))};
    area->y += strip.height;
    area->height -= strip.height;
    return strip;
}

Rect rect_take_bottom(Rect *area, int height)
{
    height = MAX(0, MIN(height, area->height));
    area->height -= height;
    return (Rect){area->x, area->y + area->height, area->width, height};
}

Rect rect_take_left(Rect *area, int width)
{
    const Rect strip = {area->x, area->y, MAX(0, MIN(width, area->width)), area->height};
    area->x += strip.width;
    area->width -= strip.width;
    return strip;
}

Rect rect_take_right(Rect *area, int width)
{
    width = MAX(0, MIN(width, area->width));
    area->width -= width;
    return (Rect){area->x + area->width, area->y, width, area->height};
}

Rect rect_inset(Rect area, int columns, int lines)
{
    return (Rect){area.x + columns, area.y + lines, MAX(0, area.width - 2 * columns),
                  MAX(0, area.height - 2 * lines)};
}

bool rect_contains(Rect area, int x, int y)
{
    return x >= area.x && x < area.x + area.width && y >= area.y && y < area.y + area.height;
}

Pen pen_at(Rect area, int line)
{
    const bool inside = line >= 0 && line < area.height;
    return (Pen){area.x, area.y + line, area.x + (inside ? area.width : 0), STYLE_TEXT};
}

int pen_room(const Pen *pen)
{
    return MAX(0, pen->end - pen->x);
}

void pen_skip(Pen *pen, int columns)
{
    pen->x += columns;
}

/* A character that the terminal's locale lacks, or measures otherwise, becomes question marks of
 * the width that the layout counted on. */
static void write_escaped(Pen *pen, Style style, const char *text)
{
    const bool unicode = glyph_unicode();
    g_autoptr(GArray) wide = g_array_sized_new(TRUE, FALSE, sizeof(wchar_t), (guint)strlen(text));
    const int x = pen->x;
    for (; *text; text = g_utf8_next_char(text)) {
        const wchar_t character = (wchar_t)g_utf8_get_char(text);
        int width = 1;
        if (character >= 0x80) {
            char alone[8] = "";
            g_unichar_to_utf8((gunichar)character, alone);
            width = text_width(alone);
        }
        pen->x += width;
        if (character < 0x80 || (unicode && wcwidth(character) == width))
            g_array_append_val(wide, character);
        else
            g_array_append_vals(wide, L"??", (guint)width);
    }
    terminal_use_style(style, pen->ground);
    mvaddnwstr(pen->y, x, &g_array_index(wide, wchar_t, 0), (int)wide->len);
}

void pen_put(Pen *pen, Style style, const char *text)
{
    if (!pen_room(pen) || !text || !*text)
        return;
    g_autofree char *escaped = text_escape(text, -1, TEXT_ONE_LINE);
    g_autofree char *cut = text_cut(escaped, pen_room(pen), glyph(GLYPH_ELLIPSIS));
    write_escaped(pen, style, cut);
}

void pen_printf(Pen *pen, Style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    pen_put(pen, style, text);
}

void pen_cell(Pen *pen, Style style, const char *text, int width, TextAlign align)
{
    Pen cell = {pen->x, pen->y, MIN(pen->end, pen->x + width), pen->ground};
    if (align == TEXT_RIGHT)
        pen_right(&cell, style, text);
    else
        pen_put(&cell, style, text);
    pen->x += width;
}

void pen_right(Pen *pen, Style style, const char *text)
{
    const int width = canvas_width(text);
    Pen right = *pen;
    right.x = pen->end - MIN(width, pen_room(pen));
    pen->end = right.x;
    pen_put(&right, style, text);
}

void pen_repeat(Pen *pen, Style style, const char *text, int times)
{
    times = MIN(times, pen_room(pen));
    if (times <= 0)
        return;
    const wchar_t wide[] = {(wchar_t)g_utf8_get_char(text), 0};
    attr_t attributes = A_NORMAL;
    short pair = 0;
    cchar_t cell;
    terminal_use_style(style, pen->ground);
    (attr_get)(&attributes, &pair, NULL);
    setcchar(&cell, wide, attributes, pair, NULL);
    mvhline_set(pen->y, pen->x, &cell, times);
    pen->x += times;
}

void pen_fill(Pen *pen, Style ground)
{
    pen->ground = ground;
    Pen blank = *pen;
    pen_repeat(&blank, STYLE_TEXT, " ", pen_room(pen));
}

void pen_fact(Pen *pen, const char *label, Style style, const char *value)
{
    const int space = label && value ? 1 : 0;
    if (canvas_width(label) + space + canvas_width(value) > pen_room(pen))
        return;
    pen_put(pen, STYLE_QUIET, label);
    pen_skip(pen, space);
    pen_put(pen, style, value);
    pen_skip(pen, FACT_GAP);
}

int canvas_width(const char *text)
{
    g_autofree char *escaped = text_escape(text, -1, TEXT_ONE_LINE);
    return text_width(escaped);
}

void canvas_clear(Rect area)
{
    for (int line = 0; line < area.height; line++) {
        Pen pen = pen_at(area, line);
        pen_fill(&pen, STYLE_TEXT);
    }
}

static void draw_edge(Pen pen, Style style, Glyph left, Glyph right)
{
    pen_repeat(&pen, style, glyph(left), 1);
    pen_repeat(&pen, style, glyph(GLYPH_HORIZONTAL), pen_room(&pen) - 1);
    pen_repeat(&pen, style, glyph(right), 1);
}

Rect canvas_box(Rect area, const char *title, bool focused)
{
    const Style style = focused ? STYLE_FOCUS : STYLE_BORDER;
    for (int line = 1; line < area.height - 1; line++) {
        Pen pen = pen_at(area, line);
        pen_repeat(&pen, style, glyph(GLYPH_VERTICAL), 1);
        pen_skip(&pen, MAX(0, area.width - 2));
        pen_repeat(&pen, style, glyph(GLYPH_VERTICAL), 1);
    }
    draw_edge(pen_at(area, area.height - 1), style, GLYPH_BOTTOM_LEFT, GLYPH_BOTTOM_RIGHT);
    draw_edge(pen_at(area, 0), style, GLYPH_TOP_LEFT, GLYPH_TOP_RIGHT);
    if (title) {
        Pen pen = canvas_box_pen(area);
        pen_printf(&pen, focused ? STYLE_FOCUS : STYLE_HEADING, " %s ", title);
    }
    return rect_inset(area, 2, 1);
}

Pen canvas_box_pen(Rect area)
{
    return pen_at(rect_inset(area, 1, 0), 0);
}

void canvas_notice(Rect area, const char *text)
{
    const int width = MIN(area.width - 2, NOTICE_WIDTH);
    if (width < 2)
        return;
    g_autofree char *escaped = text_escape(text, -1, TEXT_MULTI_LINE);
    g_auto(GStrv) lines = text_wrap(escaped, width);
    const int count = (int)g_strv_length(lines);
    for (int i = 0; i < count; i++) {
        Pen pen = pen_at(area, MAX(0, (area.height - count) / 2) + i);
        pen_skip(&pen, (area.width - text_width(lines[i])) / 2);
        pen_put(&pen, i == 0 ? STYLE_TEXT : STYLE_QUIET, lines[i]);
    }
}

void canvas_remark(Rect area, Style style, const char *text)
{
    g_autofree char *escaped = text_escape(text, -1, TEXT_MULTI_LINE);
    g_auto(GStrv) lines = text_wrap(escaped, MAX(2, area.width - 2));
    const int count = (int)g_strv_length(lines);
    const Rect place = rect_take_bottom(&area, MIN(count, REMARK_HEIGHT));
    canvas_clear(place);
    for (int i = 0; i < place.height; i++) {
        Pen pen = pen_at(rect_inset(place, 1, 0), i);
        style = g_str_has_prefix(lines[i], "hint: ") ? STYLE_TEXT : style;
        pen_put(&pen, style, lines[i]);
    }
}
