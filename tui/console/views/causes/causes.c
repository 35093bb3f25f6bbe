/* What is failing? The backlog by cause, reason, route, owner, incident or team. */
#include "ward/store/causes/causes.h"
#include "suspects.h"
#include "ward/console/names.h"
#include "ward/console/registry.h"
#include "ward/console/views/triage.h"
#include "ward/core/times.h"
#include "ward/report/lists.h"
#include "ward/report/overview_page.h"
#include "ward/store/scope/emptied.h"

enum { DETAIL_HEIGHT = 9, HEIGHT_FOR_DETAIL = 16, LABEL_WIDTH = 8, BOX_TRIM = 8 };

/* The view holds the largest so many rows, and says so if there are more. */
enum { MOST_ROWS = 5000 };

typedef struct {
    View view;
    CauseGrouping wanted;
    CauseGrouping shown;
    bool has_teams;
    Marks marks; /* on causes */
    Leads leads;
} Causes;

typedef struct {
    Snapshot snapshot;
    CauseGrouping by;
    bool has_teams;
    Rows *groups;      /* not snapshot.rows, because they may need another table */
    CauseGroup *total; /* NULL while `groups` has them all */
} Grouped;

static bool by_cause(const View *view)
{
    return ((const Causes *)view)->shown == BY_CAUSE;
}

static bool is_marked(const View *view, const Row *row)
{
    return marks_has(&((const Causes *)view)->marks, cause_row_of(row)->id);
}

static Style cell_style(const View *view G_GNUC_UNUSED, const Row *row, const Column *column,
                        Style usual)
{
    const CauseRow *cause = cause_row_of(row);
    if (cause->muted)
        return STYLE_QUIET;
    if (g_str_equal(column->field, "flags") && cause->flags)
        return cause->spiking || cause->overdue || cause->regressed ? STYLE_BAD : STYLE_WARN;
    if (g_str_equal(column->field, "last_seen") && cause->arriving)
        return STYLE_WARN;
    return g_str_equal(column->field, "backlog") ? STYLE_STRONG : usual;
}

/* The message says more than the exception before it. */
static const char *shorter(const Row *row, const Column *column)
{
    return g_str_equal(column->field, "title") ? cause_row_of(row)->template : NULL;
}

static void dress_table(View *view)
{
    table_keep_last(view->table, "muted");
    table_sort(view->table, "backlog", true);
    if (by_cause(view))
        table_decorate(view->table, (TableDecor){view, is_marked, cell_style, shorter});
}

static void init(View *view)
{
    marks_init(&((Causes *)view)->marks);
    leads_init(&((Causes *)view)->leads);
    dress_table(view);
}

static void clear(View *view)
{
    marks_clear(&((Causes *)view)->marks);
    leads_clear(&((Causes *)view)->leads);
}

static bool ask(View *view, Snapshot *snapshot)
{
    ((Grouped *)snapshot)->by = ((Causes *)view)->wanted;
    return true;
}

static bool load(Snapshot *snapshot, Hospital *hospital, GError **error)
{
    Grouped *self = (Grouped *)snapshot;
    self->has_teams = hospital_rules(hospital)->has_teams;
    self->groups = self->by == BY_CAUSE
                       ? causes_list(hospital, snapshot->filter, MOST_ROWS + 1, error)
                       : causes_regroup(hospital, snapshot->filter, self->by, MOST_ROWS + 1, error);
    if (self->groups && self->groups->len > MOST_ROWS) {
        g_ptr_array_set_size(self->groups, MOST_ROWS);
        self->total = causes_total(hospital, snapshot->filter, error);
        if (!self->total)
            return false;
    }
    if (self->groups && self->groups->len == 0)
        return emptied_entries(hospital, snapshot->filter, STATES_BACKLOG, &snapshot->emptied,
                               error);
    return self->groups &&
           (self->by != BY_CAUSE || causes_find_incidents(hospital, self->groups, error));
}

static void unmark(View *view)
{
    marks_reset(&((Causes *)view)->marks, false);
}

static void loaded(View *view)
{
    Causes *self = (Causes *)view;
    const Grouped *grouped = (Grouped *)view->snapshots[FEED_MAIN];
    self->has_teams = grouped->has_teams;
    if (grouped->by != self->shown) {
        self->shown = grouped->by;
        unmark(view);
        table_free(view->table);
        view->table = table_new(cause_layout_by(self->shown), by_cause(view) ? "id" : "term");
        dress_table(view);
    }
    table_set_rows(view->table, grouped->groups);
    if (by_cause(view) && table_current(view->table))
        leads_follow(&self->leads, view, cause_row_of(table_current(view->table)));
}

