#include "ward/core/format/avro.h"

#include "outside_text.h"

/* The JSON or the error. Schemas and results are written with ' for ". */
static char *print(const char *schema_text, const char *data, gsize size)
{
    const char *references[] = {
        "{\"type\":\"enum\",\"name\":\"shop.State\",\"symbols\":[\"NEW\",\"PAID\"]}", NULL};
    g_autofree char *text = g_strdelimit(g_strdup(schema_text), "'", '"');
    g_autoptr(GError) error = NULL;
    g_autoptr(AvroSchema) schema = avro_schema_parse(text, references, &error);
    g_autoptr(GBytes) json =
        schema ? avro_to_json(schema, (const guint8 *)data, size, &error) : NULL;
    char *result = json ? g_strndup(g_bytes_get_data(json, NULL), g_bytes_get_size(json))
                        : g_strdup(error->message);
    return g_strdelimit(result, "\"", '\'');
}

#define assert_prints(schema, data, expected) \
    assert_owned_equal(print(schema, data, sizeof(data) - 1), expected)

TEST(primitives)
{
    assert_prints("'long'", "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", "-9223372036854775808");
    assert_prints("'float'", "\x85\xeb\x9f\x41", "19.99");
    assert_prints("'double'", "\x3d\x0a\xd7\xa3\x70\xfd\x33\x40", "19.99");
    assert_prints("'float'", "\0\0\xc0\x7f", "'NaN'");
    assert_prints("{'type':'bytes'}", "\4\0\xff", "'0x00ff'");
    assert_prints("{'type':'map','values':'boolean'}", "\1\6\2k\1\2\2l\0\0",
                  "{'k':true,'l':false}");
}

TEST(named_and_recursive_types)
{
    assert_prints("{'type':'record','name':'Node','namespace':'shop','fields':["
                  "{'name':'state','type':'State'},{'name':'next','type':['null','Node']}]}",
                  "\2\2\0\0", "{'state':'PAID','next':{'state':'NEW','next':null}}");
}

TEST(logical_types)
{
    const char *money = "{'type':'bytes','logicalType':'decimal','precision':30,'scale':2}";
    assert_prints(money, "\4\x07\xcf", "19.99");
    assert_prints(money, "\2\xfb", "-0.05");
    assert_prints(money, "\2\x80", "-1.28");
    assert_prints(money, "\x12\1\0\0\0\0\0\0\0\0", "184467440737095516.16");
    assert_prints("{'type':'int','logicalType':'date'}", "\xf3\xe4\x57", "'0001-01-01'");
    assert_prints("{'type':'int','logicalType':'date'}", "\2", "'1970-01-02'");
    assert_prints("{'type':'long','logicalType':'timestamp-millis'}", "\1",
                  "'1969-12-31T23:59:59.999Z'");
    assert_prints("{'type':'int','logicalType':'time-millis'}", "\1", "-1");
}

TEST(bad_data_ends_with_a_reason)
{
    assert_prints("{'type':'record','name':'R','fields':[{'name':'r','type':'R'}]}", "",
                  "invalid Avro at byte 0, field r: nested too deeply");
    assert_prints("{'type':'array','items':'null'}", "\xfe\xff\xff\xff\xff\xff\x7f",
                  "invalid Avro at byte 7: too large to print");
    assert_prints("'string'", "\x7exy", "invalid Avro at byte 1: the data ends too soon");
    assert_prints("['null']", "\2", "invalid Avro at byte 1: no such union branch or enum symbol");
    assert_prints("'int'", "\2\2", "invalid Avro at byte 1: bytes are left over");
    assert_prints("'Order'", "", "Avro schema: unknown type 'Order'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(primitives),
        cmocka_unit_test(named_and_recursive_types),
        cmocka_unit_test(logical_types),
        cmocka_unit_test(bad_data_ends_with_a_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
