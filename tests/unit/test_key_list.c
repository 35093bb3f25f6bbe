#include "ward/core/filter/key_list.h"

#include "outside_text.h"

/* The keys joined by |, or the error. `stored` is what the hospital has, joined the same way. */
static char *read_bytes(const char *data, gsize size, const char *column, const char *stored)
{
    g_autoptr(GBytes) file = g_bytes_new(data, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(KeyList) list = key_list_parse("f", g_steal_pointer(&file), column, "key", &error);
    if (!list)
        return g_strdup(error->message);
    const char *const *candidates = key_list_candidates(list);
    g_auto(GStrv) has = g_strsplit(stored, "|", -1);
    g_autofree bool *known = g_new0(bool, g_strv_length((GStrv)candidates) + 1);
    for (guint i = 0; candidates[i]; i++)
        known[i] = g_strv_contains((const char *const *)has, candidates[i]);
    g_autoptr(GPtrArray) remarks = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) keys = key_list_settle(list, known, remarks, &error);
    GString *text = g_string_new(keys ? NULL : error->message);
    for (guint i = 0; keys && i < keys->len; i++)
        g_string_append_printf(text, "%s%s", i ? "|" : "",
                               candidates[g_array_index(keys, guint, i)]);
    return g_string_free(text, false);
}

static void expect(const char *text, const char *column, const char *stored, const char *wanted)
{
    g_autofree char *got = read_bytes(text, strlen(text), column, stored);
    assert_string_equal(got, wanted);
}

static void expect_refusal(const char *text, const char *column, const char *part)
{
    g_autofree char *got = read_bytes(text, strlen(text), column, "A-1");
    if (!strstr(got, part))
        fail_msg("expected \"%s\", got: %s", part, got);
}

TEST(however_it_is_saved_the_keys_are_the_same)
{
    static const char *const files[] = {
        "A-1\nB-2\nC-3",
        "\uFEFFA-1 \r\n\r\n\"B-2\"\r\nC-3\r\nA-1\r\n",
        "A-1\rB-2\rC-3\r",
        "\u00a0A-1\u200b\nB-2\u00a0\nC-3\n",
        "Order ID\nA-1\nB-2\nC-3\n",
        "Failed orders, 2026\n\nkey\nA-1\nB-2\nC-3\n",
        "Report of 1 March\n\norder\nA-1\nB-2\nC-3\n",
        "A-1, B-2,C-3\n",
        "A-1 B-2  C-3\n",
        "A-1;B-2;C-3",
        "A-1, B-2 and C-3.",
        "A-1, B-2, and C-3\n",
        "A-1, B-2, C-3.\n",
        "\"A-1\", \"B-2\" or \"C-3\".\n",
        "A-1,\r\nB-2 & C-3.\r\n",
        "- A-1\n- B-2\n- C-3\n",
        "Please check:\r\n\u2022\tA-1\r\n\u2022\tB-2\r\n\u2022\tC-3\r\n",
        "1. A-1\n2. B-2\n10) C-3\n",
        "A-1, B-2,\r\nC-3\r\n",
        "no\tkey\tnote\n1.\tA-1\tx\n2.\tB-2\tx\n-\tC-3\tx\n",
        "no\tkey\n1.\tA-1\n2.\tB-2\n3.\tC-3\n",
        "```csv\nA-1\nB-2\nC-3\n```\n",
        "A-1,\nB-2,\nC-3\n",
        "('A-1', 'B-2', 'C-3')",
        "[\n  \"A-1\",\n  \"B-2\",\n  \"C-3\"\n]\n",
        "=\"A-1\"\n=\"B-2\"\n=\"C-3\"\n",
        "note,Key\n\"a, \"\"b\"\"\nc\",A-1\n,B-2\nx,C-3\nnote,Key\nx,\n",
        "key;amount\nA-1;1,50\nB-2;2,00\nC-3;3\n",
        "sep=;\nkey;a,b\nA-1;1,2\nB-2;1,2\nC-3;1,2\n",
        "\tamount\tkey\n\t1,000\tA-1\n\t2\tB-2\n\t3\tC-3\n",
    };
    for (gsize i = 0; i < G_N_ELEMENTS(files); i++) {
        expect(files[i], NULL, "A-1|C-3", "A-1|B-2|C-3");
        expect(files[i], NULL, "", "A-1|B-2|C-3");
    }
}

