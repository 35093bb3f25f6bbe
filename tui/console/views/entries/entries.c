/* What exactly happened to this one? A window on the list, over the entry under the cursor. */
#include "entry.h"
#include "entry_window.h"
#include "ward/console/registry.h"
#include "ward/console/views/triage.h"
#include "ward/core/names.h"
#include "ward/report/lists.h"

enum { LEAST_REACH = 50, MOST_OVERSHOOT = 300, HEIGHT_FOR_PANES = 14 };

typedef struct {
    View view;
    Panes panes;
    Marks marks;
    EntrySort sort;
    bool reversed;
    WindowAim aim;
    bool is_sliding; /* rows past the window's edge have been asked for */
    int overshoot;   /* steps past that edge, taken when those rows come; negative is up */
    int height;      /* of the list, as last drawn */
    Id followed;     /* the entry last asked for the panes */
} Entries;

typedef struct {
    Snapshot snapshot;
    int64_t count;
} Count;

static const EntryRow *current(const View *view)
{
    return entry_row_of(table_current(view->table));
}

static bool is_marked(const View *view, const Row *row)
{
    return marks_has(&((const Entries *)view)->marks, entry_row_of(row)->id);
}

static Style cell_style(const View *view G_GNUC_UNUSED, const Row *row, const Column *column,
                        Style usual)
{
    return entry_row_of(row)->overdue && g_str_equal(column->field, "age_seconds") ? STYLE_BAD
                                                                                   : usual;
}

static void init(View *view)
{
    Entries *self = (Entries *)view;
    panes_init(&self->panes);
    marks_init(&self->marks);
    table_decorate(view->table, (TableDecor){view, is_marked, cell_style, NULL});
}

static void clear(View *view)
{
    panes_clear(&((Entries *)view)->panes);
    marks_clear(&((Entries *)view)->marks);
}

/* Feeds */

static bool ask_window(View *view, Snapshot *snapshot)
{
    const Entries *self = (Entries *)view;
    EntryWindow *window = (EntryWindow *)snapshot;
    window->sort = self->sort;
    window->reversed = self->reversed;
    window->aim = self->aim;
    window->columns = fields_columns(view);
    window->reach =
        MAX(LEAST_REACH, 2 * self->height + 2) + MIN(ABS(self->overshoot), MOST_OVERSHOOT);
    window->anchor = current(view) ? entry_row_of(row_copy(&current(view)->row)) : NULL;
    return true;
}

/* Brings the panes, and the window when its edge is near, after the cursor. */
static void follow_cursor(Entries *self)
{
    View *view = &self->view;
    const EntryWindow *window = (EntryWindow *)view->snapshots[FEED_MAIN];
    if (!current(view))
        return;
    if (current(view)->id != self->followed)
        view_reload(view, FEED_DETAIL);
    const int above = table_cursor(view->table);
    const int below = table_count(view->table) - above - 1;
    if (!self->is_sliding && ((window->more_before && above < self->height) ||
                              (window->more_after && below < self->height))) {
        self->is_sliding = true;
        view_reload(view, FEED_MAIN);
    }
}

/* `past` is how far a move has just gone beyond the window. */
static void settle_cursor(Entries *self, int past)
{
    Table *table = self->view.table;
    const EntryWindow *window = (EntryWindow *)self->view.snapshots[FEED_MAIN];
    const int wanted = table_cursor(table) + self->overshoot + past;
    table_move_to(table, wanted);
    const int left = wanted - table_cursor(table);
    self->overshoot = (left > 0 ? window->more_after : window->more_before) ? left : 0;
}

static void window_loaded(View *view)
{
    Entries *self = (Entries *)view;
    const EntryWindow *window = (EntryWindow *)view->snapshots[FEED_MAIN];
    table_set_layout(view->table, window->layout);
    if (window->aim != AIM_CURSOR) {
        self->overshoot = 0;
        table_move_to(view->table, window->aim == AIM_LAST ? G_MAXINT : 0);
    } else if (self->overshoot) {
        settle_cursor(self, 0);
    }
    /* The oldest come first, which is the greatest age. */
    table_show_order(view->table, entries_sort_fields[window->sort],
                     window->reversed != (window->sort == SORT_AGE));
    self->aim = AIM_CURSOR;
    self->is_sliding = false;
    follow_cursor(self);
}

static bool ask_panes(View *view, Snapshot *snapshot)
{
    Entries *self = (Entries *)view;
    self->followed = current(view) ? current(view)->id : NONE;
    panes_ask(&self->panes, snapshot, self->followed);
    return self->followed != NONE;
}

