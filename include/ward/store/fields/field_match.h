/* The term field:. */
#pragma once

#include "ward/core/filter/field_test.h"
#include "ward/store/statement.h"

/* Fails if a term asks for what a mask hides, or what the login may not read. */
bool field_match_allowed(const Hospital *hospital, const Filter *filter, GError **error);

/* Adds " AND ..." on `e`, to pass over early the entries whose kept fields rule them out. */
void field_match_sql(Statement *statement, const Filter *filter);

/* Of the borrowed EntryRows in `rows`, keeps those for which every term holds. Counts in the
 * hospital's surroundings those for which that cannot be told. */
bool field_match_rows(Hospital *hospital, const Filter *filter, GPtrArray *rows, GError **error);

/* A warning of that count, which it resets; NULL for none. Owned by the caller. */
char *field_match_take_warning(Hospital *hospital);
