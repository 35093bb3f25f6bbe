/* The command line: the options that hold everywhere, and the words that remain. */
#pragma once

#include "ward/commands/command.h"

typedef struct {
    ConfigOverrides overrides;
    bool json;
    bool yes;
    bool help;
    bool version;
    const char *const *words; /* the command with its own options and operands; may be empty */

    /* What the pointers above point into. */
    GStringChunk *strings;
    const char **addresses;
    GPtrArray *properties;
    GPtrArray *property_files;
    GPtrArray *rest;
} Arguments;

/* Ends with a NULL name. For the main thread. */
const Option *arguments_options(void);

/* Overwrites in argv what may be a secret, so that `ps` does not show it. */
Arguments *arguments_parse(char **argv, GError **error);
void arguments_free(Arguments *arguments);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Arguments, arguments_free)