static void panes_loaded(View *view)
{
    panes_take(&((Entries *)view)->panes, view->snapshots[FEED_DETAIL]);
}

static bool load_count(Snapshot *snapshot, Hospital *hospital, GError **error)
{
    return entries_count(hospital, snapshot->filter, STATES_BACKLOG, &((Count *)snapshot)->count,
                         error);
}

/* NONE until it is known. A window that holds the whole list knows it first. */
static int64_t match_count(const View *view)
{
    const EntryWindow *window = (EntryWindow *)view->snapshots[FEED_MAIN];
    const Count *count = (Count *)view->snapshots[FEED_SLOW];
    if (!window->more_before && !window->more_after)
        return table_count(view->table);
    return count && count->snapshot.filter == view->scoped ? count->count : NONE;
}

static void filtered(View *view)
{
    Entries *self = (Entries *)view;
    self->aim = AIM_MATCH;
    if (self->marks.inverted) {
        marks_reset(&self->marks, false);
        view_say(view, TONE_WARN, "the marks were on every match of the old filter, and are gone");
    }
}

/* Drawing */

static void summary(const View *view, Pen *pen)
{
    const Marks *marks = &((const Entries *)view)->marks;
    const int64_t count = match_count(view);
    if (marks_any(marks)) {
        g_autofree char *listed = text_count(marks_listed(marks));
        g_autofree char *text = !marks->inverted ? g_strdup_printf("   %s marked", listed)
                                : marks_listed(marks)
                                    ? g_strdup_printf("   all but %s marked", listed)
                                    : g_strdup("   all marked");
        pen_right(pen, STYLE_MARK, text);
    }
    g_autofree char *text =
        count == NONE ? g_strdup("counting") : text_plural(count, "entry", "entries");
    pen_right(pen, count == NONE ? STYLE_QUIET : STYLE_TEXT, text);
}

static void draw(View *view, Rect area)
{
    Entries *self = (Entries *)view;
    const GError *error = view->errors[FEED_DETAIL];
    if (current(view) && area.height >= HEIGHT_FOR_PANES) {
        const Rect below = rect_take_bottom(&area, area.height * 9 / 20);
        if (error && !error_is(error, ERROR_UNAVAILABLE))
            canvas_notice(canvas_box(below, NULL, false), error->message);
        else
            panes_draw(&self->panes, below);
    }
    self->height = area.height;
    view_draw_table(view, area, true);
}

/* Requests */

static void aim_at(Entries *self, WindowAim aim)
{
    self->aim = aim;
    view_reload(&self->view, FEED_MAIN);
}

static void sort_by(Entries *self, int sort)
{
    self->reversed = sort == (int)self->sort ? !self->reversed : sort == SORT_FAILURES;
    self->sort = (EntrySort)sort;
    self->view.outdated = true;
    aim_at(self, AIM_FIRST);
}

static void take_sort(View *view, int index)
{
    sort_by((Entries *)view, index);
}

static bool handle_order(Entries *self, const Event *event)
{
    static const char *const labels[SORT_COUNT + 1] = {[SORT_AGE] = "age",
                                                       [SORT_ID] = "id",
                                                       [SORT_STATE] = "state",
                                                       [SORT_REASON] = "reason",
                                                       [SORT_CAUSE] = "cause",
                                                       [SORT_FAILURES] = "failures",
                                                       [SORT_OWNER] = "owner",
                                                       [SORT_ROUTE] = "route",
                                                       [SORT_KEY] = "key",
                                                       [SORT_MESSAGE] = "message",
                                                       [SORT_CHANGED] = "last change"};
    const char *heading = table_heading_at(self->view.table, event->x, event->y);
    if (event->request == REQUEST_SORT)
        view_choose(&self->view, "Sort by", labels, take_sort);
    else if (event->request == REQUEST_INVERT)
        sort_by(self, (int)self->sort);
    else if (event->request == REQUEST_CLICK && heading &&
             names_find(entries_sort_fields, heading) >= 0)
        sort_by(self, names_find(entries_sort_fields, heading));
    else if (event->request == REQUEST_FIRST || event->request == REQUEST_LAST)
        aim_at(self, event->request == REQUEST_FIRST ? AIM_FIRST : AIM_LAST);
    else
        return false;
    return true;
}

