/* Finding the entries, in any state, that have one of many keys. */
#pragma once

#include "ward/store/hospital/hospital.h"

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

/* Of KeyHit. `keys` maps each text to its index + 1. Fails past SELECTION_MAX. */
GArray *keyed_entries(Hospital *hospital, GHashTable *keys, GError **error);

/* Fails once there are more hits than one selection holds. */
bool keyed_check_count(const GArray *hits, GError **error);
