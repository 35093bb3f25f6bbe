/* Converting one INI value to its key's type. Private to ini.c. */
#pragma once

#include "ward/core/rules/ini.h"

/* key is NULL for an open key. An error says what is wrong, but not where. */
IniValue *ini_value_new(const IniKey *key, const char *name, const char *text, int line,
                        GError **error);
void ini_value_free(IniValue *value);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IniValue, ini_value_free)

/* Trims text in place, then removes one pair of quotes that encloses all of it. */
char *ini_value_unquote(char *text);
