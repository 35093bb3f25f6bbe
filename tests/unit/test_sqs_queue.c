#include "../../tui/transport/sqs/sqs_queue.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static SqsFacts facts_with(const char *number)
{
    json_auto_t *value = json_loads(number, JSON_DECODE_ANY, NULL);
    json_auto_t *answer = json_pack("{s{sO sO}}", "Attributes", "ApproximateNumberOfMessages",
                                    value, "VisibilityTimeout", value);
    return sqs_facts_of(answer);
}

static void a_count_is_text_or_a_number(G_GNUC_UNUSED void **state)
{
    assert_int_equal(facts_with("\"30\"").waiting, 30);
    assert_int_equal(facts_with("30").visibility, 30 * G_TIME_SPAN_SECOND);
}

static void an_impossible_count_is_unknown(G_GNUC_UNUSED void **state)
{
    const char *const numbers[] = {"-3", "\"-3\"", "9000000000000000", "\"many\""};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        assert_int_equal(facts_with(numbers[i]).waiting, NONE);
        assert_int_equal(facts_with(numbers[i]).visibility, NONE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_count_is_text_or_a_number),
                                       cmocka_unit_test(an_impossible_count_is_unknown)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
