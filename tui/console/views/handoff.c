/* Handoff: what must the next shift know? The giver's report, the shift so far, and past ones. */
#include "ward/store/handoff/handoff.h"

#include "ward/console/registry.h"
#include "ward/core/text.h"
#include "ward/report/handoff/handoff_page.h"
#include "ward/report/lists.h"

#include <inttypes.h>

enum { LONGEST_NAME = 20 };

typedef enum { PART_RECEIVED, PART_SHIFT, PART_PAST, PART_COUNT } Part;

typedef struct {
    View view;
    Pager *report;
    Rect fitted; /* what the report was laid out for; empty when it is out of date */
    Part part;
    Rect tabs[PART_COUNT]; /* as last drawn */
} HandoffView;

/* Its rows are the past handoffs. */
typedef struct {
    Snapshot snapshot;
    Handoff *handoff;  /* the shift so far, or the one that the view was opened on */
    Handoff *received; /* may be NULL */
} HandoffSnapshot;

static const HandoffSnapshot *latest(const View *view)
{
    return (const HandoffSnapshot *)view->snapshots[FEED_MAIN];
}

/* A filter asks for a part of the shift, which a frozen report cannot give. */
static bool has_part(const View *view, Part part)
{
    if (part == PART_RECEIVED)
        return latest(view) && latest(view)->received && !*view->filter_text;
    return part == PART_SHIFT || (view->table && table_count(view->table) > 0);
}

static Part current_part(const View *view)
{
    const Part wanted = ((const HandoffView *)view)->part;
    return has_part(view, wanted) ? wanted : PART_SHIFT;
}

static const Handoff *shown(const View *view)
{
    if (!latest(view))
        return NULL;
    return current_part(view) == PART_RECEIVED ? latest(view)->received : latest(view)->handoff;
}

static bool load_draft(Snapshot *snapshot, Hospital *hospital, GError **error)
{
    HandoffSnapshot *own = (HandoffSnapshot *)snapshot;
    own->handoff = handoff_draft(hospital, snapshot->filter, NONE, error);
    if (own->handoff && handoff_received(hospital, &own->received, error))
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
    ((HandoffView *)view)->fitted = (Rect){0};
}

static void clear_snapshot(Snapshot *snapshot)
{
    g_clear_pointer(&((HandoffSnapshot *)snapshot)->handoff, handoff_free);
    g_clear_pointer(&((HandoffSnapshot *)snapshot)->received, handoff_free);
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

static void draw_report(HandoffView *self, Rect area)
{
    if (self->fitted.width != area.width || self->fitted.height != area.height) {
        const CellContext cells = view_cells(&self->view);
        g_autoptr(Paper) paper =
            handoff_paper(shown(&self->view), &cells, &(FirstScreen){area.width, area.height});
        g_autoptr(Rows) lines = paper_lines(paper, area.width, cells.unicode);
        pager_set_lines(self->report, lines);
        self->fitted = area;
    }
    pager_draw(self->report, area);
}

static bool copy_report(View *view)
{
    if (!shown(view))
        return false;
    const CellContext cells = view_cells(view);
    g_autoptr(Paper) paper = handoff_paper(shown(view), &cells, NULL);
    g_autofree char *text = paper_markdown(paper);
    view_copy(view, text);
    return true;
}

/* One that was given */

static void draw_given(View *view, Rect area)
{
    draw_report((HandoffView *)view, canvas_box(area, "As it was given", true));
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

/* The tab */

/* The one under the cursor in the list; else the one that this login received, or NULL. */
static const Handoff *chosen(const View *view)
{
    if (current_part(view) == PART_PAST)
        return handoff_of(table_current(view->table));
    return latest(view) ? latest(view)->received : NULL;
}

static Part part_after(const View *view, Part part, int step)
{
    do
        part = (Part)(((int)part + PART_COUNT + step) % PART_COUNT);
    while (!has_part(view, part));
    return part;
}

static void show_part(HandoffView *self, Part part)
{
    self->part = part;
    self->fitted = (Rect){0};
    pager_rewind(self->report);
}

static char *part_title(const View *view, Part part)
{
    const Handoff *received = latest(view)->received;
    if (part != PART_RECEIVED)
        return g_strdup(part == PART_SHIFT ? "The shift so far" : "Past handoffs");
    g_autofree char *name = text_escape(received->giver, -1, TEXT_ONE_LINE);
    g_autofree char *giver = text_cut(name, LONGEST_NAME, glyph(GLYPH_ELLIPSIS));
    return g_strdup_printf(received->accepted_by ? "From %s" : "%s hands over to you", giver);
}

/* On a rule and not a box, which would cost the first screen a line. */
static void draw_tabs(HandoffView *self, Pen pen)
{
    pen_put(&pen, STYLE_BORDER, glyph(GLYPH_HORIZONTAL));
    for (Part part = 0; part < PART_COUNT; part++) {
        self->tabs[part] = (Rect){0};
        if (!has_part(&self->view, part))
            continue;
        g_autofree char *title = part_title(&self->view, part);
        const bool lit = part == current_part(&self->view);
        self->tabs[part] = (Rect){pen.x, pen.y, canvas_width(title) + 2, 1};
        pen_printf(&pen, lit ? STYLE_TAB : STYLE_QUIET, lit ? "[%s]" : " %s ", title);
    }
    pen_repeat(&pen, STYLE_BORDER, glyph(GLYPH_HORIZONTAL), pen_room(&pen));
}

static void draw(View *view, Rect area)
{
    HandoffView *self = (HandoffView *)view;
    draw_tabs(self, pen_at(rect_take_top(&area, 1), 0));
    if (current_part(view) == PART_PAST)
        view_draw_table(view, area, true);
    else
        draw_report(self, rect_inset(area, 1, 0));
}

static bool handle(View *view, const Event *event)
{
    HandoffView *self = (HandoffView *)view;
    const Part part = current_part(view);
    switch (event->request) {
    case REQUEST_NEXT_PANEL:
    case REQUEST_RIGHT:
        show_part(self, part_after(view, part, 1));
        return true;
    case REQUEST_PREVIOUS_PANEL:
    case REQUEST_LEFT:
        show_part(self, part_after(view, part, -1));
        return true;
    case REQUEST_CLICK:
        for (Part tab = 0; tab < PART_COUNT; tab++) {
            if (rect_contains(self->tabs[tab], event->x, event->y))
                show_part(self, tab);
        }
        return part != PART_PAST || current_part(view) != PART_PAST;
    case REQUEST_OPEN:
        if (chosen(view))
            view_open(view, &given_view, NULL, chosen(view)->id);
        return true;
    case REQUEST_COPY:
        return part != PART_PAST && copy_report(view);
    default:
        return part != PART_PAST && pager_handle(self->report, event);
    }
}

static void hints(const View *view, Hints *hints)
{
    static const char *const labels[] = {"the handoff", "the shift", "past ones"};
    const Part part = current_part(view);
    if (may_accept(view, chosen(view)))
        hints_command(hints, "handoff accept", "accept");
    if (chosen(view))
        hints_request(hints, REQUEST_OPEN, part == PART_PAST ? "read it" : NULL);
    hints_command(hints, "handoff give", "hand over");
    if (part_after(view, part, 1) != part)
        hints_request(hints, REQUEST_NEXT_PANEL, labels[part_after(view, part, 1)]);
    hints_request(hints, REQUEST_FILTER, "filter");
    hints_request(hints, REQUEST_COPY, part == PART_PAST ? "copy" : "copy as Markdown");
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
