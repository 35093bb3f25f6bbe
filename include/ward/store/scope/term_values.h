/* The values that the hospital knows for each filter term: its routes, sources, owners and so on.
 */
#pragma once

#include "ward/core/filter/filter.h"
#include "ward/store/hospital/hospital.h"

typedef struct TermValues TermValues;

TermValues *term_values_get(Hospital *hospital, GError **error);
void term_values_free(TermValues *values);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TermValues, term_values_free)

/* Sorted and borrowed; an empty list for a term without any, or if `values` is NULL. */
const char *const *term_values_of(const TermValues *values, TermKind kind);
