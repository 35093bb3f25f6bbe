/* From a trace to its cause and reason. */
#include "ward/core/cause/effect.h"
#include "ward/core/cause/fingerprint.h"
#include "ward/core/cause/reason.h"
#include "ward/core/cause/trace.h"
#include "ward/core/letter/dialect.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static Fingerprint *fingerprint_of(const char *text)
{
    g_autoptr(GBytes) trace = g_bytes_new(text, strlen(text));
    g_autoptr(Record) record = record_new(NULL, NULL);
    record_add_header(record, "__connect.errors.topic", NULL);
    record_add_header(record, "__connect.errors.exception.stacktrace", trace);
    g_autoptr(Failure) failure = dialect_read(record, "dlt", NULL, 0);
    return fingerprint_new(failure);
}

#define HANDLED(handler)                                                                           \
    "Traceback (most recent call last):\n  File \"/app/a.py\", line 2, in pay\n    d['price']\n"   \
    "KeyError: 'price'\n\nDuring handling of the above exception, another exception occurred:\n\n" \
    "Traceback (most recent call last):\n  File \"/app/a.py\", line 4, in pay\n    " handler

/* A trace, and its "exception|frame|template|reason". */
static const char *const traces[][2] = {
    {"org.springframework.ListenerExecutionFailedException: Listener failed\n"
     "\tat org.springframework.kafka.A.b(A.java:1)\n"
     "\tSuppressed: a.OtherException: Restored Stack Trace\n\t\tat other.C.d(C.java:2)\n"
     "Caused by: shop.PayException: order 17\n\tat java.base/java.util.List.each(List.java:1)\n"
     "\tat app//shop.Pay$$EnhancerBySpringCGLIB$$1a2b.lambda$charge$0(Pay.java:9)\n"
     "Caused by: java.net.SocketTimeoutException: Read timed out\n\t... 25 more\n",
     "java.net.SocketTimeoutException|shop.Pay.charge|Read timed out|timeout"},
    {"com.fasterxml.JsonParseException: Unexpected character ('x' (code 120))\r\n"
     " at [Source: \"x\"; line: 1]\r\n\tat com.fasterxml.A.b(A.java:1)\r\n\tat shop.R$1.run(R.kt)",
     "com.fasterxml.JsonParseException|shop.R.run|Unexpected character (<str> (code <n>))|poison"},
    {"Traceback (most recent call last):\n  File \"/app/main.py\", line 3, in run\n    pay()\n"
     "  File \"/app/pay.py\", line 9, in charge\n    get()\n"
     "  File \"/v/site-packages/requests/models.py\", line 1, in check\n    raise e\n"
     "requests.HTTPError: 503 Server Error: down for url: https://pay/o/7?a=b\n\n"
     "The above exception was the direct cause of the following exception:\n\n"
     "Traceback (most recent call last):\n  File \"/app/main.py\", line 5, in run\nFailed: 7\n",
     "requests.HTTPError|pay.py:charge|503 Server Error: down for url: <url>|outage"},
    {HANDLED("ask()\n  File \"/app/b.py\", line 1, in ask\n    s.recv()\nTimeoutError: timed out"),
     "TimeoutError|b.py:ask|timed out|timeout"},
    {HANDLED("raise Failed(7)\nFailed: 7"), "KeyError|a.py:pay|<str>|unknown"},
    {"panic: runtime error: index out of range [5] with length 3\n\ngoroutine 7 [running]:\n"
     "main.recoverer()\n\t/app/r.go:1 +0x1\npanic({0x1, 0x2})\n\t/usr/local/go/src/p.go:1\n"
     "example.com/shop/pay.(*Svc).Charge.func1(0xc00012)\n\t/app/pay.go:12 +0x1d\n",
     "panic|pay.(*Svc).Charge|runtime error: index out of range [<n>] with length <n>|unknown"},
    {"System.Exception: save failed\n ---> Npgsql.PostgresException (0x80004005): 23505: dup\n"
     "   at Npgsql.Conn.Read(Boolean async)\n"
     "   at Shop.Store.<SaveAsync>d__12.MoveNext() in C:\\Store.cs:line 4\n",
     "Npgsql.PostgresException|Shop.Store.SaveAsync|23505: dup|rejected"},
    {"TypeError: fetch failed\n    at node:internal/deps/undici:1:2\n"
     "    at async Pay.charge [as run] (/app/pay.js:10:5) {\n"
     "  [cause]: Error: connect ECONNREFUSED 10.0.0.7:443\n      at Wrap.done (node:net:1:1)\n}",
     "Error|pay.js:Pay.charge|connect ECONNREFUSED <addr>|network"},
    {"/gems/json/common.rb:2:in `parse': bad token (JSON::ParserError)\n"
     "\tfrom /app/pay.rb:8:in `fetch'\n\tfrom /app/pay.rb:8:in `block in decode'\n",
     "JSON::ParserError|pay.rb:decode|bad token|poison"},
    {"PDOException: gone in /app/vendor/db/Db.php:3\nStack trace:\n"
     "#0 /app/src/Pay.php(9): Db->run()\n#1 /app/run.php(2): App\\Pay->charge(7)\n#2 {main}",
     "PDOException|Pay.php:Pay->charge|gone|unknown"},
    {"java.lang.NullPointerException\n\tat shop.A.b(A.java:1)\n",
     "java.lang.NullPointerException|shop.A.b||unknown"},
    {"Request failed with status code 429", "||Request failed with status code 429|throttled"},
    {"a.XError: [401 Unauthorized] during [GET]", "a.XError||[401 Unauthorized] during [GET]|auth"},
    {"too long (SQLSTATE 22001)", "||too long (SQLSTATE 22001)|invalid"},
    {"", "|||unknown"},
};

