/* The one way to run a command, for the shell and the console. Each step refreshes the hospital,
 * refuses what --read-only or the login's roles forbid, and parses the operands if that has not
 * been done. The call's borrowed members must be set. */
#pragma once

#include "ward/commands/command.h"

/* Whether to offer the command at all. */
bool dispatch_allows(const Command *command, RoleSet roles, bool read_only);

/* What can be refused without the database: wrong operands, missing options and --read-only. */
bool dispatch_check(const Call *call, GError **error);

/* Refreshes the hospital and tests the roles. A command with `no_schema` does that itself, if at
 * all. */
bool dispatch_connect(const Call *call, GError **error);

bool dispatch_run(Call *call, GError **error);
GBytes *dispatch_draft(Call *call, GError **error);
Preview *dispatch_preview(Call *call, GError **error);
bool dispatch_apply(Call *call, const Preview *preview, GError **error);
