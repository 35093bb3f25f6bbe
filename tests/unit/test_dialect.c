#include "ward/core/letter/dialect.h"
#include "ward/core/span.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define NOW (INT64_C(1800000000) * G_TIME_SPAN_SECOND)
#define WRITTEN (NOW - G_TIME_SPAN_HOUR)
#define I32_3 "\\0\\0\\0\\3"
#define I64_1234 "\\0\\0\\0\\0\\0\\0\\4\\322"

/* "\0" and other octal escapes become bytes. */
static GBytes *unescape(const char *text)
{
    GString *out = g_string_new(NULL);
    for (char *end = NULL; *text; text = *text == '\\' ? end : text + 1)
        g_string_append_c(out, (char)(*text == '\\' ? strtol(text + 1, &end, 8) : *text));
    return g_string_free_to_bytes(out);
}

/* headers is "name=value|name=value"; a name alone has a null value. */
static Record *letter(const char *value, const char *headers)
{
    g_autoptr(GBytes) bytes = value ? unescape(value) : NULL;
    Record *record = record_new(NULL, bytes);
    record->time = WRITTEN;
    g_auto(GStrv) pairs = g_strsplit(headers, "|", -1);
    for (char **pair = pairs; *pair; pair++) {
        g_auto(GStrv) parts = g_strsplit(*pair, "=", 2);
        g_autoptr(GBytes) header = parts[1] ? unescape(parts[1]) : NULL;
        record_add_header(record, parts[0], header);
    }
    return record;
}

static void assert_read(const Record *record, const GPtrArray *custom, const char *expected)
{
    g_autoptr(Failure) failure = dialect_read(record, "dlt", custom, NOW);
    g_autofree char *actual = g_strdup_printf(
        "%s %s %d@%d x%d %s: %s%s%s", failure->dialect, failure->route, (int)failure->partition,
        (int)failure->offset, (int)failure->attempts,
        failure->root_exception ? failure->root_exception : "-",
        failure->root_message ? failure->root_message : "-", failure->retry_topics ? " retry" : "",
        failure->payload_missing ? " missing" : "");
    assert_string_equal(actual, expected);
}

static const char *const letters[][2] = {
    {"kafka_dlt-exception-fqcn=a.Wrapper|kafka_dlt-exception-stacktrace=a.Wrapper: x\n\tat a.B.c()\n"
     "Caused by: a.Boom: y\n\t... 2 more\n|kafka_dlt-original-topic=orders|"
     "kafka_dlt-original-partition=" I32_3 "|kafka_dlt-original-offset=" I64_1234
     "|kafka_dlt-original-consumer-group=billing|kafka_dlt-original-topic=later",
     "spring orders/billing 3@1234 x-1 a.Boom: y"},
    {"kafka_dlt-original-topic=t|kafka_dlt-original-offset=1234|kafka_dlt-key-exception-fqcn=a.Key",
     "spring t -1@-1 x-1 a.Key: -"},
    {"kafka_original-topic=t|retry_topic-attempts=" I32_3 "|retry_topic-attempts=\\4|"
     "kafka_exception-fqcn=a.Wrapper|kafka_exception-cause-fqcn=a.Boom",
     "spring-retry t -1@-1 x3 a.Boom: - retry"},
    {"x-original-topic=t|x-original-partition=" I32_3 "|x-exception-fqcn=a.Wrapper|"
     "x-exception-message=failed; nested exception is a.BoomException: y",
     "spring-cloud-stream t 3@-1 x-1 a.BoomException: y"},
    {"__connect.errors.topic=old|__connect.errors.topic=t|__connect.errors.offset=1234|"
     "__connect.errors.connector.name=s3|__connect.errors.exception.message",
     "connect t/connect-s3 -1@1234 x-1 -: -"},
    {"__streams.errors.exception=a.BoomException: y|__streams.errors.topic|"
     "__streams.errors.offset=-1",
     "streams dlt -1@-1 x-1 a.BoomException: y"},
    {"__dlq.errors.topic=t|__dlq.errors.group=g|__dlq.errors.delivery.count=5",
     "share-group t/g -1@-1 x5 -: -"},
    {"dead-letter-exception-class-name=a.New|dead-letter-reason=y|dead-letter-topic=hop|"
     "dead-letter-offset=9|dead-letter-cause-class-name=a.Old|dead-letter-topic=t|"
     "dead-letter-offset=1",
     "smallrye t -1@1 x-1 a.New: y"},
    {"delayed-retry-topic=t_retry_10000|delayed-retry-count=2|delayed-retry-topic=t",
     "smallrye-retry t -1@-1 x3 -: - retry"},
    {"micronaut-kafka-original-topic=t|micronaut-kafka-exception-class=a.Boom",
     "micronaut t -1@-1 x-1 a.Boom: -"},
    {"source_topic=t|source_attempts=4|source_consumer_group=g", "karafka t/g -1@-1 x4 -: -"},
    {"original_topic=t|original_offset=7|original_key=", "karafka-2.4 t -1@7 x-1 -: -"},
    {"original_partition=7|original_offset=7", "arroyo dlt -1@7 x-1 -: -"},
    {"reason_poisoned=a\\0b\\303(|topic_poisoned=t", "watermill t -1@-1 x-1 -: a\uFFFDb\uFFFD("},
    {"x-source-topic=t|x-failure-reason=A.Boom in Shop|x-failed-attempts=2",
     "silverback t -1@-1 x2 A.Boom: in Shop"},
    {"__rule.name=r|__rule.topic=t", "confluent-rule t -1@-1 x-1 -: - missing"},
    {"ward-replay=0123456789ab:1:1", "none dlt -1@-1 x-1 -: -"},
};

