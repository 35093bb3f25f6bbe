#include "ward/core/edit/edit_diff.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

static Record *valued(const char *text)
{
    g_autoptr(GBytes) value = g_bytes_new(text, strlen(text));
    return record_new(NULL, value);
}

static void changes_are_named_and_masked_ones_found(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *before, *after, *changes;
        bool hidden, stars;
    } cases[] = {
        {"{\"a\":[{\"n\":1.10}],\"b\":1}", "{\"a\":[{\"n\":1.1}],\"c\":2}",
         "a.*.n 1.10 1.1;b 1 -;c - 2;", false, false},
        {"{\"a\":1}", "{ \"a\": 1 }", "value as it came laid out another way;", false, false},
        {"plain", "other", "value plain other;", false, false},
        {"{\"email\":{\"x\":1}}", "{\"email\":{\"y\":1}}", "email \"***\" \"***\";", true, false},
        {"{\"email\":\"a\"}", "{\"email\":\"***\"}", "email \"***\" \"***\";", true, true},
        {"{\"email\":\"a\"}", "{}", "email \"***\" -;", true, false},
        {"{\"1234\":1}", "{\"1234\":2}", "*** *** ***;", false, false},
        {"pin 1234 a", "pin 1234 b", "value pin *** a pin *** b;", false, false},
        {"pin 1234 a", "pin 4321 b", "value pin *** a pin *** b;", true, false},
        {"pin 1234 ***", "pin *** x", "value pin *** *** pin *** x;", true, true},
        {"*** a", "*** b", "value *** a *** b;", false, false},
    };
    g_autoptr(Mask) mask =
        mask_new((const char *[]){"email", NULL}, NULL, (const char *[]){"\\d{4}", NULL}, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Record) before = valued(cases[i].before);
        g_autoptr(Record) after = valued(cases[i].after);
        g_autoptr(GArray) changes = edit_diff(mask, before, after);
        g_autoptr(GString) words = g_string_new(NULL);
        for (guint j = 0; j < changes->len; j++) {
            const FieldChange *change = &g_array_index(changes, FieldChange, j);
            g_string_append_printf(words, "%s %s %s;", change->field,
                                   change->before ? change->before : "-",
                                   change->after ? change->after : "-");
        }
        assert_string_equal(words->str, cases[i].changes);
        assert_int_equal(edit_diff_is_hidden(mask, before, after), cases[i].hidden);
        assert_int_equal(edit_diff_has_stars(mask, before, after), cases[i].stars);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(changes_are_named_and_masked_ones_found)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
