#include "ward/core/edit/recipe.h"

#include "ward/core/edit/edit_diff.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define PRETTY "{\r\n\t\"a\" : 1.10,\r\n\t\"b\" : [ 1, 2.50 ]\r\n}\n"

static Record *sized(const char *data, gsize size)
{
    g_autoptr(GBytes) value = g_bytes_new(data, size);
    return record_new(NULL, value);
}

static void assert_bytes(GBytes *bytes, const char *expected)
{
    g_autofree char *text = g_strndup(span_of_bytes(bytes).data, span_of_bytes(bytes).size);
    assert_string_equal(text, expected);
}

/* An expected text that starts with ! is part of the error. */
static void assert_result(const Record *result, const GError *error, const char *expected)
{
    if (*expected != '!')
        assert_string_equal(error ? error->message : "", "");
    if (*expected != '!')
        assert_bytes(result->value, expected);
    else if (!error || !strstr(error->message, expected + 1))
        fail_msg("no '%s' in '%s'", expected + 1, error ? error->message : "");
}

static void only_the_named_field_changes(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *before, *set, *unset, *after;
    } cases[] = {
        {"{\"c\":\"eur\",\"n\":1.10,\"s\":\"\\u00e9\"}", "c=EUR", NULL,
         "{\"c\":\"EUR\",\"n\":1.10,\"s\":\"\\u00e9\"}"},
        {"\uFEFF { \"c\" : 1 } ", "c = 73314510714175489", NULL,
         "\uFEFF { \"c\" : 73314510714175489 } "},
        {"{\"c\":1,\"c\":2}", "c=\"a,b=c\"", NULL, "{\"c\":1,\"c\":\"a,b=c\"}"},
        {"{\"\\u0063\":1}", ".c=007", NULL, "{\"\\u0063\":\"007\"}"},
        {"{\"a.b\":1}", "a.b=a\"b", NULL, "{\"a.b\":\"a\\\"b\"}"},
        {"{}", "a.b.c=null", NULL, "{\"a\":{\"b\":{\"c\":null}}}"},
        {"{\"a\": null}", "a.b=[1, 2]", NULL, "{\"a\": {\"b\":[1, 2]}}"},
        {"{\"a\": 1}", "b=true", NULL, "{\"a\": 1, \"b\": true}"},
        {PRETTY, "c=3", NULL,
         "{\r\n\t\"a\" : 1.10,\r\n\t\"b\" : [ 1, 2.50 ],\r\n\t\"c\" : 3\r\n}\n"},
        {PRETTY, "b[1]=3", "b.0", "{\r\n\t\"a\" : 1.10,\r\n\t\"b\" : [ 3 ]\r\n}\n"},
        {PRETTY, NULL, "a", "{\r\n\t\"b\" : [ 1, 2.50 ]\r\n}\n"},
        {PRETTY, NULL, "b", "{\r\n\t\"a\" : 1.10\r\n}\n"},
        {PRETTY, NULL, "b.7", PRETTY},
        {"{\"c\":1,\"d\":{\"c\":2},\"\\u0063\":3}", NULL, "c", "{\"d\":{\"c\":2}}"},
        {"{\"x\":[],\"d\":{ \"c\":2 }}", NULL, "d.c", "{\"x\":[],\"d\":{}}"},
        {"{\"a\":1}", "a.b=2", NULL, "!a is not an object"},
        {"{\"a\":[]}", "a.0=2", NULL, "!a is a list without an item 0"},
        {"{}", "a.0.b=2", NULL, "!is missing"},
        {"{\"a\":[{}]}", "a.*.b=2", NULL, "!--with can change each item"},
        {"{}", "a..b=2", NULL, "!lacks a name"},
        {"null", "a=2", NULL, "!the value is not an object"},
        {"{\"a\":", "a=2", NULL, "!not valid JSON"},
        {"\x1f\x8b\x08", "a=2", NULL, "!is gzip"},
        {"\x02\xff", NULL, "a", "!is binary"},
        {"{}", NULL, "json:", "!names no field"},
        {"{}", NULL, "header:h:json:", "!names no field"},
        {"{}", "a", NULL, "!write PATH=VALUE"},
        {"{}", "a=", NULL, "!for an empty string"},
        {"{}", "a={b:1}", NULL, "!expected a key in double quotes"},
        {"{}", "a=\u201cEUR\u201d", NULL, "!straight double quotes"},
        {"{}", "a.b=1", "a", "!change the same field"},
        {"{}", "header:ward-replay=1", NULL, "!ward's own"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Record) before = sized(cases[i].before, strlen(cases[i].before));
        g_autoptr(Recipe) recipe = recipe_parse(LIST(cases[i].set), LIST(cases[i].unset), &error);
        g_autoptr(Record) after = recipe ? recipe_apply(recipe, before, &error) : NULL;
        assert_result(after, error, cases[i].after);
    }
}

