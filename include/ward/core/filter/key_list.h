/* A file of keys, one a line, as an editor or a spreadsheet saves a single column. */
#pragma once

#include <glib.h>

/* Drops a byte order mark, blank lines, spaces around a key and CSV quotes. name is for messages.
 * Fails with ERROR_INVALID if the file is not UTF-8 or has no key. Owned by the caller. */
GStrv key_list_parse(const char *name, GBytes *file, GError **error);
