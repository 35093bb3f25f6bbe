/* Handoff: what must the next shift know? The shift so far, over the handoffs that were given. */
#include "ward/store/handoff/handoff.h"

#include "ward/console/registry.h"
#include "ward/core/text.h"
#include "ward/report/handoff/handoff_page.h"
#include "ward/report/lists.h"

#include <inttypes.h>

typedef struct {
    View view;
    Pager *report;
    int width; /* that the report was laid out for; 0 when it is out of date */
    Rect box;  /* of the report, as last drawn */
    bool in_list;
} HandoffView;

/* Its rows are the past handoffs. */
typedef struct {
    Snapshot snapshot;
    Handoff *handoff;
} HandoffSnapshot;

static const Handoff *shown(const View *view)
{
    const HandoffSnapshot *snapshot = (const HandoffSnapshot *)view->snapshots[FEED_MAIN];
    return snapshot ? snapshot->handoff : NULL;
}

static bool load_draft(Snapshot *snapshot, Hospital *hospital, GError **error)
{
    HandoffSnapshot *own = (HandoffSnapshot *)snapshot;
    own->handoff = handoff_draft(hospital, snapshot->filter, NONE, error);
    if (own->handoff)
        snapshot->rows = handoff_list(hospital, error);
    return snapshot->rows != NULL;
}

static bool load_given(Snapshot *snapshot, Hospital *hospital, GError **error)
{
    HandoffSnapshot *own = (HandoffSnapshot *)snapshot;
    own->handoff = handoff_get(hospital, snapshot->id, error);
    return own->handoff != NULL;
}

static void loaded(View *view)
{
    ((HandoffView *)view)->width = 0;
}

static void clear_snapshot(Snapshot *snapshot)
{
    g_clear_pointer(&((HandoffSnapshot *)snapshot)->handoff, handoff_free);
}

static void init(View *view)
{
    ((HandoffView *)view)->report = pager_new();
}

static void clear(View *view)
{
    pager_free(((HandoffView *)view)->report);
}

static bool may_accept(const View *view, const Handoff *handoff)
{
    const HospitalInfo *info = view_hospital(view);
    return handoff && info && !handoff->accepted_by &&
           g_strcmp0(handoff->giver, info->login) != 0 &&
           (!handoff->recipient || g_str_equal(handoff->recipient, info->login));
}

static void draw_report(HandoffView *self, Rect area, const char *title)
{
    const Rect inside = canvas_box(area, title, !self->in_list);
    if (self->width != inside.width) {
        const CellContext cells = view_cells(&self->view);
        g_autoptr(Rows) lines = handoff_page_lines(shown(&self->view), &cells, inside.width);
        pager_set_lines(self->report, lines);
        self->width = inside.width;
    }
    self->box = area;
    pager_draw(self->report, inside);
}

static bool copy_report(View *view)
{
    const CellContext cells = view_cells(view);
    g_autofree char *text = shown(view) ? handoff_page_markdown(shown(view), &cells) : NULL;
    if (text)
        view_copy(view, text);
    return text != NULL;
}

/* One that was given */

static void draw_given(View *view, Rect area)
{
    draw_report((HandoffView *)view, area, "As it was given");
}

static bool handle_given(View *view, const Event *event)
{
    return event->request == REQUEST_COPY && copy_report(view);
}

static void hint_given(const View *view, Hints *hints)
{
    if (may_accept(view, shown(view)))
        hints_command(hints, "handoff accept", "accept");
    hints_request(hints, REQUEST_COPY, "copy as Markdown");
}

static void given_subject(const View *view, const Command *command, Subject *subject)
{
    if (g_str_equal(command->name, "handoff accept"))
        subject->operands = g_strdup_printf("%" PRId64, view->id);
}

static Pager *given_pager(const View *view)
{
    return ((const HandoffView *)view)->report;
}

static const ViewOps given_view = {
    .title = "Handoff",
    .tab = &handoff_view,
    .size = sizeof(HandoffView),
    .feeds[FEED_MAIN] = {.size = sizeof(HandoffSnapshot),
                         .every = 3 * G_TIME_SPAN_SECOND,
                         .load = load_given,
                         .loaded = loaded,
                         .clear = clear_snapshot},
    .init = init,
    .clear = clear,
    .draw = draw_given,
    .handle = handle_given,
    .hints = hint_given,
    .subject = given_subject,
    .pager = given_pager,
};

/* The shift so far */

