#include "ward/commands/call.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void a_prompt_splits_as_people_type(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"  note  --text see#4411 #2 ", "note|--text|see#4411|#2"},
        {"--why 'two words' \"it's\" can't", "--why|two words|it's|can't"},
        {"text:'a b' --why=\"say \\\"no\\\"\" c:\\d", "text:a b|--why=say \"no\"|c:\\d"},
        {"a '' b", "a||b"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(GStrv) words = call_split(cases[i][0], NULL);
        g_autofree char *joined = g_strjoinv("|", words);
        assert_string_equal(joined, cases[i][1]);
    }
}

static void an_open_quote_is_wrong_usage(G_GNUC_UNUSED void **state)
{
    g_autoptr(GError) error = NULL;
    assert_null(call_split("note --text 'oops", &error));
    assert_true(error_is(error, ERROR_USAGE));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_prompt_splits_as_people_type),
        cmocka_unit_test(an_open_quote_is_wrong_usage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
