#include "ward/core/filter/field_test.h"

#include "filter_value.h"
#include "ward/core/error.h"
#include "ward/core/payload/document.h"

#include <string.h>

enum { LOW, HIGH };

static bool read_range(FieldTest *test, const char *value, const char *dots, GError **error)
{
    test->kind = TEST_RANGE;
    test->ends[LOW] = dots > value ? g_strndup(value, (gsize)(dots - value)) : NULL;
    test->ends[HIGH] = dots[2] ? g_strdup(dots + 2) : NULL;
    int ends = 0;
    int numbers = 0;
    for (int end = LOW; end <= HIGH; end++) {
        ends += test->ends[end] != NULL;
        numbers += test->ends[end] && decimal_parse(test->ends[end], &test->numbers[end]);
    }
    test->numeric = numbers > 0;
    if (ends == 0)
        return error_set(error, ERROR_USAGE, "a range needs at least one end");
    if (numbers > 0 && numbers < ends)
        return error_set(error, ERROR_USAGE,
                         "only one end of the range '%s' is a number\n"
                         "hint: write 5..10 or 2026-03-01..2026-04-01, or put text in quotes",
                         value);
    if (ends == 2 && (test->numeric ? decimal_compare(&test->numbers[LOW], &test->numbers[HIGH])
                                    : strcmp(test->ends[LOW], test->ends[HIGH])) > 0)
        return error_set(error, ERROR_USAGE,
                         "the range '%s' is empty\nhint: put the smaller end first", value);
    return true;
}

FieldTest *field_test_new(const FieldPath *path, const char *value, bool literal, GError **error)
{
    FieldTest *test = g_new0(FieldTest, 1);
    test->path = field_path_copy(path);
    const char *dots = value && !literal ? strstr(value, "..") : NULL;
    if (dots && !read_range(test, value, dots, error))
        g_clear_pointer(&test, field_test_free);
    if (value && !dots) {
        test->kind = TEST_EQUAL;
        test->ends[LOW] = g_strdup(value);
        test->numeric = !literal && decimal_parse(value, &test->numbers[LOW]);
    }
    return test;
}

void field_test_free(FieldTest *test)
{
    if (!test)
        return;
    field_path_free(test->path);
    g_free(test->ends[LOW]);
    g_free(test->ends[HIGH]);
    g_free(test);
}

static bool is_within(const FieldTest *test, const Datum *datum)
{
    Decimal number;
    if (test->numeric ? !datum_number(datum, &number) : datum->kind != DATUM_STRING)
        return false;
    for (int end = LOW; end <= HIGH; end++) {
        if (!test->ends[end])
            continue;
        const int order = test->numeric ? decimal_compare(&number, &test->numbers[end])
                                        : strcmp(datum->text, test->ends[end]);
        if (end == LOW ? order < 0 : order > 0)
            return false;
    }
    return true;
}

/* The number 5.0 is 5, but the string "007" is not "7". */
static bool is_equal(const FieldTest *test, const Datum *datum)
{
    Decimal number;
    if (test->numeric && datum->kind == DATUM_NUMBER && datum_number(datum, &number))
        return decimal_compare(&number, &test->numbers[LOW]) == 0;
    return g_str_equal(datum->text, test->ends[LOW]);
}

static Truth holds_of_one(const FieldTest *test, const Datum *datum)
{
    if (datum->kind == DATUM_ABSENT)
        return TRUTH_NO;
    if (test->kind == TEST_PRESENT && datum->kind != DATUM_UNREADABLE)
        return TRUTH_YES;
    if (!datum_is_value(datum))
        return TRUTH_UNKNOWN;
    return (test->kind == TEST_EQUAL ? is_equal(test, datum) : is_within(test, datum)) ? TRUTH_YES
                                                                                       : TRUTH_NO;
}

/* The whole list counts too, since a breakdown's row is selected by it. */
Truth field_test_holds(const FieldTest *test, const Datum *datum)
{
    Truth any = holds_of_one(test, datum);
    if (any != TRUTH_NO || datum->kind != DATUM_ARRAY || !field_path_is_plural(test->path))
        return any;
    g_autoptr(GArray) items = document_items(datum);
    for (guint i = 0; items && i < items->len; i++) {
        const Truth one = holds_of_one(test, &g_array_index(items, Datum, i));
        any = MAX(any, one);
    }
    return items ? any : TRUTH_UNKNOWN;
}

void field_test_print(const FieldTest *test, GString *out)
{
    filter_value_print_text(test->path->text, strpbrk(test->path->text, "=<>!") != NULL, out);
    if (test->kind == TEST_PRESENT)
        return;
    const char *low = test->ends[LOW];
    g_string_append_c(out, '=');
    if (test->kind == TEST_EQUAL) {
        Decimal number;
        const bool misread = !*low || *low == '=' || strstr(low, "..") ||
                             (!test->numeric && decimal_parse(low, &number));
        filter_value_print_text(low, misread, out);
        return;
    }
    const char *high = test->ends[HIGH];
    g_autofree char *range = g_strconcat(low ? low : "", "..", high, NULL);
    const bool quote = *range == '=' || strpbrk(range, "\", \t\n\v\f\r");
    filter_value_print_text(low ? low : "", quote, out);
    g_string_append(out, "..");
    if (high)
        filter_value_print_text(high, quote, out);
}

char *field_test_term(const FieldPath *path, const Datum *datum)
{
    /* Alone, a path with = in it would be read as PATH=VALUE, and select other entries. */
    if (datum->kind == DATUM_ABSENT ? strchr(path->text, '=') != NULL : !datum_is_value(datum))
        return NULL;
    GString *term = g_string_new(datum->text ? "field:" : "not:field:");
    FieldTest *test = field_test_new(path, datum->text, true, NULL);
    field_test_print(test, term);
    field_test_free(test);
    return g_string_free(term, false);
}

char *field_test_advice(const Filter *filter)
{
    for (guint i = 0; filter && i < filter->terms->len; i++) {
        const FilterTerm *term = filter_term(filter, i);
        const FilterValue *value = filter_value(term, 0);
        if (term->kind != TERM_TEXT || !value->bare || !g_ascii_isalpha(*value->text))
            continue;
        const int length = (int)strcspn(value->text, ":= ");
        const char *rest = value->text + length;
        if (*rest && *rest != ' ' && g_ascii_isgraph(rest[1]))
            return g_strdup_printf("'%s' is searched for as text; for a field, write field:%.*s=%s",
                                   value->text, length, value->text, rest + 1);
    }
    return NULL;
}
