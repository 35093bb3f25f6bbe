/* Removing what the rules or an admin want gone. */
#pragma once

#include "ward/store/entries/selection.h"

typedef enum { EXPIRE_BYTES, EXPIRE_ENTRIES } Expiry;

/* The next of what is due, on the routes that are archived or on those that are not: a Selection
 * for each small step. */
GPtrArray *retention_due(Hospital *hospital, Expiry expiry, bool archived, GError **error);

/* archive names the file that now holds them, or is NULL. */
bool retention_expire(Hospital *hospital, Expiry expiry, const Selection *due, const char *archive,
                      int64_t *expired, GError **error);

/* All that is stored of the entries, unmasked, as JSON Lines. */
GBytes *retention_archive(Hospital *hospital, const Selection *entries, GError **error);

/* Old minute flows and unused frames. */
bool retention_sweep(Hospital *hospital, GError **error);

Change *retention_erase(Hospital *hospital, const Selection *entries, const char *why,
                        GError **error);
