#include "ward/core/payload/document.h"

#include "outside_text.h"
#include "ward/core/filter/field_test.h"

#include <string.h>

static char *sum_of(const char *texts)
{
    g_auto(GStrv) parts = g_strsplit(texts, " ", -1);
    Decimal sum = {0};
    for (GStrv part = parts; *part; part++) {
        Decimal number;
        if (!decimal_parse(*part, &number))
            return g_strdup("no number");
        decimal_add(&sum, &number);
    }
    g_autofree char *text = decimal_text(&sum);
    return decimal_grouped(text);
}

static char *canonical(const char *text)
{
    g_autoptr(FieldPath) path = field_path_parse(text, NULL);
    return g_strdup(path ? path->text : "refused");
}

static char *read_at(const char *value, const char *text)
{
    g_autoptr(Mask) mask =
        mask_new((const char *[]){"address", NULL}, (const char *[]){"auth", NULL},
                 (const char *[]){"4111\\d+", NULL}, NULL);
    g_autoptr(GBytes) key = BYTES("K-1");
    g_autoptr(GBytes) bytes = value ? g_bytes_new_static(value, strlen(value)) : NULL;
    g_autoptr(Record) record = record_new(key, bytes);
    record_add_header(record, "Auth", key);
    record_add_header(record, "Tenant", key);
    record_add_header(record, "no:json:path", key);
    g_autoptr(Document) document = document_new(record, mask);
    if (text) {
        g_autoptr(FieldPath) path = field_path_parse(text, NULL);
        g_auto(Datum) datum = document_get(document, path);
        return g_strjoin(" ", datum_kind_names[datum.kind], datum.text, NULL);
    }
    GString *out = g_string_new(NULL);
    g_autoptr(GArray) leaves = document_leaves(document, 100);
    for (guint i = 0; i < leaves->len; i++) {
        const Leaf *leaf = &g_array_index(leaves, Leaf, i);
        g_string_append_printf(out, "%s=%s ", leaf->path->text, leaf->datum.text);
    }
    return g_string_free(out, false);
}

TEST(sums_are_exact)
{
    assert_owned_equal(sum_of("0.1 0.2"), "0.3");
    assert_owned_equal(sum_of("5e\v-2"), "no number");
    assert_owned_equal(sum_of("19.90 1e3 -0.005"), "1,019.895");
    assert_owned_equal(sum_of("18446744073709551615 1"), "18,446,744,073,709,551,616");
    assert_owned_equal(sum_of("-100000.50 0.25"), "-100,000.25");
    assert_owned_equal(sum_of("-0.00 +007 -7"), "0.00");
    assert_owned_equal(sum_of("25E-3 .5"), "0.525");
    const char *const bad[] = {"12,50", "1.", "-", "1e", "0x10", "NaN", "1e54", "1e-55", "5EUR"};
    for (gsize i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_owned_equal(sum_of(bad[i]), "no number");
}

TEST(a_path_has_one_spelling)
{
    assert_owned_equal(canonical("$.items[0].sku"), "items.0.sku");
    assert_owned_equal(canonical(".key"), "json:key");
    assert_owned_equal(canonical("JSON:a.b"), "a.b");
    assert_owned_equal(canonical("json:a[0]"), "json:a[0]");
    assert_owned_equal(canonical("Header:X-Id:json:A"), "header:x-id:json:A");
    assert_owned_equal(canonical("header:h:JSON:A"), "header:h:json:A");
    assert_owned_equal(canonical("json:no."), "json:no.");
    g_autofree char *longest = g_strdup_printf("json:[%0254d", 0);
    assert_owned_equal(canonical(longest + strlen("json:")), longest);
    assert_owned_equal(canonical(longest), longest);
    assert_owned_equal(canonical("items[].sku"), "items.*.sku");
    assert_owned_equal(canonical("header:"), "refused");
}

TEST(a_field_is_read_as_written_and_masked)
{
    const char *text = "{\"n\": 19.90, \"a.b\": \"x\\u00e9\", \"card\": 41112222, \"key\": null,"
                       " \"address\": {\"city\": 1}, \"l\": [{\"4111\": 1, \"41119\": 2}, [ ]]}";
    assert_owned_equal(read_at(text, "n"), "number 19.90");
    assert_owned_equal(read_at(text, "a.b"), "string xé");
    assert_owned_equal(read_at(text, "card"), "masked ***");
    assert_owned_equal(read_at(text, "address.city"), "masked ***");
    assert_owned_equal(read_at(text, "address.nothing"), "masked ***");
    assert_owned_equal(read_at(text, "l.0.41119"), "absent");
    assert_owned_equal(read_at(text, "l"), "array [{\"4111\":1,\"***\":2},[]]");
    assert_owned_equal(read_at("{\"n\": 1", "n"), "unreadable");
    assert_owned_equal(read_at(NULL, "n"), "absent");
    assert_owned_equal(read_at(text, NULL),
                       "key=K-1 header:auth=*** header:tenant=K-1 n=19.90 a.b=xé card=*** "
                       "json:key=null address=*** l.0.4111=1 l.1=[] ");
}

/* The filter as it prints, which must parse to the same; or the start of its error. */
static char *reprinted(const char *text)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    g_autoptr(GError) error = NULL;
    g_autoptr(Filter) filter = filter_parse(text, FILTER_READ, 0, zone, &error);
    if (!filter)
        return g_strdup(strstr(error->message, "hint: "));
    char *printed = filter_to_string(filter);
    g_autoptr(Filter) again = filter_parse(printed, FILTER_READ, 0, zone, NULL);
    assert_owned_equal(filter_to_string(again), printed);
    return printed;
}