static bool ask_lead(View *view, Snapshot *snapshot)
{
    return leads_ask(&((Causes *)view)->leads, snapshot);
}

static void take_lead(View *view)
{
    leads_take(&((Causes *)view)->leads, view);
}

static void clear_snapshot(Snapshot *snapshot)
{
    g_clear_pointer(&((Grouped *)snapshot)->groups, g_ptr_array_unref);
    g_clear_pointer(&((Grouped *)snapshot)->total, cause_group_free);
}

static char *part_shown(const View *view)
{
    const Grouped *grouped = (const Grouped *)view->snapshots[FEED_MAIN];
    if (!grouped || !grouped->total)
        return NULL;
    g_autofree char *entries = text_count(grouped->total->backlog);
    g_autofree char *causes = text_count(grouped->total->causes);
    g_autofree char *shown = text_count(MOST_ROWS);
    return g_strdup_printf("%s entries in %s causes; only the top %s rows", entries, causes, shown);
}

static void summary(const View *view, Pen *pen)
{
    const Causes *self = (const Causes *)view;
    int64_t entries = 0;
    int count = 0;
    for (int i = 0; i < table_count(view->table); i++) {
        const Row *row = table_row(view->table, i);
        entries += by_cause(view) ? cause_row_of(row)->backlog : cause_group_of(row)->backlog;
        count += self->shown != BY_INCIDENT || cause_group_of(row)->began_at != NONE;
    }
    g_autofree char *marked = g_strdup_printf("   %u marked", marks_listed(&self->marks));
    g_autofree char *total = text_plural(entries, "entry", "entries");
    g_autofree char *text =
        g_strdup_printf("%s%s %d %s%s", total, self->shown == BY_INCIDENT ? "," : " in", count,
                        cause_grouping_names[self->shown], count == 1 ? "" : "s");
    pen_right(pen, STYLE_MARK, marks_any(&self->marks) ? marked : NULL);
    g_autofree char *part = part_shown(view);
    pen_right(pen, part ? STYLE_WARN : STYLE_TEXT, part ? part : text);
}

static Pen labelled(Rect area, int line, const char *label)
{
    Pen pen = pen_at(area, line);
    pen_cell(&pen, STYLE_QUIET, label, LABEL_WIDTH, TEXT_LEFT);
    return pen;
}

static void count_fact(Pen *pen, const char *label, int64_t count)
{
    g_autofree char *text = text_count(count);
    if (count > 0)
        pen_fact(pen, label, STYLE_TEXT, text);
}

static char *detail_title(const CauseRow *cause, const CellContext *cells)
{
    const char *dot = glyph(GLYPH_DOT);
    g_autofree char *until = times_format_short(cause->muted_until, cells->now, cells->zone);
    GString *title = g_string_new(NULL);
    g_string_printf(title, "Cause %" G_GINT64_FORMAT " %s %s", cause->id, dot, cause->route);
    if (cause->stake)
        g_string_append_printf(title, " %s %s", dot, cause->stake);
    if (cause->fixed_at != NONE)
        g_string_append_printf(title, " %s %s", dot, cause->regressed ? "regressed" : "fixed");
    if (cause->muted)
        g_string_append_printf(title, " %s muted until %s", dot, until);
    if (cause->incident != NONE)
        g_string_append_printf(title, " %s incident:%" G_GINT64_FORMAT, dot, cause->incident);
    return g_string_free(title, FALSE);
}

