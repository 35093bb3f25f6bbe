/* Sources: is everything arriving? */
#include "ward/report/sources.h"

#include "ward/console/registry.h"
#include "ward/core/times.h"
#include "ward/store/intake/sources.h"
#include "ward/transport/transport.h"

enum { MOST_NOTICES = 200, DETAIL_LINES = 4 };

typedef enum { PANEL_SOURCES, PANEL_NOTICES, PANEL_WORKERS, PANEL_COUNT } SourcesPanel;

typedef struct {
    View view;
    Table *tables[PANEL_COUNT]; /* the first is the view's */
    Rect boxes[PANEL_COUNT];    /* as last drawn */
    SourcesPanel focus;
    Pager *detail;
} SourcesView;

typedef struct {
    Snapshot snapshot;
    Rows *notices;
    Rows *workers;
} SourcesSnapshot;

static bool load(Snapshot *snapshot, Hospital *hospital, GError **error)
{
    SourcesSnapshot *own = (SourcesSnapshot *)snapshot;
    snapshot->rows = sources_list(hospital, error);
    if (snapshot->rows)
        own->notices = sources_notices(hospital, NONE, MOST_NOTICES, error);
    if (own->notices)
        own->workers = sources_workers(hospital, error);
    return own->workers != NULL;
}

static void loaded(View *view)
{
    SourcesView *self = (SourcesView *)view;
    const SourcesSnapshot *snapshot = (SourcesSnapshot *)view->snapshots[FEED_MAIN];
    table_set_rows(self->tables[PANEL_NOTICES], snapshot->notices);
    table_set_rows(self->tables[PANEL_WORKERS], snapshot->workers);
    if (!table_count(self->tables[self->focus]))
        self->focus = PANEL_SOURCES;
}

static void clear_snapshot(Snapshot *snapshot)
{
    g_clear_pointer(&((SourcesSnapshot *)snapshot)->notices, g_ptr_array_unref);
    g_clear_pointer(&((SourcesSnapshot *)snapshot)->workers, g_ptr_array_unref);
}

/* A source that works may have a warning in the place of a problem. */
static Style problem_style(const SourceRow *source)
{
    return source->is_warning ? STYLE_WARN : STYLE_BAD;
}

static Style cell_style(const View *view G_GNUC_UNUSED, const Row *row, const Column *column,
                        Style usual)
{
    if (row->shape == &notice_row_shape)
        return g_str_equal(column->field, "kind") ? STYLE_WARN : usual;
    if (g_str_equal(column->field, "problem") && usual != STYLE_QUIET)
        return row->shape == &source_row_shape ? problem_style(source_row_of(row)) : STYLE_BAD;
    if (g_str_equal(column->field, "lost"))
        return source_row_of(row)->lost > 0 ? STYLE_BAD : STYLE_QUIET;
    return g_str_equal(column->field, "status") && usual == STYLE_TEXT ? STYLE_WARN : usual;
}

static void init(View *view)
{
    SourcesView *self = (SourcesView *)view;
    self->tables[PANEL_SOURCES] = view->table;
    self->tables[PANEL_NOTICES] = table_new(&notice_layout, "id");
    self->tables[PANEL_WORKERS] = table_new(&worker_layout, "id");
    for (int i = 0; i < PANEL_COUNT; i++)
        table_decorate(self->tables[i], (TableDecor){.style = cell_style});
    self->detail = pager_new();
}

static void clear(View *view)
{
    SourcesView *self = (SourcesView *)view;
    table_free(self->tables[PANEL_NOTICES]);
    table_free(self->tables[PANEL_WORKERS]);
    pager_free(self->detail);
}

