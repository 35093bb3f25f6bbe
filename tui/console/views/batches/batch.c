/* One batch: is this safe to approve, and how is it going? */
#include "batch_panels.h"
#include "ward/console/registry.h"
#include "ward/report/batch/batch_report.h"
#include "ward/store/triage/edits.h"

#include <inttypes.h>

typedef struct {
    View view;
    Spots *spots;
    Pager *edits;
} BatchView;

static const BatchSnapshot *latest(const View *view)
{
    return (const BatchSnapshot *)view->snapshots[FEED_MAIN];
}

static const BatchRow *batch_of(const View *view)
{
    return latest(view) ? latest(view)->batch : NULL;
}

static bool has_edits(const View *view)
{
    return batch_of(view) && batch_of(view)->editors && batch_of(view)->editors[0];
}

/* A batch's edits are frozen with its plan, so they load once. */
static bool ask_edits(View *view, Snapshot *snapshot G_GNUC_UNUSED)
{
    return has_edits(view) && !view->snapshots[FEED_DETAIL];
}

static bool load_edits(Snapshot *snapshot, Hospital *hospital, GError **error)
{
    snapshot->rows = rows_new();
    if (!SET_HAS(hospital_roles(hospital), ROLE_OPERATOR)) {
        lines_add(snapshot->rows, TONE_QUIET, "Only an operator or approver may read payloads.");
        return true;
    }
    g_autoptr(GArray) ids = edits_of_batch(hospital, snapshot->id, error);
    g_autoptr(BatchRow) batch = ids ? batches_get(hospital, snapshot->id, error) : NULL;
    return batch && batch_report_edits(snapshot->rows, hospital, ids, batch->entries, true, error);
}

static void edits_loaded(View *view)
{
    pager_set_lines(((BatchView *)view)->edits, view->snapshots[FEED_DETAIL]->rows);
}

static void init(View *view)
{
    ((BatchView *)view)->spots = spots_new();
    ((BatchView *)view)->edits = pager_new();
}

static void clear(View *view)
{
    spots_free(((BatchView *)view)->spots);
    pager_free(((BatchView *)view)->edits);
}

static BatchSheet sheet_of(const View *view)
{
    const BatchSnapshot *snapshot = latest(view);
    return (BatchSheet){snapshot->batch, snapshot->snapshot.rows, snapshot->evidence,
                        view_cells(view), ((const BatchView *)view)->spots};
}

static void draw_edits(BatchView *self, Rect area)
{
    const bool focused = spots_add(self->spots, (Spot){PANEL_EDITS, "edits", NULL, NONE, area});
    const Rect inside = canvas_box(area, focused ? "> Edits" : "Edits", focused);
    const GError *error = self->view.errors[FEED_DETAIL];
    if (self->view.snapshots[FEED_DETAIL])
        pager_draw(self->edits, inside);
    else
        canvas_notice(inside, error ? error->message : "Loading");
}

static void draw_panels(View *view, Rect area)
{
    const BatchSheet sheet = sheet_of(view);
    const int thirds = spots_is_in(sheet.spots, PANEL_EDITS) ? 2 : 1;
    const int kept = has_edits(view) ? area.height * thirds / 3 : 0;
    area.height -= kept;
    batch_draw(&sheet, &area);
    area.height += kept;
    if (has_edits(view))
        draw_edits((BatchView *)view, area);
}

static void draw(View *view, Rect area)
{
    spots_draw(((BatchView *)view)->spots, view, area, draw_panels);
}

/* The check that is `step` places from the cursor's, which may be out of sight; or NULL. */
static const CheckRow *check_near(const View *view, int step)
{
    const Spot *spot = spots_current(((const BatchView *)view)->spots);
    if (!spot || spot->panel != PANEL_CHECKS)
        return NULL;
    const Rows *checks = latest(view)->snapshot.rows;
    const int64_t index = spot->item + step;
    return index >= 0 && index < checks->len ? check_row_at(checks, (guint)index) : NULL;
}

static bool can_include(const View *view)
{
    const CheckRow *check = check_near(view, 0);
    return check && check->verdict == VERDICT_OUT && view_allows(view, "replay") &&
           g_strv_contains(includable_checks, check->name);
}

static bool include(View *view)
{
    if (!can_include(view))
        return false;
    const char *name = check_near(view, 0)->name;
    view_run(view, "replay batch:%" PRId64 " check:%s --include %s", view->id, name, name);
    return true;
}

static void open_spot(BatchView *self, const Spot *spot)
{
    View *view = &self->view;
    if (spot->filter) {
        view_open(view, &entries_view, spot->filter, NONE);
    } else if (spot->panel == PANEL_CHECKS) {
        view_say(view, TONE_QUIET, "this check names no entries");
    } else if (spot->panel == PANEL_PLAN) {
        const BatchSheet sheet = sheet_of(view);
        g_autofree char *title = batch_report_title(sheet.batch, &sheet.cells);
        g_autoptr(Page) page = batch_page(&sheet);
        view_open_page(view, title, page);
    } else if (view->snapshots[FEED_DETAIL]) {
        g_autoptr(Page) page = page_new();
        page_add_lines(page, view->snapshots[FEED_DETAIL]->rows);
        view_open_page(view, "Edits", page);
    }
}

/* Moves within the checks and the edits, which scroll. */
static bool scroll(BatchView *self, const Event *event)
{
    const bool is_step = event->request == REQUEST_UP || event->request == REQUEST_DOWN;
    const CheckRow *check =
        is_step ? check_near(&self->view, event->request == REQUEST_UP ? -1 : 1) : NULL;
    if (!check)
        return spots_is_in(self->spots, PANEL_EDITS) && pager_handle(self->edits, event);
    g_autofree char *key = batch_check_key(check);
    spots_move_to(self->spots, PANEL_CHECKS, key);
    return true;
}

static bool handle(View *view, const Event *event)
{
    BatchView *self = (BatchView *)view;
    if (!latest(view))
        return false;
    switch (scroll(self, event) ? REQUEST_NONE : spots_handle(self->spots, event)) {
    case REQUEST_NONE:
        return true;
    case REQUEST_OPEN:
        if (spots_current(self->spots))
            open_spot(self, spots_current(self->spots));
        return true;
    case REQUEST_ENTRIES:
        batch_open_entries(view, batch_of(view));
        return true;
    case REQUEST_INCLUDE:
        return include(view);
    default:
        return false;
    }
}

static void hints(const View *view, Hints *hints)
{
    const Spot *spot = spots_current(((const BatchView *)view)->spots);
    if (can_include(view))
        hints_request(hints, REQUEST_INCLUDE, "include them");
    if (spot && spot->filter)
        hints_request(hints, REQUEST_OPEN, "list them");
    batch_hints(view, batch_of(view), hints);
    if (spot && spot->panel != PANEL_CHECKS)
        hints_request(hints, REQUEST_OPEN, "read all");
    hints_request(hints, REQUEST_NEXT_PANEL, "next panel");
}

static void subject(const View *view, const Command *command, Subject *subject)
{
    batch_subject(batch_of(view), command, subject);
}

const ViewOps batch_view = {
    .title = "Batch",
    .tab = &replays_view,
    .size = sizeof(BatchView),
    .feeds[FEED_MAIN] = {.size = sizeof(BatchSnapshot),
                         .load = batch_snapshot_load,
                         .clear = batch_snapshot_clear},
    .feeds[FEED_DETAIL] = {.ask = ask_edits, .load = load_edits, .loaded = edits_loaded},
    .init = init,
    .clear = clear,
    .draw = draw,
    .handle = handle,
    .hints = hints,
    .subject = subject,
};