TEST(utf16_goes_by_its_mark)
{
    g_autofree char *little = read_bytes("\xff\xfex\0\n\0\xe9\0", 8, NULL, "");
    g_autofree char *big = read_bytes("\xfe\xff\0x\0\n\0\xe9", 8, NULL, "");
    g_autofree char *unmarked = read_bytes("x\0\n\0y\0", 6, NULL, "");
    assert_string_equal(little, "x|é");
    assert_string_equal(big, "x|é");
    assert_non_null(strstr(unmarked, "not UTF-8"));
}

TEST(a_line_that_is_a_key_stays_whole)
{
    expect("t1,A-1\nt1,B-2\n", NULL, "t1,A-1|t1", "t1,A-1|t1,B-2");
    expect("order 1\n", NULL, "order 1|1", "order 1");
    expect("{\"id\":1,\"n\":2}\n5\" pipe\n", NULL, "5\" pipe", "{\"id\":1,\"n\":2}|5\" pipe");
    expect("A-1\nx,2\n", NULL, "A-1", "A-1|x,2");
    expect("order\nA-1\n", NULL, "order", "order|A-1");
    expect("A-1,\r\nB-2\tC-3\r\n", NULL, "", "A-1, B-2|C-3");
    expect("Ann and Bob\n", NULL, "Ann and Bob", "Ann and Bob");
    expect("A-1, \"Ann and Bob\"\n", NULL, "A-1", "A-1|Ann and Bob");
    expect("a1.example., b2.example.\n", NULL, "", "a1.example.|b2.example.");
    expect("ann\nbob\ncy\n", NULL, "cy", "ann|bob|cy");
    expect("name,x\nb,2\n", KEY_LIST_WHOLE_LINES, "", "name,x|b,2");
}

TEST(a_column_is_chosen_by_heading_or_number)
{
    const char *table = "Refunds\nticket,Order ID\n7,A-1\n8,B-2\n";
    expect(table, "order_id", "", "A-1|B-2");
    expect(table, "2", "", "A-1|B-2");
    expect("7,A-1\n8,B-2\n", "2", "", "A-1|B-2");
    expect_refusal(table, NULL, "several columns, and none is headed 'key': 1 'ticket', 2 'Order");
    expect_refusal(table, "order", "no column 'order'\nhint: its columns are 1 'ticket'");
    expect_refusal(table, "3", "no column '3'");
    expect_refusal("key,key\n1,2\n", NULL, "two columns headed 'key'");
    expect_refusal("a,\"b\n1,2\n", "a", "quote that is not closed");
    expect_refusal("key\n", NULL, "no keys");
    expect_refusal("key,a\n", NULL, "no keys");
    expect_refusal(" \n\n", NULL, "no keys");
    expect_refusal("", NULL, "no keys");
}

TEST(rounded_numbers_are_known)
{
    assert_true(key_list_is_rounded("1.23E+11") && key_list_is_rounded("4e+15"));
    assert_false(key_list_is_rounded("12E45") || key_list_is_rounded("1.23E+"));
    expect("1,23E+11\n4,56E+11\n77\n", NULL, "", "1,23E+11|4,56E+11|77");
}

/* Large enough that the text is given back while it is read. */
static GString *large_list(const char *top, const char *rest_of_line, GString *keys)
{
    GString *text = g_string_new(top);
    for (int i = 0; i < 40000; i++) {
        g_string_append_printf(text, "A-%d%-220s\n", i, rest_of_line);
        g_string_append_printf(keys, "%sA-%d", i ? "|" : "", i);
    }
    return text;
}

TEST(a_large_list_loses_no_key)
{
    g_autoptr(GString) keys = g_string_new(NULL);
    g_autoptr(GString) lines = large_list("", "", keys);
    expect(lines->str, NULL, "A-1", keys->str);
    g_autoptr(GString) table = large_list("key,note\n", ",x", g_string_truncate(keys, 0));
    expect(table->str, NULL, "A-1", keys->str);
    g_autofree char *refusal = read_bytes(table->str, table->len, NULL, "A-5,x");
    assert_non_null(strstr(refusal, "an entry has a whole line of it as its key"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(however_it_is_saved_the_keys_are_the_same),
        cmocka_unit_test(utf16_goes_by_its_mark),
        cmocka_unit_test(a_line_that_is_a_key_stays_whole),
        cmocka_unit_test(a_column_is_chosen_by_heading_or_number),
        cmocka_unit_test(rounded_numbers_are_known),
        cmocka_unit_test(a_large_list_loses_no_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
