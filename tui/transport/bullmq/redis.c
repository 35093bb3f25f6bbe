#include "redis.h"

#include "redis_link.h"
#include "ward/core/error.h"
#include "ward/io/log.h"

enum { USUAL_PORT = 6379, REDIRECTS_MOST = 5 };

struct Redis {
    GUri *url;
    char *address;
    char *password;
    TlsFiles tls;
    GCancellable *cancellable;
    bool is_cluster;
    GHashTable *links; /* from every address that is known, to its RedisLink or NULL */
    GHashTable *homes; /* from a home to the address that last answered for it */
};

struct Pipeline {
    GArray *exchanges;
};

/* Replies */

Span reply_text(const redisReply *reply)
{
    return reply && reply->str ? (Span){reply->str, reply->len} : (Span){0};
}

int64_t reply_number(const redisReply *reply)
{
    if (reply && reply->type == REDIS_REPLY_INTEGER)
        return reply->integer;
    return reply && reply->type == REDIS_REPLY_STRING ? g_ascii_strtoll(reply->str, NULL, 10)
                                                      : NONE;
}

const redisReply *reply_at(const redisReply *array, size_t index)
{
    return array && index < array->elements ? array->element[index] : NULL;
}

const redisReply *reply_field(const redisReply *array, const char *name)
{
    for (size_t i = 0; reply_at(array, i); i += 2) {
        if (span_is(reply_text(reply_at(array, i)), name))
            return reply_at(array, i + 1);
    }
    return NULL;
}

static bool is_error(const redisReply *reply, const char *start)
{
    return reply->type == REDIS_REPLY_ERROR && span_starts(reply_text(reply), start);
}

static bool check_reply(const Redis *redis, const redisReply *reply, GError **error)
{
    static const struct {
        const char *start;
        ErrorCode code;
        const char *hint;
    } known[] = {
        {"NOAUTH", ERROR_REFUSED, "\nhint: put the password in the url, or set password"},
        {"WRONGPASS", ERROR_REFUSED, "\nhint: check the url's user and password"},
        {"NOPERM", ERROR_REFUSED, "\nhint: the manual's BullMQ page lists what the user needs"},
        {"CROSSSLOT", ERROR_REFUSED, "\nhint: in a cluster, the prefix or queue needs a {tag}"},
        {"OOM ", ERROR_UNAVAILABLE, ""},
        {"ASK ", ERROR_UNAVAILABLE, ""},
        {"BUSY ", ERROR_UNAVAILABLE, ""},
        {"CLUSTERDOWN", ERROR_UNAVAILABLE, ""},
        {"LOADING", ERROR_UNAVAILABLE, ""},
        {"MASTERDOWN", ERROR_UNAVAILABLE, ""},
        {"MISCONF", ERROR_UNAVAILABLE, ""},
        {"MOVED", ERROR_UNAVAILABLE, ""},
        {"NOREPLICAS", ERROR_UNAVAILABLE, ""},
        {"READONLY", ERROR_UNAVAILABLE, ""},
        {"TRYAGAIN", ERROR_UNAVAILABLE, ""},
        {"", ERROR_FAILED, ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        if (is_error(reply, known[i].start))
            return error_set(error, known[i].code, "Redis at %s answered: %s%s", redis->address,
                             reply->str, known[i].hint);
    }
    return true;
}

/* Pipelines */

static void clear_exchange(Exchange *exchange)
{
    redisFreeCommand(exchange->text);
    freeReplyObject(exchange->reply);
}

Pipeline *pipeline_new(void)
{
    Pipeline *pipeline = g_new(Pipeline, 1);
    pipeline->exchanges = g_array_new(false, false, sizeof(Exchange));
    g_array_set_clear_func(pipeline->exchanges, (GDestroyNotify)clear_exchange);
    return pipeline;
}

void pipeline_free(Pipeline *pipeline)
{
    if (pipeline)
        g_array_unref(pipeline->exchanges);
    g_free(pipeline);
}

static void add_exchange(Pipeline *pipeline, Exchange exchange, int64_t size)
{
    g_assert(size > 0);
    exchange.size = (size_t)size;
    g_array_append_val(pipeline->exchanges, exchange);
}

void pipeline_add(Pipeline *pipeline, const char *format, ...)
{
    Exchange exchange = {0};
    va_list values;
    va_start(values, format);
    const int64_t size = redisvFormatCommand(&exchange.text, format, values);
    va_end(values);
    add_exchange(pipeline, exchange, size);
}

void pipeline_add_words(Pipeline *pipeline, const Span *words, guint count)
{
    g_autofree const char **texts = g_new(const char *, count);
    g_autofree size_t *sizes = g_new(size_t, count);
    for (guint i = 0; i < count; i++) {
        texts[i] = words[i].data ? words[i].data : "";
        sizes[i] = words[i].size;
    }
    Exchange exchange = {0};
    const int64_t size = redisFormatCommandArgv(&exchange.text, (int)count, texts, sizes);
    add_exchange(pipeline, exchange, size);
}

static Exchange *exchange_at(const Pipeline *pipeline, guint index)
{
    return &g_array_index(pipeline->exchanges, Exchange, index);
}

const redisReply *pipeline_reply(const Pipeline *pipeline, guint index)
{
    return exchange_at(pipeline, index)->reply;
}

static bool check_replies(const Redis *redis, const Pipeline *pipeline, GError **error)
{
    for (guint i = 0; i < pipeline->exchanges->len; i++) {
        if (!check_reply(redis, pipeline_reply(pipeline, i), error))
            return false;
    }
    return true;
}

/* Connecting */

static const char *database_of(GUri *url)
{
    const char *path = g_uri_get_path(url);
    return *path == '/' ? path + 1 : path;
}

static GUri *parse_url(const char *text, GError **error)
{
    g_autoptr(GUri) url = g_uri_parse(text, G_URI_FLAGS_HAS_PASSWORD, NULL);
    if (url && g_strv_contains((const char *[]){"redis", "rediss", NULL}, g_uri_get_scheme(url)) &&
        span_of(g_uri_get_host(url)).size && !g_uri_get_query(url) && !g_uri_get_fragment(url) &&
        strspn(database_of(url), "0123456789") == strlen(database_of(url)))
        return g_steal_pointer(&url);
    error_set(error, ERROR_INVALID,
              "the url is not redis[s]://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]\n"
              "hint: in a password, write @ / ? # %% as %%40 %%2F %%3F %%23 %%25");
    return NULL;
}

/* A node that does not know its own host means the one that was asked. */
static char *address_of(const Redis *redis, Span host, int64_t port)
{
    if (!host.size)
        host = span_of(g_uri_get_host(redis->url));
    return g_strdup_printf(span_has(host, ":") ? "[%.*s]:%d" : "%.*s:%d", (int)host.size, host.data,
                           (int)port);
}

Redis *redis_new(const char *url, const char *password, TlsFiles tls, GCancellable *cancellable,
                 GError **error)
{
    GUri *parsed = parse_url(url, error);
    if (!parsed)
        return NULL;
    Redis *redis = g_new(Redis, 1);
    *redis = (Redis){
        .url = parsed,
        .password = g_strdup(password ? password : g_uri_get_password(parsed)),
        .tls = tls,
        .cancellable = cancellable,
        .links =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)redis_link_free),
        .homes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    const int port = g_uri_get_port(parsed);
    redis->address = address_of(redis, (Span){0}, port > 0 ? port : USUAL_PORT);
    log_add_secret(redis->password);
    return redis;
}

