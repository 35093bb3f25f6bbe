/* The one way to the screen. It escapes every text and clips it to its place, so a caller may pass
 * anything, NULL included. Main thread only. */
#pragma once

#include "ward/console/style.h"
#include "ward/core/text.h"

typedef struct {
    int x;
    int y;
    int width;
    int height;
} Rect;

/* Each cuts a strip off one side of *area, as much as there is, and returns the strip. */
Rect rect_take_top(Rect *area, int height);
Rect rect_take_bottom(Rect *area, int height);
Rect rect_take_left(Rect *area, int width);
Rect rect_take_right(Rect *area, int width);

Rect rect_inset(Rect area, int columns, int lines);
bool rect_contains(Rect area, int x, int y);

/* Writes along one line, from left to right. */
typedef struct {
    int x;
    int y;
    int end;      /* the first column past its room */
    Style ground; /* lies under all that it writes */
} Pen;

/* At the start of a line of area, counted from 0. Outside area it has no room, and writes nothing.
 */
Pen pen_at(Rect area, int line);
int pen_room(const Pen *pen);

/* Paints the rest of the line, as for the cursor's row, and makes that the ground. */
void pen_fill(Pen *pen, Style ground);

/* Text that does not fit ends in an ellipsis. */
void pen_put(Pen *pen, Style style, const char *text);
void pen_printf(Pen *pen, Style style, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Takes exactly `width` columns. */
void pen_cell(Pen *pen, Style style, const char *text, int width, TextAlign align);

/* Writes at the right end of the room, which shrinks by as much. */
void pen_right(Pen *pen, Style style, const char *text);

void pen_repeat(Pen *pen, Style style, const char *text, int times);
void pen_skip(Pen *pen, int columns);

/* "label value" and a gap; nothing if they do not both fit. Either may be NULL. */
void pen_fact(Pen *pen, const char *label, Style style, const char *value);

/* The columns that pen_put() would take. */
int canvas_width(const char *text);

void canvas_clear(Rect area);

/* Draws a border with a title, which may be NULL. Returns the inside, less a column at each side.
 */
Rect canvas_box(Rect area, const char *title, bool focused);

/* A pen on a box's top border, for a title in several styles or, with pen_right(), a remark. */
Pen canvas_box_pen(Rect area);

/* Wraps and centres a text, as for an empty screen. Its first line stands out. */
void canvas_notice(Rect area, const char *text);

/* Wraps a message over the last few lines of area. */
void canvas_remark(Rect area, Style style, const char *text);
