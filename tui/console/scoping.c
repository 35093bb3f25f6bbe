/* Choosing the scope, which holds in every view. */
#include "ward/console/frame.h"

#include "ward/store/scope/scope.h"

#include <string.h>

#define EVERYTHING "every route"

void scoping_use(Console *console, Filter *scope)
{
    filter_unref(console->scope);
    g_free(console->scope_text);
    console->scope = filter_ref(scope);
    console->scope_text = filter_to_string(scope);
    stack_rescope(console);
}

bool scoping_set(Console *console, const char *text, GError **error)
{
    /* A bare name or glob is a route's. */
    const bool is_bare = *text && !strchr(text, ':');
    g_autofree char *terms = g_strconcat(is_bare ? "route:" : "", text, NULL);
    const bool is_all = g_str_equal(text, "all") || g_str_equal(text, "*");
    g_autoptr(Filter) scope = scope_parse(is_all ? "" : terms, error);
    if (!scope)
        return false;
    scoping_use(console, scope);
    contact_poll(console);
    return true;
}

static void take_scope(Console *console, int index)
{
    const char *text = index == DIALOG_TYPED ? console->typed
                       : index               ? console->choices[index]
                                             : "";
    g_autoptr(GError) error = NULL;
    if (!scoping_set(console, text, &error))
        console_say(console, TONE_BAD, "%s", error->message);
}

static void add_kind(GStrvBuilder *labels, const Console *console, TermKind kind, guint least)
{
    const char *const *names = term_values_of(console->contact.values, kind);
    if (g_strv_length((GStrv)names) < least)
        return;
    for (; *names; names++) {
        g_autofree char *term = filter_term_text(kind, *names);
        g_strv_builder_add(labels, term);
    }
}

void scoping_choose(Console *console)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, EVERYTHING);
    if (*term_values_of(console->contact.values, TERM_TEAM))
        g_strv_builder_add_many(builder, "team:me", "team:none", NULL);
    add_kind(builder, console, TERM_TEAM, 1);
    add_kind(builder, console, TERM_CLUSTER, 2);
    add_kind(builder, console, TERM_ROUTE, 1);
    g_auto(GStrv) labels = g_strv_builder_end(builder);
    Dialog *dialog = console_menu(console, "Scope, in every view", (const char *const *)labels);
    dialog_allow_typed(dialog, "a glob or terms, as in route:pay* cluster:eu");
    console_show(console, dialog, take_scope);
}
