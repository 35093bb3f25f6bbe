/* Help, made from the command table. Strings are owned by the caller; lines are of Line. */
#pragma once

#include "ward/commands/command.h"

/* "hold FILTER --why TEXT [--until WHEN]" */
char *help_usage(const Command *command);

/* "--why TEXT", "-X NAME=VALUE" */
char *help_option_usage(const Option *option);

/* "operator or admin" */
char *help_roles(const Command *command);

/* A line for each command whose name starts with prefix. */
void help_add_commands(Rows *lines, const char *prefix);

/* One command in full. */
void help_add_command(Rows *lines, const Command *command);

void help_add_option(Rows *lines, const Option *option);