/* What a narrow table has to cut or shed. */
static void draw_detail(const View *view, const CauseRow *cause, Rect area)
{
    const CellContext cells = view_cells(view);
    g_autofree char *whole = detail_title(cause, &cells);
    g_autofree char *title = names_cut_within(whole, area.width - BOX_TRIM);
    g_autofree char *pulse =
        overview_page_pulse(cause->route_last_seen, cause->lag_words, cells.now);
    g_autofree char *first = times_format_short(cause->first_seen, cells.now, cells.zone);
    g_autofree char *last = times_format_short(cause->last_seen, cells.now, cells.zone);
    g_autofree char *noted = times_format_age(MAX(0, cells.now - cause->note_at));
    const Rect inside = canvas_box(area, title, false);
    Pen pen = pen_at(inside, 0);
    pen_right(&pen, STYLE_TEXT, reason_names[cause->reason]);
    pen.end -= 2;
    pen_put(&pen, STYLE_STRONG, cause->title);
    pen = labelled(inside, 1, "suspect");
    leads_draw(&((const Causes *)view)->leads, view, cause, &pen);
    pen = labelled(inside, 2, "thrown");
    pen_put(&pen, STYLE_TEXT, cause->exception ? cause->exception : "-");
    if (cause->frame && *cause->frame)
        pen_printf(&pen, STYLE_QUIET, " at %s", cause->frame);
    pen = labelled(inside, 3, "when");
    pen_fact(&pen, "first seen", STYLE_TEXT, first);
    pen_fact(&pen, "last seen", STYLE_TEXT, last);
    if (cause->arriving)
        pen_fact(&pen, NULL, STYLE_WARN, "still arriving");
    if (cause->flags)
        pen_put(&pen, STYLE_WARN, cause->flags);
    pen = labelled(inside, 4, "route");
    pen_fact(&pen, NULL, STYLE_TEXT, pulse);
    if (cause->team)
        pen_fact(&pen, "team", STYLE_TEXT, cause->team);
    pen = labelled(inside, 5, "owner");
    pen_fact(&pen, NULL, STYLE_TEXT, cause->owner ? cause->owner : "none");
    count_fact(&pen, "unowned", cause->unowned);
    count_fact(&pen, "held", cause->held);
    count_fact(&pen, "parked", cause->parked);
    if (*cause->links)
        pen_fact(&pen, "link", STYLE_TEXT, *cause->links);
    pen = labelled(inside, 6, "note");
    if (cause->note)
        pen_printf(&pen, STYLE_QUIET, "%s, %s ago: ", cause->note_by, noted);
    pen_put(&pen, STYLE_TEXT, cause->note ? cause->note : "-");
}

static void draw(View *view, Rect area)
{
    const Row *row = table_current(view->table);
    if (row && by_cause(view) && area.height >= HEIGHT_FOR_DETAIL)
        draw_detail(view, cause_row_of(row), rect_take_bottom(&area, DETAIL_HEIGHT));
    view_draw_table(view, area, true);
}

/* The marked causes or the cursor's row; if `narrowed`, only the entries that the filter counts. */
static char *selected(const View *view, bool narrowed)
{
    const Marks *marks = &((const Causes *)view)->marks;
    const Row *row = table_current(view->table);
    g_autofree char *filter = narrowed ? filter_to_string(view->filter) : NULL;
    g_autofree char *term = marks_any(marks) ? marks_term(marks, "cause")
                            : by_cause(view)
                                ? g_strdup_printf("cause:%" G_GINT64_FORMAT, cause_row_of(row)->id)
                                : g_strdup(cause_group_of(row)->term);
    return g_strchomp(g_strconcat(term, " ", filter, NULL));
}

static void mark_all(View *view)
{
    Marks *marks = &((Causes *)view)->marks;
    const int count =
        (int)marks_listed(marks) < table_count(view->table) ? table_count(view->table) : 0;
    unmark(view);
    for (int i = 0; i < count; i++)
        marks_toggle(marks, cause_row_of(table_row(view->table, i))->id, NONE);
}

static bool on_incident(const View *view)
{
    const Row *row = table_current(view->table);
    return row && ((const Causes *)view)->shown == BY_INCIDENT &&
           cause_group_of(row)->began_at != NONE;
}

static bool handle(View *view, const Event *event)
{
    Causes *self = (Causes *)view;
    const Row *row = table_current(view->table);
    const Request request = event->request;
    if (request == REQUEST_GROUP) {
        const CauseGrouping last = self->has_teams ? BY_TEAM : BY_INCIDENT;
        self->wanted = self->wanted >= last ? BY_CAUSE : self->wanted + 1;
        view_reload(view, FEED_MAIN);
    } else if (row && (request == REQUEST_OPEN || request == REQUEST_ENTRIES)) {
        g_autofree char *filter = selected(view, true);
        view_open(view, request == REQUEST_OPEN && on_incident(view) ? &causes_view : &entries_view,
                  filter, NONE);
    } else if (row && request == REQUEST_SUSPECTS) {
        g_autofree char *filter = selected(view, true);
        view_open(view, &suspects_view, filter, NONE);
    } else if (row && by_cause(view) && request == REQUEST_MARK) {
        marks_toggle(&self->marks, cause_row_of(row)->id, NONE);
        table_move_to(view->table, table_cursor(view->table) + 1);
    } else if (by_cause(view) && request == REQUEST_MARK_ALL) {
        mark_all(view);
    } else if (request == REQUEST_BACK && marks_any(&self->marks)) {
        unmark(view);
    } else {
        return false;
    }
    return true;
}

