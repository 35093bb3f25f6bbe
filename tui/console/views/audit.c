/* Audit: who did what, when and why? It holds only the records around the cursor. */
#include "ward/store/audit/audit.h"

#include "ward/console/registry.h"
#include "ward/core/times.h"
#include "ward/report/lists.h"
#include "ward/store/scope/emptied.h"

#include <inttypes.h>

enum { REACH = 200, MARGIN = 80, LABEL_WIDTH = 10 };

/* The two ends of the audit, or the record under the cursor. */
typedef enum { ANCHOR_TOP, ANCHOR_BOTTOM, ANCHOR_CURSOR } Anchor;

typedef struct {
    View view;
    Anchor anchor;
    bool with_workers;
    bool oldest_first;
    bool is_sliding; /* more have been asked for */
    int overshoot;   /* steps past the loaded records, taken when more come; negative is up */
    Pager *detail;
} AuditView;

typedef struct {
    Snapshot snapshot;
    Id around; /* 0 for the top or the bottom */
    Anchor anchor;
    bool with_workers;
    bool oldest_first;
    bool more_above;
    bool more_below;
} AuditSnapshot;

static const AuditRow *current(const View *view)
{
    return audit_row_of(table_current(view->table));
}

static bool ask(View *view, Snapshot *snapshot)
{
    const AuditView *self = (AuditView *)view;
    AuditSnapshot *own = (AuditSnapshot *)snapshot;
    own->around = self->anchor == ANCHOR_CURSOR && current(view) ? current(view)->id : 0;
    own->anchor = self->anchor;
    own->with_workers = self->with_workers;
    own->oldest_first = self->oldest_first;
    return true;
}

static int lowest_id_first(gconstpointer first, gconstpointer second)
{
    const Id a = (*(AuditRow *const *)first)->id;
    const Id b = (*(AuditRow *const *)second)->id;
    return (a > b) - (a < b);
}

static bool load_side(AuditSnapshot *own, Hospital *hospital, bool newer, GError **error)
{
    const AuditQuery query = {own->snapshot.filter, !own->with_workers, own->around, !newer, newer};
    Rows *rows = audit_page(hospital, &query, REACH, error);
    if (!rows)
        return false;
    *(newer == own->oldest_first ? &own->more_below : &own->more_above) = rows->len == REACH;
    g_ptr_array_extend_and_steal(own->snapshot.rows, rows);
    return true;
}

static bool load(Snapshot *snapshot, Hospital *hospital, GError **error)
{
    AuditSnapshot *own = (AuditSnapshot *)snapshot;
    const bool from_oldest = (own->anchor == ANCHOR_BOTTOM) != own->oldest_first;
    snapshot->rows = rows_new();
    if ((own->around || from_oldest) && !load_side(own, hospital, true, error))
        return false;
    if ((own->around || !from_oldest) && !load_side(own, hospital, false, error))
        return false;
    if (own->oldest_first)
        g_ptr_array_sort(snapshot->rows, lowest_id_first);
    return snapshot->rows->len > 0 ||
           emptied_audit(hospital, snapshot->filter, !own->with_workers, &snapshot->emptied, error);
}

/* `past` is how far a move has just gone beyond the loaded records. Near their edge, loads more. */
static void settle_cursor(AuditView *self, int past)
{
    View *view = &self->view;
    const AuditSnapshot *snapshot = (const AuditSnapshot *)view->snapshots[FEED_MAIN];
    const int wanted = table_cursor(view->table) + self->overshoot + past;
    table_move_to(view->table, wanted);
    const int cursor = table_cursor(view->table);
    self->overshoot =
        (wanted > cursor ? snapshot->more_below : snapshot->more_above) ? wanted - cursor : 0;
    if (!self->is_sliding &&
        ((snapshot->more_above && cursor < MARGIN) ||
         (snapshot->more_below && table_count(view->table) - cursor < MARGIN))) {
        self->is_sliding = true;
        view_reload(view, FEED_MAIN);
    }
}

/* Until the person moves, the cursor follows the end that they asked for. */
static void loaded(View *view)
{
    AuditView *self = (AuditView *)view;
    table_show_order(view->table, "at", !self->oldest_first);
    self->is_sliding = false;
    if (self->anchor == ANCHOR_CURSOR) {
        settle_cursor(self, 0);
    } else {
        self->overshoot = 0;
        table_move_to(view->table, self->anchor == ANCHOR_TOP ? 0 : G_MAXINT);
    }
}

static void go_to(View *view, Anchor anchor)
{
    ((AuditView *)view)->anchor = anchor;
    view_reload(view, FEED_MAIN);
}

static void filtered(View *view)
{
    ((AuditView *)view)->anchor = ANCHOR_TOP;
}

static Style cell_style(const View *view G_GNUC_UNUSED, const Row *row, const Column *column,
                        Style usual)
{
    if (audit_row_of(row)->automatic || g_str_equal(column->field, "summary"))
        return STYLE_QUIET;
    return g_str_equal(column->field, "action") ? STYLE_ACCENT : usual;
}

static void init(View *view)
{
    ((AuditView *)view)->detail = pager_new();
    table_decorate(view->table, (TableDecor){.style = cell_style});
}

static void clear(View *view)
{
    pager_free(((AuditView *)view)->detail);
}

/* A check that an approver saw reads as it did on their screen. */
static void describe_item(Page *page, const char *label, const json_t *item)
{
    const char *verdict = json_string_value(json_object_get(item, "verdict"));
    const char *sentence = json_string_value(json_object_get(item, "sentence"));
    g_autofree char *json = json_dumps(item, JSON_ENCODE_ANY);
    page_label(page, label, LABEL_WIDTH);
    if (verdict && sentence)
        page_printf(page, style_of_word(verdict), "%-5s %s\n", verdict, sentence);
    else
        page_printf(page, STYLE_TEXT, "%s\n",
                    json_is_string(item) ? json_string_value(item) : json);
}