static void indexes_mean_the_list_as_it_was(void **state G_GNUC_UNUSED)
{
    const char *list = "[0,1,2,3,4,5,6,7,8,9,10,11]";
    g_autoptr(Record) before = sized(list, strlen(list));
    g_autoptr(Recipe) recipe = recipe_parse(NULL, LIST("0", "10", "9"), NULL);
    g_autoptr(Record) after = recipe_apply(recipe, before, NULL);
    assert_bytes(after->value, "[1,2,3,4,5,6,7,8,11]");
}

static void a_key_and_headers_are_text(void **state G_GNUC_UNUSED)
{
    g_autoptr(Record) before = sized("\xff", 1);
    g_autoptr(GBytes) json = g_bytes_new_static("{\"n\": 1}", 8);
    const char *const names[] = {"gone", "twice", "Gone", "Twice", "deep"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        record_add_typed_header(before, names[i], "int32", json);
    g_autoptr(Recipe) recipe = recipe_parse(
        LIST("key=\"A\\u0042\"", "header:twice=0", "header:deep:json:n=2", "header:X-New=null"),
        LIST("header:gone"), NULL);
    g_autoptr(Record) after = recipe_apply(recipe, before, NULL);
    assert_bytes(after->key, "AB");
    assert_int_equal(after->headers->len, 4);
    assert_bytes(record_header(after, 0)->value, "{\"n\": 1}");
    assert_bytes(record_header(after, 1)->value, "0");
    assert_string_equal(record_header(after, 1)->type, "int32");
    assert_bytes(record_header(after, 2)->value, "{\"n\": 2}");
    assert_string_equal(record_header(after, 1)->name, "Twice");
    assert_string_equal(record_header(after, 3)->name, "X-New");
    assert_null(record_header(after, 3)->value);
    assert_int_equal(before->headers->len, 5);
}

static void a_registry_s_prefix_stays(void **state G_GNUC_UNUSED)
{
    g_autoptr(Recipe) recipe = recipe_parse(LIST("a=22"), NULL, NULL);
    g_autoptr(Record) before = sized("\0\0\0\0\7{\"a\":1}", 12);
    g_autoptr(Record) expected = sized("\0\0\0\0\7{\"a\":22}", 13);
    g_autoptr(Record) set = recipe_apply(recipe, before, NULL);
    g_autofree char *rounded = NULL;
    g_autoptr(Record) mapped = recipe_take_line(before, span_of("{\"a\":22}\n"), &rounded, NULL);
    assert_true(g_bytes_equal(set->value, expected->value));
    assert_true(g_bytes_equal(mapped->value, expected->value));
    g_autoptr(GArray) changes = edit_diff(NULL, before, set);
    assert_string_equal(g_array_index(changes, FieldChange, 0).field, "a");

    g_autoptr(GError) error = NULL;
    g_autoptr(Record) avro = sized("\0\0\0\0\0072", 6);
    assert_null(recipe_apply(recipe, avro, &error));
    assert_result(NULL, error, "!Avro or Protobuf (schema 7)");
}

static void a_line_changes_only_what_it_means_differently(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *before, *line, *after;
    } cases[] = {
        {PRETTY, "{\"b\":[1.0,25e-1],\"a\":1.1}\r\n", PRETTY},
        {PRETTY, "{\"a\":1.1,\"b\":[2.5],\"c\":{ \"d\": 1 }}",
         "{\r\n\t\"a\" : 1.10,\r\n\t\"b\" : [ 2.50 ],\r\n\t\"c\" : {\"d\":1}\r\n}\n"},
        {"[-0.0, 1E+100, 100, 0.010]", "[0,1e100,1e2,0.01]", "[-0.0, 1E+100, 100, 0.010]"},
        {"[1, 10, -1, 1e99999999999999999998]", "[100,0.1,2,1e99999999999999999999]",
         "[100, 0.1, 2, 1e99999999999999999999]"},
        {"{\"id\":73314510714175489}", "{\"id\":73314510714175490}", "{\"id\":73314510714175489}"},
        {"[73314510714175489]", "[73314510714175491]", "[73314510714175491]"},
        {"[1,9007850540073282544]", "[9007850540073283000]", "[9007850540073282544]"},
        {"[-123456789012345678901234]", "[-1.2345678901234569e+23]", "[-123456789012345678901234]"},
        {"[9007850540073282544,9007850540073282545]", "[9007850540073283000]",
         "[9007850540073283000]"},
        {"[9007850540073282544,9007850540073283000]", "[9007850540073283000]",
         "[9007850540073283000]"},
        {"[19.989999999999998]", "[19.99]", "[19.99]"},
        {"{\"\\u00e9\":\"\\/\\u0000a\",\"c\":1}", "{\"é\":\"/\\u0000a\",\"c\":\"1\"}",
         "{\"\\u00e9\":\"\\/\\u0000a\",\"c\":\"1\"}"},
        {"[\"\\u0000a\"]", "[\"\\u0000b\"]", "[\"\\u0000b\"]"},
        {"{\"c\":1,\"x\":0,\"c\":2}", "{\"c\":2,\"x\":0}", "{\"c\":1,\"x\":0,\"c\":2}"},
        {"{\"c\":1,\"x\":0,\"c\":2}", "{\"c\":3,\"x\":0}", "{\"c\":1,\"x\":0,\"c\":3}"},
        {"{\"c\":1,\"x\":0,\"c\":2}", "{\"x\":0}", "{\"x\":0}"},
        {"[{\"p\": 1.10}, {\"p\": 2.20, \"q\": 1}, {\"p\": 3.30}]",
         "[{\"p\":3.3},{\"q\":2,\"p\":2.2},{\"p\":1.1}]",
         "[{\"p\": 3.30}, {\"p\": 2.20, \"q\": 2}, {\"p\": 1.10}]"},
        {"{\"a\":[ ],\"b\":{ }}", "{\"a\":[],\"b\":{}}", "{\"a\":[ ],\"b\":{ }}"},
        {"{\"a\":1}", "{\n", "!jq needs -c"},
        {"{\"a\":1}", "\n", "!is not JSON"},
        {"{\"a\":1}", "null\n", "!a bare value"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Record) before = sized(cases[i].before, strlen(cases[i].before));
        g_autofree char *rounded = NULL;
        g_autoptr(Record) after =
            recipe_take_line(before, span_of(cases[i].line), &rounded, &error);
        assert_result(after, error, cases[i].after);
    }
    g_autoptr(Record) pretty = sized(PRETTY, strlen(PRETTY));
    g_autoptr(GString) line = g_string_new(NULL);
    assert_true(recipe_append_line(line, pretty, NULL));
    assert_string_equal(line->str, "{\"a\":1.10,\"b\":[1,2.50]}\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_named_field_changes),
        cmocka_unit_test(indexes_mean_the_list_as_it_was),
        cmocka_unit_test(a_key_and_headers_are_text),
        cmocka_unit_test(a_registry_s_prefix_stays),
        cmocka_unit_test(a_line_changes_only_what_it_means_differently),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
