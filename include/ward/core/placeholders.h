/* Named placeholders in a SQL statement that a person wrote. */
#pragma once

#include <glib.h>

/* sql with each :name as $n, where n is the name's place, from 1, in names. New names are appended
 * to it, as copies. Strings, quoted identifiers, comments and :: casts are left alone. Owned by the
 * caller. */
char *placeholders_number(const char *sql, GPtrArray *names);