/* The one under the cursor in the list; else the one that waits for this login, or NULL. */
static const Handoff *chosen(const View *view)
{
    if (((const HandoffView *)view)->in_list)
        return handoff_of(table_current(view->table));
    const Status *status = view_status(view);
    for (int i = 0; status && i < table_count(view->table); i++) {
        const Handoff *handoff = handoff_of(table_row(view->table, i));
        if (handoff->id == status->handoff && may_accept(view, handoff))
            return handoff;
    }
    return NULL;
}

static void draw_waiting(const Handoff *handoff, Rect *area)
{
    g_autofree char *title = g_strdup_printf(" %s hands over to you ", handoff->giver);
    g_autofree char *text = text_escape(handoff->message, -1, TEXT_ONE_LINE);
    g_auto(GStrv) lines = text_wrap(text, MAX(2, area->width - 4));
    const int height = MIN((int)g_strv_length(lines), MAX(1, area->height / 4));
    const Rect box = rect_take_top(area, height + 2);
    const Rect inside = canvas_box(box, NULL, false);
    Pen border = canvas_box_pen(box);
    pen_put(&border, STYLE_WARN, title);
    for (int i = 0; i < height; i++) {
        Pen message = pen_at(inside, i);
        /* The last line takes the rest, so that an ellipsis shows a cut. */
        g_autofree char *line = i + 1 < height ? g_strdup(lines[i]) : g_strjoinv(" ", lines + i);
        pen_put(&message, STYLE_STRONG, line);
    }
}

static void draw(View *view, Rect area)
{
    HandoffView *self = (HandoffView *)view;
    const int count = table_count(view->table);
    if (count > 0) {
        const Rect box =
            rect_take_bottom(&area, MIN(count, area.height / (self->in_list ? 2 : 8)) + 3);
        view_draw_table(view, rect_inset(canvas_box(box, "Past handoffs", self->in_list), -1, 0),
                        self->in_list);
    }
    if (!self->in_list && chosen(view))
        draw_waiting(chosen(view), &area);
    draw_report(self, area, "The shift so far");
}

static bool handle(View *view, const Event *event)
{
    HandoffView *self = (HandoffView *)view;
    const bool has_list = table_count(view->table) > 0;
    switch (event->request) {
    case REQUEST_NEXT_PANEL:
    case REQUEST_PREVIOUS_PANEL:
        self->in_list = has_list && !self->in_list;
        return true;
    case REQUEST_CLICK:
        self->in_list = has_list && event->y >= self->box.y + self->box.height;
        return !self->in_list;
    case REQUEST_OPEN:
        if (chosen(view))
            view_open(view, &given_view, NULL, chosen(view)->id);
        return true;
    case REQUEST_COPY:
        return !self->in_list && copy_report(view);
    default:
        return !self->in_list && pager_handle(self->report, event);
    }
}

static void hints(const View *view, Hints *hints)
{
    const bool in_list = ((const HandoffView *)view)->in_list;
    if (chosen(view))
        hints_request(hints, REQUEST_OPEN, "read it");
    if (may_accept(view, chosen(view)))
        hints_command(hints, "handoff accept", "accept");
    hints_command(hints, "handoff give", "hand over");
    if (table_count(view->table) > 0)
        hints_request(hints, REQUEST_NEXT_PANEL, in_list ? "report" : "past ones");
    hints_request(hints, REQUEST_FILTER, "scope");
    hints_request(hints, REQUEST_COPY, in_list ? "copy" : "copy as Markdown");
    hints_request(hints, REQUEST_MINE, NULL);
}

static void subject(const View *view, const Command *command, Subject *subject)
{
    if (g_str_equal(command->name, "handoff accept") && chosen(view))
        subject->operands = g_strdup_printf("%" PRId64, chosen(view)->id);
    else if (g_str_equal(command->name, "handoff give") && *view->filter_text)
        subject->operands = g_strdup(view->filter_text);
}

const ViewOps handoff_view = {
    .title = "Handoff",
    .size = sizeof(HandoffView),
    .filter = VIEW_FILTER_ENTRIES,
    .feeds[FEED_MAIN] = {.size = sizeof(HandoffSnapshot),
                         .every = 2 * G_TIME_SPAN_SECOND,
                         .load = load_draft,
                         .loaded = loaded,
                         .clear = clear_snapshot},
    .layout = &handoff_layout,
    .key = "id",
    .init = init,
    .clear = clear,
    .draw = draw,
    .handle = handle,
    .hints = hints,
    .subject = subject,
};
