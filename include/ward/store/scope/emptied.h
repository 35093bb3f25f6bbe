/* Why a filter matches nothing: which of its terms took the last match away. */
#pragma once

#include "ward/core/filter/filter.h"
#include "ward/store/hospital/hospital.h"

/* For a filter that has just matched nothing. *why becomes a sentence, maybe with a hint, owned by
 * the caller; or NULL if the filter has no terms or has a match by now. `usual` is as for
 * filter_states(). */
bool emptied_entries(Hospital *hospital, const Filter *filter, StateSet usual, char **why,
                     GError **error);
bool emptied_audit(Hospital *hospital, const Filter *filter, bool people_only, char **why,
                   GError **error);
