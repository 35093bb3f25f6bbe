#include "management.h"

#include "connection.h"
#include "rabbitmq.h"
#include "ward/core/error.h"
#include "ward/io/hook/http.h"

/* As 15672 is to 5672, and 15671 to 5671. */
enum { MANAGEMENT_PORT_OFFSET = 10000 };
enum { MOST_BYTES = 32 * 1024 * 1024 };

static const Duration TIMEOUT = 10 * G_TIME_SPAN_SECOND;

typedef struct {
    const Reach *reach;
    Address address;
    char *base;
    Http *http;
} Api;

static json_t *fetch(const Api *api, const char *list, const char *query, GError **error)
{
    g_autofree char *vhost = g_uri_escape_string(api->address.vhost, NULL, false);
    g_autofree char *url =
        g_strdup_printf("%s%sapi/%s/%s?%s", api->base, g_str_has_suffix(api->base, "/") ? "" : "/",
                        list, vhost, query);
    const bool has_login = strchr(api->base, '@');
    const HttpRequest request = {.url = url,
                                 .user = has_login ? NULL : api->address.user,
                                 .password = has_login ? NULL : api->address.password,
                                 .tls = api->reach->cluster->tls,
                                 .timeout = TIMEOUT,
                                 .max_size = MOST_BYTES};
    g_autoptr(Outcome) outcome = http_send(api->http, &request, api->reach->cancellable);
    const Span body = span_of_bytes(outcome->body);
    json_t *answer = body.size ? json_loadb(body.data, body.size, 0, NULL) : NULL;
    if (json_is_array(answer))
        return answer;
    json_decref(answer);
    error_set(error, ERROR_UNAVAILABLE,
              "the management API of %s does not list its %s: %s\n"
              "hint: name each queue with --queues, or set `management` and give the login the tag "
              "management",
              api->reach->cluster->name, list,
              body.size ? "its answer is no list" : outcome->reason);
    return NULL;
}

bool topology_read(const Reach *reach, Topology *topology, GError **error)
{
    g_auto(Address) address = {0};
    if (!address_read(reach->cluster, &address, error))
        return false;
    const char *given = config_setting(reach->cluster, "management");
    g_autofree char *base =
        given ? g_strdup(given)
              : g_uri_join(G_URI_FLAGS_NONE, address.secure ? "https" : "http", NULL, address.host,
                           MIN(address.port + MANAGEMENT_PORT_OFFSET, UINT16_MAX), "/", NULL, NULL);
    g_autoptr(Http) http = http_new();
    const Api api = {reach, address, base, http};
    /* With statistics, a queue's settings are as old as they are. */
    topology->queues = fetch(&api, "queues", "disable_stats=true", error);
    topology->policies = topology->queues ? fetch(&api, "policies", "", error) : NULL;
    topology->exchanges =
        topology->policies ? fetch(&api, "exchanges", "disable_stats=true", error) : NULL;
    topology->bindings = topology->exchanges ? fetch(&api, "bindings", "", error) : NULL;
    if (topology->bindings)
        topology->consumers = fetch(&api, "consumers", "columns=consumer_tag,queue", NULL);
    return topology->bindings != NULL;
}

void topology_clear(Topology *topology)
{
    json_decref(topology->queues);
    json_decref(topology->policies);
    json_decref(topology->exchanges);
    json_decref(topology->bindings);
    json_decref(topology->consumers);
}

const char *member_text(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "";
}

static const json_t *named(const json_t *list, const char *name)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (g_str_equal(member_text(json_array_get(list, i), "name"), name))
            return json_array_get(list, i);
    }
    return NULL;
}

const json_t *topology_queue(const Topology *topology, const char *name)
{
    return named(topology->queues, name);
}

const char *topology_exchange_type(const Topology *topology, const char *name)
{
    return member_text(named(topology->exchanges, name), "type");
}

