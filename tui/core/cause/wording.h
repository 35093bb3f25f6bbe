/* A gist as fixed words and open places. One message cannot tell whether a place holds data or
 * names the bug, so the hospital decides that from all of a route's failures. */
#pragma once

#include "ward/core/span.h"

/* Stands before and after each open place. */
#define WORDING_MARK "\x1f"

/* What is surely data is a placeholder such as <n> in its place. Both arguments are valid UTF-8.
 * Owned by the caller, as is the text of each place, which is added to `values` unless that is
 * NULL. */
char *wording_of(const char *gist, const char *exception, GPtrArray *values);

/* Removes the fixed text and the place that follows it from *rest. At the end, the place is absent.
 */
void wording_take(Span *rest, Span *fixed, Span *place);

bool wording_is_data(Span place);
