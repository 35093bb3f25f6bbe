#include "../../tui/transport/rabbitmq/management.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static bool is_found(const char *binding, const char *key)
{
    g_auto(Topology) topology = {
        .queues = json_pack("[{s{ss ss}}]", "arguments", "x-dead-letter-exchange", "dead",
                            "x-dead-letter-routing-key", key),
        .exchanges = json_pack("[{ss ss}]", "name", "dead", "type", "topic"),
        .bindings = json_pack("[{ss ss ss ss}]", "source", "dead", "routing_key", binding,
                              "destination_type", "queue", "destination", "dlq"),
    };
    g_autoptr(GHashTable) queues = topology_dead_letter_queues(&topology);
    return g_hash_table_contains(queues, "dlq");
}

static void a_binding_matches_by_words(G_GNUC_UNUSED void **state)
{
    assert_true(is_found("orders.*.failed", "orders.eu.failed"));
    assert_true(is_found("#.eu.failed.#", "orders.eu.eu.failed"));
    assert_false(is_found("orders.*", "orders.eu.failed"));
    assert_false(is_found("ord*", "orders"));
}

static void an_empty_key_has_no_word(G_GNUC_UNUSED void **state)
{
    assert_true(is_found("", ""));
    assert_true(is_found("#", ""));
    assert_false(is_found("*", ""));
}

static void many_hashes_do_not_hide_a_match(G_GNUC_UNUSED void **state)
{
    const char *key = "a.b.c.d.e.f.g.h.i.j.k.l.m.n.o.p.q.r.s.t.u.v.w.x.y.z";
    g_autofree char *binding = g_strconcat("#.#.#.#.#.#.#.#.#.#.#.#.", key, NULL);
    assert_true(is_found(binding, key));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_binding_matches_by_words),
                                       cmocka_unit_test(an_empty_key_has_no_word),
                                       cmocka_unit_test(many_hashes_do_not_hide_a_match)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