static void life_hints(const View *view, Hints *hints)
{
    if (by_cause(view)) {
        hints_command(hints, "cause merge", NULL);
        hints_command(hints, "cause split", NULL);
    }
    if (by_cause(view) || ((const Causes *)view)->shown == BY_INCIDENT) {
        hints_command(hints, "cause show", "show");
        hints_command(hints, "timeline", "timeline");
        hints_command(hints, "cause link", NULL);
        hints_command(hints, "cause mute", "mute");
        hints_command(hints, "cause unmute", NULL);
        hints_command(hints, "cause fixed", "fixed");
    }
}

static void hints(const View *view, Hints *hints)
{
    const bool has_row = table_current(view->table) != NULL;
    if (has_row)
        hints_request(hints, REQUEST_OPEN, on_incident(view) ? "causes" : "entries");
    if (on_incident(view))
        hints_request(hints, REQUEST_ENTRIES, "entries");
    if (has_row)
        hints_request(hints, REQUEST_SUSPECTS, "why");
    hints_request(hints, REQUEST_GROUP, "group");
    if (has_row) {
        hints_command(hints, "suspects", NULL);
        triage_hints(hints);
        hints_request(hints, REQUEST_FILTER, "filter");
        life_hints(view, hints);
        hints_command(hints, "edit", "edit");
        triage_rare_hints(hints);
    }
    if (has_row && by_cause(view)) {
        hints_command(hints, "classify", "classify");
        hints_request(hints, REQUEST_MARK, "mark");
        hints_request(hints, REQUEST_MARK_ALL, NULL);
    }
    if (marks_any(&((const Causes *)view)->marks))
        hints_request(hints, REQUEST_BACK, "unmark");
    hints_command(hints, "undo", "undo");
}

/* For the `cause` commands. The marked causes come in the table's order, if it takes several. */
static char *cause_operands(const View *view, const Command *command)
{
    const Row *current = table_current(view->table);
    if (!by_cause(view))
        return g_strdup(cause_group_of(current)->term);
    const bool by_marks =
        marks_any(&((const Causes *)view)->marks) && g_str_has_suffix(command->operands, "...");
    GString *ids = g_string_new(NULL);
    for (int i = 0; i < table_count(view->table); i++) {
        const Row *row = table_row(view->table, i);
        if (by_marks ? is_marked(view, row) : row == current)
            g_string_append_printf(ids, "%s%" G_GINT64_FORMAT, ids->len ? " " : "",
                                   cause_row_of(row)->id);
    }
    return g_string_free(ids, FALSE);
}

/* An owner, a note and a reason belong to the cause itself, whatever the filter. */
static void subject(const View *view, const Command *command, Subject *subject)
{
    static const char *const whole[] = {"assign", "note", "classify", "timeline", NULL};
    if (g_str_has_prefix(command->name, "cause "))
        subject->operands = cause_operands(view, command);
    else
        subject->operands =
            selected(view, !by_cause(view) || !g_strv_contains(whole, command->name));
}

const ViewOps causes_view = {
    .title = "Causes",
    .size = sizeof(Causes),
    .filter = VIEW_FILTER_ENTRIES,
    .feeds[FEED_MAIN] = {.size = sizeof(Grouped),
                         .ask = ask,
                         .load = load,
                         .loaded = loaded,
                         .clear = clear_snapshot},
    .feeds[FEED_SLOW] = LEADS_FEED(ask_lead, take_lead),
    .layout = &cause_layout,
    .key = "id",
    .empty =
        "Nothing is failing\nA cause shows here while it has entries in the backlog. Filter by state:any to see past ones.",
    .export = "causes",
    .init = init,
    .clear = clear,
    .filtered = unmark,
    .draw = draw,
    .summary = summary,
    .handle = handle,
    .hints = hints,
    .subject = subject,
    .changed = unmark,
};
