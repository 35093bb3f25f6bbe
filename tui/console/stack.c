/* The tabs, and the views opened over them. */
#include "ward/console/frame.h"

static View *view_new(Console *console, const ViewOps *ops, Id id)
{
    View *view = g_malloc0(MAX(ops->size, sizeof(View)));
    *view = (View){
        .ops = ops,
        .console = console,
        .id = id,
        .filter_text = g_strdup(""),
        .table = ops->layout ? table_new(ops->layout, ops->key) : NULL,
    };
    view_use_filter(view, filter_parse("", FILTER_READ, 0, console->config.zone, NULL));
    if (ops->init)
        ops->init(view);
    return view;
}

static void view_free(View *view)
{
    if (view->ops->clear)
        view->ops->clear(view);
    for (FeedKind kind = 0; kind < FEED_COUNT; kind++) {
        feeds_free_snapshot(&view->ops->feeds[kind], view->snapshots[kind]);
        g_clear_error(&view->errors[kind]);
    }
    g_clear_pointer(&view->table, table_free);
    filter_unref(view->filter);
    filter_unref(view->scoped);
    g_free(view->filter_text);
    g_free(view);
}

View *stack_top(const Console *console)
{
    const GPtrArray *stack = console->stack;
    return stack->len ? stack->pdata[stack->len - 1] : console->tabs[console->tab];
}

static void top_changed(Console *console)
{
    feeds_abandon(console);
    feeds_want_all(console);
}

void stack_pop(Console *console)
{
    top_changed(console);
    view_free(g_ptr_array_steal_index(console->stack, console->stack->len - 1));
}

void stack_show_tab(Console *console, int tab)
{
    while (console->stack->len)
        stack_pop(console);
    if (!console->tabs[tab])
        console->tabs[tab] = view_new(console, registry_tabs[tab], NONE);
    console->tab = tab;
    top_changed(console);
}

bool stack_holds(const Console *console, const View *view)
{
    for (int tab = 0; tab < TAB_COUNT; tab++) {
        if (console->tabs[tab] == view)
            return view != NULL;
    }
    return g_ptr_array_find(console->stack, view, NULL);
}

static void rescope(View *view)
{
    view_use_filter(view, filter_ref(view->filter));
    view->outdated = view->snapshots[FEED_MAIN] != NULL;
    if (view->ops->filtered)
        view->ops->filtered(view);
}

void stack_rescope(Console *console)
{
    for (guint i = 0; i < console->stack->len; i++)
        rescope(console->stack->pdata[i]);
    for (int tab = 0; tab < TAB_COUNT; tab++) {
        if (console->tabs[tab])
            rescope(console->tabs[tab]);
    }
    top_changed(console);
}

void stack_clear(Console *console)
{
    for (guint i = console->stack->len; i-- > 0;)
        view_free(console->stack->pdata[i]);
    g_ptr_array_unref(console->stack);
    for (int tab = 0; tab < TAB_COUNT; tab++)
        g_clear_pointer(&console->tabs[tab], view_free);
}

View *view_open(View *from, const ViewOps *ops, const char *filter, Id id)
{
    Console *console = from->console;
    View *view = view_new(console, ops, id);
    g_autoptr(GError) error = NULL;
    if (filter && !view_set_filter(view, filter, &error)) {
        console_say(console, TONE_BAD, "%s", error->message);
        view_free(view);
        return NULL;
    }
    g_ptr_array_add(console->stack, view);
    top_changed(console);
    return view;
}

void view_close(View *view)
{
    if (view->console->stack->len && view == stack_top(view->console))
        stack_pop(view->console);
}
