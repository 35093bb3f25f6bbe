/* The hint bar and the help, both from the live bindings and what this login may do. */
#include "ward/console/frame.h"

#include "ward/commands/table.h"

enum { HINT_GAP = 2, KEYS_WIDTH = 16, COMMAND_WIDTH = 22 };

static void add(Hints *hints, Hint hint)
{
    hint.line = hint.line ? g_string_chunk_insert(hints->strings, hint.line) : NULL;
    hint.label = hint.label ? g_string_chunk_insert(hints->strings, hint.label) : NULL;
    g_array_append_val(hints->items, hint);
}

static const Hint *hint_at(const Hints *hints, guint index)
{
    return &g_array_index(hints->items, Hint, index);
}

bool hints_have(const Hints *hints, Request request, const Command *command)
{
    for (guint i = 0; i < hints->items->len; i++) {
        if (hint_at(hints, i)->request == request && hint_at(hints, i)->command == command)
            return true;
    }
    return false;
}

void hints_request(Hints *hints, Request request, const char *label)
{
    if (!hints_have(hints, request, NULL))
        add(hints, (Hint){.request = request, .label = label});
}

void hints_command(Hints *hints, const char *line, const char *label)
{
    const Command *command = keymap_command(line);
    if (command)
        add(hints, (Hint){REQUEST_NONE, line, command, label});
}

static void add_frame(Hints *hints, const Console *console, const View *view)
{
    const Pager *pager = view_pager(view);
    const ViewFilter filter = view->ops->filter;
    if (pager || filter != VIEW_FILTER_NONE)
        hints_request(hints, REQUEST_FILTER, pager ? "search" : "filter");
    if (filter == VIEW_FILTER_ENTRIES || filter == VIEW_FILTER_AUDIT) {
        hints_request(hints, REQUEST_MINE, "mine");
        hints_request(hints, REQUEST_SAVED, "saved");
    }
    if (view->table && !pager) {
        hints_request(hints, REQUEST_SORT, "sort");
        hints_request(hints, REQUEST_INVERT, NULL);
    }
    if (view->table || pager)
        hints_request(hints, REQUEST_COPY, "copy");
    const Row *row = view->table ? table_current(view->table) : NULL;
    const bool has_entry = view->ops->entry && view->ops->entry(view) != NONE;
    if (has_entry)
        hints_request(hints, REQUEST_TRACE, "trace");
    if (has_entry || (row && shape_field(row->shape, "route")))
        hints_request(hints, REQUEST_LINKS, "links");
    if (view->ops->export && view_allows(view, view->ops->export))
        hints_request(hints, REQUEST_EXPORT, "export");
    hints_request(hints, REQUEST_SCOPE, "scope");
    hints_request(hints, REQUEST_COMMAND, "command");
    hints_request(hints, REQUEST_HELP, "help");
    if (console->stack->len)
        hints_request(hints, REQUEST_BACK, "back");
    else
        hints_request(hints, REQUEST_QUIT, "quit");
}

Hints *hints_collect(const Console *console)
{
    const View *view = stack_top(console);
    Hints *hints = g_new(Hints, 1);
    *hints = (Hints){g_array_new(FALSE, FALSE, sizeof(Hint)), g_string_chunk_new(512)};
    if (view_pager(view) && pager_needle(view_pager(view))) {
        hints_request(hints, REQUEST_NEXT_MATCH, "next match");
        hints_request(hints, REQUEST_PREVIOUS_MATCH, "previous");
    }
    if (view->ops->hints)
        view->ops->hints(view, hints);
    fields_hints(view, hints);
    add_frame(hints, console, view);
    return hints;
}

void hints_free(Hints *hints)
{
    g_array_unref(hints->items);
    g_string_chunk_free(hints->strings);
    g_free(hints);
}

static char *keys_of(const Console *console, const Hint *hint, int most)
{
    if (hint->command && !console_allows(console, hint->command))
        return NULL;
    return keymap_keys(console->keymap, hint->request, hint->line, most);
}

/* These stay at the right end, however narrow the screen. */
static bool is_pinned(const Hint *hint)
{
    return hint->request == REQUEST_HELP || hint->request == REQUEST_BACK ||
           hint->request == REQUEST_QUIT;
}

