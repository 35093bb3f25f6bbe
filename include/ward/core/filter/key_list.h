/* A list of keys as people paste it, or save it from a spreadsheet. A key may itself hold a comma
 * or a space, so a file is read in two ways, and the keys that the hospital knows decide. */
#pragma once

#include "ward/core/types.h"

enum { KEY_LIST_MAX_BYTES = 64 * 1024 * 1024 };

/* As a column: each line is one key, whatever it holds. */
#define KEY_LIST_WHOLE_LINES "0"

typedef struct KeyList KeyList;

/* Takes over the reference to `file`, so that its memory can go as it is read. `name` is for
 * messages. `column` is a heading, a number from 1, or NULL; without it, a table's column is the
 * one headed `heading`. Fails with ERROR_INVALID. */
KeyList *key_list_parse(const char *name, GBytes *file, const char *column, const char *heading,
                        GError **error);
void key_list_free(KeyList *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KeyList, key_list_free)

/* Every text that either reading takes for a key, once. Ends in NULL. Borrowed. */
const char *const *key_list_candidates(const KeyList *list);

/* Chooses the reading, once. known[i] is whether an entry has the ith candidate. Returns the
 * indexes (of guint) of the keys among the candidates, in the list's order and each once, and adds
 * to `remarks` (of owned text) what it assumed. Fails with ERROR_INVALID if that cannot be told. */
GArray *key_list_settle(KeyList *list, const bool *known, GPtrArray *remarks, GError **error);

/* Whether it reads as 1.23E+11 does: a long number whose last digits a spreadsheet has dropped. */
bool key_list_is_rounded(const char *key);
