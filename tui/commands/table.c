#include "ward/commands/table.h"

#include "ward/commands/entries/listed.h"
#include "ward/core/names.h"

#include <string.h>

#define COMMAND_ADDRESS(name) &name##_command,
static const Command *const commands[] = {COMMANDS(COMMAND_ADDRESS)};

const Command *commands_at(guint index)
{
    return index < G_N_ELEMENTS(commands) ? commands[index] : NULL;
}

const Command *commands_find(const char *name)
{
    for (guint i = 0; commands_at(i); i++) {
        if (g_str_equal(commands_at(i)->name, name))
            return commands_at(i);
    }
    return NULL;
}

/* The word that follows prefix in each name that starts with it. */
static GStrv words_after(const char *prefix)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (guint i = 0; commands_at(i); i++) {
        if (!g_str_has_prefix(commands_at(i)->name, prefix))
            continue;
        const char *rest = commands_at(i)->name + strlen(prefix);
        g_autofree char *word = g_strndup(rest, strcspn(rest, " "));
        g_strv_builder_add(words, word);
    }
    return g_strv_builder_end(words);
}

static void fail_unknown(const char *first, const char *second, GError **error)
{
    g_autofree char *group = g_strconcat(first, " ", NULL);
    g_auto(GStrv) seconds = words_after(group);
    if (seconds[0]) {
        bool named = second && second[0] != '-';
        g_autofree char *hint = names_hint((const char *const *)seconds, named ? second : "");
        if (named)
            error_set(error, ERROR_USAGE, "unknown command '%s%s'\nhint: %s", group, second, hint);
        else
            error_set(error, ERROR_USAGE, "'%s' needs a second word\nhint: %s", first, hint);
        return;
    }
    g_auto(GStrv) firsts = words_after("");
    const char *nearest = names_nearest((const char *const *)firsts, first);
    if (nearest)
        error_set(error, ERROR_USAGE, "unknown command '%s'\nhint: did you mean '%s'?", first,
                  nearest);
    else
        error_set(error, ERROR_USAGE, "unknown command '%s'\nhint: `ward help` lists them", first);
}

/* "handoff" is a command, and also the first word of others. */
static bool is_mistyped_group(const Command *command, const char *second)
{
    g_autofree char *group = g_strconcat(command->name, " ", NULL);
    g_auto(GStrv) seconds = words_after(group);
    return seconds[0] && second && second[0] != '-';
}

const Command *commands_match(const char *const *words, GError **error)
{
    if (!words[0]) {
        error_set(error, ERROR_USAGE, "no command was given");
        return NULL;
    }
    g_autofree char *both = g_strjoin(" ", words[0], words[1], NULL);
    const Command *command = strchr(words[0], ' ') ? NULL : commands_find(both);
    if (!command && !strchr(words[0], ' '))
        command = commands_find(words[0]);
    if (command && is_mistyped_group(command, words[1]))
        command = NULL;
    if (!command)
        fail_unknown(words[0], words[1], error);
    return command;
}

bool command_needs_filter(const Command *command)
{
    return command->operand == OPERAND_FILTER && !command->safe &&
           !(command->operands && command->operands[0] == '[');
}

const Option *command_option_at(const Command *command, guint index)
{
    static const Option all = {
        .name = "all", .help = "apply to every entry, without a filter", .selects = true};
    static const Option of_lists[] = {
        {.name = "keys-from",
         .kind = OPTION_FILE,
         .value = "FILE",
         .help = "only the entries with a key in this list; - is standard input",
         .selects = true},
        OPTION_KEYS_COLUMN,
        OPTION_KEYS_FIELD,
    };
    guint count = 0;
    while (command->options && command->options[count].name)
        count++;
    if (index < count)
        return &command->options[index];
    if (command_needs_filter(command) && index == count++)
        return &all;
    const bool has_filter = command->operands && strstr(command->operands, "FILTER");
    return has_filter && index - count < G_N_ELEMENTS(of_lists) ? &of_lists[index - count] : NULL;
}

const Option *command_option(const Command *command, const char *name)
{
    for (guint i = 0;; i++) {
        const Option *option = command_option_at(command, i);
        if (!option || g_str_equal(option->name, name))
            return option;
    }
}
