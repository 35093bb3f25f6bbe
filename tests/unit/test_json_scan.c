#include "ward/core/payload/json_scan.h"

#include "outside_text.h"

#include <string.h>

static char *verdict(const char *text)
{
    g_autoptr(GError) error = NULL;
    if (json_scan_validate(text, strlen(text), &error))
        return g_strdup("valid");
    return g_strdup(error->message + strlen("invalid JSON at "));
}

static char *found(const char *text, const char *path)
{
    JsonToken value;
    if (!json_scan_find(text, strlen(text), path, &value))
        return g_strdup("absent");
    return g_strndup(value.start, value.length);
}

TEST(a_fault_has_a_line_and_a_column)
{
    assert_owned_equal(verdict("\uFEFF {\"a\":[1.10,-0,2E+9,true,null,{}]}\r\n"), "valid");
    assert_owned_equal(verdict("{\n \"é\": 1,\n}"),
                       "line 3, column 1: expected a key in double quotes");
    assert_owned_equal(verdict("[\"é\" 1]"), "line 1, column 6: expected ',' or ']'");
    assert_owned_equal(verdict("{\"a\":\"b"), "line 1, column 8: the text ends inside a string");
    assert_owned_equal(verdict("01"), "line 1, column 2: more text after the value");
    assert_owned_equal(verdict("[1.]"), "line 1, column 2: expected a value");
    assert_owned_equal(verdict("\"\xff\""), "line 1, column 2: not UTF-8");
    assert_owned_equal(verdict(""), "line 1, column 1: the text ends too soon");
    g_autofree char *deep = g_strnfill(100000, '[');
    assert_owned_equal(verdict(deep), "line 1, column 257: nested too deeply");
}

TEST(a_path_finds_the_bytes_as_written)
{
    const char *text =
        "{\"a\":{\"b\":[19.99,{\"c\": 1.10}]},\"x.y\":2,\"\\u006b\":3,\"r\":1,\"r\":2}";
    assert_owned_equal(found(text, "a.b.0"), "19.99");
    assert_owned_equal(found(text, "a.b.1"), "{\"c\": 1.10}");
    assert_owned_equal(found(text, "x.y"), "2");
    assert_owned_equal(found(text, "k"), "3");
    assert_owned_equal(found(text, "r"), "2");
    assert_owned_equal(found(text, "a.b.2"), "absent");
    assert_owned_equal(found(text, "k.z"), "absent");
    assert_owned_equal(found("{\"a\":[1", "a"), "absent");
}

TEST(strings_are_unescaped_and_escaped)
{
    const char *text = "\"\\/\\n\\\"\\ud83d\\ude00\\ud83d\\u0000\"";
    g_autoptr(GString) plain = json_scan_unescape((JsonToken){TOKEN_STRING, text, strlen(text)});
    assert_int_equal(plain->len, 11);
    assert_string_equal(plain->str, "/\n\"\U0001F600\uFFFD");

    g_autoptr(GString) quoted = g_string_new(NULL);
    json_scan_append_string(quoted, "é\"\\\n\0\xff", 7);
    assert_string_equal(quoted->str, "\"é\\\"\\\\\\n\\u0000\uFFFD\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fault_has_a_line_and_a_column),
        cmocka_unit_test(a_path_finds_the_bytes_as_written),
        cmocka_unit_test(strings_are_unescaped_and_escaped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
