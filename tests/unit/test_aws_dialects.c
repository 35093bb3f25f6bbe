/* The dead letters that AWS's services write. */
#include "ward/core/letter/aws.h"
#include "ward/core/letter/dialect.h"
#include "ward/core/letter/letter.h"
#include "ward/core/span.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define NOW (INT64_C(1800000000) * G_TIME_SPAN_SECOND)
#define SYSTEM AWS_MESSAGE_ID "=m|" AWS_SENT_AT "=1790000000000|" AWS_RECEIVES "=4|"
#define SOLE AWS_SOLE_SOURCE "=sole|"
#define ARN AWS_SOURCE_ARN "=arn:aws:sqs:eu-west-1:1:orders|"
#define LAMBDA "RequestID=r|ErrorCode=200|ErrorMessage=Task timed out after 3.00 seconds|"
#define NOTIFICATION "{\"TopicArn\": \"arn:aws:sns:eu-west-1:1:paid\", \"Message\": \"m\"}"
#define INVOCATION(response)                                                               \
    "{\"requestContext\": {\"functionArn\": \"f\", \"condition\": \"EventAgeExceeded\"}, " \
    "\"requestPayload\": {\"total\": 19.990}" response "}"
#define THROWN(frames)                                                                           \
    INVOCATION(                                                                                  \
        ", \"responsePayload\": {\"errorType\": \"PayError\", \"errorMessage\": \"no\", " frames \
        "}")

/* headers is "name=value|name=value". */
static Record *letter(const char *value, const char *headers)
{
    g_autoptr(GBytes) bytes = g_bytes_new(value, strlen(value));
    Record *record = record_new(NULL, bytes);
    g_auto(GStrv) pairs = g_strsplit(headers, "|", -1);
    for (char **pair = pairs; *pair; pair++) {
        g_auto(GStrv) parts = g_strsplit(*pair, "=", 2);
        g_autoptr(GBytes) header = g_bytes_new(parts[1], strlen(parts[1]));
        record_add_header(record, parts[0], header);
    }
    return record;
}

/* Headers, value, and "dialect|route|title|frame|headers replayed|value replayed, if another". */
static const char *const letters[][3] = {
    {SYSTEM ARN, "v", "redrive|orders|No error recorded (received too often)||1|"},
    {SYSTEM SOLE "JavaType=shop.Paid|", "v",
     "redrive|sole|No error recorded (received too often): shop.Paid||2|"},
    {SYSTEM, "v", "redrive|dlq|No error recorded (origin unknown)||1|"},
    {SYSTEM ARN LAMBDA, NOTIFICATION, "redrive|orders|No error recorded (received too often)||4|"},
    {LAMBDA "RULE_ARN=r|", NOTIFICATION, "none|dlq|No failure details||5|"},
    {SYSTEM SOLE LAMBDA, "v", "lambda|dlq|Task timed out after <n> seconds||1|"},
    {SYSTEM SOLE "RULE_ARN=r|TARGET_ARN=t|ERROR_CODE=NO_PERMISSIONS|ERROR_MESSAGE=denied|", "v",
     "eventbridge|dlq|NO_PERMISSIONS: denied||1|"},
    {SYSTEM SOLE, NOTIFICATION, "sns|dlq|No error recorded (not delivered from paid)||1|"},
    {SYSTEM SOLE, INVOCATION(""),
     "lambda-destination|dlq|No error recorded (EventAgeExceeded)||1|{\"total\": 19.990}"},
    {SYSTEM,
     THROWN("\"stackTrace\": [\"  File \\\"/var/task/pay.py\\\", line 3, in charge\\n    x\\n\"]"),
     "lambda-destination|dlq|PayError: no|pay.py:charge|1|{\"total\": 19.990}"},
    {SYSTEM, THROWN("\"stackTrace\": [\"shop.Pay.charge(Pay.java:3)\"]"),
     "lambda-destination|dlq|PayError: no|shop.Pay.charge|1|{\"total\": 19.990}"},
    {SYSTEM, THROWN("\"trace\": [\"PayError: no\", \"    at charge (/var/task/pay.js:3:9)\"]"),
     "lambda-destination|dlq|PayError: no|pay.js:charge|1|{\"total\": 19.990}"},
};

static void each_writer_is_read_and_only_its_headers_go(void **state G_GNUC_UNUSED)
{
    g_autoptr(Rules) rules = rules_parse("rules", "", -1, NULL);
    g_autoptr(LetterReader) reader = letter_reader_new("0123456789ab", rules, NOW);
    for (size_t i = 0; i < G_N_ELEMENTS(letters); i++) {
        g_autofree char *headers = g_strconcat(letters[i][0], AWS_TRACE "=Root=1-a;Parent=b", NULL);
        g_autoptr(Record) record = letter(letters[i][1], headers);
        g_auto(Prepared) read =
            letter_prepare(reader, &(Letter){1, "dlq", NONE, NONE, .record = record});
        const Failure *failure = read.failure;
        g_autoptr(Record) replay = dialect_replay(record, failure->dialect, NULL);
        const Span value =
            replay->value == record->value ? span_of("") : span_of_bytes(replay->value);
        g_autofree char *title = fingerprint_title(read.cause->print);
        g_autofree char *actual = g_strdup_printf(
            "%s|%s|%s|%s|%u|%.*s", failure->dialect, failure->route, title,
            read.cause->print->frame, replay->headers->len, (int)value.size, value.data);
        assert_string_equal(actual, letters[i][2]);
        if (!g_str_equal(failure->dialect, DIALECT_NONE))
            assert_string_equal(failure->trace_id, "1-a");
    }
}

static void a_moved_message_was_sent_before_it_failed(void **state G_GNUC_UNUSED)
{
    g_autoptr(Record) record = letter("v", SYSTEM ARN "a=b");
    g_autoptr(Failure) failure = dialect_read(record, "dlq", NULL, NOW);
    assert_int_equal(failure->made_at, INT64_C(1790000000) * G_TIME_SPAN_SECOND);
    assert_int_equal(failure->failed_at, NONE);
}

static void an_envelope_of_the_rules_outranks_the_redrive(void **state G_GNUC_UNUSED)
{
    g_autoptr(Rules) rules =
        rules_parse("rules", "[dialect own]\nmessage = json:error\n", -1, NULL);
    g_autoptr(Record) record = letter("{\"error\": \"boom\"}", SYSTEM "a=b");
    g_autoptr(Failure) failure = dialect_read(record, "dlq", rules->dialects, NOW);
    assert_string_equal(failure->dialect, "own");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_writer_is_read_and_only_its_headers_go),
        cmocka_unit_test(a_moved_message_was_sent_before_it_failed),
        cmocka_unit_test(an_envelope_of_the_rules_outranks_the_redrive),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
