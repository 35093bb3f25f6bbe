/* What one failure tells of its bug. The hospital gathers fingerprints into causes: those of one
 * shape and frame join where their words turn out to be data. See store/causes/grouping.sql. */
#pragma once

#include "ward/core/letter/failure.h"
#include "ward/core/payload/mask.h"

#include <jansson.h>

enum {
    /* Raise it with any change that gives a failure other parts, and keep the earlier hash. */
    FINGERPRINT_VERSION = 2,
    FINGERPRINT_HASH_SIZE = 16,
};

/* The strings are valid UTF-8, owned, and empty (never NULL) when unknown. */
typedef struct {
    char *exception; /* the root */
    char *frame;
    char *template; /* the root message's first line with <n>, <id> and so on for what varies */
    char *wording;  /* the same of the part that says what is wrong, with quoted names kept */
    char *pieces;   /* the wording, with its open places marked */

    int64_t shape;   /* a hash of the exception and the fixed words */
    GArray *words;   /* of gint32: a hash for each open place; 0 where it surely holds data */
    int64_t wrapper; /* a hash of the outer exception and message; 0 where it tells nothing more */
    bool cut;        /* its trace may lack the frame or the root */

    guint8 hash[FINGERPRINT_HASH_SIZE];       /* of shape, frame, words and cut */
    guint8 first_hash[FINGERPRINT_HASH_SIZE]; /* as version 1 has it, whose causes go on */
} Fingerprint;

Fingerprint *fingerprint_new(const Failure *failure);
/* Masks first: a template has lost the digits and quotes by which a mask finds what it hides. */
Fingerprint *fingerprint_masked(const Failure *failure, const Mask *mask);
void fingerprint_free(Fingerprint *fingerprint);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fingerprint, fingerprint_free)

/* One line: "SocketTimeoutException: Read timed out". Owned by the caller. */
char *fingerprint_title(const Fingerprint *fingerprint);

/* Its attributes of the SQL type chunk_cause. Owned by the caller. */
json_t *fingerprint_json(const Fingerprint *fingerprint);

/* What the message, masked, has in each open place of its wording. Owned by the caller. */
GStrv fingerprint_values(const char *exception, const char *message, const Mask *mask);
