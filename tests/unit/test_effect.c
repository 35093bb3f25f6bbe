#include "ward/core/cause/effect.h"

#include "outside_text.h"

static void expect(Effect wanted, const char *const *chains)
{
    for (; *chains; chains++) {
        const Span chain = span_of(*chains);
        if (effect_of(&chain, 1) != wanted)
            fail_msg("%d, not %d: %s", effect_of(&chain, 1), wanted, *chains);
    }
}

TEST(a_call_without_an_answer_may_have_taken_effect)
{
    static const char *const chains[] = {
        "java.util.concurrent.TimeoutException",
        "java.net.http.HttpTimeoutException: request timed out",
        "shop.Failed: no\n\tat a.B.c(B.java:1)\nCaused by: java.net.SocketTimeoutException: timeout\n\tat a.B.c(B.java:1)\nCaused by: java.io.IOException: Canceled",
        "java.net.ConnectException: Connection refused\n\tat a.B.c(B.java:1)\n\tSuppressed: java.util.concurrent.TimeoutException",
        "PSQLException: An I/O error occurred while sending to the backend.",
        "CommunicationsException: Communications link failure\n\nThe last packet successfully received from the server was 5 milliseconds ago.",
        "org.apache.http.NoHttpResponseException: pay:443 failed to respond",
        "PrematureCloseException: Connection prematurely closed BEFORE response",
        "ApiCallTimeoutException: Client execution did not complete",
        "io.grpc.StatusRuntimeException: DEADLINE_EXCEEDED: deadline exceeded after 1s",
        "httpx.ReadTimeout",
        "azure.core.exceptions.ServiceResponseError: no",
        "PSQLException: ERROR: canceling statement due to user request",
        "httpx.RemoteProtocolError: Server disconnected without sending a response.",
        "urllib3.exceptions.ResponseError: too many 504 error responses",
        "ConnectionClosedError: Connection was closed before we received a valid response",
        "_InactiveRpcError: <_InactiveRpcError of RPC that terminated with:\n\tstatus = StatusCode.DEADLINE_EXCEEDED",
        "psycopg.OperationalError: server closed the connection unexpectedly",
        "Post \"http://pay\": context deadline exceeded (Client.Timeout exceeded while awaiting headers)",
        "Post \"http://pay\": EOF",
        "read tcp 10.0.0.1:4->10.0.0.2:5432: i/o timeout",
        "rpc error: code = DeadlineExceeded desc = late",
        "try 1: context deadline exceeded; try 2: dial tcp 10.0.0.2:80: i/o timeout",
        "CanceledError: canceled",
        "AxiosError: timeout of 100ms exceeded",
        "Error: socket hang up",
        "TypeError: fetch failed\n    at f (a.js:1:1) {\n  [cause]: SocketError: other side closed",
        "Error: Connection terminated unexpectedly",
        "System.Threading.Tasks.TaskCanceledException: A task was canceled.",
        "HttpRequestException: An error occurred\n ---> HttpIOException: The response ended prematurely.",
        "SqlException (0x80131904): Execution Timeout Expired.",
        "Net::ReadTimeout with #<Socket:(closed)>",
        "EOFError: end of file reached",
        "Mysql2::Error::ConnectionError: Lost connection to MySQL server during query",
        NULL};
    expect(EFFECT_UNKNOWN, chains);
}

TEST(time_that_ran_out_before_the_request_left_does_not_count)
{
    static const char *const chains[] = {
        "java.net.SocketTimeoutException: Connect timed out",
        "ConnectionPoolTimeoutException: Timeout waiting for connection from pool",
        "SQLTransientConnectionException: db - Connection is not available, request timed out after 30000ms",
        "TimeoutError: timed out\n\nThe above exception was the direct cause of the following exception:\n\nhttpx.ConnectTimeout: timed out",
        "ServerSelectionTimeoutError: db:27017: [Errno 111] Connection refused, Timeout: 30s",
        "Post \"http://pay\": dial tcp 10.0.0.2:80: i/o timeout",
        "net/http: request canceled while waiting for connection (Client.Timeout exceeded while awaiting headers)",
        "Error: connect ETIMEDOUT 10.0.0.2:443",
        "Error: timeout exceeded when trying to connect",
        "TaskCanceledException: canceled\n ---> TimeoutException: A connection could not be established within the configured ConnectTimeout.",
        "Timeout expired.  The timeout period elapsed prior to obtaining a connection from the pool.",
        "TimeoutException: Acquire operation took longer than 10000 milliseconds",
        "Net::OpenTimeout: execution expired",
        "ActiveRecord::ConnectionTimeoutError: could not obtain a connection from the pool",
        NULL};
    expect(EFFECT_NOT_SENT, chains);
}

TEST(code_and_settings_are_not_what_happened)
{
    static const char *const chains[] = {
        "",
        "java.net.ConnectException: Connection refused\n\tat sun.nio.ch.Net.timedOut(Timeout.java:1)",
        "Traceback (most recent call last):\n  File \"timeout.py\", line 1, in f\n    get(url, timeout)\nConnectionRefusedError: [Errno 111] Connection refused",
        "KeyError: 'timeout'",
        "dial tcp 10.0.0.2:80: connect: connection refused",
        "panic: no\n\ngoroutine 1 [running]:\nnet/http.(*timeoutHandler).ServeHTTP()\n\t/go/server.go:1 +0x1",
        "Error: connect ECONNREFUSED\n    at f (a.js:1:1) {\n  config: {\n    timeout: 0,\n  }\n}",
        "Errno::ECONNREFUSED\n/usr/lib/ruby/timeout.rb:107:in `timeout'",
        "shop.OrderCanceledError: the order is gone",
        "CommunicationsException: The driver has not received any packets from the server.",
        NULL};
    expect(EFFECT_UNTOLD, chains);
}

TEST(an_earlier_attempt_in_a_history_counts)
{
    assert_true(effect_in_history("{\"history\":[{\"error\":\"Read timed out\"},\"refused\"]}"));
    assert_false(effect_in_history("{\"a\":\"timed out\",\"history\":[{\"timeout\":5}]}"));
    assert_false(effect_in_history(NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_without_an_answer_may_have_taken_effect),
        cmocka_unit_test(time_that_ran_out_before_the_request_left_does_not_count),
        cmocka_unit_test(code_and_settings_are_not_what_happened),
        cmocka_unit_test(an_earlier_attempt_in_a_history_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
