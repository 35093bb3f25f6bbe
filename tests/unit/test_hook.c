#include "ward/io/hook/hook.h"

#include "ward/core/text.h"
#include "ward/io/log.h"

#include "outside_text.h"

#include <string.h>

static Outcome *run_script(const char *script, GBytes *body, Duration timeout)
{
    g_autoptr(HookSpec) spec = hook_spec_new("script");
    spec->command = g_strdupv((char **)(const char *[]){"sh", "-c", script, NULL});
    spec->timeout = timeout;
    spec->max_size = 1024;
    g_autoptr(Hook) hook = hook_new(spec, NULL, NULL);
    return hook_call(hook, (HookValue[]){{"key", "$(id); '"}, {NULL, NULL}}, body, "once", NULL);
}

static OutcomeKind kind_of_script(const char *script, GBytes *body, Duration timeout)
{
    g_autoptr(Outcome) outcome = run_script(script, body, timeout);
    return outcome->kind;
}

TEST(a_command_gets_values_as_data)
{
    g_autoptr(GBytes) body = BYTES("a\0b");
    g_autoptr(Outcome) outcome = run_script(
        "printf '%s|%s|' \"$WARD_KEY\" \"$WARD_IDEMPOTENCY_KEY\"; cat", body, HOOK_DEFAULT_TIMEOUT);
    assert_owned_equal(text_escape_bytes(outcome->body, TEXT_ONE_LINE), "$(id); '|once|a\\x00b");
}

TEST(how_a_command_ends_is_its_outcome)
{
    g_autoptr(GBytes) unread = g_bytes_new_take(g_malloc0(1 << 20), 1 << 20);
    assert_int_equal(kind_of_script("exit 0", unread, HOOK_DEFAULT_TIMEOUT), OUTCOME_OK);
    assert_int_equal(kind_of_script("exit 3", NULL, HOOK_DEFAULT_TIMEOUT), OUTCOME_ABSENT);
    assert_int_equal(kind_of_script("exit 75", NULL, HOOK_DEFAULT_TIMEOUT), OUTCOME_RETRY);
    assert_int_equal(kind_of_script("exit 1", NULL, HOOK_DEFAULT_TIMEOUT), OUTCOME_REFUSED);
    assert_int_equal(kind_of_script("yes", NULL, HOOK_DEFAULT_TIMEOUT), OUTCOME_UNKNOWN);
    assert_int_equal(kind_of_script("sleep 600", NULL, 50 * G_TIME_SPAN_MILLISECOND),
                     OUTCOME_UNKNOWN);
}

TEST(a_reason_holds_no_secret_and_no_control)
{
    log_add_secret("hunter22");
    g_autoptr(Outcome) outcome =
        run_script("printf 'hunter22 x://u:p@h/ \\033' >&2; exit 1", NULL, HOOK_DEFAULT_TIMEOUT);
    assert_string_equal(outcome->reason, "sh exited with status 1: *** x://u:***@h/ \\x1b");
}

TEST(a_value_cannot_choose_the_host)
{
    g_autoptr(HookSpec) spec = hook_spec_new("fetch");
    spec->url = g_strdup("http://{key}/orders");
    assert_false(hook_spec_check(spec, NULL));
}

/* Answers one request, then reads another on the same connection and hangs up. Returns the first.
 */
static gpointer serve_then_hang_up(gpointer listener)
{
    g_autoptr(GSocket) socket = g_socket_listener_accept_socket(listener, NULL, NULL, NULL);
    const char *answer = "HTTP/1.1 429 Later\r\nRetry-After: 7\r\nContent-Length: 0\r\n\r\n";
    char request[4096] = "";
    char second[4096];
    g_socket_receive(socket, request, sizeof request - 1, NULL, NULL);
    g_socket_send(socket, answer, strlen(answer), NULL, NULL);
    g_socket_receive(socket, second, sizeof second, NULL, NULL);
    return g_strdup(request);
}

TEST(an_unanswered_post_is_not_sent_again)
{
    g_setenv("no_proxy", "127.0.0.1", true);
    g_autoptr(GSocketListener) listener = g_socket_listener_new();
    g_autoptr(GSocketAddress) any_port = g_inet_socket_address_new_from_string("127.0.0.1", 0);
    g_autoptr(GSocketAddress) bound = NULL;
    assert_true(g_socket_listener_add_address(listener, any_port, G_SOCKET_TYPE_STREAM,
                                              G_SOCKET_PROTOCOL_TCP, NULL, &bound, NULL));
    GThread *server = g_thread_new("server", serve_then_hang_up, listener);
    g_autoptr(HookSpec) spec = hook_spec_new("target");
    spec->url = g_strdup_printf("http://127.0.0.1:%d/orders/{key}",
                                g_inet_socket_address_get_port(G_INET_SOCKET_ADDRESS(bound)));
    spec->method = g_strdup("POST");
    g_autoptr(Hook) hook = hook_new(spec, NULL, NULL);

    g_autoptr(Outcome) parent =
        hook_call(hook, (HookValue[]){{"key", ".."}, {NULL, NULL}}, NULL, NULL, NULL);
    assert_int_equal(parent->kind, OUTCOME_REFUSED);
    const HookValue values[] = {{"key", "a/b?c"}, {NULL, NULL}};
    g_autoptr(Outcome) first = hook_call(hook, values, NULL, "once", NULL);
    g_autoptr(Outcome) second = hook_call(hook, values, NULL, "once", NULL);
    g_autofree char *request = g_thread_join(server);
    assert_true(g_str_has_prefix(request, "POST /orders/a%2Fb%3Fc "));
    assert_non_null(strstr(request, "\r\nIdempotency-Key: once\r\n"));
    assert_int_equal(first->kind, OUTCOME_RETRY);
    assert_int_equal(first->retry_after, 7 * G_TIME_SPAN_SECOND);
    assert_int_equal(second->kind, OUTCOME_UNKNOWN);
    assert_string_equal(second->reason, "sent, but not answered: the connection closed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_command_gets_values_as_data),
        cmocka_unit_test(how_a_command_ends_is_its_outcome),
        cmocka_unit_test(a_reason_holds_no_secret_and_no_control),
        cmocka_unit_test(a_value_cannot_choose_the_host),
        cmocka_unit_test(an_unanswered_post_is_not_sent_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
