/* The input is a path and a record. A path is read back from its canonical text, the term for a
 * datum selects that datum, and no path shows a masked field. */
#include "fuzzing.h"
#include "ward/core/filter/field_test.h"
#include "ward/core/filter/filter.h"
#include "ward/core/payload/document.h"

enum { LEAVES = 20 };

static void check_field(Document *document, const FieldPath *path)
{
    g_auto(Datum) datum = document_get(document, path);
    check_text(datum.text);
    g_assert(!datum.text || !strstr(datum.text, SECRET));
    g_autoptr(GArray) items = document_items(&datum);
    g_assert(!items == (datum.kind != DATUM_ARRAY));
    if (strlen(path->text) > FIELD_PATH_MOST_BYTES)
        return;
    g_autoptr(FieldPath) again = field_path_parse(path->text, NULL);
    g_assert(again && again->root == path->root);
    g_assert_cmpstr(again->header, ==, path->header);
    g_assert_cmpstr(again->json, ==, path->json);

    g_autofree char *term = field_test_term(path, &datum);
    if (!term || strlen(term) > FILTER_MAX_BYTES)
        return;
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    g_autoptr(GError) error = NULL;
    g_autoptr(Filter) filter = filter_parse(term, FILTER_CHANGE, NOW, zone, &error);
    g_assert_no_error(error);
    const FieldTest *test = filter_value(filter_term(filter, 0), 0)->field;
    g_assert_cmpstr(test->path->text, ==, path->text);
    g_assert(field_test_holds(test, &datum) == (datum.text ? TRUTH_YES : TRUTH_NO));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Span rest = {(const char *)data, size};
    if (span_has(rest, "1111"))
        return 0;
    g_autofree char *typed = take_text(&rest);
    g_autoptr(Record) record = take_record(&rest);
    const Span value = span_of_bytes(record->value);
    record->key = g_bytes_ref(record->value);
    if (span_starts(value, "{\"")) {
        GString *json = g_string_new("{\"card\":{\"n\":[\"" SECRET "\"]},");
        g_string_append_len(json, value.data + 1, (gssize)value.size - 1);
        g_bytes_unref(record->value);
        record->value = g_string_free_to_bytes(json);
    }
    g_autoptr(Document) document = document_new(record, fuzzing_rules()->mask);
    g_autoptr(FieldPath) path = field_path_parse(typed, NULL);
    if (path && g_utf8_validate(typed, -1, NULL))
        check_field(document, path);
    g_autoptr(GArray) leaves = document_leaves(document, LEAVES);
    for (guint i = 0; i < leaves->len; i++)
        check_field(document, g_array_index(leaves, Leaf, i).path);
    return 0;
}
