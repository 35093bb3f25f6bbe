#include "ward/commands/help.h"

#include "ward/commands/table.h"

char *help_option_usage(const Option *option)
{
    g_autofree char *choices = option->choices && option->kind == OPTION_TEXT
                                   ? g_strjoinv("|", (GStrv)option->choices)
                                   : NULL;
    const char *value = option->value ? option->value : choices;
    return g_strconcat(option->name[1] ? "--" : "-", option->name, value ? " " : NULL, value, NULL);
}

static char *name_and_operands(const Command *command)
{
    bool any = command->operands && *command->operands;
    return g_strjoin(" ", command->name, any ? command->operands : NULL, NULL);
}

char *help_usage(const Command *command)
{
    g_autofree char *start = name_and_operands(command);
    GString *usage = g_string_new(start);
    for (const Option *option = command->options; option && option->name; option++) {
        g_autofree char *text = help_option_usage(option);
        g_string_append_printf(usage, option->required ? " %s" : " [%s]", text);
    }
    return g_string_free(usage, false);
}

char *help_roles(const Command *command)
{
    GString *roles = g_string_new(NULL);
    for (Role role = 0; role < ROLE_COUNT; role++) {
        if (SET_HAS(command->roles, role))
            g_string_append_printf(roles, "%s%s", roles->len ? " or " : "", role_names[role]);
    }
    return g_string_free(roles, false);
}

static void add_pair(Rows *lines, const char *term, const char *meaning)
{
    lines_add(lines, TONE_PLAIN, "  %-24s %s", term, meaning ? meaning : "");
}

void help_add_commands(Rows *lines, const char *prefix)
{
    for (guint i = 0; commands_at(i); i++) {
        g_autofree char *term = name_and_operands(commands_at(i));
        if (g_str_has_prefix(term, prefix))
            add_pair(lines, term, commands_at(i)->summary);
    }
}

void help_add_option(Rows *lines, const Option *option)
{
    g_autofree char *term = help_option_usage(option);
    add_pair(lines, term, option->help);
    if (option->choices && option->value && !g_strrstr(option->value, "|")) {
        g_autofree char *choices = g_strjoinv(", ", (GStrv)option->choices);
        add_pair(lines, "", choices);
    }
}

static void add_filters(Rows *lines, const Command *command)
{
    lines_add(lines, TONE_PLAIN, "%s", "");
    lines_add(lines, TONE_HEADING, "A filter's terms must all hold; a comma means \"or\"");
    lines_add(lines, TONE_PLAIN,
              "  48211  state:open,held  reason:timeout  cause:12  batch:3  source:orders-dlt\n"
              "  route:orders/billing  topic:orders  group:billing  owner:me  not:owner:none\n"
              "  key:ORD-17  age:2h..  failures:3..  since:14:05  until:2026-03-01\n"
              "  text:gateway  header:name=value  payload:text%s",
              command->operand == OPERAND_AUDIT_FILTER ? "  actor:LOGIN  action:approve" : "");
}

void help_add_command(Rows *lines, const Command *command)
{
    g_autofree char *usage = help_usage(command);
    lines_add(lines, TONE_HEADING, "Usage: ward %s", usage);
    lines_add(lines, TONE_PLAIN, "\n%c%s.%s", g_ascii_toupper(command->summary[0]),
              command->summary + 1, command_option_at(command, 0) ? "\n" : "");
    for (guint i = 0; command_option_at(command, i); i++)
        help_add_option(lines, command_option_at(command, i));
    if (command->operand == OPERAND_FILTER ||
        (command->operand == OPERAND_AUDIT_FILTER && g_strrstr(command->operands, "FILTER")))
        add_filters(lines, command);
    g_autofree char *roles = help_roles(command);
    if (*roles)
        lines_add(lines, TONE_PLAIN, "\nNeeds the role %s.%s", roles,
                  command->preview ? " Asks first on a terminal, and needs --yes elsewhere." : "");
}
