/* Letters that need more than a table of header names, and the dialects that the rules describe. */
#include "ward/core/letter/dialect.h"
#include "ward/core/letter/dialect_context.h"
#include "ward/core/letter/dialect_suggest.h"
#include "ward/core/rules/rules.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define NOW (INT64_C(1800000000) * G_TIME_SPAN_SECOND)
#define BYTES(text) g_bytes_new_static(text, sizeof(text) - 1)
#define MARKED "0123456789ab:7:1"

/* In both, ' stands for ". headers is "name=value|name=value". */
static Record *letter(const char *value, const char *headers)
{
    g_autoptr(GBytes) bytes =
        value ? g_bytes_new_take(g_strdelimit(g_strdup(value), "'", '"'), strlen(value)) : NULL;
    Record *record = record_new(NULL, bytes);
    g_autofree char *text = g_strdelimit(g_strdup(headers), "'", '"');
    g_auto(GStrv) pairs = g_strsplit(text, "|", -1);
    for (char **pair = pairs; *pair; pair++) {
        g_auto(GStrv) parts = g_strsplit(*pair, "=", 2);
        g_autoptr(GBytes) header = g_bytes_new(parts[1], strlen(parts[1]));
        record_add_header(record, parts[0], header);
    }
    return record;
}

/* What is read, and after "->" what is replayed. */
static void assert_letter(const char *rules_text, const Record *record, const char *expected)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Rules) rules = rules_parse("rules", rules_text, -1, &error);
    assert_string_equal(error ? error->message : "", "");
    g_autoptr(Failure) failure = dialect_read(record, "dlq", rules->dialects, NOW);
    g_autoptr(Record) sent = dialect_replay(record, failure->dialect, rules->dialects);
    g_autofree char *context = dialect_context(record, failure->dialect);
    g_autoptr(GString) actual = g_string_new(NULL);
    g_string_printf(actual, "%s %s %d@%d %s%s%s ->", failure->dialect, failure->route,
                    (int)failure->partition, (int)failure->offset,
                    failure->root_message ? failure->root_message : "-",
                    failure->marked ? " marked" : "", context ? context : "");
    assert_true(sent || failure->payload_missing);
    if (!failure->payload_missing) {
        dialect_strip_more(sent, "dlq", rules->dialects);
        const Span value = span_of_bytes(sent->value);
        g_string_append_printf(actual, " %.*s", (int)value.size, value.data);
        for (guint i = 0; i < sent->headers->len; i++) {
            const Span text = span_of_bytes(record_header(sent, i)->value);
            g_string_append_printf(actual, " %s=%.*s", record_header(sent, i)->name, (int)text.size,
                                   text.data ? text.data : "");
        }
    }
    assert_string_equal(g_strdelimit(actual->str, "\"", '\''), expected);
}

#define WOLVERINE \
    "id=1|attempts=3|exception-type=A.Boom|exception-message=y|failed-at=1|exception-stack=|"
#define ENVELOPE "[dialect e]\nmessage=json:error\npayload=json:body\nheaders=json:headers\n"

