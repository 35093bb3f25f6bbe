/* What sets some entries apart: the work of `suspects`, for the shell and for the console. */
#pragma once

#include "ward/core/suspects/lineup.h"
#include "ward/io/config/config.h"
#include "ward/report/sink.h"
#include "ward/store/entries/entries.h"

typedef struct {
    Rows *suspects; /* of Suspect, the most telling first */
    char *verdict;  /* why there is none; else NULL */
    Rows *basis;    /* of Line: what was compared with what, and what that leaves open */
    char *route;    /* the one that was looked at */
    bool of_origin; /* the others are healthy records, and not the route's other entries */
} Comparison;

/* Takes seconds, and reads the origin from its broker. ERROR_NOT_FOUND if no entry matches. */
Comparison *comparison_make(Hospital *hospital, const Config *config, const EntryQuery *query,
                            GCancellable *cancellable, GError **error);
void comparison_free(Comparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)

/* "in 100% of these and 2% of others", to follow the suspect's claim. Owned by the caller. */
char *comparison_shares(const Comparison *comparison, const Suspect *suspect);
