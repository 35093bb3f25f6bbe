/* Data that no encoder would write. tests/entries/test_formats.py has what protoc does write. */
#include "ward/core/format/protobuf.h"

#include "outside_text.h"

/* message M { repeated M m = 1; } */
#define FILE_OF_M "\x22\x0f\x0a\x01M\x12\x0a\x0a\x01m\x18\x01\x20\x03\x32\x01M"

/* The JSON or the error, with ' for ". Takes data. */
static char *print(const char *message, GBytes *data)
{
    g_autoptr(GBytes) taken = data;
    g_autoptr(GBytes) file = BYTES(FILE_OF_M);
    g_autoptr(ProtoSchema) schema = protobuf_schema_new();
    assert_true(protobuf_schema_add_file(schema, file, NULL));
    protobuf_schema_link(schema);
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) json = protobuf_to_json(protobuf_find(schema, message), taken, &error);
    char *result = json ? g_strndup(g_bytes_get_data(json, NULL), g_bytes_get_size(json))
                        : g_strdup(error->message);
    return g_strdelimit(result, "\"", '\'');
}

#define assert_prints(message, data, expected) \
    assert_owned_equal(print(message, BYTES(data)), expected)

TEST(what_does_not_fit_its_declaration_stands_under_its_number)
{
    assert_prints("M", "", "{'m':[]}");
    assert_prints("M", "\x08\x07", "{'1':7}");
    assert_prints("M", "\x10\x01\x0a\x00\x12\x01\xff", "{'m':[{'m':[]}],'2':[1,'0xff']}");
    assert_prints("M", "\x0b\x10\x05\x0c", "{'m':[{'m':[],'2':5}]}");
}

TEST(a_well_known_type_that_is_out_of_shape_shows_its_fields)
{
    assert_prints("google.protobuf.Timestamp", "", "'1970-01-01T00:00:00Z'");
    assert_prints("google.protobuf.Timestamp", "\x08\xff\xff\xff\xff\xff\x7f",
                  "{'seconds':4398046511103,'nanos':0}");
    assert_prints("google.protobuf.BoolValue", "\x08\x01\x10\x02", "{'value':true,'2':2}");
    assert_prints("google.protobuf.Any", "\x0a\x03t/X\x12\x01\x08",
                  "{'type_url':'t/X','value':'0x08'}");
    assert_prints("confluent.type.Decimal", "\x0a\x02\x07\xcf\x18\x02", "19.99");
}

TEST(broken_data_is_named)
{
    assert_prints("M", "\x0a\x02\x0a\x05",
                  "invalid Protobuf for M, field m: the data ends too soon");
    assert_prints("M", "\0", "invalid Protobuf for M: this is no field's tag");
    assert_prints("M", "\x0b\x14", "invalid Protobuf for M: a group ends as another");
    assert_prints("M", "\x10\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01",
                  "invalid Protobuf for M: a number is too long");
}

static GBytes *repeat(const char *piece, gsize times)
{
    GString *data = g_string_new(NULL);
    while (times-- > 0)
        g_string_append(data, piece);
    return g_string_free_to_bytes(data);
}

TEST(depth_and_size_are_bounded)
{
    assert_owned_equal(print("M", repeat("\x0b", 100000)),
                       "invalid Protobuf for M: nested too deeply");
    assert_owned_equal(print("M", repeat("\x10\x01", 1000001)),
                       "invalid Protobuf for M: over a million fields");

    GString *nested = g_string_new(NULL);
    for (int i = 0; i < PROTOBUF_MAX_DEPTH; i++) {
        const char head[] = {0x0a, (char)(nested->len | 0x80), (char)(nested->len >> 7)};
        g_string_prepend_len(nested, head, sizeof head);
    }
    assert_owned_equal(print("M", g_string_free_to_bytes(nested)),
                       "invalid Protobuf for M, field m: nested too deeply");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_does_not_fit_its_declaration_stands_under_its_number),
        cmocka_unit_test(a_well_known_type_that_is_out_of_shape_shows_its_fields),
        cmocka_unit_test(broken_data_is_named),
        cmocka_unit_test(depth_and_size_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
