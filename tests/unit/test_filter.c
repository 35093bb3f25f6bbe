#include "ward/core/filter/filter.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "expect_error.h"

#define NOW (INT64_C(1774771200) * G_TIME_SPAN_SECOND) /* 2026-03-29T08:00Z */

static Filter *parse(const char *text, FilterMode mode, GError **error)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_offset(3600);
    return filter_parse(text, mode, NOW, zone, error);
}

static void expect_canonical(const Filter *filter, const char *expected)
{
    assert_non_null(filter);
    g_autofree char *text = filter_to_string(filter);
    assert_string_equal(text, expected);
}

static void test_canonical_text(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"  ", ""},
        {"48211 #7,9", "id:48211,7,9"},
        {"State:OPEN,held not:owner:me", "state:open,held not:owner:me"},
        {"gateway not:14:05", "text:gateway not:text:14:05"},
        {"age:90m.. age:..15m failures:3.. failures:2",
         "age:1h30m.. age:..15m failures:3.. failures:2"},
        {"since:14:05 until:2026-03-29", "since:2026-03-28T13:05:00Z until:2026-03-28T23:00:00Z"},
        {"text:\"timed out\",\"a,b\" key:a\"b", "text:\"timed out\",\"a,b\" key:\"a\"\"b\""},
        {"header:a=\"b c\",d header:e=", "header:\"a=b c\",d header:e="},
        {"owner:\"me\",NONE", "owner:\"me\",none"},
        {"batch:3 check:Too-Large is:edited evidence:quiet",
         "batch:3 check:too-large is:edited evidence:quiet"},
        {"actor:me action:approve audit:4", "actor:me action:approve audit:4"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        for (size_t form = 0; form < 2; form++) {
            g_autoptr(Filter) filter = parse(cases[i][form], FILTER_AUDIT, NULL);
            expect_canonical(filter, cases[i][1]);
        }
    }
}

static void test_typed_values(void **state G_GNUC_UNUSED)
{
    g_autoptr(Filter) filter = parse("not:reason:auth age:..2s header:a=b=c", FILTER_CHANGE, NULL);
    assert_true(filter_term(filter, 0)->negated);
    assert_int_equal(filter_value(filter_term(filter, 0), 0)->reason, REASON_AUTH);
    assert_null(filter_find(filter, TERM_REASON));
    const FilterRange age = filter_value(filter_find(filter, TERM_AGE), 0)->range;
    assert_true(age.low == NONE && age.high == 2 * G_TIME_SPAN_SECOND);
    const FilterValue *header = filter_value(filter_find(filter, TERM_HEADER), 0);
    assert_string_equal(header->header, "a");
    assert_string_equal(header->text, "b=c");
}

static void test_shell_words(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *words[3];
        const char *expected;
    } cases[] = {
        {{"text:read timed out", "state:open"}, "text:\"read timed out\" state:open"},
        {{"key:a not:reason:timeout"}, "key:a not:reason:timeout"},
        {{"state:open gateway"}, "state:open text:gateway"},
        {{"text:\"a b\" c"}, "text:\"a b\" text:c"},
        {{"7 8", "9"}, "id:7,8,9"},
        {{"since:2026-03-01 14:05"}, "since:2026-03-01T14:05:00Z"},
        {{"read timed out"}, "text:\"read timed out\""},
    };
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Filter) filter = filter_parse_words(cases[i].words, FILTER_READ, NOW, zone, NULL);
        expect_canonical(filter, cases[i].expected);
    }
}

static void test_mistakes(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"stat:open", "did you mean 'state'?"},
        {"state:opne", "did you mean 'open'?"},
        {"owner: me", "empty"},
        {"state:open,", "empty"},
        {"key:\"\"", "empty"},
        {"not:", "nothing follows"},
        {"text:\"a", "not closed"},
        {"text:\"a\"b", "closing quote"},
        {"id:0", "not an id"},
        {"99999999999999999999", "not an id"},
        {"age:2h", "age:2h.."},
        {"age:2h..1h", "smaller end"},
        {"failures:..", "one end"},
        {"since:soon", "not a time"},
        {"actor:me", "only to the audit"},
        {"check:historic", "needs a batch"},
        {"gateway", "text:WORD"},
        {"key:\xff", "UTF-8"},
        {"header:=a", "no name"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(parse(cases[i][0], FILTER_CHANGE, &error));
        expect_error(error, ERROR_USAGE, cases[i][1]);
    }
}

static void test_limits(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) terms = g_string_new(NULL);
    for (int i = 0; i < FILTER_MAX_TERMS; i++)
        g_string_append(terms, "a ");
    g_autoptr(Filter) most = parse(terms->str, FILTER_READ, NULL);
    assert_int_equal(most->terms->len, FILTER_MAX_TERMS);
    assert_null(parse(g_string_append(terms, "a")->str, FILTER_READ, NULL));

    g_autofree char *word = g_strnfill(FILTER_MAX_BYTES + 1, 'a');
    g_autoptr(Filter) longest = parse(word + 1, FILTER_READ, NULL);
    assert_non_null(longest);
    assert_null(parse(word, FILTER_READ, NULL));
}

static void test_states_covered(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *text;
        StateSet states;
    } cases[] = {
        {"reason:auth", STATES_BACKLOG}, {"7", STATES_ANY},
        {"not:7", STATES_BACKLOG},       {"batch:1 state:sent", SET_OF(STATE_SENT)},
        {"state:closed", STATES_CLOSED}, {"not:state:queued,sent", STATES_WAITING},
        {"state:open state:held", 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Filter) filter = parse(cases[i].text, FILTER_READ, NULL);
        assert_int_equal(filter_states(filter, STATES_BACKLOG), cases[i].states);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_canonical_text), cmocka_unit_test(test_typed_values),
        cmocka_unit_test(test_shell_words),    cmocka_unit_test(test_mistakes),
        cmocka_unit_test(test_limits),         cmocka_unit_test(test_states_covered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
