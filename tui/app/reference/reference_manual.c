/* The manual of commands, as roff and as Markdown. */
#include "reference_forms.h"

#include "ward/app/arguments.h"
#include "ward/commands/help.h"
#include "ward/commands/table.h"

static const char introduction[] =
    "With no command, ward opens the console. A change shows what it would do and asks on a\n"
    "terminal; elsewhere it needs --yes. Results go to standard output, and all else to standard\n"
    "error. The exit status is 0 when done, 1 when failed or refused, and 2 for wrong usage.\n";

/* The summary as a sentence, and the roles. */
static char *describe(const Command *command)
{
    g_autofree char *roles = help_roles(command);
    return g_strdup_printf("%c%s.%s%s%s", g_ascii_toupper(command->summary[0]),
                           command->summary + 1, *roles ? " Needs the role " : "", roles,
                           *roles ? "." : "");
}

static char *option_meaning(const Option *option)
{
    if (!option->choices || !option->value)
        return g_strdup(option->help);
    g_autofree char *choices = g_strjoinv(", ", (GStrv)option->choices);
    return g_strdup_printf("%s (%s)", option->help, choices);
}

static void add_roff(GString *out, const char *before, const char *text, const char *after)
{
    g_autoptr(GString) escaped = g_string_new(text);
    g_string_replace(escaped, "\\", "\\e", 0);
    g_string_replace(escaped, "-", "\\-", 0);
    g_string_append_printf(out, "%s\\&%s%s", before, escaped->str, after);
}

static void add_man_option(GString *out, const Option *option)
{
    g_autofree char *usage = help_option_usage(option);
    g_autofree char *meaning = option_meaning(option);
    add_roff(out, ".TP\n\\fB", usage, "\\fR\n");
    add_roff(out, "", meaning, "\n");
}

void reference_add_man(GString *out)
{
    g_string_append(
        out,
        ".TH WARD 1 \"\" \"ward " WARD_VERSION "\"\n.ad l\n.nh\n"
        ".SH NAME\nward \\- triage, approve and replay dead letters\n"
        ".SH SYNOPSIS\n\\fBward\\fR [\\fIOPTION\\fR...] [\\fICOMMAND\\fR]\n"
        ".SH DESCRIPTION\n"
        "ward drains dead letters from brokers and tables into PostgreSQL, groups them by cause,\n"
        "and lets people assign, annotate, approve and replay them, all audited.\n");
    add_roff(out, ".PP\n", introduction,
             ".SH OPTIONS\nThese may come before or after the command.\n");
    for (const Option *option = arguments_options(); option->name; option++)
        add_man_option(out, option);
    g_string_append(out, ".SH COMMANDS\n");
    for (guint i = 0; commands_at(i); i++) {
        g_autofree char *usage = help_usage(commands_at(i));
        g_autofree char *about = describe(commands_at(i));
        add_roff(out, ".TP\n\\fBward ", usage, "\\fR\n");
        add_roff(out, "", about, "\n.RS\n");
        for (guint j = 0; command_option_at(commands_at(i), j); j++)
            add_man_option(out, command_option_at(commands_at(i), j));
        g_string_append(out, ".RE\n");
    }
    g_string_append(
        out,
        ".SH FILTERS\nEvery term must hold. A comma means \"or\", and not: negates a term. The terms are:\n.PP\n");
    for (TermKind term = 0; term < TERM_COUNT; term++)
        g_string_append_printf(out, "%s:\n", filter_term_names[term]);
    g_string_append(
        out, ".SH FILES\n.TP\n~/.config/ward/config.ini\nconnections, contexts, hooks and keys\n"
             ".TP\n~/.config/ward/themes/\nyour own themes\n"
             ".TP\n~/.local/state/ward/\nthe private hospital, and the log of a console's worker\n"
             ".SH SEE ALSO\nThe manual and example files under share/doc/ward.\n");
}

static void add_markdown_option(GString *out, const Option *option)
{
    g_autofree char *usage = help_option_usage(option);
    g_autofree char *meaning = option_meaning(option);
    g_string_append_printf(out, "- `%s`: %s\n", usage, meaning);
}

void reference_add_markdown(GString *out)
{
    g_string_append_printf(
        out,
        "<!-- Written by `make docs`, from the command table. -->\n# Commands\n\n%s\nFILTER is described in [Filters](filters.md). These options may come before or after any command:\n\n",
        introduction);
    for (const Option *option = arguments_options(); option->name; option++)
        add_markdown_option(out, option);
    for (guint i = 0; commands_at(i); i++) {
        const Command *command = commands_at(i);
        g_autofree char *usage = help_usage(command);
        g_autofree char *about = describe(command);
        g_string_append_printf(out, "\n## %s\n\n    ward %s\n\n%s\n%s", command->name, usage, about,
                               command_option_at(command, 0) ? "\n" : "");
        for (guint j = 0; command_option_at(command, j); j++)
            add_markdown_option(out, command_option_at(command, j));
    }
}