static void describe_value(Page *page, const char *name, const json_t *value)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        describe_item(page, i == 0 ? name : "", json_array_get(value, i));
    if (!json_is_array(value) && !json_is_null(value))
        describe_item(page, name, value);
}

static Page *describe(const View *view, const AuditRow *record)
{
    g_autofree char *at = times_format_full(record->at, view_cells(view).zone);
    g_autofree char *entries = text_plural(record->entries, "entry", "entries");
    Page *page = page_new();
    page_printf(page, STYLE_STRONG, "%s: %s", record->actor, record->action);
    if (record->entries > 0)
        page_printf(page, STYLE_TEXT, ", %s", entries);
    if (record->batch != NONE)
        page_printf(page, STYLE_TEXT, ", batch %" PRId64, record->batch);
    page_printf(page, STYLE_QUIET, "  %s\n", at);
    if (record->why) {
        page_label(page, "why", LABEL_WIDTH);
        page_printf(page, STYLE_TEXT, "%s\n", record->why);
    }
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(record->detail, name, value) describe_value(page, name, value);
    return page;
}

static char *title_of(const AuditRow *record)
{
    return g_strdup_printf("Record %" PRId64, record->id);
}

static void draw(View *view, Rect area)
{
    Pager *detail = ((AuditView *)view)->detail;
    if (current(view)) {
        g_autofree char *title = title_of(current(view));
        g_autoptr(Page) page = describe(view, current(view));
        pager_set_page(detail, page);
        pager_draw(detail,
                   canvas_box(rect_take_bottom(&area, MAX(6, area.height / 4)), title, false));
    }
    view_draw_table(view, area, true);
}

static void summary(const View *view, Pen *pen)
{
    const AuditSnapshot *snapshot = (const AuditSnapshot *)view->snapshots[FEED_MAIN];
    g_autofree char *count = text_plural(table_count(view->table), "record", "records");
    pen_right(pen, STYLE_QUIET, snapshot->with_workers ? " by people and workers" : " by people");
    pen_right(pen, STYLE_QUIET, snapshot->more_above || snapshot->more_below ? "records" : count);
}

static void read_record(View *view, const AuditRow *record)
{
    g_autofree char *title = title_of(record);
    g_autoptr(Page) page = describe(view, record);
    view_open_page(view, title, page);
}

/* A step of a whole batch counts its entries, as an export does, but does not list them. */
static bool lists_entries(const AuditRow *record)
{
    static const char *const counting[] = {"approve", "self-approve", "countersign",
                                           "pass",    "export",       NULL};
    return record->entries > 0 && !g_strv_contains(counting, record->action);
}

static void open_record(View *view, const AuditRow *record)
{
    g_autofree char *filter = g_strdup_printf("audit:%" PRId64, record->id);
    if (lists_entries(record))
        view_open(view, &entries_view, filter, NONE);
    else if (record->batch != NONE)
        view_open(view, &batch_view, NULL, record->batch);
    else
        read_record(view, record);
}

static bool move(View *view, const Event *event)
{
    AuditView *self = (AuditView *)view;
    const bool is_step = table_is_step(event->request);
    if (!current(view) || (!is_step && !table_handle(view->table, event)))
        return false;
    self->anchor = ANCHOR_CURSOR;
    self->overshoot = is_step ? self->overshoot : 0;
    settle_cursor(self, is_step ? table_step(view->table, event->request) : 0);
    return true;
}

static bool handle(View *view, const Event *event)
{
    AuditView *self = (AuditView *)view;
    switch (event->request) {
    case REQUEST_OPEN:
        if (current(view))
            open_record(view, current(view));
        return true;
    case REQUEST_FIRST:
    case REQUEST_LAST:
        go_to(view, event->request == REQUEST_FIRST ? ANCHOR_TOP : ANCHOR_BOTTOM);
        return true;
    case REQUEST_SORT:
    case REQUEST_INVERT:
        self->oldest_first = !self->oldest_first;
        go_to(view, ANCHOR_TOP);
        return true;
    case REQUEST_WORKERS:
        self->with_workers = !self->with_workers;
        go_to(view, self->anchor);
        return true;
    default:
        return move(view, event);
    }
}

static void hints(const View *view, Hints *hints)
{
    const AuditRow *record = current(view);
    if (record)
        hints_request(hints, REQUEST_OPEN,
                      lists_entries(record)   ? "entries"
                      : record->batch != NONE ? "batch"
                                              : "read");
    hints_request(hints, REQUEST_WORKERS,
                  ((const AuditView *)view)->with_workers ? "people only" : "workers too");
    hints_request(hints, REQUEST_FILTER, "filter");
    hints_command(hints, "audit verify", "verify");
}

const ViewOps audit_view = {
    .title = "Audit",
    .size = sizeof(AuditView),
    .filter = VIEW_FILTER_AUDIT,
    .feeds[FEED_MAIN] = {.size = sizeof(AuditSnapshot), .ask = ask, .load = load, .loaded = loaded},
    .layout = &audit_layout,
    .key = "id",
    .empty =
        "No one has changed anything yet\nEvery change will be listed here, with who made it and why.",
    .export = "audit list",
    .init = init,
    .clear = clear,
    .filtered = filtered,
    .draw = draw,
    .summary = summary,
    .handle = handle,
    .hints = hints,
};
