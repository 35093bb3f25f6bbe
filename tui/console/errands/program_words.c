#include "program_words.h"

#include "ward/core/error.h"
#include "ward/core/template.h"

static GStrv split(const IniSection *program)
{
    const char *line = ini_text(program, "run");
    GStrv words = NULL;
    return line && g_shell_parse_argv(line, NULL, &words, NULL) ? words : NULL;
}

static bool has_placeholder(const char *word)
{
    g_auto(GStrv) names = template_names(word, TEMPLATE_ARGUMENT);
    return *names != NULL;
}

/* The index of the script that a shell among the words is given with -c, or 0. */
static guint script_index(GStrv words)
{
    bool in_shell = false;
    bool takes_script = false;
    for (guint i = 0; words[i]; i++) {
        if (takes_script && *words[i] != '-')
            return i;
        takes_script |= in_shell && g_regex_match_simple("^-[a-z]*c[a-z]*$", words[i], 0, 0);
        in_shell |= g_regex_match_simple("(^|/)(ba|da|z|k|fi|a)?sh$", words[i], 0, 0);
    }
    return 0;
}

bool program_check(const IniSection *program, GError **error)
{
    g_auto(GStrv) words = split(program);
    if (!ini_text(program, "key"))
        return ini_fail(program, NULL, error, "[command %s] needs a key", program->label);
    if (!words)
        return ini_fail(program, "run", error, "run: it is missing, or a quote is not closed");
    if (has_placeholder(words[0]) || has_placeholder(words[script_index(words)]))
        return ini_fail(program, "run", error,
                        "run: a placeholder may not stand in a program's name or a shell's script\n"
                        "hint: pass it as an argument: sh -c 'echo \"$1\"' sh {key}");
    return ini_integer(program, "timeout", NONE) > 0 ||
           ini_fail(program, "timeout", error, "timeout: must be more than 0");
}

static bool add_filled(GStrvBuilder *argv, const char *word, const json_t *rows, bool past_options,
                       GError **error)
{
    if (json_array_size(rows) == 0)
        return error_set(error, ERROR_USAGE, "nothing is selected here to fill in %s", word);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        g_autofree char *filled =
            template_fill(word, TEMPLATE_ARGUMENT, json_array_get(rows, i), error);
        if (!filled) {
            g_prefix_error(error, "%s does not fit the selection: ", word);
            return false;
        }
        if (*filled == '-' && *word != '-' && !past_options)
            return error_set(error, ERROR_INVALID,
                             "%s is %s, which would be taken for an option\n"
                             "hint: in the config, put -- before it",
                             word, filled);
        g_strv_builder_add(argv, filled);
    }
    return true;
}

GStrv program_words(const IniSection *program, const json_t *rows, GError **error)
{
    g_auto(GStrv) words = split(program);
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    bool past_options = false;
    for (GStrv word = words; *word; word++) {
        if (!has_placeholder(*word))
            g_strv_builder_add(argv, *word);
        else if (!add_filled(argv, *word, rows, past_options, error))
            return NULL;
        past_options |= g_str_equal(*word, "--");
    }
    return g_strv_builder_end(argv);
}
