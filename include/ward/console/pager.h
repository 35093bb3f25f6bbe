/* Shows a page: wraps, scrolls and searches it. */
#pragma once

#include "ward/console/canvas.h"
#include "ward/console/page.h"
#include "ward/console/request.h"

typedef struct Pager Pager;

Pager *pager_new(void);
void pager_free(Pager *pager);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pager, pager_free)

/* Takes its own reference. The position and the search stay, so that a refresh disturbs nothing. */
void pager_set_page(Pager *pager, Page *page);
void pager_set_lines(Pager *pager, const Rows *lines); /* of Line */
const Page *pager_page(const Pager *pager);
void pager_rewind(Pager *pager);

/* How many lines the page takes at that width. */
int pager_height(Pager *pager, int width);

/* In lines of the screen, as last drawn: the first in sight, and how many the page's first `lines`
 * take. */
int pager_top(const Pager *pager);
int pager_height_of(const Pager *pager, guint lines);
void pager_scroll_to(Pager *pager, int top);

/* If the page is longer than area, a scroll bar stands in the column to the right of area. */
void pager_draw(Pager *pager, Rect area);

/* Scrolls, and steps between matches. False for any other request. */
bool pager_handle(Pager *pager, const Event *event);

/* Highlights needle, in any letter case, and scrolls to its next match. NULL or "" ends the search.
 * Returns whether there is a match. */
bool pager_search(Pager *pager, const char *needle);
const char *pager_needle(const Pager *pager); /* or NULL */
