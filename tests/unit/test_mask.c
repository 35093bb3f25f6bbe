#include "ward/core/payload/mask.h"

#include "ward/core/error.h"
#include "ward/core/text.h"

#include "outside_text.h"

static Mask *example(void)
{
    return mask_new((const char *[]){"email", "Address", "straße", NULL},
                    (const char *[]){"X-User", NULL},
                    (const char *[]){"[\\w.]+@example\\.com", "pin (\\d+)", NULL}, NULL);
}

static char *masked(const char *text)
{
    g_autoptr(Mask) mask = example();
    return mask_text(mask, text);
}

TEST(a_field_is_hidden_whole)
{
    assert_owned_equal(masked("{\"EMail\" : \"a\\\"b\",\"n\":1.10}"),
                       "{\"EMail\" : \"***\",\"n\":1.10}");
    assert_owned_equal(masked("{\"address\":{\"x\":[\"}\\\"{\"]},\"n\":1}"),
                       "{\"address\":\"***\",\"n\":1}");
    assert_owned_equal(masked("[{\"email\":42 },{\"email\":null}]"),
                       "[{\"email\":\"***\" },{\"email\":null}]");
    assert_owned_equal(masked("{\"emails\":\"a\",\"note\":\"email\"}"),
                       "{\"emails\":\"a\",\"note\":\"email\"}");
    assert_owned_equal(masked("{\"\\u0065mail\":\"a\"}"), "{\"\\u0065mail\":\"***\"}");
    assert_owned_equal(masked("{\"STRAßE\":\"a\"}"), "{\"STRAßE\":\"***\"}");
}

TEST(a_field_is_hidden_in_broken_or_quoted_json)
{
    assert_owned_equal(masked("{\"email\":\"cut sho"), "{\"email\":\"***");
    assert_owned_equal(masked("{\"address\":{\"a\":1,\"b"), "{\"address\":\"***\"");
    assert_owned_equal(masked("got \"{\"email\":\"a\"}\" back"),
                       "got \"{\"email\":\"***\"}\" back");
    assert_owned_equal(masked("{\"b\":\"{\\\"email\\\":\\\"a\\\\\\\"b\\\",\\\"address\\\":[1]}\"}"),
                       "{\"b\":\"{\\\"email\\\":\\\"***\\\",\\\"address\\\":\\\"***\\\"}\"}");
    assert_owned_equal(masked("\"\\\"{\\\\\\\"email\\\\\\\":\\\\n\\\\\\\"a\\\\\\\"}\\\"\""),
                       "\"\\\"{\\\\\\\"email\\\\\\\":\\\\n\\\\\\\"***\\\\\\\"}\\\"\"");
    assert_owned_equal(masked("\"{\\u0022email\\u0022:\\u0022a\\u0022}\""),
                       "\"{\\u0022email\\u0022:\\u0022***\\u0022}\"");
}

TEST(a_field_is_hidden_in_printed_objects)
{
    assert_owned_equal(masked("bad {'email': 'a', 'n': 1}"), "bad {'email': '***', 'n': 1}");
    assert_owned_equal(masked("User(email=a b, address=Address(x=1, y=2), n=1)"),
                       "User(email=***, address=***, n=1)");
    assert_owned_equal(masked("\"email=Jos\\u00e9 X\\nnext\""), "\"email=***\\nnext\"");
}

TEST(a_pattern_hides_its_match_or_group)
{
    assert_owned_equal(masked("to a.b@example.com, pin 1234."), "to ***, pin ***.");
    assert_owned_equal(masked("\"a\\u002eb\\u0040example.com\""), "\"***\"");
    assert_owned_equal(masked("\"x\\na@example.com\""), "\"x***\"");
}

TEST(a_record_is_masked_in_every_part)
{
    g_autoptr(Mask) mask = example();
    g_autoptr(GBytes) address = BYTES("\xff a@example.com");
    g_autoptr(GBytes) value = BYTES("{\"email\":\"caf\xe9\",\"n\":\"\xe9\"}");
    g_autoptr(Record) record = record_new(NULL, value);
    record_add_header(record, "x-user", value);
    record_add_header(record, "x-user", NULL);
    record_add_header(record, "to", address);

    g_autoptr(Record) shown = mask_record(mask, record);
    assert_null(shown->key);
    assert_owned_equal(text_escape_bytes(shown->value, TEXT_ONE_LINE),
                       "{\"email\":\"***\",\"n\":\"\\xe9\"}");
    assert_owned_equal(text_escape_bytes(record_header(shown, 0)->value, TEXT_ONE_LINE), "***");
    assert_null(record_header(shown, 1)->value);
    assert_owned_equal(text_escape_bytes(record_header(shown, 2)->value, TEXT_ONE_LINE),
                       "\\xff ***");
}

TEST(binary_data_is_hidden_whole_when_fields_are_masked)
{
    g_autoptr(Mask) mask = example();
    g_autoptr(GBytes) avro = BYTES("\0\0\0\0\7\nhello");
    g_autoptr(GBytes) json = BYTES("\0\0\0\0\7{\"a\":1}");
    g_autoptr(GBytes) number = BYTES("\0\0\0\0\0\0\0\7");
    assert_true(mask_hides_whole(mask, avro));
    assert_false(mask_hides_whole(mask, json));
    assert_false(mask_hides_whole(mask, number));

    g_autoptr(GBytes) printable_avro = BYTES("\nhello");
    g_autoptr(GBytes) id = BYTES("\0\0\0\0\7");
    g_autoptr(Record) record = record_new(NULL, printable_avro);
    assert_false(mask_hides_part(mask, record, PART_VALUE));
    record_add_header(record, "__value_schema_id", id);
    assert_true(mask_hides_part(mask, record, PART_VALUE));
}

TEST(no_mask_hides_nothing)
{
    g_autoptr(Mask) empty = mask_new(NULL, NULL, NULL, NULL);
    g_autoptr(Mask) mask = example();
    assert_true(mask_is_empty(NULL) && mask_is_empty(empty));
    assert_false(mask_is_empty(mask));
    assert_owned_equal(mask_text(NULL, "email=a"), "email=a");
}

TEST(a_bad_pattern_is_refused)
{
    g_autoptr(GError) error = NULL;
    assert_null(mask_new(NULL, NULL, (const char *[]){"(", NULL}, &error));
    assert_true(error_is(error, ERROR_INVALID));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_field_is_hidden_whole),
        cmocka_unit_test(a_field_is_hidden_in_broken_or_quoted_json),
        cmocka_unit_test(a_field_is_hidden_in_printed_objects),
        cmocka_unit_test(a_pattern_hides_its_match_or_group),
        cmocka_unit_test(a_record_is_masked_in_every_part),
        cmocka_unit_test(binary_data_is_hidden_whole_when_fields_are_masked),
        cmocka_unit_test(no_mask_hides_nothing),
        cmocka_unit_test(a_bad_pattern_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