static void describe_source(Page *page, const SourceRow *source, const CellContext *cells)
{
    if (source->problem)
        page_printf(page, problem_style(source), "%s\n", source->problem);
    else if (g_str_equal(source->status, "unread"))
        page_put(page, STYLE_WARN, "No worker is reading it; its lag may have grown since.\n");
    else if (source->stale)
        page_put(page, STYLE_WARN,
                 "Its worker has not measured it lately; its lag may have grown.\n");
    g_autofree char *lanes = text_plural(source->lanes, "partition", "partitions");
    g_autofree char *admitted = text_count(source->admitted);
    g_autofree char *added = times_format_short(source->added_at, cells->now, cells->zone);
    page_printf(page, STYLE_STRONG, "%s", source->name);
    page_printf(page, STYLE_TEXT, ": %s admitted since %s", admitted, added);
    const Transport *transport = transport_named(source->transport);
    if (transport && transport->open_log && source->lanes > 0)
        page_printf(page, STYLE_TEXT, ", from %s", lanes);
    else if (transport && *source->cluster)
        page_printf(page, STYLE_TEXT, ", a %s on %s", transport->noun, transport->title);
    if (source->dialect)
        page_printf(page, STYLE_TEXT, ", dialect %s", source->dialect);
    g_autofree char *drained = times_format_short(source->drained_at, cells->now, cells->zone);
    if (source->drained_at != NONE)
        page_printf(page, STYLE_TEXT, "; read to its end at %s", drained);
    g_autofree char *gaps = text_plural(source->gaps, "gap", "gaps");
    g_autofree char *lost = text_plural(source->lost, "offset", "offsets");
    if (source->gaps > 0 && transport && transport->open_queue)
        page_printf(page, STYLE_BAD, "; %s, in which letters were lost", gaps);
    else if (source->gaps > 0)
        page_printf(page, STYLE_BAD, "; %s, %s expired unread", gaps, lost);
    else
        page_put(page, STYLE_TEXT, "; no gaps");
}

/* What the table has to cut of the row under the cursor. */
static Page *describe(const SourcesView *self, const CellContext *cells)
{
    Page *page = page_new();
    const Row *row = table_current(self->tables[self->focus]);
    if (row && self->focus == PANEL_SOURCES)
        describe_source(page, source_row_of(row), cells);
    else if (row && self->focus == PANEL_NOTICES)
        page_put(page, STYLE_WARN, notice_row_of(row)->detail);
    else if (row)
        page_put(page, STYLE_BAD, worker_row_of(row)->problem);
    return page;
}

static void draw_panel(SourcesView *self, SourcesPanel panel, Rect box)
{
    static const struct {
        const char *title;
        Style style;
        const char *empty;
    } panels[PANEL_COUNT] = {
        [PANEL_NOTICES] = {"Notices", STYLE_QUIET,
                           "None: no gap, loop, recreated topic or marker of another hospital."},
        [PANEL_WORKERS] = {"Workers", STYLE_WARN,
                           "None is alive, so nothing arrives or is sent. Start one: ward worker"},
    };
    Table *table = self->tables[panel];
    const CellContext cells = view_cells(&self->view);
    self->boxes[panel] = box;
    const Rect inside = canvas_box(self->boxes[panel], panels[panel].title, self->focus == panel);
    Pen pen = pen_at(inside, 0);
    if (table_count(table))
        table_draw(table, rect_inset(inside, -1, 0), &cells, self->focus == panel);
    else
        pen_put(&pen, panels[panel].style, panels[panel].empty);
}

static void draw(View *view, Rect area)
{
    SourcesView *self = (SourcesView *)view;
    const CellContext cells = view_cells(view);
    const int workers = MIN(table_count(self->tables[PANEL_WORKERS]), area.height / 8);
    draw_panel(self, PANEL_WORKERS, rect_take_bottom(&area, workers + 3));

    /* The notices take what the sources and their detail leave. */
    const int notices = MIN(table_count(self->tables[PANEL_NOTICES]), area.height / 6);
    const int spare = area.height - MAX(table_count(view->table), 2) - 1 - DETAIL_LINES;
    draw_panel(self, PANEL_NOTICES, rect_take_bottom(&area, MAX(notices + 3, spare)));

    g_autoptr(Page) page = describe(self, &cells);
    pager_set_page(self->detail, page);
    const int height = MIN(pager_height(self->detail, area.width - 4), area.height / 2);
    pager_draw(self->detail, rect_inset(rect_take_bottom(&area, height), 2, 0));
    self->boxes[PANEL_SOURCES] = area;
    view_draw_table(view, area, self->focus == PANEL_SOURCES);
}

