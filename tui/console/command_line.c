/* The ':' prompt, and the export that is a command with "> FILE" after it. */
#include "ward/console/frame.h"

#include "ward/commands/call.h"
#include "ward/commands/table.h"
#include "ward/core/names.h"

#include <string.h>

static int tab_named(const char *name)
{
    for (int tab = 0; tab < TAB_COUNT; tab++) {
        if (g_ascii_strcasecmp(registry_tabs[tab]->title, name) == 0)
            return tab;
    }
    return -1;
}

static bool run_command(Console *console, const char *line, GError **error)
{
    g_auto(GStrv) words = call_split(line, error);
    if (!words)
        return false;
    const guint count = g_strv_length(words);
    g_autofree char *output = NULL;
    if (count > 2 && g_str_equal(words[count - 2], ">")) {
        output = g_steal_pointer(&words[count - 1]);
        g_clear_pointer(&words[count - 2], g_free);
    }
    bool opened = false;
    if (!output &&
        !breakdown_open_typed(stack_top(console), (const char *const *)words, &opened, error))
        return false;
    return opened || flow_start(console, (const char *const *)words, output, error);
}

/* Besides a command, a line may be an entry's id, a view with a filter, a request, a scope or a
 * theme. */
static bool accept_line(Console *console, const char *text, GError **error)
{
    g_autofree char *line = g_strstrip(g_strdup(text));
    g_autofree char *first = g_strndup(line, strcspn(line, " "));
    const char *rest = line + strlen(first) + strspn(line + strlen(first), " ");
    const Command *command = keymap_command(line);
    const bool has_own_command = command && (strchr(command->name, ' ') || strstr(line, " > "));
    const int request = names_find(request_names, g_str_equal(line, "q") ? "quit" : line);
    const int tab = tab_named(first);
    Id id = NONE;
    if (tab >= 0 && !has_own_command) {
        stack_show_tab(console, tab);
        return !*rest || view_set_filter(stack_top(console), rest, error);
    }
    if (request >= 0)
        return actions_request(console, &(Event){(Request)request, -1, -1}) ||
               error_set(error, ERROR_USAGE, "%s does nothing in this view", line);
    if (g_str_equal(first, "scope"))
        return scoping_set(console, rest, error);
    if (g_str_equal(first, "theme"))
        return console_use_theme(console, rest, error);
    if (g_ascii_string_to_signed(line, 10, 1, G_MAXINT64, &id, NULL))
        return view_open(stack_top(console), &entry_view, NULL, id) != NULL;
    return !*line || run_command(console, line, error);
}

void command_line_open(Console *console, const char *typed, const char *hint)
{
    static const PromptUse use = {accept_line, complete_command};
    console_ask(console, ":", hint, typed, &use);
}

/* Exports */

static const struct {
    const char *label;
    const char *format;
    bool payloads;
} exports[] = {
    {"CSV", "csv", false},
    {"JSON Lines", "jsonl", false},
    {"CSV with payloads", "csv", true},
    {"JSON Lines with payloads", "jsonl", true},
};

static bool accept_file(Console *console, const char *path, GError **error)
{
    const char *name = stack_top(console)->ops->export;
    const char *format = exports[console->export_choice].format;
    const bool has_format = command_option(commands_find(name), "format") != NULL;
    g_autofree char *line =
        g_strdup_printf("%s%s%s%s", name, has_format ? " --format " : "", has_format ? format : "",
                        exports[console->export_choice].payloads ? " --payloads" : "");
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    g_autofree char *suffix = g_strconcat(".", format, NULL);
    g_autofree char *output = g_strconcat(path, g_str_has_suffix(path, suffix) ? "" : suffix, NULL);
    return flow_start(console, (const char *const *)words, output, error);
}

static void ask_file(View *view, int choice)
{
    static const PromptUse use = {accept_file, NULL};
    g_autoptr(GDateTime) now = g_date_time_new_now(view->console->config.zone);
    g_autofree char *time = g_date_time_format(now, "%Y%m%d-%H%M%S");
    g_autofree char *title = g_ascii_strdown(view->ops->title, -1);
    g_autofree char *name = g_strdup_printf("ward-%s-%s.%s", title, time, exports[choice].format);
    view->console->export_choice = choice;
    console_ask(view->console, "file:", "Export to a new file", name, &use);
}

void command_line_export(Console *console)
{
    View *view = stack_top(console);
    const Command *command = commands_find(view->ops->export);
    const bool with_payloads = command && command_option(command, "payloads") &&
                               SET_HAS(console->contact.roles, ROLE_OPERATOR);
    const char *labels[G_N_ELEMENTS(exports) + 1] = {0};
    for (size_t i = 0; command && i < G_N_ELEMENTS(exports); i++)
        labels[i] = !exports[i].payloads || with_payloads ? exports[i].label : NULL;
    view_choose(view, "Export", labels, ask_file);
}
