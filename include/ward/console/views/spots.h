/* A cursor over figures and bars that lie anywhere on a screen. A view names its spots anew as it
 * draws, and the cursor stays on the one with the same key. */
#pragma once

#include "ward/console/view.h"

typedef struct {
    int panel; /* the view's own number for it; Tab goes from one panel to the next */
    const char *key;
    const char *filter; /* selects its entries; may be NULL */
    int64_t item;       /* for the view: an id or an index */
    Rect place;
} Spot;

typedef struct Spots Spots;

Spots *spots_new(void);
void spots_free(Spots *spots);

/* Calls `draw`, and again if the cursor's spot has gone and it had to take the nearest. */
void spots_draw(Spots *spots, View *view, Rect area, void (*draw)(View *view, Rect area));

/* Copies the spot, and returns whether the cursor is on it. With NULL spots it does nothing. */
bool spots_add(Spots *spots, Spot spot);

/* The same, and returns a pen on the spot's first line, which is marked if the cursor is there. */
Pen spots_pen(Spots *spots, Spot spot);

/* Borrowed until the next draw; NULL before the first. */
const Spot *spots_current(const Spots *spots);
bool spots_is_on(const Spots *spots, const char *key);
bool spots_is_in(const Spots *spots, int panel);

/* The spot need not exist until the next draw. */
void spots_move_to(Spots *spots, int panel, const char *key);

/* Moves, and follows a click. A click on the cursor's spot becomes REQUEST_OPEN. Returns the
 * request that is left for the view, or REQUEST_NONE. */
Request spots_handle(Spots *spots, const Event *event);
