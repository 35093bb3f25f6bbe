/* Saved filters: choosing one, and adding the view's to the config. */
#include "ward/console/frame.h"

#include "ward/io/config/config_save.h"

static void keep(Console *console, const char *name, const char *text)
{
    GArray *filters = console->config.filters;
    for (guint i = filters->len; i-- > 0;) {
        if (g_ascii_strcasecmp(g_array_index(filters, ConfigPair, i).name, name) == 0)
            g_array_remove_index(filters, i);
    }
    const ConfigPair pair = {g_string_chunk_insert(console->strings, name),
                             g_string_chunk_insert(console->strings, text), 0};
    g_array_append_val(filters, pair);
}

static bool save(Console *console, const char *name, GError **error)
{
    const char *text = stack_top(console)->filter_text;
    if (!config_save_filter(&console->config, name, text, error))
        return false;
    keep(console, name, text);
    console_say(console, TONE_GOOD, "saved as @%s in %s", name, console->config.file->name);
    return true;
}

static void replace(Console *console, int answer G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    if (!save(console, console->typed, &error))
        console_say(console, TONE_BAD, "%s", error->message);
}

static bool accept_name(Console *console, const char *text, GError **error)
{
    g_autofree char *name = g_strstrip(g_strdup(text + (*text == '@')));
    const char *old = config_filter(&console->config, name);
    if (!old)
        return save(console, name, error);
    g_autofree char *question = g_strdup_printf("Replace @%s, which is %s?", name, old);
    g_free(console->typed);
    console->typed = g_steal_pointer(&name);
    console_show(console, dialog_new(DIALOG_CONFIRM, "Save", STYLE_WARN, question), replace);
    return true;
}

static void take_saved(View *view, int index)
{
    static const PromptUse use = {accept_name, NULL};
    const GArray *filters = view->console->config.filters;
    g_autoptr(GError) error = NULL;
    g_autofree char *about = g_strconcat("Save the filter ", view->filter_text, NULL);
    if (index == (int)filters->len)
        console_ask(view->console, "name:", about, NULL, &use);
    else if (!view_set_filter(view, g_array_index(filters, ConfigPair, index).value, &error))
        view_say(view, TONE_BAD, "%s", error->message);
}

void saved_choose(View *view)
{
    const GArray *filters = view->console->config.filters;
    g_auto(GStrv) labels = g_new0(char *, filters->len + 2);
    for (guint i = 0; i < filters->len; i++) {
        const ConfigPair *pair = &g_array_index(filters, ConfigPair, i);
        labels[i] = g_strdup_printf("%-14s %s", pair->name, pair->value);
    }
    if (*view->filter_text)
        labels[filters->len] = g_strdup("save this filter");
    if (*labels)
        view_choose(view, "Saved filters", (const char *const *)labels, take_saved);
    else
        view_say(view, TONE_WARN,
                 "there are no saved filters\nhint: filter this list, then come here to save it");
}