static void each_is_read_and_replayed(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][4] = {
        {"", "v",
         WOLVERINE
         "original-destination=kafka://topic/orders|original-partition=2|original-offset=9",
         "wolverine orders 2@9 y -> v id=1"},
        {"", "v", WOLVERINE "original-destination=local://orders",
         "wolverine dlq -1@-1 y -> v id=1"},
        {"", "v", "original-destination=x", "none dlq -1@-1 - -> v original-destination=x"},
        {"[dialect wolverine]\nmessage=header:exception-message", "v",
         "exception-type=A|exception-message=y|failed-at=1|exception-stack=",
         "wolverine dlq -1@-1 y -> v exception-type=A failed-at=1 exception-stack="},
        {"", NULL, "micronaut-kafka-original-topic=t", "micronaut t -1@-1 - ->"},
        {"", "v", "original_topic=t", "karafka-2.4 t -1@-1 -{'dead_letter':'lacks the key'} -> v"},
        {"", "v", "original_topic=t|original_key=k", "karafka-2.4 t -1@-1 - -> v"},
        {"", "v", "__dlq.errors.topic=t",
         "share-group t -1@-1 -{'dead_letter':'lacks the headers'} -> v"},
        {"", "'e30='", "__TypeId__=[B|kafka_original-topic=t",
         "spring-retry t -1@-1 -{'dead_letter':'has base64 in place of the bytes'} -> 'e30=' __TypeId__=[B"},
        {"", "'e30='", "__TypeId__=a.B|kafka_dlt-original-topic=t",
         "spring t -1@-1 - -> 'e30=' __TypeId__=a.B"},
        {"[dialect o]\ntopic=header:from:json:at.topic\noffset=header:from:json:at.offset",
         "{'at':{'topic':'no'}}", "from={'at':{'topic':'t','offset':5}}|a=1",
         "o t -1@5 - -> {'at':{'topic':'no'}} a=1"},
        {"[dialect o]\ntopic=header:from:json:topic", "{'topic':'no'}", "",
         "none dlq -1@-1 - -> {'topic':'no'}"},
        {"[dialect s]\nstrip=x-try*", "v", "x-source-topic=t|x-tries=1|x-try=2|a=1",
         "silverback t -1@-1 - -> v x-tries=1 a=1"},
        {"[dialect s]\nsource=d*\nstrip=x-*", "v", "x-try=2|a=1", "none dlq -1@-1 - -> v a=1"},
        {"[dialect s]\nsource=other\nstrip=x-*", "v", "x-try=2", "none dlq -1@-1 - -> v x-try=2"},
        {ENVELOPE, "{'error':'y','body':1,'headers':{'a':'1','ward-replay':'" MARKED "'}}",
         "a=outer|b=2", "e dlq -1@-1 y marked -> 1 a=1 b=2"},
        {ENVELOPE "strip=c",
         "{'error':'y','body':1,'headers':[{'key':'a','value':'1'},['a',2],['c',3]]}", "",
         "e dlq -1@-1 y -> 1 a=1 a=2"},
        {ENVELOPE "headers_encoding=base64", "{'error':'y','body':1,'headers':{'a':'aGk='}}", "",
         "e dlq -1@-1 y -> 1 a=hi"},
        {ENVELOPE, "{'error':'y','body':1}", "", "e dlq -1@-1 y -> 1"},
        {ENVELOPE, "{'error':'y','body':1,'headers':['a']}", "", "e dlq -1@-1 y ->"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Record) record = letter(cases[i][1], cases[i][2]);
        assert_letter(cases[i][0], record, cases[i][3]);
    }
}

static void a_suggestion_reads_its_letter(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][3] = {
        {"v", "x-error=y|x-origin-topic=t|reply-topic=r|x-retry-count=2",
         "from-dlq t -1@-1 y -> v reply-topic=r"},
        {"v", "dlq={'topic':'t','offset':5,'error':{'message':'y'}}", "from-dlq t -1@5 y -> v"},
        {"{'origin':{'topic':'t'},'error':{'message':'y'},'payload':{'error':'own'},'headers':{'a':'1'}}",
         "", "from-dlq t -1@-1 y -> {'error':'own'} a=1"},
        {"{'errorMessage':'y','body':'text'}", "", "from-dlq dlq -1@-1 y -> text"},
        {"{'topic':'sport','error':'own'}", "trace-id=1", NULL},
        {"v", "x\n[mask]\033error=y", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Record) record = letter(cases[i][0], cases[i][1]);
        g_autofree char *section = dialect_suggest(record, "dlq");
        assert_int_equal(section != NULL, cases[i][2] != NULL);
        if (section)
            assert_letter(section, record, cases[i][2]);
    }
}

static void an_embedded_marker_is_found_and_replaced(void **state G_GNUC_UNUSED)
{
    g_autoptr(GBytes) value =
        BYTES("\377\2\20x-original-topic\0\0\0\3\"t\"\13ward-replay\0\0\0\22\"" MARKED "\"body");
    g_autoptr(Record) returned = record_new(NULL, value);
    g_autoptr(Failure) failure = dialect_read(returned, "dlq", NULL, NOW);
    assert_true(failure->marked && dialect_embeds(failure->dialect));
    failure->marker.attempt++;

    g_autoptr(Record) sent = dialect_replay(returned, failure->dialect, NULL);
    marker_add(sent, &failure->marker, true);
    g_autoptr(GBytes) expected = BYTES("\377\1\13ward-replay\0\0\0\22\"0123456789ab:7:2\"body");
    assert_true(g_bytes_equal(sent->value, expected) && sent->headers->len == 0);
    assert_true(span_is(marker_bare_value(sent->value), "body"));

    record_add_header(returned, "native", NULL);
    g_autoptr(Record) plain = dialect_replay(returned, failure->dialect, NULL);
    marker_add(plain, &failure->marker, true);
    assert_true(span_is(span_of_bytes(plain->value), "body"));
    assert_non_null(record_last_header(plain, MARKER_HEADER));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_is_read_and_replayed),
        cmocka_unit_test(a_suggestion_reads_its_letter),
        cmocka_unit_test(an_embedded_marker_is_found_and_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
