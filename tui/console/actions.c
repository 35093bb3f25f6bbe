/* From a key to a request or command, and the requests that the frame answers itself. */
#include "ward/console/frame.h"

#include "screen/terminal.h"

#include <string.h>

enum { WHEEL_STEPS = 3 };

/* Quitting */

static void quit_now(Console *console, int answer G_GNUC_UNUSED)
{
    g_main_loop_quit(console->loop);
}

void actions_quit(Console *console)
{
    const ConsoleOptions *options = console->options;
    const Status *status = console->contact.status;
    const char *question = NULL;
    if (console->applying)
        question = "A change is still on its way, and may not be made. Quit anyway?";
    else if (status && status->batches_running && status->workers <= 1 && options->has_worker &&
             options->has_worker(options->app))
        question = "A batch is running on this console's worker. It will stop, and go on when "
                   "another worker starts. Quit anyway?";
    if (question)
        console_show(console, dialog_new(DIALOG_CONFIRM, "Quit", STYLE_WARN, question), quit_now);
    else
        quit_now(console, DIALOG_ACCEPTED);
}

/* Filters and searches */

static bool accept_filter(Console *console, const char *text, GError **error)
{
    return view_set_filter(stack_top(console), text, error);
}

static bool accept_search(Console *console, const char *text, GError **error)
{
    Pager *pager = view_pager(stack_top(console));
    return !pager || pager_search(pager, text) || !*text ||
           error_set(error, ERROR_NOT_FOUND, "no match on this page");
}

static bool ask_filter(Console *console, const View *view)
{
    static const PromptUse search = {accept_search, NULL};
    static const PromptUse words = {accept_filter, NULL};
    static const PromptUse terms = {accept_filter, complete_filter};
    g_autofree char *text = g_strconcat(view->filter_text, *view->filter_text ? " " : "", NULL);
    if (view_pager(view))
        console_ask(console, "search:", NULL, NULL, &search);
    else if (view->ops->filter != VIEW_FILTER_NONE)
        console_ask(console, "/", NULL, text,
                    view->ops->filter == VIEW_FILTER_ROWS ? &words : &terms);
    return console->prompt != NULL;
}

static void set_filter(View *view, const char *text)
{
    g_autoptr(GError) error = NULL;
    if (!view_set_filter(view, text, &error))
        view_say(view, TONE_BAD, "%s", error->message);
}

static void toggle_mine(View *view)
{
    const char *term = view->ops->filter == VIEW_FILTER_AUDIT ? " actor:me " : " owner:me ";
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, " %s ", view->filter_text);
    if (!g_string_replace(text, term, " ", 0))
        g_string_append(text, term + 1);
    set_filter(view, text->str);
}

/* Undoes the latest narrowing: a search, an opened view, a filter. */
static void go_back(Console *console, View *view)
{
    Pager *pager = view_pager(view);
    g_clear_pointer(&console->message, g_free);
    if (pager && pager_needle(pager))
        pager_search(pager, NULL);
    else if (console->stack->len)
        stack_pop(console);
    else if (*view->filter_text)
        set_filter(view, "");
}

/* The rest */

static void take_theme(View *view, int index)
{
    g_auto(GStrv) names = theme_names();
    g_autoptr(GError) error = NULL;
    if (index < (int)g_strv_length(names) &&
        !console_use_theme(view->console, names[index], &error))
        view_say(view, TONE_BAD, "%s", error->message);
}

static void choose_theme(View *view)
{
    g_auto(GStrv) names = theme_names();
    g_autofree char *title = g_strdup_printf("Theme, now %s", view->console->theme);
    view_choose(view, title, (const char *const *)names, take_theme);
}

static void switch_zone(Console *console)
{
    GTimeZone *zone = console->other_zone;
    console->other_zone = console->config.zone;
    console->config.zone = zone;
    console->config.utc = !console->config.utc;
    console_say(console, TONE_PLAIN, "times are in %s",
                console->config.utc ? "UTC" : "the local zone");
    feeds_want_all(console);
}

static bool copy(View *view)
{
    const CellContext cells = view_cells(view);
    const Pager *pager = view_pager(view);
    g_autofree char *text = pager         ? page_text(pager_page(pager))
                            : view->table ? table_current_text(view->table, &cells)
                                          : NULL;
    if (text)
        view_copy(view, text);
    return text != NULL;
}

