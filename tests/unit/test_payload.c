#include "ward/core/payload/payload.h"

#include "outside_text.h"

#include <string.h>

/* Takes bytes. */
static char *shown(GBytes *bytes, PayloadFormat format, const Mask *mask)
{
    g_autoptr(GBytes) taken = bytes;
    g_autoptr(PayloadView) view = payload_view(taken, format, mask);
    return payload_view_text(view);
}

TEST(json_keeps_numbers_and_repeated_keys)
{
    assert_owned_equal(
        shown(BYTES("{\"id\":73314510714175488,\"a\":[19.99,{}],\"a\":1.10}"), PAYLOAD_AUTO, NULL),
        "{\n  \"id\": 73314510714175488,\n  \"a\": [\n    19.99,\n    {}\n  ],\n  \"a\": 1.10\n}\n");
}

TEST(spans_have_styles)
{
    g_autoptr(Mask) mask = mask_new((const char *[]){"a", NULL}, NULL, NULL, NULL);
    g_autoptr(GBytes) bytes = BYTES("{\"a\":1}");
    g_autoptr(PayloadView) view = payload_view(bytes, PAYLOAD_AUTO, mask);
    const PieceStyle expected[] = {PIECE_PLAIN,  PIECE_KEY,    PIECE_PUNCTUATION, PIECE_PLAIN,
                                   PIECE_STRING, PIECE_MASKED, PIECE_STRING};
    const GArray *line = view->lines->pdata[1];
    assert_int_equal(line->len, G_N_ELEMENTS(expected));
    for (guint i = 0; i < line->len; i++)
        assert_int_equal(g_array_index(line, Piece, i).style, expected[i]);
}

TEST(null_empty_and_the_word_null_differ)
{
    assert_owned_equal(shown(NULL, PAYLOAD_HEX, NULL), "(null: no bytes at all)\n");
    assert_owned_equal(shown(BYTES(""), PAYLOAD_AUTO, NULL), "(empty: 0 bytes)\n");
    assert_owned_equal(shown(BYTES("null"), PAYLOAD_AUTO, NULL), "null\n");
}

TEST(a_failed_view_says_why)
{
    assert_owned_equal(shown(BYTES("no"), PAYLOAD_JSON, NULL),
                       "invalid JSON at line 1, column 1: expected a value\n"
                       "00000000  6e 6f                                             no\n");
    assert_owned_equal(
        shown(BYTES("{\r\n\x1b[2J"), PAYLOAD_AUTO, NULL),
        "invalid JSON at line 2, column 1: expected a key in double quotes\n{\n\\x1b[2J\n");
}

TEST(every_view_is_masked)
{
    g_autoptr(Mask) mask =
        mask_new((const char *[]){"a", NULL}, NULL, (const char *[]){"41\\d+", NULL}, NULL);
    assert_owned_equal(
        shown(BYTES("{\"a\":\"xy\"}"), PAYLOAD_HEX, mask),
        "00000000  7b 22 61 22 3a 22 2a 2a  22 7d                    {\"a\":\"**\"}\n");
    assert_owned_equal(shown(BYTES("{\"a\":\"xy\"}"), PAYLOAD_TEXT, mask), "{\"a\":\"***\"}\n");
    assert_owned_equal(shown(BYTES("[4111,2]"), PAYLOAD_JSON, mask), "[\n  ***,\n  2\n]\n");
    assert_owned_equal(shown(BYTES("\0\0\0\0\7\4xy"), PAYLOAD_HEX, mask),
                       "(8 bytes hidden: masked fields cannot be located in binary data)\n");
}

TEST(a_huge_value_is_cut)
{
    const gsize size = (gsize)16 * 1024 * 1024;
    for (const char *fill = "a\n\1"; *fill; fill++) {
        g_autoptr(GBytes) bytes = g_bytes_new_take(g_strnfill(size, *fill), size);
        g_autoptr(PayloadView) view = payload_view(bytes, PAYLOAD_AUTO, NULL);
        g_autofree char *text = payload_view_text(view);
        assert_true(view->cut);
        assert_true(strlen(text) < (gsize)2 * PAYLOAD_MAX_BYTES);
        assert_true(g_str_has_suffix(text, "prints all 16.0 MiB)\n"));
    }
}

TEST(a_summary_is_one_line)
{
    g_autoptr(GBytes) text = BYTES("a\né!");
    g_autoptr(GBytes) binary = BYTES("\0\1\xff");
    assert_owned_equal(payload_summary(text, 3), "a\\n...");
    assert_owned_equal(payload_summary(binary, 10), "0x0001ff");
    assert_owned_equal(payload_summary(NULL, 10), "(null)");
}

TEST(a_schema_header_wins_over_the_prefix)
{
    g_autoptr(GBytes) value = BYTES("\0\0\0\1\2data");
    g_autoptr(GBytes) guid = BYTES("\1\x01\x23\x45\x67\x89\xab\xcd\xef\0\1\2\3\4\5\6\7");
    g_autoptr(Record) record = record_new(NULL, value);
    Framing framing;
    assert_true(framing_detect(record, PART_VALUE, &framing));
    assert_int_equal(framing.id, 258);
    assert_int_equal(framing.body, 5);

    record_add_header(record, "__value_schema_id", guid);
    assert_true(framing_detect(record, PART_VALUE, &framing));
    assert_string_equal(framing.guid, "01234567-89ab-cdef-0001-020304050607");
    assert_int_equal(framing.body, 0);
    assert_false(framing_detect(record, PART_KEY, &framing));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_keeps_numbers_and_repeated_keys),
        cmocka_unit_test(spans_have_styles),
        cmocka_unit_test(null_empty_and_the_word_null_differ),
        cmocka_unit_test(a_failed_view_says_why),
        cmocka_unit_test(every_view_is_masked),
        cmocka_unit_test(a_huge_value_is_cut),
        cmocka_unit_test(a_summary_is_one_line),
        cmocka_unit_test(a_schema_header_wins_over_the_prefix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
