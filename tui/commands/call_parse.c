/* From a line or from words to an invocation. */
#include "ward/commands/call.h"

#include "ward/commands/table.h"

#include <string.h>

/* Takes the option at *words, and moves on to its value if that is the next word. */
static bool take_option(Call *call, const char *const **words, GError **error)
{
    const char *word = **words;
    if (word[1] != '-')
        return error_set(error, ERROR_USAGE, "%s has no option -%c\nhint: see `ward help %s`",
                         call->command->name, word[1], call->command->name);
    const char *value = strchr(word, '=');
    g_autofree char *name = g_strndup(word + 2, strcspn(word + 2, "="));
    const Option *option = command_option(call->command, name);
    if (option && option->kind != OPTION_LIST && option->kind != OPTION_MANY &&
        option->kind != OPTION_FLAG && call_flag(call, name))
        return error_set(error, ERROR_USAGE, "--%s is given twice", name);
    if (value)
        return call_set(call, name, value + 1, error);
    value = option && option->kind != OPTION_FLAG ? (*words)[1] : NULL;
    /* Were `--why --dry-run` read as a why, the run would be a real one. */
    if (value && g_str_has_prefix(value, "--") && command_option(call->command, value + 2))
        value = NULL;
    if (value)
        (*words)++;
    return call_set(call, name, value, error);
}

Call *call_parse(const char *const *words, GError **error)
{
    const Command *command = commands_match(words, error);
    if (!command)
        return NULL;
    g_autoptr(Call) call = call_new(command);
    g_autoptr(GStrvBuilder) operands = g_strv_builder_new();
    bool options_ended = false;
    for (words += strchr(command->name, ' ') ? 2 : 1; *words; words++) {
        if (options_ended || (*words)[0] != '-' || !(*words)[1])
            g_strv_builder_add(operands, *words);
        else if (g_str_equal(*words, "--"))
            options_ended = true;
        else if (!take_option(call, &words, error))
            return NULL;
    }
    g_strfreev(call->words);
    call->words = g_strv_builder_end(operands);
    return g_steal_pointer(&call);
}

/* Returns the end of the word, or NULL if a quote is left open. An apostrophe inside a word, as in
 * "can't", opens nothing. */
static const char *take_word(const char *start, GString *word)
{
    char quote = '\0';
    const char *at = start;
    for (; *at && (quote || !g_ascii_isspace(*at)); at++) {
        bool opens = *at == '"' || (*at == '\'' && (at == start || strchr(":=,", at[-1])));
        if (quote == '"' && *at == '\\' && (at[1] == '"' || at[1] == '\\'))
            g_string_append_c(word, *++at);
        else if (quote && *at == quote)
            quote = '\0';
        else if (!quote && opens)
            quote = *at;
        else
            g_string_append_c(word, *at);
    }
    return quote ? NULL : at;
}

GStrv call_split(const char *line, GError **error)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    while (*line) {
        if (g_ascii_isspace(*line)) {
            line++;
            continue;
        }
        g_autoptr(GString) word = g_string_new(NULL);
        line = take_word(line, word);
        if (!line) {
            error_set(error, ERROR_USAGE, "a quote is not closed");
            return NULL;
        }
        g_strv_builder_add(words, word->str);
    }
    return g_strv_builder_end(words);
}
