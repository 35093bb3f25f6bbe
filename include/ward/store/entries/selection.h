/* The entries that a change is to apply to, each with the version that the person saw. */
#pragma once

#include "ward/core/filter/filter.h"
#include "ward/store/hospital/hospital.h"

enum { SELECTION_MAX = 1000000 };

typedef struct {
    GArray *ids;      /* of Id */
    GArray *versions; /* of int64_t, one for each id */
} Selection;

Selection *selection_new(void);
Selection *selection_copy(const Selection *selection);
void selection_free(Selection *selection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_free)

void selection_add(Selection *selection, Id id, int64_t version);
guint selection_count(const Selection *selection);

/* `indexes` is of int64_t, in rising order. */
void selection_remove(Selection *selection, const GArray *indexes);

/* What the filter matches now; `usual` as for filter_states(). Fails past SELECTION_MAX. */
Selection *selection_match(Hospital *hospital, const Filter *filter, StateSet usual,
                           GError **error);

/* What a change did. Every changing SQL function returns one. */
typedef struct {
    Row row;
    Id audit;           /* NONE when nothing changed */
    Id batch;           /* set when the change became a batch */
    int64_t changed;    /* entries */
    int64_t stale;      /* left alone: someone changed them since they were seen */
    int64_t ineligible; /* left alone: the change does not apply to their state */
    int64_t owned;      /* left alone: they are another's, and this was no takeover */
} Change;
ROW_DECLARE(Change, change)

/* "12 entries held; 2 were changed by someone else meanwhile". Owned by the caller. */
char *change_describe(const Change *change, const char *done);
