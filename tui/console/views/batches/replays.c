/* Replays: the batches, live ones first, over a preview of the one under the cursor. */
#include "batch_panels.h"
#include "ward/console/registry.h"
#include "ward/report/batch/batch_report.h"

enum { MORE_BATCHES = 200, MARGIN = 60 };

typedef struct {
    View view;
    int extra; /* batches to list besides the first MORE_BATCHES, once the cursor has gone far */
    int overshoot; /* steps past the last, taken when more come */
    bool unfolded;
} Replays;

typedef struct {
    Snapshot snapshot;
    int limit;
    bool folded;
} BatchList;

static bool is_cut(const View *view)
{
    const BatchList *list = (const BatchList *)view->snapshots[FEED_MAIN];
    return list && (int)list->snapshot.rows->len == list->limit;
}

/* `past` is how far a move has just gone beyond the list. Near its end, asks for a longer one. */
static void settle_cursor(Replays *self, int past)
{
    View *view = &self->view;
    const int wanted = table_cursor(view->table) + self->overshoot + past;
    table_move_to(view->table, wanted);
    self->overshoot = is_cut(view) ? MAX(0, wanted - table_cursor(view->table)) : 0;
    if (is_cut(view) && wanted > 0 && table_count(view->table) - wanted < MARGIN &&
        self->extra < ((const BatchList *)view->snapshots[FEED_MAIN])->limit) {
        self->extra += MORE_BATCHES;
        view_reload(view, FEED_MAIN);
    }
}

/* A filter looks through every batch. */
static bool is_folded(const View *view)
{
    return !((const Replays *)view)->unfolded && view->filter->terms->len == 0;
}

/* The hospital chooses by requester, and the table looks for the other words in its cells. */
static void filtered(View *view)
{
    g_autoptr(GString) words = g_string_new(NULL);
    for (guint i = 0; i < view->filter->terms->len; i++) {
        const FilterTerm *term = filter_term(view->filter, i);
        for (guint n = 0; n < term->values->len; n++) {
            if (term->kind == TERM_TEXT)
                g_string_append_printf(words, "%s ", filter_value(term, n)->text);
            else if (term->kind == TERM_ID)
                g_string_append_printf(words, "%" G_GINT64_FORMAT " ", filter_value(term, n)->id);
        }
    }
    const CellContext cells = view_cells(view);
    table_set_search(view->table, words->str, &cells);
}

static bool ask(View *view, Snapshot *snapshot)
{
    ((BatchList *)snapshot)->folded = is_folded(view);
    ((BatchList *)snapshot)->limit = MORE_BATCHES + ((Replays *)view)->extra;
    return true;
}

static const BatchRow *current(const View *view)
{
    return batch_row_of(table_current(view->table));
}

static bool load(Snapshot *snapshot, Hospital *hospital, GError **error)
{
    const BatchList *list = (BatchList *)snapshot;
    snapshot->rows = batches_find(hospital, snapshot->filter, list->folded, list->limit, error);
    if (snapshot->rows && snapshot->filter->terms->len > 0)
        snapshot->emptied =
            g_strdup(snapshot->rows->len == 0 ? "actor: matches the requester of no batch"
                                              : "its words are in no row");
    return snapshot->rows != NULL;
}

static bool ask_preview(View *view, Snapshot *snapshot)
{
    snapshot->id = current(view) ? current(view)->id : NONE;
    return snapshot->id != NONE;
}

static void draw(View *view, Rect area)
{
    const BatchRow *batch = current(view);
    if (!batch) {
        view_draw_table(view, area, true);
        return;
    }
    const int list = MIN(table_count(view->table) + 1, MAX(area.height / 3, area.height - 20));
    view_draw_table(view, rect_take_top(&area, list), true);

    BatchRow shown = *batch; /* borrows; a row of the list has no causes or stake */
    BatchSheet sheet = {.batch = &shown, .cells = view_cells(view)};
    const BatchSnapshot *preview = (const BatchSnapshot *)view->snapshots[FEED_DETAIL];
    if (preview && preview->batch->id == batch->id) {
        shown.by_cause = preview->batch->by_cause;
        shown.stake = preview->batch->stake;
        sheet.checks = preview->snapshot.rows;
        sheet.evidence = preview->evidence;
    }
    batch_draw(&sheet, &area);
}

static void summary(const View *view, Pen *pen)
{
    g_autofree char *count = text_plural(table_count(view->table), "batch", "batches");
    pen_right(pen, STYLE_QUIET, is_cut(view) ? " of the latest" : NULL);
    pen_right(pen, STYLE_QUIET, count);
    const HospitalInfo *info = view_hospital(view);
    if (info)
        pen_right(pen, info->automatic ? STYLE_QUIET : STYLE_WARN,
                  info->automatic ? "automatic replay is on   " : "automatic replay is OFF   ");
}

static bool handle(View *view, const Event *event)
{
    const BatchRow *before = current(view);
    if (!table_is_step(event->request))
        ((Replays *)view)->overshoot = 0;
    switch (event->request) {
    case REQUEST_OPEN:
        if (before)
            view_open(view, &batch_view, NULL, before->id);
        return true;
    case REQUEST_ENTRIES:
        batch_open_entries(view, before);
        return true;
    case REQUEST_FOLD:
        ((Replays *)view)->unfolded = !((Replays *)view)->unfolded;
        view_reload(view, FEED_MAIN);
        return true;
    case REQUEST_AUTOMATIC:
        view_run(view, "automatic");
        return true;
    default:
        if (table_is_step(event->request))
            settle_cursor((Replays *)view, table_step(view->table, event->request));
        else if (!table_handle(view->table, event))
            return false;
        view_reload(view, FEED_DETAIL);
        return true;
    }
}

static void hints(const View *view, Hints *hints)
{
    const HospitalInfo *info = view_hospital(view);
    if (current(view))
        hints_request(hints, REQUEST_OPEN, "open");
    batch_hints(view, current(view), hints);
    if (view->filter->terms->len == 0)
        hints_request(hints, REQUEST_FOLD, is_folded(view) ? "unfold" : "fold");
    if (info && view_allows(view, "automatic"))
        hints_request(hints, REQUEST_AUTOMATIC,
                      info->automatic ? "stop automatic" : "start automatic");
}

static void subject(const View *view, const Command *command, Subject *subject)
{
    batch_subject(current(view), command, subject);
}

static void loaded(View *view)
{
    if (((Replays *)view)->overshoot)
        settle_cursor((Replays *)view, 0);
    if (!view->snapshots[FEED_DETAIL])
        view_reload(view, FEED_DETAIL);
}

const ViewOps replays_view = {
    .title = "Replays",
    .size = sizeof(Replays),
    .filter = VIEW_FILTER_AUDIT,
    .feeds[FEED_MAIN] = {.size = sizeof(BatchList), .ask = ask, .load = load, .loaded = loaded},
    .feeds[FEED_DETAIL] = {.size = sizeof(BatchSnapshot),
                           .ask = ask_preview,
                           .load = batch_snapshot_load,
                           .clear = batch_snapshot_clear},
    .layout = &batch_layout,
    .key = "id",
    .empty = "No replay has been asked for yet\n"
             "In Causes or Entries, ask to replay what is ready to go again.",
    .filtered = filtered,
    .draw = draw,
    .summary = summary,
    .handle = handle,
    .hints = hints,
    .subject = subject,
};
