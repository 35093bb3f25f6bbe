/* The input is two amounts. They print exactly, compare as doubles do wherever those differ, and
 * taking one from their sum leaves the other. */
#include "fuzzing.h"
#include "ward/core/payload/decimal.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Span rest = {(const char *)data, size};
    g_autofree char *first = take_text(&rest);
    g_autofree char *second = take_text(&rest);
    Decimal a;
    Decimal b;
    if (!decimal_parse(first, &a) || !decimal_parse(second, &b))
        return 0;
    const double x = g_ascii_strtod(first, NULL);
    const double y = g_ascii_strtod(second, NULL);
    g_assert(x == y || decimal_compare(&a, &b) == (x < y ? -1 : 1));

    g_autofree char *printed = decimal_text(&b);
    g_assert(g_ascii_strtod(printed, NULL) == y);
    g_autofree char *grouped = decimal_grouped(printed);
    g_autoptr(GString) plain = g_string_new(grouped);
    g_string_replace(plain, ",", "", 0);
    g_assert_cmpstr(plain->str, ==, printed);

    g_autofree char *negated =
        *printed == '-' ? g_strdup(printed + 1) : g_strconcat("-", printed, NULL);
    Decimal minus_b;
    g_assert_true(decimal_parse(negated, &minus_b));
    Decimal sum = a;
    decimal_add(&sum, &b);
    g_free(decimal_text(&sum));
    decimal_add(&sum, &minus_b);
    g_assert(decimal_compare(&sum, &a) == 0);
    return 0;
}
