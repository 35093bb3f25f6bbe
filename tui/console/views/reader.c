/* A page of text: the help, or what a command printed. */
#include "ward/console/view.h"

typedef struct {
    View view;
    char *title;
    Pager *pager;
} Reader;

static void clear(View *view)
{
    Reader *self = (Reader *)view;
    g_free(self->title);
    pager_free(self->pager);
}

static void draw(View *view, Rect area)
{
    const Reader *self = (Reader *)view;
    pager_draw(self->pager, canvas_box(area, self->title, false));
}

static Pager *pager(const View *view)
{
    return ((const Reader *)view)->pager;
}

/* As in any pager, quitting leaves the page and not the program. */
static bool handle(View *view, const Event *event)
{
    if (event->request != REQUEST_QUIT && event->request != REQUEST_HELP)
        return false;
    view_close(view);
    return true;
}

static const ViewOps reader_view = {
    .title = "Text",
    .size = sizeof(Reader),
    .clear = clear,
    .draw = draw,
    .handle = handle,
    .pager = pager,
};

void view_open_page(View *from, const char *title, Page *page)
{
    Reader *self = (Reader *)view_open(from, &reader_view, NULL, NONE);
    self->title = g_strdup(title);
    self->pager = pager_new();
    pager_set_page(self->pager, page);
}
