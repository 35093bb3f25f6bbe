/* A scope: the routes that one person is looking after, as a filter of TERMS_OF_ROUTES. While a
 * Hospital is in one, its figures and its lists of batches, alerts, sources, handoffs and audit
 * records leave out what belongs to other routes alone. It is a convenience, and no permission. */
#pragma once

#include "ward/core/filter/filter.h"
#include "ward/store/hospital/hospital.h"

/* All NULL for the whole hospital. */
typedef struct {
    Filter *filter;
    char *text;
    GArray *routes;  /* of Id */
    GArray *sources; /* of Id: those of the routes, and those that have had no letter yet */
} Scope;

/* Fails with ERROR_USAGE on a term that does not choose whole routes. */
Filter *scope_parse(const char *text, GError **error);

/* This login's teams; an empty filter if it is in none. Owned by the caller. */
Filter *scope_own(Hospital *hospital, GError **error);

/* On a refreshed hospital. It holds until the next call; NULL or an empty filter is everything. */
bool scope_enter(Hospital *hospital, Filter *filter, GError **error);

/* Borrowed from the hospital, which keeps it. Never NULL. */
Scope *scope_of(Hospital *hospital);
void scope_clear(Scope *scope);

typedef enum { SCOPED_ENTRIES, SCOPED_CAUSES, SCOPED_BATCHES } Scoped;

/* Fails with ERROR_REFUSED if one of ids (of Id) lies outside. */
bool scope_require(Hospital *hospital, Scoped kind, const GArray *ids, GError **error);