static void each_dialect_is_read_and_only_its_headers_go(void **state G_GNUC_UNUSED)
{
    for (size_t i = 0; i < G_N_ELEMENTS(letters); i++) {
        g_autofree char *headers = g_strconcat(letters[i][0], "|h=a|h=\\0\\377|e=|n", NULL);
        g_autoptr(Record) record = letter("v", headers);
        assert_read(record, NULL, letters[i][1]);
        g_autofree char *name = g_strndup(letters[i][1], strcspn(letters[i][1], " "));
        g_autoptr(Record) restored = dialect_restore(record, name, NULL);
        assert_int_equal(restored->headers->len, 4);
        for (guint k = 0; k < 4; k++)
            assert_ptr_equal(record_header(restored, k)->value,
                             record_header(record, record->headers->len - 4 + k)->value);
        assert_ptr_equal(restored->value, record->value);
        assert_null(restored->key);
    }
}

static void a_share_group_letter_has_no_payload(void **state G_GNUC_UNUSED)
{
    g_autoptr(Record) record = letter(NULL, "__dlq.errors.topic=t");
    assert_read(record, NULL, "share-group t -1@-1 x-1 -: - missing");
}

static void embedded_headers_leave_the_value(void **state G_GNUC_UNUSED)
{
    g_autoptr(Record) record =
        letter("\\377\\2\\20x-original-topic" I32_3 "\"t\"\\1k" I32_3 "\"v\"body", "");
    assert_read(record, NULL, "spring-cloud-stream-embedded t -1@-1 x-1 -: -");
    g_autoptr(Record) restored = dialect_restore(record, "spring-cloud-stream-embedded", NULL);
    g_autoptr(GBytes) expected = unescape("\\377\\1\\1k" I32_3 "\"v\"body");
    assert_true(g_bytes_equal(restored->value, expected));
}

