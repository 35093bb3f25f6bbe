/* The parts are a topic binding, a routing key, and the five lists of RabbitMQ's management API.
 * The binding takes the key just when the broker's rule says so, and any lists can be walked. */
#include "../../tui/transport/rabbitmq/management.h"
#include "fuzzing.h"

enum { KEY_MOST = 255 };

/* reached[i] is whether the words of the binding so far can take the first i of the key. */
static bool routes(const char *binding, const char *key)
{
    g_auto(GStrv) wanted = g_strsplit(binding, ".", -1);
    g_auto(GStrv) words = g_strsplit(key, ".", -1);
    const guint count = g_strv_length(words);
    bool reached[KEY_MOST + 2] = {true};
    for (char **word = wanted; *word; word++) {
        if (g_str_equal(*word, "#")) {
            for (guint i = 1; i <= count; i++)
                reached[i] |= reached[i - 1];
            continue;
        }
        for (guint i = count; i > 0; i--)
            reached[i] =
                reached[i - 1] && (g_str_equal(*word, "*") || g_str_equal(*word, words[i - 1]));
        reached[0] = false;
    }
    return reached[count];
}

static void check_binding(const char *binding, const char *key)
{
    g_auto(Topology) topology = {
        .queues = json_pack("[{s{ss ss}}]", "arguments", "x-dead-letter-exchange", "x",
                            "x-dead-letter-routing-key", key),
        .exchanges = json_pack("[{ss ss}]", "name", "x", "type", "topic"),
        .bindings = json_pack("[{ss ss ss ss}]", "source", "x", "routing_key", binding,
                              "destination_type", "queue", "destination", "dlq"),
    };
    if (!topology.queues || !topology.bindings || MAX(strlen(binding), strlen(key)) > KEY_MOST)
        return;
    g_autoptr(GHashTable) queues = topology_dead_letter_queues(&topology);
    g_assert(g_hash_table_contains(queues, "dlq") == routes(binding, key));
}

static json_t *take_list(Span *rest)
{
    g_autofree char *text = take_text(rest);
    return json_loads(text ? text : "", 0, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Span rest = {(const char *)data, size};
    g_autofree char *binding = take_text(&rest);
    g_autofree char *key = take_text(&rest);
    check_binding(binding ? binding : "", key ? key : "");

    g_auto(Topology) topology = {0};
    topology.queues = take_list(&rest);
    topology.policies = take_list(&rest);
    topology.exchanges = take_list(&rest);
    topology.bindings = take_list(&rest);
    topology.consumers = take_list(&rest);
    g_autoptr(GHashTable) queues = topology_dead_letter_queues(&topology);
    g_autofree const char **names = (const char **)g_hash_table_get_keys_as_array(queues, NULL);
    for (const char **name = names; *name; name++) {
        check_text(*name);
        topology_setting(&topology, topology_queue(&topology, *name), "message-ttl");
        g_assert(topology_own_consumers(&topology, *name) +
                     topology_has_other_consumer(&topology, *name) <=
                 (int64_t)json_array_size(topology.consumers));
    }
    return 0;
}
