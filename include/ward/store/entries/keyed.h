/* Finding the entries, in any state, that have one of many keys. */
#pragma once

#include "ward/store/fields/scan.h"

/* The most of a key that is stored as text. */
enum { KEYED_MAX_BYTES = 255 };

typedef struct {
    guint key; /* an index into the keys that were asked for */
    State state;
    Id id;
    Id cause;
    const char *route; /* interned */
    Instant failed_at; /* its latest failure */
} KeyHit;

/* Of KeyHit. `keys` is of text, and a NULL in it is passed over. Fails past SELECTION_MAX. */
GArray *keyed_entries(Hospital *hospital, const GPtrArray *keys, GError **error);

/* All borrowed. */
typedef struct {
    const FieldPath *path;
    const Filter *within; /* may be NULL */
    ScanProgress progress;
    Sink *sink;
} KeyedField;

/* The same by a field, which it reads in every entry. Counts in *unread those where it cannot. */
GArray *keyed_entries_by_field(Hospital *hospital, const GPtrArray *keys, const KeyedField *field,
                               int64_t *unread, GError **error);