static const SourceRow *current_source(const SourcesView *self)
{
    return self->focus == PANEL_SOURCES ? source_row_of(table_current(self->view.table)) : NULL;
}

static bool has_tail(const SourcesView *self)
{
    const SourceRow *source = current_source(self);
    return source && transport_has(source->transport, TRAIT_LANES) &&
           view_allows(&self->view, "tail");
}

static bool show_tail(SourcesView *self)
{
    if (!has_tail(self))
        return false;
    g_autofree char *cluster = g_shell_quote(current_source(self)->cluster);
    g_autofree char *name = g_shell_quote(current_source(self)->name);
    view_run(&self->view, "tail --limit 50 --cluster %s -- %s", cluster, name);
    return true;
}

static bool open_entries(SourcesView *self)
{
    const Row *row = table_current(self->tables[self->focus]);
    if (!row || self->focus == PANEL_WORKERS)
        return false;
    g_autofree char *term = view_term("source", current_source(self) ? source_row_of(row)->name
                                                                     : notice_row_of(row)->source);
    view_open(&self->view, &entries_view, term, NONE);
    return true;
}

static void move_focus(SourcesView *self, int step)
{
    do
        self->focus = (SourcesPanel)(((int)self->focus + step + PANEL_COUNT) % PANEL_COUNT);
    while (self->focus != PANEL_SOURCES && !table_count(self->tables[self->focus]));
}

static bool click(SourcesView *self, const Event *event)
{
    const SourcesPanel before = self->focus;
    for (SourcesPanel panel = 0; panel < PANEL_COUNT; panel++) {
        if (rect_contains(self->boxes[panel], event->x, event->y) &&
            table_count(self->tables[panel]))
            self->focus = panel;
    }
    Table *table = self->tables[self->focus];
    if (!table_handle(table, event) && self->focus == before &&
        table_is_cursor_at(table, event->x, event->y))
        open_entries(self);
    return true;
}

static bool handle(View *view, const Event *event)
{
    SourcesView *self = (SourcesView *)view;
    switch (event->request) {
    case REQUEST_OPEN:
        return open_entries(self);
    case REQUEST_TAIL:
        return show_tail(self);
    case REQUEST_NEXT_PANEL:
    case REQUEST_PREVIOUS_PANEL:
        move_focus(self, event->request == REQUEST_NEXT_PANEL ? 1 : -1);
        return true;
    case REQUEST_CLICK:
        return click(self, event);
    default:
        return table_handle(self->tables[self->focus], event);
    }
}

static void hints(const View *view, Hints *hints)
{
    const SourcesView *self = (const SourcesView *)view;
    if (self->focus != PANEL_WORKERS && table_count(self->tables[self->focus]))
        hints_request(hints, REQUEST_OPEN, "entries");
    if (has_tail(self))
        hints_request(hints, REQUEST_TAIL, "raw tail");
    hints_request(hints, REQUEST_NEXT_PANEL, "next panel");
}

const ViewOps sources_view = {
    .title = "Sources",
    .size = sizeof(SourcesView),
    .filter = VIEW_FILTER_ROWS,
    .feeds[FEED_MAIN] = {.size = sizeof(SourcesSnapshot),
                         .load = load,
                         .loaded = loaded,
                         .clear = clear_snapshot},
    .layout = &source_layout,
    .key = "id",
    .noun = {"source", "sources"},
    .empty = "No source has been found yet\n"
             "A worker looks for dead letters itself. Name yours with --topics or --queues.\n"
             "To see what it can see: ward doctor",
    .init = init,
    .clear = clear,
    .draw = draw,
    .handle = handle,
    .hints = hints,
};
