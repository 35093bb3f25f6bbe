/* Causes of dead letters that carry no error. */
#include "ward/core/cause/errorless.h"
#include "ward/core/letter/letter.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static Record *record_of(const char *value, const char *header, const char *text)
{
    g_autoptr(GBytes) bytes = g_bytes_new(value, strlen(value));
    Record *record = record_new(NULL, bytes);
    g_autoptr(GBytes) header_value = header ? g_bytes_new(text, strlen(text)) : NULL;
    if (header)
        record_add_header(record, header, header_value);
    return record;
}

#define BY_EVENT "[route *]\nkind = json:event.name\n"
#define EVENT(name) "{\"event\": {\"name\": " name "}}"

static void the_death_and_the_kind_describe_a_letter(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *rules, *death, *value, *header, *text, *expected;
    } cases[] = {
        {"", NULL, "{}", "type", "Order", NULL},
        {"", "rejected", "{}", NULL, NULL, "No error recorded (rejected)"},
        {"", "expired", "{}", "task", "shop.pay", "No error recorded (expired): shop.pay"},
        {BY_EVENT, NULL, EVENT("\"Paid.v2\""), "type", "Order", "No error recorded: Paid.v2"},
        {BY_EVENT, NULL, EVENT("7"), NULL, NULL, "No error recorded: 7"},
        {BY_EVENT, NULL, EVENT("{\"a\": 1}"), NULL, NULL, "No error recorded"},
        {BY_EVENT, NULL, "not JSON", "type", "Order", "No error recorded: Order"},
        {"[route *]\nkind = Header:x\n", NULL, "", "x", "y", "No error recorded: y"},
        {BY_EVENT "[mask]\nfields = name\n", NULL, EVENT("\"Ann\""), NULL, NULL,
         "No error recorded: ***"},
        {"[mask]\nheaders = type\n", "x", "", "type", "Ann", "No error recorded (x): ***"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Rules) rules = rules_parse("rules", cases[i].rules, -1, NULL);
        g_autoptr(Record) record = record_of(cases[i].value, cases[i].header, cases[i].text);
        g_autoptr(Failure) failure = failure_new();
        failure->route = g_strdup("orders");
        failure->death = g_strdup(cases[i].death);
        g_autofree char *text = errorless_describe(failure, record, rules);
        assert_string_equal(text ? text : "-", cases[i].expected ? cases[i].expected : "-");
    }
}

static const LetterCause *cause_of(LetterReader *reader, const char *value, const char *error)
{
    g_autoptr(Record) record = record_of(value, error ? "reason_poisoned" : NULL, error);
    const Letter letter = {1, "dlq", NONE, NONE, .record = record};
    g_auto(Prepared) prepared = letter_prepare(reader, &letter);
    return prepared.cause;
}

static void a_kind_is_kept_whole_and_is_no_evidence_of_a_reason(void **state G_GNUC_UNUSED)
{
    g_autoptr(Rules) rules = rules_parse("rules", BY_EVENT, -1, NULL);
    g_autoptr(LetterReader) reader = letter_reader_new("0123456789ab", rules, 0);
    const LetterCause *cause = cause_of(reader, EVENT("\"timeout.v2\""), NULL);
    g_autofree char *title = fingerprint_title(cause->print);
    assert_string_equal(title, "No error recorded: timeout.v2");
    assert_int_equal(cause->reason, REASON_UNKNOWN);
    assert_ptr_equal(cause, cause_of(reader, EVENT("\"timeout.v2\""), NULL));
    assert_ptr_not_equal(cause, cause_of(reader, EVENT("\"timeout.v3\""), NULL));
    assert_string_equal(cause_of(reader, EVENT("\"a\""), "boom")->print->template, "boom");
}

static void a_kind_must_be_a_place(void **state G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    assert_null(rules_parse("rules", "[route a]\nkind = event\n", -1, &error));
    assert_non_null(strstr(error->message, "write header:NAME or json:PATH"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_death_and_the_kind_describe_a_letter),
        cmocka_unit_test(a_kind_is_kept_whole_and_is_no_evidence_of_a_reason),
        cmocka_unit_test(a_kind_must_be_a_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
