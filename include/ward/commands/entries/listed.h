/* A list of keys, and the entries that have them: for `lookup`, and for --keys-from, which the
 * dispatcher turns into one more term of any command's filter. */
#pragma once

#include "ward/commands/command.h"
#include "ward/core/filter/key_list.h"

#include <stdio.h>

#define OPTION_KEYS_COLUMN                                                     \
    {                                                                          \
        .name = "keys-column", .kind = OPTION_TEXT, .value = "COLUMN",         \
        .help = "the list's column, by heading or number; 0 takes whole lines" \
    }

#define OPTION_KEYS_FIELD                                            \
    {                                                                \
        .name = "keys-field", .kind = OPTION_TEXT, .value = "PATH",  \
        .help = "match the list against this field, and not the key" \
    }

/* One key of a list. From `state` to `failed_at` it describes its newest entry. */
typedef struct {
    Row row;
    char *key;
    int64_t entries; /* NONE with a doubt */
    char *state;
    Id id;
    Id cause;
    char *route;
    Instant failed_at;
    char *doubt;  /* why it cannot be looked up, or NULL */
    char *answer; /* the state, "no entry" or "unknown" */
} ListedKey;
ROW_DECLARE(ListedKey, listed_key)

struct Listed {
    char *name;
    guint count;        /* of keys */
    FILE *answers;      /* one for each key, in the list's order; on disk if they are many */
    guint next;         /* the index of the answer at which that stands */
    GArray *ids;        /* of the entries that have a key */
    GArray *id_keys;    /* of guint: the index of each one's key */
    GPtrArray *remarks; /* of text: what was assumed of the file */
    int64_t unread;     /* entries that may have a key or not, since their field is unknown */
    StateSet usual;     /* the states that the command last selected from */
};

/* Reads the file at `path` by the call's --keys-column and --keys-field. `within` may be NULL; it
 * only spares a scan of fields the entries that it excludes. */
Listed *listed_read(Call *call, const char *path, const Filter *within, GError **error);
void listed_free(Listed *listed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listed, listed_free)

/* The row of the key with this index, which is quick in rising order. */
ListedKey *listed_key_for(const Call *call, Listed *listed, guint index, GError **error);

/* Says the remarks, and warns of unread entries. */
void listed_say(const Listed *listed, Sink *sink);

/* A new reference: the filter, and of its entries only the listed ones. `listed` may be NULL. */
Filter *listed_narrow(const Listed *listed, Filter *filter);

/* Follows the call's --keys-from, if it has one and has not yet. */
bool listed_load(Call *call, GError **error);

/* After a command has run or made its preview, which may be NULL: tells of the keys that its filter
 * left without an entry. */
bool listed_report(Call *call, Preview *preview, GError **error);

/* For a change that found no entry: puts the error in terms of the keys, if it had a list. */
void listed_explain(Call *call, GError **error);
