/* Completion for bash and zsh. Both use one shell function, which turns the words so far into the
 * candidates for the next. */
#include "reference_forms.h"

#include "ward/app/arguments.h"
#include "ward/commands/table.h"

#include <string.h>

static void add_option_name(GString *out, const Option *option)
{
    g_string_append_printf(out, "%s%s", option->name[1] ? "--" : "-", option->name);
}

static void add_words(GString *out, const char *prefix, const char *const *words)
{
    for (size_t i = 0; words && words[i]; i++)
        g_string_append_printf(out, " %s%s", prefix, words[i]);
}

/* A case for "COMMAND --option", when that option takes a value. */
static void add_value_case(GString *out, const char *command, const Option *option)
{
    if (option->kind == OPTION_FLAG)
        return;
    g_string_append_printf(out, "    *' %s '*' ", command);
    add_option_name(out, option);
    g_string_append(out, "') echo");
    if (g_strcmp0(option->value, "FILE") == 0)
        g_string_append(out, " FILE");
    add_words(out, "", option->choices);
    g_string_append(out, " ;;\n");
}

static void add_filter_terms(GString *out)
{
    for (TermKind term = 0; term < TERM_COUNT; term++) {
        g_autofree char *prefix = g_strconcat(filter_term_names[term], ":", NULL);
        if (filter_term_words(term))
            add_words(out, prefix, filter_term_words(term));
        else
            g_string_append_printf(out, " %s", prefix);
    }
}

static void add_command_cases(GString *out, const Command *command)
{
    for (guint i = 0; command_option_at(command, i); i++)
        add_value_case(out, command->name, command_option_at(command, i));
    g_string_append_printf(out, "    *' %s '*) echo \"$global\"", command->name);
    for (guint i = 0; command_option_at(command, i); i++)
        add_option_name(g_string_append_c(out, ' '), command_option_at(command, i));
    if (command->operand == OPERAND_FILTER || command->operand == OPERAND_AUDIT_FILTER)
        g_string_append(out, " \"$terms\"");
    else if (command->operands && strstr(command->operands, "FILE"))
        g_string_append(out, " FILE");
    g_string_append(out, " ;;\n");
}

/* The words that follow `first` in the commands' names, or with NULL their first words. */
static void add_names(GString *out, const char *first)
{
    g_autofree char *last = NULL;
    for (guint i = 0; commands_at(i); i++) {
        g_auto(GStrv) name = g_strsplit(commands_at(i)->name, " ", 2);
        const char *word = !first ? name[0] : g_str_equal(name[0], first) ? name[1] : NULL;
        if (word && g_strcmp0(word, last) != 0) {
            g_string_append_printf(out, " %s", word);
            g_free(last);
            last = g_strdup(word);
        }
    }
}

/* Two-word commands come first, so that "batch list" is not taken for "list". */
static void add_cases(GString *out)
{
    g_autoptr(GHashTable) groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) later = g_string_new(NULL);
    for (guint i = 0; commands_at(i); i++) {
        const char *name = commands_at(i)->name;
        g_autofree char *first = g_strndup(name, strcspn(name, " "));
        add_command_cases(strchr(name, ' ') ? out : later, commands_at(i));
        if (strchr(name, ' ') && g_hash_table_add(groups, g_strdup(first))) {
            g_string_append_printf(later, "    *' %s '*) echo", first);
            add_names(later, first);
            g_string_append(later, " ;;\n");
        }
    }
    g_string_append(out, later->str);
}

static void add_candidates(GString *out)
{
    g_string_append(
        out,
        "# Prints what may follow the given words; FILE stands for any path.\n_ward_candidates() {\n    local global='");
    for (const Option *option = arguments_options(); option->name; option++)
        add_option_name(g_string_append_c(out, ' '), option);
    g_string_append(out, "'\n    local terms='");
    add_filter_terms(out);
    g_string_append(
        out,
        "'\n    # The last word comes again at the end, where an option's value is looked up.\n    case \" $*  ${*: -1}\" in\n");
    for (const Option *option = arguments_options(); option->name; option++)
        add_value_case(out, "ward", option);
    add_cases(out);
    g_string_append(out, "    *) echo \"$global\" help");
    add_names(out, NULL);
    g_string_append(out, " ;;\n    esac\n}\n\n");
}

void reference_add_bash(GString *out)
{
    add_candidates(out);
    g_string_append(
        out, "_ward() {\n"
             "    # COMP_WORDS is split at colons, which filters are full of.\n"
             "    local line=${COMP_LINE:0:COMP_POINT} before word\n"
             "    local current=${line##* }\n"
             "    read -ra before <<<\"${line% *}\"\n"
             "    COMPREPLY=()\n"
             "    for word in $(_ward_candidates ward \"${before[@]:1}\"); do\n"
             "        if [[ $word == FILE ]]; then\n"
             "            compopt -o default\n"
             "        elif [[ $word == \"$current\"* ]]; then\n"
             "            [[ $current == *:* && $COMP_WORDBREAKS == *:* ]] && word=${word#*:}\n"
             "            COMPREPLY+=(\"$word\")\n"
             "        fi\n"
             "    done\n"
             "    [[ ${COMPREPLY[*]} != *: ]] || compopt -o nospace\n"
             "}\n"
             "complete -F _ward ward\n");
}

void reference_add_zsh(GString *out)
{
    g_string_append(out, "#compdef ward\n\n");
    add_candidates(out);
    g_string_append(out, "local -a candidates\n"
                         "candidates=($(_ward_candidates ward \"${(@)words[2,CURRENT-1]}\"))\n"
                         "(( ${candidates[(Ie)FILE]} )) && _files\n"
                         "compadd -S '' -- ${(M)candidates:#*:}\n"
                         "compadd -- ${candidates:#(FILE|*:)}\n");
}
