/* The words of a [command NAME] of the config. A value only ever becomes part of one argument. */
#pragma once

#include "ward/core/rules/ini.h"

#include <jansson.h>

/* Whether the section has a key and a `run` in which no value could be taken for code. */
bool program_check(const IniSection *program, GError **error);

/* A word with placeholders is given once for each of rows, an array. Owned by the caller. */
GStrv program_words(const IniSection *program, const json_t *rows, GError **error);
