#include "ward/core/payload/diff.h"

#include "outside_text.h"

TEST(changes_come_in_hunks_with_context)
{
    assert_owned_equal(diff_text("a\nb\nc\nd\ne\nf\ng\n", "a\nB\nc\nd\ne\nf\n\x1b\ng\n", 1),
                       "@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n@@ -6,2 +6,3 @@\n f\n+\\x1b\n g\n");
    assert_owned_equal(diff_text(NULL, "a", 3), "@@ -0,0 +1,1 @@\n+a\n");
    assert_owned_equal(diff_text("a\r\nb\r\n", "a\nb", 3), "");
}

static GString *random_lines(GRand *random, int count, int kinds)
{
    GString *text = g_string_new(NULL);
    while (count-- > 0)
        g_string_append_printf(text, "%d\n", g_rand_int_range(random, 0, kinds));
    return text;
}

static void assert_rebuilds(const GString *before, const GString *after)
{
    g_autoptr(GArray) lines = diff_lines(before->str, after->str, G_MAXUINT);
    g_autoptr(GString) old = g_string_new(lines->len ? "" : after->str);
    g_autoptr(GString) new = g_string_new(lines->len ? "" : before->str);
    for (guint i = 1; i < lines->len; i++) {
        const DiffLine *line = &g_array_index(lines, DiffLine, i);
        if (line->kind != DIFF_ADDED)
            g_string_append_printf(old, "%s\n", line->text + 1);
        if (line->kind != DIFF_REMOVED)
            g_string_append_printf(new, "%s\n", line->text + 1);
    }
    assert_string_equal(old->str, before->str);
    assert_string_equal(new->str, after->str);
}

TEST(a_diff_rebuilds_both_texts)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 500; i++) {
        g_autoptr(GString) before = random_lines(random, i % 13, 3);
        g_autoptr(GString) after = random_lines(random, i % 17, 3);
        assert_rebuilds(before, after);
    }
}

TEST(past_its_work_limit_it_is_still_correct)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) before = random_lines(random, 20000, 1000);
    g_autoptr(GString) after = random_lines(random, 20000, 1000);
    assert_rebuilds(before, after);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(changes_come_in_hunks_with_context),
        cmocka_unit_test(a_diff_rebuilds_both_texts),
        cmocka_unit_test(past_its_work_limit_it_is_still_correct),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
