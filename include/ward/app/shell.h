/* The shell's front end to the command table. */
#pragma once

#include "ward/app/app.h"

/* Runs a read; or drafts, previews, confirms and applies a change. */
bool shell_run(const App *app, Call *call, GError **error);

/* True on --yes, or when the person at the terminal says yes. */
bool shell_confirm(const App *app, const char *question, GError **error);

/* For the command that these words start with, or for all when there are none. */
bool shell_help(Sink *sink, const char *const *words, GError **error);
