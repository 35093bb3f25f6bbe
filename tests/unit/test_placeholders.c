#include "ward/core/placeholders.h"

#include "outside_text.h"

TEST(a_name_gets_one_number)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    assert_owned_equal(placeholders_number("SELECT :key::int, :id, :KEY", names),
                       "SELECT $1::int, $2, $1");
    assert_int_equal(names->len, 2);
    assert_string_equal(names->pdata[1], "id");
}

TEST(quoted_text_and_comments_are_left_alone)
{
    const char *sql = "SELECT ':a''b:c', E'\\':d', \":e\", $$:f$$, $x$ $$ :g$x$, f(a := 1) -- :h\n"
                      "/* /* :i */ :j */ ':unclosed";
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    assert_owned_equal(placeholders_number(sql, names), sql);
    assert_int_equal(names->len, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_gets_one_number),
        cmocka_unit_test(quoted_text_and_comments_are_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