static void every_language_gives_root_frame_template_and_reason(void **state G_GNUC_UNUSED)
{
    for (size_t i = 0; i < G_N_ELEMENTS(traces); i++) {
        g_autoptr(Fingerprint) print = fingerprint_of(traces[i][0]);
        const CauseFacts cause = {"r", print->exception, print->template, NULL, print->wording};
        g_autofree char *actual = g_strjoin("|", print->exception, print->frame, print->template,
                                            reason_names[reason_classify(&cause, NULL)], NULL);
        assert_string_equal(actual, traces[i][1]);
    }
}

#define CHAIN(error)                                                                                \
    "java.sql.SQLException: Exception chain:\njava.sql.BatchUpdateException: Batch entry 0 INSERT " \
    "INTO t VALUES ('a') was aborted: " error "\norg.postgresql.util.PSQLException: " error "\n"

/* A trace, and its "title|reason". */
static const char *const titles[][2] = {
    {CHAIN("ERROR: null value in column \"id\" violates not-null constraint"),
     "SQLException: ERROR: null value in column \"id\" violates not-null constraint|invalid"},
    {CHAIN("ERROR: duplicate key value violates unique constraint \"t_pkey\""),
     "SQLException: ERROR: duplicate key value violates unique constraint \"t_pkey\"|rejected"},
    {CHAIN("ERROR: could not extend file \"base/1/2\": No space left on device"),
     "SQLException: ERROR: could not extend file <str>: No space left on device|outage"},
    {CHAIN("ERROR: canceling statement due to statement timeout"),
     "SQLException: ERROR: canceling statement due to statement timeout|timeout"},
    {"IntegrityError: (1062, \"Duplicate entry 'a' for key 'c.email'\")",
     "IntegrityError: (<n>, Duplicate entry <str> for key 'c.email')|rejected"},
    {"Cannot settle Payment[order=A-1, holder=Ann]",
     "Cannot settle Payment[order=<value>, holder=<value>]|unknown"},
    {"convert CAD to EUR: no rate in NO",
     "convert <currency> to <currency>: no rate in <country>|unknown"},
    {"SocketError: other side closed", "SocketError: other side closed|network"},
    {"SyntaxError: Unexpected non-whitespace character after JSON at position 2",
     "SyntaxError: the text is not JSON|poison"},
    {"KeyError: 404", "KeyError: <n>|unknown"},
    {"qty must be below 9, got 503", "qty must be below <n>, got <n>|invalid"},
    {"rpc error: code = NotFound desc = no cart",
     "rpc error: code = NotFound desc = no cart|rejected"},
    {"Grpc.Core.RpcException: Status(StatusCode=\"Internal\")",
     "RpcException: Status(StatusCode=\"Internal\")|outage"},
    {"ClientError: An error occurred (SlowDown)",
     "ClientError: An error occurred (SlowDown)|throttled"},
    {"order is ABORTED", "order is ABORTED|unknown"},
    {"KeyError: 'timeout'", "KeyError: 'timeout'|unknown"},
    {"Client error '429 Too Many Requests' for url 'http://a/7'",
     "Client error '429 Too Many Requests' for url <str>|throttled"},
    {"ZodError: [\n {\n \"code\": \"too_small\",\n \"path\": [\"lines\", 0, \"qty\"],\n"
     " \"message\": \"Too small\"\n }\n]",
     "ZodError: lines.qty: Too small (code=too_small)|invalid"},
    {"ValidationError: 2 validation errors for Order\nlines.0.qty\n  Field required [type=missing]",
     "ValidationError: Order: lines.qty: Field required|invalid"},
    {"402 : \"{\"id\":\"r-1\",\"error\":{\"code\":\"expired\",\"message\":\"Card 7 is old\"}}\"",
     "402: Card <n> is old (code=expired)|rejected"},
};

