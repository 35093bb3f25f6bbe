#include "ward/console/views/spots.h"

/* A line is worth this many columns, so that a move keeps to its row or column when it can. */
enum { LINE_WHEN_RISING = 8, LINE_WHEN_CROSSING = 60 };

struct Spots {
    GArray *all; /* of Spot */
    GStringChunk *texts;
    char *key; /* the cursor's, as are the next two */
    int panel;
    Rect place;
};

Spots *spots_new(void)
{
    Spots *spots = g_new0(Spots, 1);
    spots->all = g_array_new(false, false, sizeof(Spot));
    spots->texts = g_string_chunk_new(1024);
    return spots;
}

void spots_free(Spots *spots)
{
    g_array_unref(spots->all);
    g_string_chunk_free(spots->texts);
    g_free(spots->key);
    g_free(spots);
}

static const Spot *spot_at(const Spots *spots, guint index)
{
    return &g_array_index(spots->all, Spot, index);
}

bool spots_is_on(const Spots *spots, const char *key)
{
    return spots && g_strcmp0(spots->key, key) == 0;
}

bool spots_is_in(const Spots *spots, int panel)
{
    return spots && spots->key && spots->panel == panel;
}

const Spot *spots_current(const Spots *spots)
{
    for (guint i = 0; i < spots->all->len; i++) {
        if (spots_is_on(spots, spot_at(spots, i)->key))
            return spot_at(spots, i);
    }
    return NULL;
}

void spots_move_to(Spots *spots, int panel, const char *key)
{
    g_free(spots->key);
    spots->key = g_strdup(key);
    spots->panel = panel;
}

static void take(Spots *spots, const Spot *spot)
{
    if (spot) {
        spots_move_to(spots, spot->panel, spot->key);
        spots->place = spot->place;
    }
}

bool spots_add(Spots *spots, Spot spot)
{
    if (!spots || spot.place.width <= 0 || spot.place.height <= 0)
        return false;
    spot.key = g_string_chunk_insert(spots->texts, spot.key);
    spot.filter = spot.filter ? g_string_chunk_insert(spots->texts, spot.filter) : NULL;
    g_array_append_val(spots->all, spot);
    if (!spots_is_on(spots, spot.key))
        return false;
    take(spots, &spot);
    return true;
}

Pen spots_pen(Spots *spots, Spot spot)
{
    Pen pen = pen_at(spot.place, 0);
    if (spots_add(spots, spot)) {
        Pen margin = {pen.x - 1, pen.y, pen.end, STYLE_TEXT};
        pen_fill(&margin, STYLE_CURSOR);
        pen_put(&margin, STYLE_ACCENT, ">");
        pen.ground = STYLE_CURSOR;
    }
    return pen;
}

/* Between two ranges; 0 if they overlap. */
static int gap(int start, int length, int other_start, int other_length)
{
    return MAX(0, MAX(other_start - (start + length), start - (other_start + other_length)) + 1);
}

static bool lies_toward(Rect from, Rect to, Request direction)
{
    switch (direction) {
    case REQUEST_UP:
        return to.y + to.height <= from.y;
    case REQUEST_DOWN:
        return to.y >= from.y + from.height;
    case REQUEST_LEFT:
        return to.x + to.width <= from.x;
    case REQUEST_RIGHT:
        return to.x >= from.x + from.width;
    default:
        return true;
    }
}

static const Spot *nearest(const Spots *spots, Request direction)
{
    const bool crossing = direction == REQUEST_LEFT || direction == REQUEST_RIGHT;
    const Rect from = spots->place;
    const Spot *best = NULL;
    int least = G_MAXINT;
    for (guint i = 0; i < spots->all->len; i++) {
        const Rect to = spot_at(spots, i)->place;
        const int distance = gap(from.x, from.width, to.x, to.width) +
                             gap(from.y, from.height, to.y, to.height) *
                                 (crossing ? LINE_WHEN_CROSSING : LINE_WHEN_RISING);
        if (lies_toward(from, to, direction) && distance < least) {
            least = distance;
            best = spot_at(spots, i);
        }
    }
    return best;
}

/* The first spot of the panel whose number comes next, going round. */
static const Spot *next_panel(const Spots *spots, int direction)
{
    const Spot *best = NULL;
    guint least = G_MAXUINT;
    for (guint i = 0; i < spots->all->len; i++) {
        const guint steps = (guint)((spot_at(spots, i)->panel - spots->panel) * direction - 1);
        if (steps < least) {
            least = steps;
            best = spot_at(spots, i);
        }
    }
    return best;
}

void spots_draw(Spots *spots, View *view, Rect area, void (*draw)(View *view, Rect area))
{
    for (int pass = 0; pass < 2; pass++) {
        g_array_set_size(spots->all, 0);
        g_string_chunk_clear(spots->texts);
        canvas_clear(area);
        draw(view, area);
        if (spots_current(spots) || !spots->all->len)
            return;
        take(spots, spots->key ? nearest(spots, REQUEST_NONE) : spot_at(spots, 0));
    }
}

static Request click(Spots *spots, int x, int y)
{
    for (guint i = 0; i < spots->all->len; i++) {
        if (!rect_contains(spot_at(spots, i)->place, x, y))
            continue;
        if (spots_is_on(spots, spot_at(spots, i)->key))
            return REQUEST_OPEN;
        take(spots, spot_at(spots, i));
    }
    return REQUEST_NONE;
}

Request spots_handle(Spots *spots, const Event *event)
{
    switch (event->request) {
    case REQUEST_UP:
    case REQUEST_DOWN:
    case REQUEST_LEFT:
    case REQUEST_RIGHT:
        take(spots, nearest(spots, event->request));
        return REQUEST_NONE;
    case REQUEST_NEXT_PANEL:
    case REQUEST_PREVIOUS_PANEL:
        take(spots, next_panel(spots, event->request == REQUEST_NEXT_PANEL ? 1 : -1));
        return REQUEST_NONE;
    case REQUEST_CLICK:
        return click(spots, event->x, event->y);
    default:
        return event->request;
    }
}
