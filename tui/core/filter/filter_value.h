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
void filter_value_print_text(const char *text, bool always_quote, GString *out);

/* What stands before or after the = of a field: term's value. */
typedef struct {
    GString *text; /* NULL if there is no such part */
    bool quoted;
    bool range; /* the quotes are around each end */
} FieldPart;

void field_part_clear(FieldPart *part);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FieldPart, field_part_clear)

/* A lone part after a test of a value is one more value for that path. `before` may be NULL. */
FieldTest *filter_value_field(const FieldTest *before, const FieldPart *first,
                              const FieldPart *second, GError **error);

/* Refuses a bare word that can only have been meant for a field, such as payload.amount:5. */
bool filter_value_check_bare(const char *word, size_t length, GError **error);
