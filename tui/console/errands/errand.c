#include "errand.h"

#include "ward/commands/table.h"
#include "ward/report/encode.h"
#include "ward/store/entries/detail.h"

enum { MOST_SELECTED = 1000 };

typedef struct {
    Task task;
    Console *console;
    ErrandUse use;
    const IniSection *program;
    Selection *entries; /* to be read; or else, if it is set, those of the filter */
    Filter *filter;
    Selected selected;
} Errand;

static bool read_entries(Errand *self, Hospital *hospital, GError **error)
{
    if (self->filter &&
        !(self->entries = selection_match(hospital, self->filter, STATES_BACKLOG, error)))
        return false;
    const guint count = self->entries ? selection_count(self->entries) : 0;
    if (count > MOST_SELECTED)
        return error_set(error, ERROR_USAGE,
                         "more than 1,000 entries are marked, the limit for a command of your own\n"
                         "hint: in the shell, pipe `ward list --json` into it");
    for (guint i = 0; i < count; i++) {
        g_autoptr(EntryDetail) detail =
            detail_get(hospital, g_array_index(self->entries->ids, Id, i), error);
        if (!detail)
            return false;
        json_array_append_new(self->selected.rows, encode_row(&detail->entry.row));
    }
    return true;
}

static bool work(Task *task, Hospital *hospital, GError **error)
{
    Errand *self = (Errand *)task;
    if (!hospital_refresh(hospital, error) || !read_entries(self, hospital, error))
        return false;
    const Rules *rules = hospital_rules(hospital);
    const json_t *first = json_array_get(self->selected.rows, 0);
    const char *route = json_string_value(json_object_get(first, "route"));
    const json_t *own = json_object_get(first, "links");
    Rows *links = self->selected.links = links_fill(rules, first);
    links_add(links, "runbook", route ? rules_route(rules, route).runbook : NULL);
    for (size_t i = 0; i < json_array_size(own); i++)
        links_add(links, "link", json_string_value(json_array_get(own, i)));
    return true;
}

static void done(Task *task)
{
    Errand *self = (Errand *)task;
    if (self->console->errand == task)
        self->console->errand = NULL;
    console_touch(self->console, 0);
    if (task->error)
        console_say(self->console, TONE_BAD, "%s", task->error->message);
    else
        self->use(self->console, &self->selected, self->program);
}

static void free_errand(Task *task)
{
    Errand *self = (Errand *)task;
    selection_free(self->entries);
    filter_unref(self->filter);
    json_decref(self->selected.rows);
    g_clear_pointer(&self->selected.links, g_ptr_array_unref);
    g_free(self);
}

static bool take_entries(Errand *self, const View *view, GError **error)
{
    if (view->ops->entry(view) == NONE)
        return true;
    if (!self->program || !view->table) {
        self->entries = selection_new();
        selection_add(self->entries, view->ops->entry(view), NONE);
        return true;
    }
    Subject subject = {0};
    view->ops->subject(view, &list_command, &subject);
    g_autofree char *operands = subject.operands;
    self->entries = subject.marks;
    if (subject.marks)
        return true;
    const CellContext cells = view_cells(view);
    g_autoptr(Filter) marked = filter_parse(operands, FILTER_READ, cells.now, cells.zone, error);
    self->filter = marked ? filter_join(view->scoped, marked) : NULL;
    return marked != NULL;
}

static void take_rows(Errand *self, const Table *table)
{
    json_t *rows = self->selected.rows;
    for (int i = 0; self->program && i < table_count(table); i++) {
        if (table_is_marked(table, table_row(table, i)))
            json_array_append_new(rows, encode_row(table_row(table, i)));
    }
    if (json_array_size(rows) == 0 && table_current(table))
        json_array_append_new(rows, encode_row(table_current(table)));
}

void errand_start(Console *console, ErrandUse use, const IniSection *program, bool waits)
{
    const View *view = stack_top(console);
    Errand *self = g_new(Errand, 1);
    *self = (Errand){.task = {.work = work, .done = done, .free = free_errand},
                     .console = console,
                     .use = use,
                     .program = program,
                     .selected.rows = json_array()};
    g_autoptr(GError) error = NULL;
    if (view->ops->entry && !take_entries(self, view, &error)) {
        console_say(console, TONE_BAD, "%s", error->message);
        free_errand(&self->task);
        return;
    }
    if (!view->ops->entry && view->table)
        take_rows(self, view->table);
    console->errand = waits ? &self->task : NULL;
    runner_start(console->command_runner, &self->task);
}
