/* One value of a field: term: PATH, PATH=VALUE or PATH=LOW..HIGH. */
#pragma once

#include "ward/core/filter/filter.h"
#include "ward/core/payload/field.h"

typedef enum { TEST_PRESENT, TEST_EQUAL, TEST_RANGE } FieldTestKind;

struct FieldTest {
    FieldPath *path;
    FieldTestKind kind;
    char *ends[2]; /* the value; or of a range both ends, with NULL for an open one */
    bool numeric;  /* they are the next two */
    Decimal numbers[2];
};

/* value is NULL to test for presence. A `literal` one is only text. Fails with ERROR_USAGE. */
FieldTest *field_test_new(const FieldPath *path, const char *value, bool literal, GError **error);
void field_test_free(FieldTest *test);

/* Unknown for what is masked or unreadable, so that neither a term nor its negation holds. */
typedef enum { TRUTH_NO, TRUTH_UNKNOWN, TRUTH_YES } Truth;
Truth field_test_holds(const FieldTest *test, const Datum *datum);

/* Appends the test as it would be typed. */
void field_test_print(const FieldTest *test, GString *out);

/* The term for the entries that have just this datum; NULL if no term can say that. Owned. */
char *field_test_term(const FieldPath *path, const Datum *datum);

/* Advice if a bare word of the filter looks as if it were meant for a field; else NULL. Owned. */
char *field_test_advice(const Filter *filter);
