/* What the failures of one bug have in common. A cause is a route and a fingerprint's hash. */
#pragma once

#include "ward/core/letter/failure.h"
#include "ward/core/payload/mask.h"

enum {
    /* Part of the hash. Raise it with any change that gives a failure other parts. */
    FINGERPRINT_VERSION = 1,
    FINGERPRINT_HASH_SIZE = 16,
};

/* The strings are valid UTF-8, owned, and empty (never NULL) when unknown. */
typedef struct {
    char *exception; /* the root */
    char *frame;
    char *template; /* the root message with <n>, <id> and so on for what varies */
    guint8 hash[FINGERPRINT_HASH_SIZE];
} Fingerprint;

Fingerprint *fingerprint_new(const Failure *failure);
/* Masks first: a template has lost the digits and quotes by which a mask finds what it hides. */
Fingerprint *fingerprint_masked(const Failure *failure, const Mask *mask);
void fingerprint_free(Fingerprint *fingerprint);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fingerprint, fingerprint_free)

/* One line: "SocketTimeoutException: Read timed out". Owned by the caller. */
char *fingerprint_title(const Fingerprint *fingerprint);