static bool follow_up(Console *console, Request request)
{
    g_autoptr(Hints) hints = hints_collect(console);
    if ((request != REQUEST_TRACE && request != REQUEST_LINKS) || !hints_have(hints, request, NULL))
        return false;
    if (request == REQUEST_TRACE)
        follow_trace(console);
    else
        follow_links(console);
    return true;
}

static void show_help(Console *console, View *view)
{
    g_autoptr(Page) page = hints_help(console);
    view_open_page(view, "Help", page);
}

static bool answer(Console *console, View *view, Request request)
{
    const bool has_terms =
        view->ops->filter == VIEW_FILTER_ENTRIES || view->ops->filter == VIEW_FILTER_AUDIT;
    if (request >= REQUEST_VIEW_1 && request <= REQUEST_VIEW_7) {
        stack_show_tab(console, (int)request - REQUEST_VIEW_1);
    } else if (request == REQUEST_BACK) {
        go_back(console, view);
    } else if (request == REQUEST_MINE && has_terms) {
        toggle_mine(view);
    } else if (request == REQUEST_SAVED && has_terms) {
        saved_choose(view);
    } else if (request == REQUEST_EXPORT && view->ops->export) {
        command_line_export(console);
    } else if (request == REQUEST_SCOPE) {
        scoping_choose(console);
    } else if (request == REQUEST_COMMAND) {
        command_line_open(console, NULL, NULL);
    } else if (request == REQUEST_FREEZE) {
        console->frozen = !console->frozen;
    } else if (request == REQUEST_REFRESH) {
        terminal_reset();
        feeds_want_all(console);
    } else if (request == REQUEST_THEME) {
        choose_theme(view);
    } else if (request == REQUEST_ZONE) {
        switch_zone(console);
    } else if (request == REQUEST_NOTICES) {
        g_autoptr(Page) page = banner_page(console);
        view_open_page(view, "Needs attention", page);
    } else if (request == REQUEST_HELP) {
        show_help(console, view);
    } else if (request == REQUEST_QUIT) {
        actions_quit(console);
    } else {
        return (request == REQUEST_FILTER && ask_filter(console, view)) ||
               (request == REQUEST_COPY && copy(view)) || fields_handle(view, request) ||
               follow_up(console, request);
    }
    return true;
}

bool actions_request(Console *console, const Event *event)
{
    View *view = stack_top(console);
    if (view->ops->handle && view->ops->handle(view, event))
        return true;
    Pager *pager = view_pager(view);
    if (pager && pager_handle(pager, event))
        return true;
    if (view->table && (!pager || event->request == REQUEST_CLICK) &&
        table_handle(view->table, event))
        return true;
    if (event->request == REQUEST_CLICK)
        return view->table && table_is_cursor_at(view->table, event->x, event->y) &&
               actions_request(console, &(Event){REQUEST_OPEN, -1, -1});
    return answer(console, view, event->request);
}

static bool follow(Console *console, const Binding *binding)
{
    if (binding->request != REQUEST_NONE)
        return actions_request(console, &(Event){binding->request, -1, -1});
    if (binding->program)
        program_start(console, binding->program);
    else
        flow_start_line(console, binding->line);
    return true;
}

/* Of a key's bindings, those that the view offers go first. */
static void press(Console *console, Key key)
{
    g_autoptr(Hints) hints = hints_collect(console);
    for (int round = 0; round < 2; round++) {
        for (guint i = 0; i < console->keymap->len; i++) {
            const Binding *binding = keymap_at(console->keymap, i);
            if (binding->key != key)
                continue;
            const bool offered = hints_have(hints, binding->request, binding->command);
            const bool anywhere = binding->request != REQUEST_NONE || binding->is_own;
            if ((round == 0 ? offered : !offered && anywhere) && follow(console, binding))
                return;
        }
    }
}

void actions_input(Console *console, const Input *input)
{
    const int tab = header_tab_at(console, input->x, input->y);
    if (input->kind == INPUT_KEY) {
        press(console, input->key);
    } else if (input->kind == INPUT_PASTE) {
        console_say(console, TONE_WARN, "a paste goes only into a prompt; nothing was done");
    } else if (input->kind == INPUT_CLICK && tab >= 0) {
        stack_show_tab(console, tab);
    } else if (input->kind == INPUT_CLICK) {
        actions_request(console, &(Event){REQUEST_CLICK, input->x, input->y});
    } else {
        const Request request = input->kind == INPUT_WHEEL_UP ? REQUEST_UP : REQUEST_DOWN;
        for (int i = 0; i < WHEEL_STEPS; i++)
            actions_request(console, &(Event){request, input->x, input->y});
    }
}