const json_t *topology_setting(const Topology *topology, const json_t *queue, const char *name)
{
    g_autofree char *argument = g_strconcat("x-", name, NULL);
    const json_t *value = json_object_get(json_object_get(queue, "arguments"), argument);
    /* RabbitMQ 3 gives only the policy's name. */
    const json_t *policy = json_object_get(queue, "effective_policy_definition");
    if (!policy)
        policy =
            json_object_get(named(topology->policies, member_text(queue, "policy")), "definition");
    return value ? value : json_object_get(policy, name);
}

/* In a topic binding, * is one word and # any number of them. An empty key has none. */
static bool topic_matches(const char *binding, const char *key)
{
    g_auto(GStrv) wanted = g_strsplit(binding, ".", -1);
    g_auto(GStrv) words = g_strsplit(key, ".", -1);
    char **want = wanted;
    char **after_hash = NULL;
    for (char **word = words, **taken = words; *word;) {
        if (g_strcmp0(*want, "#") == 0) {
            after_hash = ++want;
            taken = word;
        } else if (g_strcmp0(*want, "*") == 0 || g_strcmp0(*want, *word) == 0) {
            want++;
            word++;
        } else if (after_hash) {
            want = after_hash;
            word = ++taken;
        } else {
            return false;
        }
    }
    while (g_strcmp0(*want, "#") == 0)
        want++;
    return *want == NULL;
}

typedef struct {
    const Topology *topology;
    const char *key; /* NULL where each letter keeps its own, which may be any */
    GHashTable *exchanges;
    GHashTable *queues;
} Walk;

static void follow(const Walk *walk, const char *exchange)
{
    if (!g_hash_table_add(walk->exchanges, (gpointer)exchange))
        return;
    const char *type = topology_exchange_type(walk->topology, exchange);
    for (size_t i = 0; i < json_array_size(walk->topology->bindings); i++) {
        const json_t *binding = json_array_get(walk->topology->bindings, i);
        const char *key = member_text(binding, "routing_key");
        if (!g_str_equal(member_text(binding, "source"), exchange) ||
            (walk->key && g_str_equal(type, "direct") && !g_str_equal(key, walk->key)) ||
            (walk->key && g_str_equal(type, "topic") && !topic_matches(key, walk->key)))
            continue;
        const char *destination = member_text(binding, "destination");
        if (g_str_equal(member_text(binding, "destination_type"), "queue"))
            g_hash_table_add(walk->queues, (gpointer)destination);
        else
            follow(walk, destination);
    }
}

GHashTable *topology_dead_letter_queues(const Topology *topology)
{
    GHashTable *queues = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_array_size(topology->queues); i++) {
        const json_t *queue = json_array_get(topology->queues, i);
        const char *exchange =
            json_string_value(topology_setting(topology, queue, "dead-letter-exchange"));
        const char *key =
            json_string_value(topology_setting(topology, queue, "dead-letter-routing-key"));
        g_autoptr(GHashTable) exchanges = g_hash_table_new(g_str_hash, g_str_equal);
        if (exchange && *exchange)
            follow(&(Walk){topology, key, exchanges, queues}, exchange);
        else if (exchange && key)
            g_hash_table_add(queues, (gpointer)key);
    }
    return queues;
}

static int64_t count_consumers(const Topology *topology, const char *queue, bool own)
{
    int64_t count = 0;
    for (size_t i = 0; i < json_array_size(topology->consumers); i++) {
        const json_t *consumer = json_array_get(topology->consumers, i);
        if (g_str_equal(member_text(json_object_get(consumer, "queue"), "name"), queue) &&
            own == (bool)g_str_has_prefix(member_text(consumer, "consumer_tag"), CONSUMER_PREFIX))
            count++;
    }
    return count;
}

bool topology_has_other_consumer(const Topology *topology, const char *queue)
{
    return count_consumers(topology, queue, false) > 0;
}

int64_t topology_own_consumers(const Topology *topology, const char *queue)
{
    return count_consumers(topology, queue, true);
}