static bool handle_row(Entries *self, const Event *event)
{
    View *view = &self->view;
    const EntryRow *entry = current(view);
    if (event->request == REQUEST_OPEN) {
        entry_open_from(view, &self->panes);
    } else if (event->request == REQUEST_RELATED) {
        triage_choose_related(view, entry);
    } else if (event->request == REQUEST_SUSPECTS) {
        view_open(view, &suspects_view, view->filter_text, NONE);
    } else if (event->request == REQUEST_MARK_ALL) {
        marks_reset(&self->marks, !self->marks.inverted);
    } else if (event->request == REQUEST_MARK) {
        marks_toggle(&self->marks, entry->id, entry->version);
        table_move_to(view->table, table_cursor(view->table) + 1);
    } else if (panes_handle(&self->panes, event)) {
        view_reload(view, FEED_DETAIL);
    } else if (rect_contains(self->panes.area, event->x, event->y)) {
        pager_handle(self->panes.pagers[self->panes.current], event);
    } else if (table_is_step(event->request)) {
        settle_cursor(self, table_step(view->table, event->request));
    } else {
        return handle_order(self, event) || table_handle(view->table, event);
    }
    return true;
}

static bool handle(View *view, const Event *event)
{
    Entries *self = (Entries *)view;
    if (!table_is_step(event->request))
        self->overshoot = 0;
    if (event->request == REQUEST_BACK && marks_any(&self->marks)) {
        marks_reset(&self->marks, false);
        return true;
    }
    if (!current(view))
        return event->request == REQUEST_SORT || event->request == REQUEST_INVERT;
    if (!handle_row(self, event))
        return false;
    follow_cursor(self);
    return true;
}

static void hints(const View *view, Hints *hints)
{
    const Entries *self = (const Entries *)view;
    const bool has_marks = marks_any(&self->marks);
    if (current(view)) {
        hints_request(hints, REQUEST_OPEN, has_marks ? NULL : "open");
        hints_request(hints, REQUEST_MARK, "mark");
        hints_request(hints, REQUEST_MARK_ALL, has_marks ? "all" : NULL);
        hints_request(hints, REQUEST_SUSPECTS, NULL);
    }
    hints_request(hints, REQUEST_FILTER, has_marks ? NULL : "filter");
    if (has_marks)
        hints_request(hints, REQUEST_BACK, "unmark");
    if (current(view) || has_marks)
        triage_hints(hints);
    if (current(view))
        panes_hints(&self->panes, hints);
    if (current(view) && !has_marks)
        triage_entry_hints(hints);
    if (has_marks)
        hints_command(hints, "edit", "edit");
    if (current(view) || has_marks)
        triage_rare_hints(hints);
    hints_command(hints, "undo", "undo");
    hints_command(hints, "export", NULL);
}

/* Marks on every match go as the filter, which is what an approver and the audit want to read. */
static void subject(const View *view, const Command *command, Subject *subject)
{
    const Marks *marks = &((const Entries *)view)->marks;
    if (marks->inverted) {
        g_autofree char *filter = filter_to_string(view->filter);
        g_autofree char *except = marks_listed(marks) ? marks_term(marks, " not:id") : NULL;
        subject->operands = g_strconcat(*filter ? filter : "state:backlog", except, NULL);
    } else if (marks_any(marks)) {
        subject->marks = marks_selection(marks);
        subject->may_hide = true;
    } else if (g_str_equal(command->name, "export")) {
        subject->operands = filter_to_string(view->filter);
    } else {
        triage_entry_subject(current(view), command, subject);
    }
}

static void changed(View *view)
{
    marks_reset(&((Entries *)view)->marks, false);
}

static Id current_id(const View *view)
{
    return current(view) ? current(view)->id : NONE;
}

const ViewOps entries_view = {
    .title = "Entries",
    .size = sizeof(Entries),
    .filter = VIEW_FILTER_ENTRIES,
    .feeds =
        {
            [FEED_MAIN] = {.size = sizeof(EntryWindow),
                           .ask = ask_window,
                           .load = entry_window_load,
                           .loaded = window_loaded,
                           .clear = entry_window_clear},
            [FEED_DETAIL] = {.size = sizeof(PanesSnapshot),
                             .ask = ask_panes,
                             .load = panes_load,
                             .loaded = panes_loaded,
                             .clear = panes_clear_snapshot},
            [FEED_SLOW] = {.size = sizeof(Count), .load = load_count},
        },
    .layout = &entry_layout,
    .key = "id",
    .empty =
        "The backlog is empty\nDead letters show here as a worker admits them. Filter by state:any to see closed entries.",
    .export = "export",
    .init = init,
    .clear = clear,
    .filtered = filtered,
    .draw = draw,
    .summary = summary,
    .handle = handle,
    .hints = hints,
    .subject = subject,
    .changed = changed,
    .entry = current_id,
};
