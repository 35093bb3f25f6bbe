#include "../../tui/transport/rabbitmq/fields.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* NULL if the text is refused; else as it reads after being sent and received. */
static char *sent_and_received(const char *type, const char *text)
{
    g_autoptr(Record) record = record_new(NULL, NULL);
    g_autoptr(GBytes) value = g_bytes_new_static(text, strlen(text));
    record_add_typed_header(record, "h", type, value);
    amqp_pool_t pool;
    init_amqp_pool(&pool, 4096);
    amqp_table_entry_t entry;
    char *back = NULL;
    if (fields_from_header(record_header(record, 0), &pool, &entry)) {
        char wire[1024];
        amqp_table_t table;
        size_t size = 0;
        assert_int_equal(
            amqp_encode_table((amqp_bytes_t){sizeof wire, wire}, &(amqp_table_t){1, &entry}, &size),
            0);
        assert_int_equal(amqp_decode_table((amqp_bytes_t){size, wire}, &pool, &table, &(size_t){0}),
                         0);
        fields_add_header(record, &table.entries[0]);
        assert_string_equal(record_header(record, 1)->type, type);
        const Span bytes = span_of_bytes(record_header(record, 1)->value);
        back = g_strndup(bytes.data, bytes.size);
    }
    empty_amqp_pool(&pool);
    return back;
}

static void the_edges_of_each_type_come_back(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"int8", "-128"},
        {"int64", "9223372036854775807"},
        {"uint64", "18446744073709551615"},
        {"float", "0.1"},
        {"float", "3.40282347e+38"},
        {"double", "-0"},
        {"double", "-inf"},
        {"double", "0.30000000000000004"},
        {"decimal", "-0.005"},
        {"decimal", "-2147483648"},
        {"decimal", "19.90"},
        {"bool", "false"},
        {"array", "[]"},
        {"array",
         "[null,true,1,{\"$uint64\":1},{\"$float\":\"inf\"},{\"$bytes\":\"\"},{\"$string\":\"/wA=\"}]"},
        {"table", "{\"a\":1,\"a\":\"é\",\"%24int8\":{},\"%FF%25\":[],\"\":\"\"}"},
        {"entry", "{\"a%00b\":1}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *back = sent_and_received(cases[i][0], cases[i][1]);
        assert_non_null(back);
        assert_string_equal(back, cases[i][1]);
    }
}

static void text_that_is_not_of_its_type_is_refused(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"int8", "128"},
        {"uint8", "-1"},
        {"int32", ""},
        {"int32", "1 "},
        {"int64", "***"},
        {"uint64", "18446744073709551616"},
        {"bool", "yes"},
        {"double", "1,5"},
        {"decimal", "21474836.48"},
        {"decimal", "."},
        {"table", "[]"},
        {"array", "[1"},
        {"array", "[{\"$int8\":300}]"},
        {"array", "[{\"$bytes\":\"*\"}]"},
        {"table", "{\"$int8\":1}"},
        {"table", "{\"5%\":1}"},
        {"Number.float", "1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_null(sent_and_received(cases[i][0], cases[i][1]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_edges_of_each_type_come_back),
                                       cmocka_unit_test(text_that_is_not_of_its_type_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