void hints_draw(const Console *console, Pen pen)
{
    g_autoptr(Hints) hints = hints_collect(console);
    pen_skip(&pen, 1);
    pen.end--;
    for (guint i = hints->items->len; i-- > 0;) {
        const Hint *hint = hint_at(hints, i);
        g_autofree char *key = is_pinned(hint) && hint->label ? keys_of(console, hint, 1) : NULL;
        if (key) {
            pen_right(&pen, STYLE_QUIET, hint->label);
            pen.end--;
            pen_right(&pen, STYLE_ACCENT, key);
            pen.end -= HINT_GAP;
        }
    }
    for (guint i = 0; i < hints->items->len; i++) {
        const Hint *hint = hint_at(hints, i);
        g_autofree char *key = !is_pinned(hint) && hint->label ? keys_of(console, hint, 1) : NULL;
        if (!key)
            continue;
        if (canvas_width(key) + 1 + canvas_width(hint->label) > pen_room(&pen))
            break;
        pen_put(&pen, STYLE_ACCENT, key);
        pen_printf(&pen, STYLE_QUIET, " %s", hint->label);
        pen_skip(&pen, HINT_GAP);
    }
}

/* Help */

static void add_line(Page *page, const char *keys, int width, const char *text)
{
    page_printf(page, STYLE_ACCENT, "  %s%*s", keys, MAX(1, width - text_width(keys)), "");
    page_hang(page);
    page_printf(page, STYLE_TEXT, "%s\n", text);
}

/* A command's summary would not tell what a line with options does. */
static char *describe(const Hint *hint)
{
    if (!hint->command)
        return g_strdup(request_helps[hint->request]);
    if (hint->label && !g_str_equal(hint->line, hint->command->name))
        return g_strdup_printf("%s: %s", hint->label, hint->line);
    return g_strdup_printf("%s: %s", hint->line, hint->command->summary);
}

static void add_hint_line(Page *page, const Console *console, const Hint *hint)
{
    g_autofree char *keys = keys_of(console, hint, G_MAXINT);
    g_autofree char *text = describe(hint);
    if (keys)
        add_line(page, keys, KEYS_WIDTH, text);
}

static void add_scope(Page *page, const Console *console, const char *heading, RequestScope scope)
{
    page_printf(page, STYLE_HEADING, "\n%s\n", heading);
    for (Request request = 0; request < REQUEST_COUNT; request++) {
        if (request_scopes[request] == scope)
            add_hint_line(page, console, &(Hint){.request = request});
    }
}

/* Once for each, though it may have several keys. */
static void add_programs(Page *page, const Console *console)
{
    const IniSection *last = NULL;
    for (guint i = 0; i < console->keymap->len; i++) {
        const Binding *own = keymap_at(console->keymap, i);
        if (!own->program || own->program == last || !program_is_allowed(console, own->program))
            continue;
        if (!last)
            page_put(page, STYLE_HEADING, "\nYour commands\n");
        last = own->program;
        const char *help = ini_text(last, "help");
        g_autofree char *keys = keymap_keys(console->keymap, REQUEST_NONE, own->line, G_MAXINT);
        g_autofree char *text =
            g_strdup_printf("%s: %s", last->label, help ? help : ini_text(last, "run"));
        add_line(page, keys, KEYS_WIDTH, text);
    }
}

Page *hints_help(const Console *console)
{
    g_autoptr(Hints) hints = hints_collect(console);
    Page *page = page_new();
    page_printf(page, STYLE_HEADING, "In %s\n", stack_top(console)->ops->title);
    for (guint i = 0; i < hints->items->len; i++) {
        const Hint *hint = hint_at(hints, i);
        if (hint->command || request_scopes[hint->request] == SCOPE_VIEW)
            add_hint_line(page, console, hint);
    }
    for (guint i = 0; i < console->keymap->len; i++) {
        const Binding *own = keymap_at(console->keymap, i);
        if (own->is_own && own->command)
            add_hint_line(page, console, &(Hint){REQUEST_NONE, own->line, own->command, NULL});
    }
    add_programs(page, console);
    add_scope(page, console, "Moving", SCOPE_MOVE);
    add_scope(page, console, "Views", SCOPE_GO);
    add_scope(page, console, "Console", SCOPE_CONSOLE);

    page_put(page, STYLE_HEADING, "\nFilters\n");
    page_put(page, STYLE_TEXT,
             "  Every term must hold. A comma means or, and not: negates a term.\n"
             "  48211  state:open,held  reason:timeout  cause:12  route:orders/billing\n"
             "  owner:me  owner:none  key:ORD-17  age:2h..  failures:3..  since:14:05\n"
             "  text:gateway  header:name=value  payload:text  is:overdue  @saved\n"
             "  route:payments.*  cluster:prod  team:me  trace:ID\n");
    page_put(page, STYLE_HEADING, "\nCommands at the prompt\n");
    const Command *command = NULL;
    for (guint i = 0; (command = commands_at(i)); i++) {
        if (console_allows(console, command))
            add_line(page, command->name, COMMAND_WIDTH, command->summary);
    }
    return page;
}
