#include "ward/core/rules/rules.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "expect_error.h"
#include "ward/core/cause/reason.h"
#include "ward/core/letter/dialect_custom.h"

static Rules *load_example(void)
{
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents("docs/examples/rules.ini", &text, NULL, NULL));
    g_autoptr(GError) error = NULL;
    Rules *rules = rules_parse("rules.ini", text, -1, &error);
    g_assert_no_error(error);
    return rules;
}

static void test_defaults(void **state G_GNUC_UNUSED)
{
    g_autoptr(Rules) rules = rules_parse("f", "", -1, NULL);
    g_autofree char *json = rules_to_json(rules);
    assert_string_equal(
        g_strdelimit(json, "\"", '\''),
        "{'approval':{'threshold':10,'window':3600,'expires':43200,'emergency':false},"
        "'replay':{'rate':100,'canary':10,'max_returns':20,'max_replays':3,"
        "'max_lag':0,'settle':30,'retry_settle':900,'automatic_rate':10},"
        "'causes':{'per_route':200},"
        "'retention':{'keep_payload':2592000,'keep_entry':null,'archive':false},"
        "'mask':{'fields':[],'headers':[]},'links':{},'routes':[],'policies':[],'alerts':[],"
        "'masks':[],'reasons':[],'dialects':[],'teams':[]}");
    assert_true(mask_is_empty(rules->mask));
}

static void test_a_route_has_only_its_own_keys_in_json(void **state G_GNUC_UNUSED)
{
    g_autoptr(Rules) rules =
        rules_parse("f", "[route a/*]\nsettle=100ms\nkeep_payload=forever\ntarget=t", -1, NULL);
    g_autofree char *json = rules_to_json(rules);
    assert_non_null(strstr(g_strdelimit(json, "\"", '\''),
                           "'routes':[{'name':'a/*','target':'t','settle':0.1,'keep_payload':null,"
                           "'match':['a/*'],'target_hook':null}]"));
}

static void test_example_masks_reasons_and_dialects(void **state G_GNUC_UNUSED)
{
    g_autoptr(Rules) rules = load_example();
    assert_true(mask_hides_header(rules->mask, "Authorization"));
    const CauseFacts cause = {"orders/billing", "shop.InventoryException", "out of stock", NULL,
                              NULL};
    assert_int_equal(reason_classify(&cause, rules->reasons), REASON_REJECTED);
    const CustomDialect *dialect = g_ptr_array_index(rules->dialects, 0);
    assert_string_equal(dialect->fields[DIALECT_TOPIC].path, "origin.topic");
    assert_string_equal(dialect->fields[DIALECT_CORRELATION_ID].header, "x-request-id");
    assert_int_equal(dialect->payload_nesting, NESTED_BASE64);
}

static void test_later_sections_override(void **state G_GNUC_UNUSED)
{
    g_autoptr(Rules) rules = rules_parse("f",
                                         "[route *]\ntarget=t\nowner=day\nfetch_hook=h\n"
                                         "[route a]\ntarget_hook=h\nowner=\ninput=fetch",
                                         -1, NULL);
    const RouteRules route = rules_route(rules, "a");
    assert_string_equal(route.fetch_hook, "h");
    assert_int_equal(route.input, INPUT_FETCH);
}

static void test_globs_know_only_the_star(void **state G_GNUC_UNUSED)
{
    assert_true(rules_match((const char *const[]){"x", "a*b*c", NULL}, "abbcbc"));
    assert_true(rules_match((const char *const[]){"a*", NULL}, "a"));
    assert_false(rules_match((const char *const[]){"a?", "a*c", "b", NULL}, "ab"));
}

static void test_combinations(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"[route a]\ninput=fetch", "f:2: input = fetch needs a fetch_hook"},
        {"[route a]\nstore_payload=no", "f:2: input = stored needs the payload"},
        {"[route a]\ntarget=t\ntarget_hook=h", "not both"},
        {"[route a]\nmatch=", "the list is empty"},
        {"[policy a]", "f:1: [policy a] needs a value for 'kind'"},
        {"[policy a]\nkind=times", "'max_attempts'"},
        {"[policy a]\nkind=schedule\ndelay=1s\nfactor=3", "f:4: 'factor' has no meaning"},
        {"[policy a]\nkind=random\nmin_delay=2s\nmax_delay=1s", "at least min_delay"},
        {"[policy a]\nkind=random\nmax_delay=never", "at least min_delay"},
        {"[policy a]\nkind=exponential\nfactor=0.5", "at least 1"},
        {"[policy a]\nkind=abort\nreason=timeout, netwrk", "did you mean 'network'?"},
        {"[alert a]\nwhen=oldest\nabove=5", "'after'"},
        {"[mask a]\npattern=(", "f:2: pattern: "},
        {"[mask a]", "'pattern'"},
        {"[reason a]\nreason=auth", "needs a route, an exception or a message"},
        {"[dialect a]\ntopic=x-topic", "header:NAME or json:PATH"},
        {"[dialect a]\ngroup=header:g", "needs a topic"},
        {"[dialect connect]\ntopic=header:t", "built in"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(rules_parse("f", cases[i][0], -1, &error));
        expect_error(error, ERROR_INVALID, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_defaults),
        cmocka_unit_test(test_a_route_has_only_its_own_keys_in_json),
        cmocka_unit_test(test_example_masks_reasons_and_dialects),
        cmocka_unit_test(test_later_sections_override),
        cmocka_unit_test(test_globs_know_only_the_star),
        cmocka_unit_test(test_combinations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
