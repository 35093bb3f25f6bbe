/* Keeps a command within the scope that its hospital is in. */
#pragma once

#include "ward/commands/command.h"

/* Narrows the call's filter. What is named by id is not narrowed: it may be read, and a change to
 * it is refused if it lies outside. The operands must have been parsed. */
bool scoping_apply(Call *call, GError **error);