static Truth holds(const char *value, bool literal, DatumKind kind, const char *text)
{
    g_autoptr(FieldPath) path = field_path_parse("a", NULL);
    FieldTest *test = field_test_new(path, value, literal, NULL);
    const Truth truth = field_test_holds(test, &(Datum){kind, (char *)text});
    field_test_free(test);
    return truth;
}

TEST(a_term_is_read_as_people_type_it)
{
    assert_owned_equal(reprinted("field:c=EUR,USD,.b=1..2"), "field:c=EUR,c=USD,b=1..2");
    assert_owned_equal(reprinted("field:\"a b\"=\"1..2\",\"\""),
                       "field:\"a b\"=\"1..2\",\"a b\"=\"\"");
    assert_owned_equal(reprinted("field:\"a=b c\" not:field:d,e"), "field:a=\"b c\" not:field:d,e");
    assert_owned_equal(reprinted("field:n=\"5\",5,a=b=c"), "field:n=\"5\",n=5,a=b=c");
    assert_owned_equal(reprinted("field:\"at=1 May..2 May\""), "field:at=\"1 May\"..\"2 May\"");
    assert_owned_equal(reprinted("field:a=\"x,y\"..,b=\"\"..\"z z\""),
                       "field:a=\"x,y\"..,b=\"\"..\"z z\"");
    assert_owned_equal(reprinted("field:n=1,000.."),
                       "hint: write 1000.50, or name the path again after the comma");
    assert_owned_equal(reprinted("field:n=9..1"), "hint: put the smaller end first");
    assert_owned_equal(
        reprinted("field:n>=5"),
        "hint: write field:amount=500.., field:amount=..500 or not:field:amount=500");
    assert_owned_equal(reprinted("headers.tenant=a"),
                       "hint: write field:header:tenant=a, or search for these words with text:");
    assert_owned_equal(reprinted("Orders.java:42"), "text:Orders.java:42");
}

TEST(numbers_compare_by_value_and_strings_by_text)
{
    assert_int_equal(holds("5", false, DATUM_NUMBER, "5.00"), TRUTH_YES);
    assert_int_equal(holds("5", true, DATUM_NUMBER, "5.00"), TRUTH_NO);
    assert_int_equal(holds("7", false, DATUM_STRING, "007"), TRUTH_NO);
    assert_int_equal(holds("9..", false, DATUM_STRING, "10"), TRUTH_YES);
    assert_int_equal(holds("..9", false, DATUM_NULL, "null"), TRUTH_NO);
    assert_int_equal(holds("2026-03..2026-04", false, DATUM_STRING, "2026-03-09"), TRUTH_YES);
    assert_int_equal(holds("***", false, DATUM_MASKED, "***"), TRUTH_UNKNOWN);
    assert_int_equal(holds(NULL, false, DATUM_UNREADABLE, NULL), TRUTH_UNKNOWN);
}

TEST(no_term_is_offered_that_would_select_other_entries)
{
    g_autoptr(FieldPath) path = field_path_new(PATH_VALUE, NULL, "a=b");
    assert_null(field_test_term(path, &(Datum){DATUM_ABSENT, NULL}));
    assert_owned_equal(field_test_term(path, &(Datum){DATUM_STRING, (char[]){"c"}}),
                       "field:\"a=b\"=c");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_are_exact),
        cmocka_unit_test(a_term_is_read_as_people_type_it),
        cmocka_unit_test(numbers_compare_by_value_and_strings_by_text),
        cmocka_unit_test(no_term_is_offered_that_would_select_other_entries),
        cmocka_unit_test(a_path_has_one_spelling),
        cmocka_unit_test(a_field_is_read_as_written_and_masked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
