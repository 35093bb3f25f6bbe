#include "ward/core/text.h"

#include "outside_text.h"

TEST(controls_become_visible)
{
    assert_owned_equal(text_escape("a\x1b[2J\x07\x7f\0z", 9, TEXT_ONE_LINE),
                       "a\\x1b[2J\\x07\\x7f\\x00z");
    assert_owned_equal(text_escape("\xc2\x9b\xe2\x80\xae\xe2\x80\xac", -1, TEXT_ONE_LINE),
                       "\\u009b\\u202e\\u202c");
    assert_owned_equal(text_escape("é\xff\xed\xa0\x80\xc3", -1, TEXT_ONE_LINE),
                       "é\\xff\\xed\\xa0\\x80\\xc3");
    assert_owned_equal(text_escape("a\r\n\tb", -1, TEXT_ONE_LINE), "a\\r\\n\\tb");
    assert_owned_equal(text_escape("a\r\n\tb\rc", -1, TEXT_MULTI_LINE), "a\n    b\\rc");
    assert_owned_equal(text_escape(NULL, -1, TEXT_ONE_LINE), "");
}

TEST(a_clean_copy_is_valid_and_bounded)
{
    assert_owned_equal(text_clean("a\0b\xff\n", 5, 100), "a\uFFFDb\uFFFD\n");
    assert_owned_equal(text_clean("aéz", -1, 2), "a");
    assert_owned_equal(text_clean("a\U0001F600", -1, 4), "a");
    assert_owned_equal(text_clean("a\xff", -1, 3), "a");
    assert_owned_equal(text_clean("abc", -1, 3), "abc");
    assert_owned_equal(text_clean(NULL, -1, 3), "");
}

TEST(width_counts_columns)
{
    assert_int_equal(text_width("注文e\u0301"), 5);
    assert_owned_equal(text_cut("注文注文", 6, "…"), "注文…");
    assert_owned_equal(text_cut("e\u0301e\u0301", 1, NULL), "e\u0301");
    assert_owned_equal(text_cut("abcd", 4, "…"), "abcd");
    assert_owned_equal(text_cut("abcd", 2, "..."), "ab");
    assert_owned_equal(text_cut("abcd", -1, "…"), "");
    assert_owned_equal(text_pad("注文", 3, TEXT_LEFT, NULL), "注 ");
    assert_owned_equal(text_pad("7", 3, TEXT_RIGHT, NULL), "  7");
}

static char *wrapped(const char *text, int width)
{
    g_auto(GStrv) lines = text_wrap(text, width);
    return g_strjoinv("|", lines);
}

TEST(wrapping_prefers_spaces)
{
    assert_owned_equal(wrapped("the gateway timed out", 11), "the gateway|timed out");
    assert_owned_equal(wrapped("abcdefg\n\n  at xy", 5), "abcde|fg||  at|xy");
    assert_owned_equal(wrapped("注文", 1), "注|文");
}

TEST(numbers_read_well)
{
    assert_owned_equal(text_count(999), "999");
    assert_owned_equal(text_count(-123456), "-123,456");
    assert_owned_equal(text_plural(1, "entry", "entries"), "1 entry");
    assert_owned_equal(text_plural(1234567, "entry", "entries"), "1,234,567 entries");
    assert_owned_equal(text_size(1536), "1.5 KiB");
}

TEST(search_ignores_case_in_any_bytes)
{
    assert_int_equal(text_find("\0\xffGateWay", 9, "gateway"), 2);
    assert_int_equal(text_find("MÜLLER", -1, "müller"), 0);
    assert_int_equal(text_find("gateway", 4, "gateway"), -1);
}

TEST(a_share_is_all_or_none_only_when_it_is)
{
    assert_owned_equal(text_percent(100.0 * 2999 / 3000, true), "99.9%");
    assert_owned_equal(text_percent(100.0 / 3000, true), "<0.1%");
    assert_owned_equal(text_percent(100.0 / 3000, false), "<1%");
    assert_owned_equal(text_percent(57.3, true), "57.3%");
    assert_owned_equal(text_percent(100, false), "100%");
    assert_owned_equal(text_percent(0, true), "0.0%");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_share_is_all_or_none_only_when_it_is),
        cmocka_unit_test(controls_become_visible),
        cmocka_unit_test(a_clean_copy_is_valid_and_bounded),
        cmocka_unit_test(width_counts_columns),
        cmocka_unit_test(wrapping_prefers_spaces),
        cmocka_unit_test(numbers_read_well),
        cmocka_unit_test(search_ignores_case_in_any_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
