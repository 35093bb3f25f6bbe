/* What the command table yields besides help: the man page, commands.md and completion. */
#pragma once

#include "ward/commands/command.h"

/* `ward reference FORM`, which needs no hospital. */
bool reference_run(const Call *call, GError **error);
