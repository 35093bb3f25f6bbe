/* Starting another ward process. */
#pragma once

#include <gio/gio.h>

/* A launcher for a child in a session of its own, whose output is appended to a log. */
GSubprocessLauncher *self_launcher(const char *log, GSubprocessFlags flags, GError **error);

/* words are the arguments, and end in NULL. */
GSubprocess *self_spawn(GSubprocessLauncher *launcher, const char *const *words, GError **error);

/* A path in $XDG_STATE_HOME/ward. Owned by the caller. */
char *self_state_path(const char *name);
