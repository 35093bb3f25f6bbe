/* Finding the entries, in any state, that have one of many keys. */
#pragma once

#include "ward/store/fields/scan.h"

/* The most of a key that is stored as text. */
enum { KEYED_MAX_BYTES = 255 };

/* What many hits have in common. */
typedef struct {
    Id cause;
    State state;
    const char *route; /* interned */
} HitKind;

typedef struct {
    Id id;
    Instant failed_at; /* its latest failure */
    guint key;         /* an index into the keys that were asked for */
    guint kind;        /* an index into the kinds */
} KeyHit;

typedef struct {
    GArray *all;   /* of KeyHit */
    GArray *kinds; /* of HitKind */
} KeyHits;
void key_hits_free(KeyHits *hits);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KeyHits, key_hits_free)

/* `keys` ends in NULL, and an empty one is passed over. Fails past SELECTION_MAX. */
KeyHits *keyed_entries(Hospital *hospital, const char *const *keys, GError **error);

/* All borrowed. */
typedef struct {
    const FieldPath *path;
    const Filter *within; /* may be NULL */
    ScanProgress progress;
    Sink *sink;
} KeyedField;

/* The same by a field, which it reads in every entry. Counts in *unread those where it cannot. */
KeyHits *keyed_entries_by_field(Hospital *hospital, const char *const *keys,
                                const KeyedField *field, int64_t *unread, GError **error);