static void a_title_says_what_is_wrong(void **state G_GNUC_UNUSED)
{
    for (size_t i = 0; i < G_N_ELEMENTS(titles); i++) {
        g_autoptr(Fingerprint) print = fingerprint_of(titles[i][0]);
        const CauseFacts cause = {"r", print->exception, print->template, NULL, print->wording};
        g_autofree char *title = fingerprint_title(print);
        g_autofree char *actual =
            g_strjoin("|", title, reason_names[reason_classify(&cause, NULL)], NULL);
        assert_string_equal(actual, titles[i][1]);
    }
}

static void every_prefix_of_a_message_has_a_valid_title(void **state G_GNUC_UNUSED)
{
    for (size_t i = 0; i < G_N_ELEMENTS(titles) + G_N_ELEMENTS(traces); i++) {
        const char *whole =
            i < G_N_ELEMENTS(titles) ? titles[i][0] : traces[i - G_N_ELEMENTS(titles)][0];
        for (size_t size = 0; size <= strlen(whole); size++) {
            g_autofree char *text = g_strndup(whole, size);
            g_autoptr(Fingerprint) print = fingerprint_of(text);
            json_t *described = fingerprint_json(print);
            assert_non_null(described);
            json_decref(described);
        }
    }
}

static void the_values_of_open_places_are_given(void **state G_GNUC_UNUSED)
{
    g_auto(GStrv) values = fingerprint_values("", "no 'vat' for Ann Lee in A-17", NULL);
    g_autofree char *actual = g_strjoinv("|", values);
    assert_string_equal(actual, "'vat'|Ann Lee|A-17");
}

static void a_group_member_is_read_without_its_code_and_border(void **state G_GNUC_UNUSED)
{
    static const char trace[] =
        "  + Exception Group Traceback (most recent call last):\n"
        "  |   File \"/app/a.py\", line 1, in run\n  | ExceptionGroup: 1 failed\n"
        "  +-+---------------- 1 ----------------\n    | Traceback (most recent call last):\n"
        "    |   File \"/app/a.py\", line 2, in ask\n    |     get(url, timeout)\n"
        "    | HTTPError: HTTP 429\n    +------------------------------------\n";
    const Span text = span_of(trace);
    TraceSummary summary = trace_parse(text);
    assert_true(trace_amend(text, &summary));
    assert_true(span_is(summary.root_message, "HTTP 429"));
    assert_int_equal(effect_of(&text, 1), EFFECT_UNTOLD);
}

static bool one_cause(const char *const pair[2])
{
    g_autoptr(Fingerprint) one = fingerprint_of(pair[0]);
    g_autoptr(Fingerprint) other = fingerprint_of(pair[1]);
    return memcmp(one->hash, other->hash, sizeof one->hash) == 0;
}

