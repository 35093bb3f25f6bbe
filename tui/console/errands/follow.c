/* Following a failure into other tools: its trace id, and its links. */
#include "errand.h"

#include <string.h>

static void copy_trace(Console *console, const Selected *selected,
                       const IniSection *program G_GNUC_UNUSED)
{
    const char *id =
        json_string_value(json_object_get(json_array_get(selected->rows, 0), "trace_id"));
    if (!id || strstr(id, MASK_TEXT)) {
        console_say(console, TONE_WARN, id ? "its trace id is masked" : "it has no trace id");
        return;
    }
    g_autofree char *safe = text_escape(id, -1, TEXT_ONE_LINE);
    view_copy(stack_top(console), safe);
    console_say(console, TONE_GOOD, "sent trace %s to the terminal's clipboard", safe);
}

void follow_trace(Console *console)
{
    errand_start(console, copy_trace, NULL, false);
}

static bool is_set(const char *variable)
{
    return g_getenv(variable) && *g_getenv(variable);
}

/* NULL where a browser would not appear before the person, as over SSH. */
static GStrv browser_words(void)
{
    GStrv words = NULL;
    if (is_set("BROWSER"))
        g_shell_parse_argv(g_getenv("BROWSER"), NULL, &words, NULL);
    else if ((is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")) && !is_set("SSH_CONNECTION"))
        words = g_strsplit("xdg-open", " ", -1);
    return words;
}

static bool start_browser(GStrv words, const char *url)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)words);
    g_strv_builder_add(builder, url);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    return g_spawn_async(NULL, argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL, NULL,
                         NULL, NULL, NULL);
}

static void open_link(Console *console, int index)
{
    const Link *link = link_at(console->links, (guint)index);
    g_auto(GStrv) browser = browser_words();
    if (!link->url) {
        console_say(console, TONE_WARN, "there is no %s link: %s", link->name, link->problem);
    } else if (browser && start_browser(browser, link->url)) {
        console_say(console, TONE_GOOD, "asked %s to open\n%s", *browser, link->url);
    } else {
        g_autofree char *safe = text_escape(link->url, -1, TEXT_ONE_LINE);
        view_copy(stack_top(console), safe);
        console_say(console, TONE_GOOD,
                    "no browser opens here, so the link went to the terminal's clipboard\n%s",
                    safe);
    }
}

static void offer_links(Console *console, const Selected *selected,
                        const IniSection *program G_GNUC_UNUSED)
{
    Rows *links = selected->links;
    g_clear_pointer(&console->links, g_ptr_array_unref);
    console->links = g_ptr_array_ref(links);
    g_auto(GStrv) labels = g_new0(char *, links->len + 1);
    for (guint i = 0; i < links->len; i++) {
        const Link *link = link_at(links, i);
        labels[i] = g_strdup_printf(link->url ? "%-10s %s" : "%-10s (%s)", link->name,
                                    link->url ? link->url : link->problem);
    }
    if (links->len == 0)
        console_say(console, TONE_WARN,
                    "it has no links\nhint: an admin adds them to the rules, under [links]");
    else if (links->len == 1)
        open_link(console, 0);
    else
        console_show(console, console_menu(console, "Open", (const char *const *)labels),
                     open_link);
}

void follow_links(Console *console)
{
    errand_start(console, offer_links, NULL, true);
}
