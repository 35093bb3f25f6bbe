/* Building and reading one invocation of a command. */
#pragma once

#include "ward/commands/command.h"

Call *call_new(const Command *command);
void call_free(Call *call);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Call, call_free)

/* From words that start with a command's name, as the shell or call_split() gives them. Required
 * options may still be missing. Fails with ERROR_USAGE. */
Call *call_parse(const char *const *words, GError **error);

/* Splits a line from the console's prompt at spaces outside quotes; # is an ordinary character. */
GStrv call_split(const char *line, GError **error);

/* Checks value against the option. value is NULL for a flag; a list grows. */
bool call_set(Call *call, const char *option, const char *value, GError **error);

/* Gives an OPTION_FILE its content directly. */
void call_set_file(Call *call, const char *option, GBytes *content);

/* Whether the front end is to open the editor first. */
bool call_wants_draft(const Call *call);

/* The first required option that has no value, or NULL. */
const Option *call_missing(const Call *call);

bool call_flag(const Call *call, const char *option);
const char *call_text(const Call *call, const char *option);        /* or NULL */
int64_t call_number(const Call *call, const char *option);          /* or NONE */
const char *const *call_list(const Call *call, const char *option); /* or NULL */

/* Leaves *duration as it is without the option. */
bool call_duration(const Call *call, const char *option, Duration *duration, GError **error);

/* The content of an OPTION_FILE that was given, refused past `most` bytes. Owned by the caller. */
GBytes *call_file(Call *call, const char *option, gsize most, GError **error);

/* The same for a path among the operands; - is standard input. */
GBytes *call_read(const Call *call, const char *path, gsize most, GError **error);

/* The marks, or else what the filter matches among `usual`. Owned by the caller. */
Selection *call_select(Call *call, StateSet usual, GError **error);

/* For a filter that has matched nothing: says which term emptied it. */
bool call_say_emptied(Call *call, StateSet usual, GError **error);

/* The filter or the marks in words, with absolute times and masked, for the audit. Owned. */
char *call_scope(const Call *call);

CellContext call_cells(const Call *call);