static void data_does_not_split_a_cause(void **state G_GNUC_UNUSED)
{
    static const char *const pairs[][2] = {
        {"order 404 not found", "order 17 not found"},
        {"returned 500 rows", "returned 12 rows"},
        {"no id 12345678", "no id 9f3ab2c1"},
        {"no cus_NffrFeUfNVAHib", "no cus_9s6XKzkNRiz8i3"},
        {"ids [1, 2, 3] of $1,200.50", "ids [4] of $3"},
        {"at Mon Dec 25 21:58:09 UTC 2026", "at Tue Jan 2 01:00:00 UTC 2027"},
        {"bad Order(name=Ann Lee, n=1)", "bad Order(name=Bo, n=2)"},
        {"can't mail a@b.org: 'it's 1'", "can't mail zoé@c.de: 'x 2'"},
        {"400 Bad Request: \"{\"a\":\"b\"}\"", "400 Bad Request: \"{\"c\":\"d e\"}\""},
        {"No enum constant a.Status.LOST", "No enum constant a.Status.ON HOLD"},
        {"'lost' is not a valid Status", "'held' is not a valid Status"},
        {"Character a is neither a digit", "Character , is neither a digit"},
        {"1 error in map[a:b]", "2 errors in map[c:d e:f]"},
        {"'utf-8' codec can't decode byte 0xd5: invalid start byte",
         "'utf-8' codec can't decode bytes in position 1-2: unexpected end of data"},
        {"Invalid JSON: EOF while parsing a list", "Invalid JSON: EOF while parsing an object"},
        {"comparison with 404 failed", "comparison with 17 failed"},
        {"cannot book 12.5 EUR", "cannot book 3"},
        {"jakarta.validation.ConstraintViolationException: id: is null, qty: is low",
         "jakarta.validation.ConstraintViolationException: qty: is low, id: is null"},
        {"订单123不存在", "订单9不存在"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        if (!one_cause(pairs[i]))
            fail_msg("split: %s", pairs[i][0]);
    }
}

#define UNCONVERTED(field)                                                                  \
    "System.Text.Json.JsonException: The JSON value could not be converted. Path: $." field \
    " | LineNumber: 0\n ---> System.FormatException: Not a number\n   at Shop.A.B()"

static void different_bugs_stay_apart(void **state G_GNUC_UNUSED)
{
    static const char *const pairs[][2] = {
        {"HTTP 404 from pay", "HTTP 503 from pay"},
        {"404 : [no body]", "503 : [no body]"},
        {"SQL state [23505]", "SQL state [40001]"},
        {"violates constraint \"orders_pkey\"", "violates constraint \"users_email\""},
        {"failed code=DECLINED", "failed code=EXPIRED"},
        {"a.XError\n\tat shop.A.b(A.java:1)", "a.XError\n\tat shop.A.c(A.java:1)"},
        {"No enum constant a.Status.LOST", "No enum constant a.Kind.LOST"},
        {"'Email' is not a valid email address", "'Cc' is not a valid email address"},
        {"missing {'email'}", "missing {'total'}"},
        {"got \"401 Unauthorized\"", "got \"429 Too Many Requests\""},
        {UNCONVERTED("qty"), UNCONVERTED("total")},
        {"POST /ship/7: 401", "POST /ship/7: 429"},
        {"failed with 401 twice", "failed with 429 twice"},
        {"订单1不存在", "订单1已取消"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        if (one_cause(pairs[i]))
            fail_msg("merged: %s", pairs[i][0]);
    }
}

static void every_prefix_of_a_trace_is_read_and_reassembles(void **state G_GNUC_UNUSED)
{
    for (size_t i = 0; i < G_N_ELEMENTS(traces); i++) {
        for (size_t size = 0; size <= strlen(traces[i][0]); size++) {
            g_autoptr(GBytes) trace = g_bytes_new(traces[i][0], size);
            g_autoptr(GBytes) frames = NULL;
            g_autoptr(GBytes) messages = NULL;
            assert_true(trace_parse(span_of_bytes(trace)).root_message.size <= size);
            trace_split(trace, &frames, &messages);
            g_autoptr(GBytes) joined = trace_join(frames, messages);
            assert_true(g_bytes_equal(joined, trace));
            assert_false(span_has(span_of_bytes(frames), "order 17"));
        }
    }
}

static void a_rule_overrides_on_its_route(void **state G_GNUC_UNUSED)
{
    g_autoptr(ReasonRule) rule = g_new0(ReasonRule, 1);
    *rule = (ReasonRule){g_strdup("orders/*"), g_strdup("Socket*"), NULL, REASON_OUTAGE};
    g_autoptr(GPtrArray) rules = g_ptr_array_new();
    g_ptr_array_add(rules, rule);
    CauseFacts cause = {.route = "orders/billing", .exception = "java.net.SocketTimeoutException"};
    assert_int_equal(reason_classify(&cause, rules), REASON_OUTAGE);
    cause.route = "users";
    assert_int_equal(reason_classify(&cause, rules), REASON_TIMEOUT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_language_gives_root_frame_template_and_reason),
        cmocka_unit_test(a_title_says_what_is_wrong),
        cmocka_unit_test(every_prefix_of_a_message_has_a_valid_title),
        cmocka_unit_test(the_values_of_open_places_are_given),
        cmocka_unit_test(a_group_member_is_read_without_its_code_and_border),
        cmocka_unit_test(data_does_not_split_a_cause),
        cmocka_unit_test(different_bugs_stay_apart),
        cmocka_unit_test(every_prefix_of_a_trace_is_read_and_reassembles),
        cmocka_unit_test(a_rule_overrides_on_its_route),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
