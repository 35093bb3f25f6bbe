/* Who, and how much? Entries counted and summed by their fields. */
#include "ward/store/fields/breakdown.h"

#include "ward/commands/call.h"
#include "ward/console/fields.h"
#include "ward/console/registry.h"
#include "ward/report/field_columns.h"

typedef struct {
    View view;
    FieldPaths *by;
    FieldPath *sum; /* or NULL */
} Breakdown;

typedef struct {
    Snapshot snapshot;
    FieldPaths *by;
    FieldPath *sum;
} Grouped;

static void clear(View *view)
{
    g_clear_pointer(&((Breakdown *)view)->by, g_ptr_array_unref);
    field_path_free(((Breakdown *)view)->sum);
}

static bool ask(View *view, Snapshot *snapshot)
{
    const Breakdown *self = (Breakdown *)view;
    ((Grouped *)snapshot)->by = g_ptr_array_ref(self->by);
    ((Grouped *)snapshot)->sum = self->sum ? field_path_copy(self->sum) : NULL;
    return true;
}

static bool load(Snapshot *snapshot, Hospital *hospital, GError **error)
{
    const BreakdownQuery query = {
        .entries = {.filter = snapshot->filter,
                    .sort = entries_cheapest_sort(snapshot->filter, STATES_BACKLOG)},
        .by = ((Grouped *)snapshot)->by,
        .sum = ((Grouped *)snapshot)->sum,
        .sums_amount = true,
        .seen = &snapshot->progress};
    snapshot->rows = breakdown_read(hospital, &query, error);
    return snapshot->rows != NULL;
}

static void clear_snapshot(Snapshot *snapshot)
{
    g_ptr_array_unref(((Grouped *)snapshot)->by);
    field_path_free(((Grouped *)snapshot)->sum);
}

static void summary(const View *view, Pen *pen)
{
    int64_t entries = 0;
    for (int i = 0; i < table_count(view->table); i++)
        entries += breakdown_row_of(table_row(view->table, i))->entries;
    g_autofree char *total = text_plural(entries, "entry", "entries");
    g_autofree char *groups = text_plural(table_count(view->table), "group", "groups");
    g_autofree char *text = g_strconcat(total, " in ", groups, NULL);
    pen_right(pen, STYLE_TEXT, text);
}

/* The filter for the cursor's row; NULL if it has none. */
static char *selected(const View *view)
{
    const BreakdownRow *row = breakdown_row_of(table_current(view->table));
    return row && row->term ? g_strstrip(g_strconcat(view->filter_text, " ", row->term, NULL))
                            : NULL;
}

static bool handle(View *view, const Event *event)
{
    const Request request = event->request;
    if (request != REQUEST_OPEN && request != REQUEST_FIELDS && request != REQUEST_BREAKDOWN)
        return false;
    g_autofree char *filter = selected(view);
    if (filter && request != REQUEST_OPEN)
        return false;
    if (filter)
        view_open(view, &entries_view, filter, NONE);
    else if (table_current(view->table))
        view_say(view, TONE_WARN, "no filter can select what is masked or unreadable");
    return true;
}

static void hints(const View *view, Hints *hints)
{
    if (table_current(view->table))
        hints_request(hints, REQUEST_OPEN, "entries");
    hints_request(hints, REQUEST_FILTER, "filter");
}

/* A change that is typed here must name its own entries. */
static void subject(const View *view, const Command *command, Subject *subject)
{
    if (command->safe)
        subject->operands = selected(view);
}

static const ViewOps breakdown_view = {
    .title = "Breakdown",
    .tab = &entries_view,
    .size = sizeof(Breakdown),
    .filter = VIEW_FILTER_ENTRIES,
    .feeds[FEED_MAIN] = {.size = sizeof(Grouped),
                         .every = 10 * G_TIME_SPAN_SECOND,
                         .ask = ask,
                         .load = load,
                         .clear = clear_snapshot},
    .empty = "The backlog is empty",
    .clear = clear,
    .summary = summary,
    .handle = handle,
    .hints = hints,
    .subject = subject,
};

View *breakdown_open(View *from, const char *filter, FieldPaths *by, const FieldPath *sum)
{
    Breakdown *self = (Breakdown *)view_open(from, &breakdown_view, filter, NONE);
    if (!self)
        return NULL;
    self->by = g_ptr_array_ref(by);
    self->sum = sum ? field_path_copy(sum) : NULL;
    self->view.table = table_new(field_columns_of_breakdown(by), "term");
    return &self->view;
}

const FieldPath *breakdown_sum(const View *view)
{
    return view->ops == &breakdown_view ? ((const Breakdown *)view)->sum : NULL;
}

bool breakdown_open_typed(View *from, const char *const *words, bool *opened, GError **error)
{
    g_autoptr(Call) call = g_strcmp0(words[0], "breakdown") == 0 ? call_parse(words, NULL) : NULL;
    const char *summed = call ? call_text(call, "sum") : NULL;
    *opened = call && call_list(call, "by") && g_hash_table_size(call->options) == (summed ? 2 : 1);
    if (!*opened)
        return true;
    const CellContext cells = view_cells(from);
    g_autoptr(Filter) typed = filter_parse_words((const char *const *)call->words, FILTER_READ,
                                                 cells.now, cells.zone, error);
    g_autoptr(FieldPaths) by = typed ? field_paths_parse(call_list(call, "by"), error) : NULL;
    g_autoptr(FieldPath) sum = by && summed ? field_path_parse(summed, error) : NULL;
    if (!by || (summed && !sum))
        return false;
    g_autofree char *filter = call->words[0] ? filter_to_string(typed) : fields_around(from);
    breakdown_open(from, filter, by, sum);
    return true;
}
