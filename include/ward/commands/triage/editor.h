/* The person's own editor: $VISUAL, else $EDITOR, else vi. */
#pragma once

#include "ward/core/error.h"

/* Blocks while the editor has the terminal, so the console leaves curses mode first. The text is in
 * a directory that only this user can read, and which is removed afterwards. Returns what was
 * saved, without a final line break that only the editor added; owned by the caller. An editor that
 * fails gives ERROR_CANCELLED. */
GBytes *editor_run(GBytes *original, GError **error);
