#include "entry.h"

#include "entry_window.h"
#include "ward/console/names.h"
#include "ward/console/registry.h"
#include "ward/console/views/triage.h"

typedef struct {
    View view;
    Panes panes;
    View *list;    /* the view beneath, which outlives this one; or NULL */
    int overshoot; /* steps past its loaded rows, taken when more come */
} EntryView;

void entry_open_from(View *list, const Panes *panes)
{
    const Id id = entry_row_of(table_current(list->table))->id;
    EntryView *self = (EntryView *)view_open(list, &entry_view, NULL, id);
    self->list = list;
    self->panes.current = panes->current;
    self->panes.format = panes->format;
}

static void init(View *view)
{
    panes_init(&((EntryView *)view)->panes);
}

static void clear(View *view)
{
    panes_clear(&((EntryView *)view)->panes);
}

static bool ask(View *view, Snapshot *snapshot)
{
    panes_ask(&((EntryView *)view)->panes, snapshot, view->id);
    return true;
}

static void loaded(View *view)
{
    panes_take(&((EntryView *)view)->panes, view->snapshots[FEED_MAIN]);
}

/* The one on screen, or NULL. */
static const EntryRow *entry_of(const View *view)
{
    const PanesSnapshot *snapshot = (const PanesSnapshot *)view->snapshots[FEED_MAIN];
    return snapshot ? &snapshot->detail->entry : NULL;
}

static void draw(View *view, Rect area)
{
    const EntryRow *entry = entry_of(view);
    const char *state = state_names[entry->state];
    g_autofree char *failures = text_count(entry->failures);
    Pen pen = pen_at(rect_inset(rect_take_top(&area, 1), 1, 0), 0);
    pen_printf(&pen, STYLE_STRONG, "Entry %" G_GINT64_FORMAT "   ", entry->id);
    pen_fact(&pen, NULL, style_of_word(state), state);
    pen_fact(&pen, "owner", STYLE_TEXT, entry->owner ? entry->owner : "none");
    pen_fact(&pen, "failures", STYLE_TEXT, failures);
    g_autofree char *route = names_cut(entry->route, pen_room(&pen));
    pen_put(&pen, STYLE_QUIET, route);
    panes_draw(&((EntryView *)view)->panes, area);
}

/* Returns how many of the steps went past the list's loaded rows. */
static int move_in_list(EntryView *self, int steps)
{
    Table *table = self->list->table;
    const int wanted = table_cursor(table) + steps;
    table_move_to(table, wanted);
    if (table_current(table))
        self->view.id = entry_row_of(table_current(table))->id;
    return wanted - table_cursor(table);
}

static void step(EntryView *self, int direction)
{
    const bool was_waiting = self->overshoot != 0;
    self->overshoot = was_waiting ? self->overshoot + direction : move_in_list(self, direction);
    if (self->overshoot && !was_waiting)
        view_reload(&self->view, FEED_SLOW);
}

/* The list beneath does not load, so this view slides its window for it. */
static bool ask_window(View *view, Snapshot *snapshot)
{
    const EntryView *self = (EntryView *)view;
    if (!self->overshoot)
        return false;
    filter_unref(snapshot->filter);
    snapshot->filter = filter_ref(self->list->scoped);
    return self->list->ops->feeds[FEED_MAIN].ask(self->list, snapshot);
}

static void window_loaded(View *view)
{
    EntryView *self = (EntryView *)view;
    const EntryWindow *window = (EntryWindow *)view->snapshots[FEED_SLOW];
    Table *table = self->list->table;
    table_set_rows(table, window->snapshot.rows);
    /* An entry that has left the list has passed the cursor on already. */
    const Row *row = table_current(table);
    const bool has_left = row && entry_row_of(row)->id != view->id;
    const int past = move_in_list(self, self->overshoot - (has_left && self->overshoot > 0));
    self->overshoot = (past > 0 ? window->more_after : window->more_before) ? past : 0;
    if (self->overshoot)
        view_reload(view, FEED_SLOW);
    else if (past)
        view_say(view, TONE_WARN, "that is the %s of the list", past > 0 ? "end" : "start");
    view_reload(view, FEED_MAIN);
}

static bool handle(View *view, const Event *event)
{
    EntryView *self = (EntryView *)view;
    const Request request = event->request;
    if (request == REQUEST_RELATED && entry_of(view))
        triage_choose_related(view, entry_of(view));
    else if ((request == REQUEST_NEXT_ENTRY || request == REQUEST_PREVIOUS_ENTRY) && self->list)
        step(self, request == REQUEST_NEXT_ENTRY ? 1 : -1);
    else if (!panes_handle(&self->panes, event))
        return false;
    view_reload(view, FEED_MAIN);
    return true;
}

static void hints(const View *view, Hints *hints)
{
    const EntryView *self = (const EntryView *)view;
    if (!entry_of(view))
        return;
    panes_hints(&self->panes, hints);
    hints_request(hints, REQUEST_FILTER, "search");
    if (self->list) {
        hints_request(hints, REQUEST_NEXT_ENTRY, "next");
        hints_request(hints, REQUEST_PREVIOUS_ENTRY, NULL);
    }
    if (((const PanesSnapshot *)view->snapshots[FEED_MAIN])->detail->trace_id) {
        hints_request(hints, REQUEST_TRACE, "trace");
        hints_request(hints, REQUEST_LINKS, "links");
    }
    triage_hints(hints);
    triage_entry_hints(hints);
    triage_rare_hints(hints);
    hints_command(hints, "undo", "undo");
}

static void subject(const View *view, const Command *command, Subject *subject)
{
    triage_entry_subject(entry_of(view), command, subject);
}

static Id shown_id(const View *view)
{
    return entry_of(view) ? entry_of(view)->id : view->id;
}

static Pager *pager(const View *view)
{
    const Panes *panes = &((const EntryView *)view)->panes;
    return panes->pagers[panes->current];
}

const ViewOps entry_view = {
    .title = "Entry",
    .tab = &entries_view,
    .size = sizeof(EntryView),
    .feeds[FEED_MAIN] = {.size = sizeof(PanesSnapshot),
                         .ask = ask,
                         .load = panes_load,
                         .loaded = loaded,
                         .clear = panes_clear_snapshot},
    .feeds[FEED_SLOW] = {.size = sizeof(EntryWindow),
                         .every = NONE,
                         .ask = ask_window,
                         .load = entry_window_load,
                         .loaded = window_loaded,
                         .clear = entry_window_clear},
    .init = init,
    .clear = clear,
    .draw = draw,
    .handle = handle,
    .hints = hints,
    .subject = subject,
    .entry = shown_id,
    .pager = pager,
};
