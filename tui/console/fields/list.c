/* One entry's fields, each a key away from being a filter, a column or a breakdown. */
#include "ward/console/fields.h"

#include "ward/commands/table.h"
#include "ward/console/frame.h"
#include "ward/store/fields/field_list.h"

typedef struct {
    View view;
    char *around;   /* the filter that a choice narrows */
    FieldPath *sum; /* of the breakdown beneath, or NULL */
    Request usual;  /* what Enter does */
} Fields;

typedef struct {
    Snapshot snapshot;
    char *around;
} Sampled;

static LAYOUT_DEFINE(layout, field_row_shape, {"path", "FIELD", CELL_PLAIN, 16, 2, 0},
                     {"kind", "TYPE", CELL_PLAIN, 7, 0, 1},
                     {"value", "VALUE", CELL_PLAIN, 20, 3, 0});

static const FieldRow *current(const View *view)
{
    return field_row_of(table_current(view->table));
}

static int column_of(const View *view, const char *path)
{
    const FieldPaths *columns = view->console->fields.columns;
    for (guint i = 0; columns && i < columns->len; i++) {
        if (g_str_equal(field_paths_at(columns, i)->text, path))
            return (int)i;
    }
    return -1;
}

static bool is_column(const View *view, const Row *row)
{
    return column_of(view, field_row_of(row)->path) >= 0;
}

static void init(View *view)
{
    table_decorate(view->table, (TableDecor){.view = view, .marked = is_column});
}

static void clear(View *view)
{
    g_free(((Fields *)view)->around);
    field_path_free(((Fields *)view)->sum);
}

static bool ask(View *view, Snapshot *snapshot)
{
    ((Sampled *)snapshot)->around = g_strdup(((Fields *)view)->around);
    return true;
}

static bool load(Snapshot *snapshot, Hospital *hospital, GError **error)
{
    g_autoptr(Filter) around = filter_parse(((Sampled *)snapshot)->around, FILTER_READ,
                                            snapshot->now, snapshot->zone, error);
    g_autoptr(Filter) filter = around ? filter_join(around, snapshot->filter) : NULL;
    g_autoptr(Rows) entries =
        filter ? field_list_sample(hospital, snapshot->id, filter, 1, error) : NULL;
    snapshot->rows = entries ? field_list(hospital, entries, 0, error) : NULL;
    return snapshot->rows != NULL;
}

static void clear_snapshot(Snapshot *snapshot)
{
    g_free(((Sampled *)snapshot)->around);
}

static void summary(const View *view, Pen *pen)
{
    if (!current(view))
        return;
    g_autofree char *count = text_plural(table_count(view->table), "field", "fields");
    g_autofree char *text =
        g_strdup_printf("%s of entry %" G_GINT64_FORMAT, count, current(view)->entry);
    pen_right(pen, STYLE_TEXT, text);
}

static void toggle_column(View *view, const FieldPath *path)
{
    g_autoptr(FieldPaths) before = view->console->fields.columns;
    const int shown = column_of(view, path->text);
    FieldPaths *after = field_paths_new();
    for (guint i = 0; before && i < before->len; i++) {
        if ((int)i != shown)
            field_paths_add(after, field_paths_at(before, i));
    }
    if (shown < 0)
        field_paths_add(after, path);
    view->console->fields.columns = after;
    view_say(view, TONE_GOOD, shown < 0 ? "Entries has a column for %s" : "%s is no longer chosen",
             path->text);
}

/* The next view takes the place of this one, so that Esc goes back past it. */
static void leave_for(View *view, const char *term, FieldPaths *by)
{
    Fields *self = (Fields *)view;
    Console *console = view->console;
    g_autofree char *filter = g_strstrip(g_strjoin(" ", self->around, term, NULL));
    g_autoptr(FieldPath) sum = g_steal_pointer(&self->sum);
    view_close(view);
    if (by)
        breakdown_open(stack_top(console), filter, by, sum);
    else
        view_open(stack_top(console), &entries_view, filter, NONE);
}