static void an_envelope_gives_its_payload_back(void **state G_GNUC_UNUSED)
{
    static const struct {
        Nesting nesting;
        const char *written;
        const char *payload; /* NULL if missing */
    } cases[] = {
        {NESTED_JSON, "{ \"rate\": 1.10 }", "{ \"rate\": 1.10 }"},
        {NESTED_STRING, "\"a\\134nb\"", "a\nb"},
        {NESTED_BASE64, "\"aGk\"", "hi"},
        {NESTED_BASE64, "\"not base64!\"", NULL},
    };
    g_autoptr(CustomDialect) shop = custom_dialect_new("shop");
    shop->fields[DIALECT_TOPIC].path = g_strdup("from.topic");
    shop->fields[DIALECT_PAYLOAD].path = g_strdup("body");
    g_autoptr(GPtrArray) custom = g_ptr_array_new();
    g_ptr_array_add(custom, shop);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        shop->payload_nesting = cases[i].nesting;
        g_autofree char *json =
            g_strdup_printf("{\"from\":{\"topic\":\"t\"},\"body\":%s}", cases[i].written);
        g_autoptr(Record) record = letter(json, "");
        assert_read(record, custom,
                    cases[i].payload ? "shop t -1@-1 x-1 -: -" : "shop t -1@-1 x-1 -: - missing");
        g_autoptr(Record) restored = dialect_restore(record, "shop", custom);
        assert_true(
            span_is(span_of_bytes(restored->value), cases[i].payload ? cases[i].payload : json));
    }
    g_autoptr(Record) lookalike = letter("{\"from\":{\"topic\":\"t\"}}", "x-source-topic=real");
    assert_read(lookalike, custom, "silverback real -1@-1 x-1 -: -");
}

static void only_believable_times_count(void **state G_GNUC_UNUSED)
{
    static const Instant times[][2] = {
        {0, NONE}, {NONE, NONE}, {WRITTEN, WRITTEN}, {NOW + 1, NOW}, {NOW + G_TIME_SPAN_DAY, NONE},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
        g_autoptr(Record) record =
            letter("v", "x-source-topic=t|x-source-timestamp=2023-11-14T22:13:20.0000000Z");
        record->time = times[i][0];
        g_autoptr(Failure) failure = dialect_read(record, "dlt", NULL, NOW);
        assert_int_equal(failure->failed_at, times[i][1]);
        assert_int_equal(failure->made_at, INT64_C(1700000000) * G_TIME_SPAN_SECOND);
    }
}

static void ids_marker_and_binary_headers_are_decoded(void **state G_GNUC_UNUSED)
{
    g_autoptr(Record) record = letter(
        "v", "retry_topic-original-timestamp=\\1\\213\\317\\345\\150\\0|traceparent=00-abc-def-01|"
             "X-Correlation-ID=c1|ward-replay=0123456789ab:9223372036854775807:2147483647");
    g_autoptr(Failure) failure = dialect_read(record, "dlt", NULL, NOW);
    assert_string_equal(failure->trace_id, "abc");
    assert_string_equal(failure->correlation_id, "c1");
    assert_true(failure->marked);
    g_autoptr(GBytes) marker = marker_format(&failure->marker);
    assert_true(g_bytes_equal(marker, record_header(record, 3)->value));
    assert_int_equal(g_bytes_get_size(marker), MARKER_VALUE_MAX);
    g_autofree char *time = dialect_decode_header(record_header(record, 0));
    assert_string_equal(time, "2023-11-14T22:13:20Z");

    static const char *const bad[] = {"",
                                      "0123456789AB:1:1",
                                      "0123456789ab:0:1",
                                      "0123456789ab:1",
                                      "0123456789ab:1:2147483648",
                                      "0123456789ab:1:1 "};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        g_autoptr(GBytes) value = unescape(bad[i]);
        assert_false(marker_parse(value, &failure->marker));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_dialect_is_read_and_only_its_headers_go),
        cmocka_unit_test(a_share_group_letter_has_no_payload),
        cmocka_unit_test(embedded_headers_leave_the_value),
        cmocka_unit_test(an_envelope_gives_its_payload_back),
        cmocka_unit_test(only_believable_times_count),
        cmocka_unit_test(ids_marker_and_binary_headers_are_decoded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