void redis_free(Redis *redis)
{
    if (!redis)
        return;
    g_hash_table_unref(redis->links);
    g_hash_table_unref(redis->homes);
    g_uri_unref(redis->url);
    g_free(redis->address);
    g_free(redis->password);
    g_free(redis);
}

const char *redis_address(const Redis *redis)
{
    return redis->address;
}

static bool greet(Redis *redis, RedisLink *link, bool secure, GError **error)
{
    g_autoptr(Pipeline) greeting = pipeline_new();
    const char *user = g_uri_get_user(redis->url);
    if (span_of(user).size || redis->password)
        pipeline_add(greeting, "AUTH %s %s", span_of(user).size ? user : "default",
                     redis->password ? redis->password : "");
    if (g_ascii_strtoll(database_of(redis->url), NULL, 10) > 0)
        pipeline_add(greeting, "SELECT %s", database_of(redis->url));
    pipeline_add(greeting, "HELLO 2");

    const guint count = greeting->exchanges->len;
    g_autoptr(GError) silence = NULL;
    if (!redis_link_exchange(link, exchange_at(greeting, 0), count, &silence))
        return error_set(error,
                         error_is(silence, ERROR_TIMEOUT) ? ERROR_UNAVAILABLE : silence->code,
                         "%s\nhint: %s", silence->message,
                         secure ? "if it wants a certificate, set cert_file and key_file"
                                : "if it wants TLS, write rediss://");
    if (!check_replies(redis, greeting, error))
        return false;
    const redisReply *hello = pipeline_reply(greeting, count - 1);
    redis->is_cluster = span_is(reply_text(reply_field(hello, "mode")), "cluster");
    return redis->is_cluster || span_is(reply_text(reply_field(hello, "role")), "master") ||
           error_set(error, ERROR_UNAVAILABLE,
                     "Redis at %s is a replica or a sentinel\nhint: give the primary's address",
                     redis->address);
}

static RedisLink *link_to(Redis *redis, const char *address, GError **error)
{
    RedisLink *link = g_hash_table_lookup(redis->links, address);
    if (link && redis_link_is_open(link))
        return link;
    const bool secure = g_str_equal(g_uri_get_scheme(redis->url), "rediss");
    link = redis_link_open(address, secure ? &redis->tls : NULL, redis->cancellable, error);
    if (link && !greet(redis, link, secure, error))
        g_clear_pointer(&link, redis_link_free);
    g_hash_table_insert(redis->links, g_strdup(address), link);
    return link;
}