static bool handle(View *view, const Event *event)
{
    const Request request =
        event->request == REQUEST_OPEN ? ((Fields *)view)->usual : event->request;
    const FieldRow *field = current(view);
    if (!field ||
        (request != REQUEST_SAME && request != REQUEST_COLUMN && request != REQUEST_BREAKDOWN))
        return false;
    g_autoptr(GError) error = NULL;
    g_autoptr(FieldPaths) paths = field_paths_parse((const char *[]){field->path, NULL}, &error);
    if (!paths)
        view_say(view, TONE_BAD, "%s", error->message);
    else if (field->hidden)
        view_say(view, TONE_WARN, "field %s is masked", field->path);
    else if (request == REQUEST_COLUMN)
        toggle_column(view, field_paths_at(paths, 0));
    else if (request == REQUEST_BREAKDOWN)
        leave_for(view, NULL, paths);
    else if (field->term)
        leave_for(view, field->term, NULL);
    else
        view_say(view, TONE_WARN, "this value is masked, unreadable or too long for a filter");
    return true;
}

static void hints(const View *view, Hints *hints)
{
    const bool filters = ((const Fields *)view)->usual == REQUEST_SAME;
    if (!current(view))
        return;
    hints_request(hints, REQUEST_OPEN, filters ? NULL : "break down");
    hints_request(hints, REQUEST_SAME, "same value");
    hints_request(hints, REQUEST_COLUMN, "column");
    hints_request(hints, REQUEST_BREAKDOWN, filters ? "break down" : NULL);
    hints_request(hints, REQUEST_FILTER, "search");
}

static const ViewOps fields_view = {
    .title = "Fields",
    .tab = &entries_view,
    .size = sizeof(Fields),
    .filter = VIEW_FILTER_ROWS,
    .feeds[FEED_MAIN] =
        {.size = sizeof(Sampled), .every = NONE, .ask = ask, .load = load, .clear = clear_snapshot},
    .layout = &layout,
    .key = "path",
    .empty = "No fields to show\nThe entry has no payload, or this login sees only the fields that "
             "its route declares.",
    .init = init,
    .clear = clear,
    .summary = summary,
    .handle = handle,
    .hints = hints,
};

/* For other views */

static bool has_listed_row(const View *view)
{
    return view->ops->filter == VIEW_FILTER_ENTRIES && view->ops->subject && view->table &&
           table_current(view->table);
}

static Id entry_in(const View *view)
{
    return view->ops->entry ? view->ops->entry(view) : NONE;
}

char *fields_around(const View *view)
{
    const GPtrArray *stack = view->console->stack;
    if (view->ops == &entry_view)
        view =
            stack->len > 1 ? stack->pdata[stack->len - 2] : view->console->tabs[view->console->tab];
    if (view->ops->filter != VIEW_FILTER_ENTRIES)
        return g_strdup("");
    Subject subject = {0};
    if (has_listed_row(view) && !view->ops->entry)
        view->ops->subject(view, commands_find("breakdown"), &subject);
    selection_free(subject.marks);
    return subject.operands ? subject.operands : g_strdup(view->filter_text);
}

void fields_hints(const View *view, Hints *hints)
{
    if (entry_in(view) == NONE && !has_listed_row(view))
        return;
    hints_request(hints, REQUEST_FIELDS, "fields");
    hints_request(hints, REQUEST_BREAKDOWN, "break down");
}

bool fields_handle(View *view, Request request)
{
    if ((request != REQUEST_FIELDS && request != REQUEST_BREAKDOWN) ||
        (entry_in(view) == NONE && !has_listed_row(view)))
        return false;
    char *around = fields_around(view);
    Fields *self = (Fields *)view_open(view, &fields_view, NULL, entry_in(view));
    self->around = around;
    self->sum = breakdown_sum(view) ? field_path_copy(breakdown_sum(view)) : NULL;
    self->usual = request == REQUEST_FIELDS ? REQUEST_SAME : REQUEST_BREAKDOWN;
    return true;
}

FieldPaths *fields_columns(const View *view)
{
    FieldPaths *columns = view->console->fields.columns;
    return columns ? g_ptr_array_ref(columns) : NULL;
}
