/* Which key does what: the defaults of keys.ini under the config's [keys]. */
#pragma once

#include "ward/commands/command.h"
#include "ward/console/input.h"
#include "ward/console/request.h"

typedef struct {
    Key key;
    Request request;           /* REQUEST_NONE for a command */
    char *line;                /* a command with its options; else NULL */
    const Command *command;    /* the one that line names */
    const IniSection *program; /* in place of both: a [command NAME] of the config */
    bool is_own;               /* from the config */
} Binding;

typedef GArray Keymap; /* of Binding, the config's first */

/* Free it with g_array_unref(). */
Keymap *keymap_load(const Config *config, GError **error);

const Binding *keymap_at(const Keymap *keymap, guint index);

/* The names of at most `most` of its keys, parted by spaces; NULL when it has none. Owned. */
char *keymap_keys(const Keymap *keymap, Request request, const char *line, int most);

/* The command that a line starts with, or NULL. */
const Command *keymap_command(const char *line);
