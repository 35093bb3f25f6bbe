/* Words that could stand where the cursor is. The prompt keeps those that continue its word. */
#include "ward/console/frame.h"

#include "screen/theme.h"
#include "ward/commands/table.h"
#include "ward/core/names.h"

#include <string.h>

static const char *last_word(const char *before)
{
    const char *space = strrchr(before, ' ');
    return space ? space + 1 : before;
}

static void add_joined(GStrvBuilder *words, const char *start, const char *middle, const char *end)
{
    g_autofree char *word = g_strconcat(start, middle, end, NULL);
    g_strv_builder_add(words, word);
}

static void add_values(GStrvBuilder *words, const Console *console, const char *word,
                       const char *term)
{
    g_autofree char *name = g_strndup(term, strcspn(term, ":"));
    const int kind = names_find(filter_term_names, name);
    const char *comma = strrchr(term, ',');
    const char *value = (comma ? comma : term + strlen(name)) + 1;
    g_autofree char *start = g_strndup(word, (gsize)(value - word));
    const char *const *values = kind < 0 ? NULL : filter_term_words((TermKind)kind);
    for (; values && *values; values++)
        add_joined(words, start, *values, "");
    values = kind < 0 ? NULL : term_values_of(console->contact.values, (TermKind)kind);
    for (; values && *values; values++) {
        g_autofree char *known = filter_term_text((TermKind)kind, *values);
        add_joined(words, start, strchr(known, ':') + 1, "");
    }
}

static void add_terms(GStrvBuilder *words, const Console *console, const char *word, bool for_audit)
{
    const char *negation = g_str_has_prefix(word, "not:") ? "not:" : "";
    const char *term = word + strlen(negation);
    if (strchr(term, ':')) {
        add_values(words, console, word, term);
        return;
    }
    for (TermKind kind = 0; kind < TERM_COUNT; kind++) {
        if (for_audit || (kind != TERM_ACTOR && kind != TERM_ACTION))
            add_joined(words, negation, filter_term_names[kind], ":");
    }
    g_strv_builder_add(words, "not:");
}

GStrv complete_filter(const Console *console, const char *before)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    const GArray *saved = console->config.filters;
    add_terms(words, console, last_word(before),
              stack_top(console)->ops->filter == VIEW_FILTER_AUDIT);
    for (guint i = 0; i < saved->len; i++)
        add_joined(words, "@", g_array_index(saved, ConfigPair, i).name, "");
    return g_strv_builder_end(words);
}

const char *const *complete_choices(const Console *console, const Option *option)
{
    const int kind = names_find(filter_term_names, option->name);
    return option->choices
               ? option->choices
               : term_values_of(kind < 0 ? NULL : console->contact.values, (TermKind)MAX(kind, 0));
}

static GStrv complete_scope(const Console *console, const char *word)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    if (strchr(word, ':'))
        add_terms(words, console, word, false);
    else
        g_strv_builder_add_many(words, "team:", "cluster:", "route:", "topic:", "group:", "all",
                                NULL);
    return g_strv_builder_end(words);
}

/* The next word of each command whose name starts with the whole words typed so far. */
static void add_commands(GStrvBuilder *words, const Console *console, const char *typed)
{
    const Command *command = NULL;
    for (guint i = 0; (command = commands_at(i)); i++) {
        if (!console_allows(console, command) || !g_str_has_prefix(command->name, typed))
            continue;
        const char *rest = command->name + strlen(typed);
        g_autofree char *word = g_strndup(rest, strcspn(rest, " "));
        g_strv_builder_add(words, word);
    }
}

static void add_arguments(GStrvBuilder *words, const Console *console, const Command *command,
                          const char *typed, const char *word)
{
    const Option *option = NULL;
    for (guint i = 0; (option = command_option_at(command, i)); i++) {
        g_autofree char *spelled = g_strconcat(" --", option->name, " ", NULL);
        if (option->kind != OPTION_FLAG && g_str_has_suffix(typed, spelled)) {
            g_strv_builder_addv(words, (const char **)complete_choices(console, option));
            return;
        }
    }
    for (guint i = 0; (option = command_option_at(command, i)); i++)
        add_joined(words, "--", option->name, "");
    if (command->operand == OPERAND_FILTER || command->operand == OPERAND_AUDIT_FILTER)
        add_terms(words, console, word, command->operand == OPERAND_AUDIT_FILTER);
}

GStrv complete_command(const Console *console, const char *before)
{
    const char *word = last_word(before);
    g_autofree char *typed = g_strndup(before, (gsize)(word - before));
    if (g_str_equal(typed, "theme "))
        return theme_names();
    if (g_str_has_prefix(typed, "scope "))
        return complete_scope(console, word);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    const Command *command = keymap_command(typed);
    if (typed[0] && strchr(word, ':') && !command)
        add_terms(words, console, word, true);
    else if (command)
        add_arguments(words, console, command, typed, word);
    else
        add_commands(words, console, typed);
    for (int tab = 0; !*typed && tab < TAB_COUNT; tab++) {
        g_autofree char *name = g_ascii_strdown(registry_tabs[tab]->title, -1);
        g_strv_builder_add(words, name);
    }
    if (!*typed)
        g_strv_builder_add_many(words, "scope", "theme", "help", "quit", NULL);
    return g_strv_builder_end(words);
}
