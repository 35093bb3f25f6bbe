/* Reading and writing one value of a filter's term. Private to filter.c. */
#pragma once

#include "ward/core/filter/filter.h"

typedef struct {
    Instant now;
    GTimeZone *zone;
} FilterClock;

/* text is not empty. A quoted "me" or "none" is a login. On failure, value holds no memory. */
bool filter_value_parse(TermKind kind, const char *text, bool quoted, const FilterClock *clock,
                        FilterValue *value, GError **error);
void filter_value_clear(FilterValue *value);

/* Appends the value as it would be typed, in quotes if it needs them. */
void filter_value_print(TermKind kind, const FilterValue *value, GString *out);