/* The URL's server or, while that is down, another node of its cluster. Owned by the caller. */
static char *any_address(Redis *redis, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (link_to(redis, redis->address, &failure))
        return g_strdup(redis->address);
    g_autofree char **known = (char **)g_hash_table_get_keys_as_array(redis->links, NULL);
    for (char **address = known; *address; address++) {
        if (!g_str_equal(*address, redis->address) && link_to(redis, *address, NULL))
            return g_strdup(*address);
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return NULL;
}

/* Running */

static bool run_at(Redis *redis, const char *address, Pipeline *pipeline, GError **error)
{
    RedisLink *link = link_to(redis, address, error);
    const guint count = pipeline->exchanges->len;
    const bool ran = link && redis_link_exchange(link, exchange_at(pipeline, 0), count, error);
    /* After a failover, the same name may lead to the new primary. */
    if (!ran || is_error(pipeline_reply(pipeline, count - 1), "READONLY"))
        g_hash_table_insert(redis->links, g_strdup(address), NULL);
    return ran;
}

/* Drops the replies that say "MOVED SLOT HOST:PORT", and returns that address or NULL. */
static char *take_redirects(const Redis *redis, Pipeline *pipeline)
{
    char *address = NULL;
    for (guint i = 0; redis->is_cluster && i < pipeline->exchanges->len; i++) {
        Exchange *exchange = exchange_at(pipeline, i);
        if (!is_error(exchange->reply, "MOVED "))
            continue;
        const Span place = span_after_last(reply_text(exchange->reply), ' ');
        const Span port = span_after_last(place, ':');
        if (!address)
            address = address_of(redis, span_head(place, place.size - port.size - 1),
                                 g_ascii_strtoll(port.data, NULL, 10));
        g_clear_pointer(&exchange->reply, freeReplyObject);
    }
    return address;
}

bool redis_run(Redis *redis, const char *home, Pipeline *pipeline, GError **error)
{
    if (pipeline->exchanges->len == 0)
        return true;
    g_autofree char *address = g_strdup(g_hash_table_lookup(redis->homes, home));
    if (!address && !(address = any_address(redis, error)))
        return false;
    for (int redirects = 0; run_at(redis, address, pipeline, error); redirects++) {
        char *moved = redirects < REDIRECTS_MOST ? take_redirects(redis, pipeline) : NULL;
        if (!moved) {
            g_hash_table_insert(redis->homes, g_strdup(home), g_steal_pointer(&address));
            return check_replies(redis, pipeline, error);
        }
        g_free(address);
        address = moved;
    }
    g_hash_table_remove(redis->homes, home);
    return false;
}

/* A set of addresses, owned by the caller. */
static GHashTable *find_primaries(Redis *redis, GError **error)
{
    g_autofree char *asked = any_address(redis, error);
    g_autoptr(Pipeline) slots = pipeline_new();
    pipeline_add(slots, "CLUSTER SLOTS");
    if (!asked || (redis->is_cluster &&
                   !(run_at(redis, asked, slots, error) && check_replies(redis, slots, error))))
        return NULL;
    GHashTable *primaries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (!redis->is_cluster)
        g_hash_table_add(primaries, g_steal_pointer(&asked));
    for (size_t i = 0; reply_at(pipeline_reply(slots, 0), i); i++) {
        const redisReply *node = reply_at(reply_at(pipeline_reply(slots, 0), i), 2);
        g_hash_table_add(primaries, address_of(redis, reply_text(reply_at(node, 0)),
                                               reply_number(reply_at(node, 1))));
    }
    return primaries;
}

static bool scan_node(Redis *redis, const char *address, const char *glob, GStrvBuilder *found,
                      GError **error)
{
    g_autofree char *cursor = g_strdup("0");
    do {
        g_autoptr(Pipeline) step = pipeline_new();
        pipeline_add(step, "SCAN %s MATCH %s COUNT 5000", cursor, glob);
        if (!run_at(redis, address, step, error) || !check_replies(redis, step, error))
            return false;
        const redisReply *keys = reply_at(pipeline_reply(step, 0), 1);
        for (size_t i = 0; reply_text(reply_at(keys, i)).data; i++)
            g_strv_builder_add(found, reply_at(keys, i)->str);
        g_free(cursor);
        cursor = g_strdup(reply_text(reply_at(pipeline_reply(step, 0), 0)).data);
    } while (cursor && !g_str_equal(cursor, "0"));
    return true;
}

GStrv redis_scan(Redis *redis, const char *glob, GError **error)
{
    g_autoptr(GHashTable) primaries = find_primaries(redis, error);
    if (!primaries)
        return NULL;
    g_autoptr(GStrvBuilder) found = g_strv_builder_new();
    g_autofree char **addresses = (char **)g_hash_table_get_keys_as_array(primaries, NULL);
    for (char **address = addresses; *address; address++) {
        if (!scan_node(redis, *address, glob, found, error))
            return NULL;
    }
    return g_strv_builder_end(found);
}
