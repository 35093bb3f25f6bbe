#include "ward/io/registry/registry.h"

#include "ward/core/error.h"
#include "ward/io/hook/http.h"
#include "ward/io/log.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>

#define TIMEOUT (5 * G_TIME_SPAN_SECOND)
#define FAILURE_LIFE (10 * G_TIME_SPAN_SECOND)
enum { MAX_ANSWER = 8 * 1024 * 1024, MAX_REFERENCES = 100 };

typedef struct {
    Schema schema;
    GError *failure; /* NULL when the schema is known */
    gint64 retry_at; /* monotonic */
} Cached;

struct Registry {
    char *url;
    char *user;
    char *password;
    TlsFiles tls;
    GMutex lock;       /* for cache; never held across a request */
    GHashTable *cache; /* path to Cached; a known schema is never removed */
};

/* The requests for one schema and its references. */
typedef struct {
    const Registry *registry;
    Http *http;
    GCancellable *cancellable;
    bool serialized;  /* asks for Protobuf as descriptors */
    GHashTable *seen; /* paths of references */
    GPtrArray *texts; /* of schemas, each before its users */
} Fetch;

static void cached_free(gpointer data)
{
    Cached *cached = data;
    avro_schema_free(cached->schema.avro);
    protobuf_schema_free(cached->schema.protobuf);
    g_clear_error(&cached->failure);
    g_free(cached);
}

Registry *registry_new(const char *url, const char *user, const char *password, TlsFiles tls)
{
    Registry *registry = g_new0(Registry, 1);
    registry->url = g_strconcat(url, g_str_has_suffix(url, "/") ? "" : "/", NULL);
    registry->user = g_strdup(user);
    registry->password = g_strdup(password);
    registry->tls = tls;
    g_mutex_init(&registry->lock);
    registry->cache = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, cached_free);
    log_add_secret(password);
    return registry;
}

void registry_free(Registry *registry)
{
    if (!registry)
        return;
    g_hash_table_unref(registry->cache);
    g_mutex_clear(&registry->lock);
    g_free(registry->url);
    g_free(registry->user);
    g_free(registry->password);
    g_free(registry);
}

static const char *member(const json_t *json, const char *key)
{
    return json_string_value(json_object_get(json, key));
}

/* An object that has a "schema". Owned by the caller. */
static json_t *get(const Fetch *fetch, const char *path, GError **error)
{
    const char *format = strchr(path, '?') ? "&format=serialized" : "?format=serialized";
    g_autofree char *url =
        g_strconcat(fetch->registry->url, path, fetch->serialized ? format : "", NULL);
    HttpRequest request = {.url = url,
                           .user = fetch->registry->user,
                           .password = fetch->registry->password,
                           .tls = fetch->registry->tls,
                           .timeout = TIMEOUT,
                           .max_size = MAX_ANSWER};
    g_autoptr(Outcome) outcome = http_send(fetch->http, &request, fetch->cancellable);
    if (outcome->kind != OUTCOME_OK) {
        error_set(error, outcome->kind == OUTCOME_ABSENT ? ERROR_NOT_FOUND : ERROR_UNAVAILABLE,
                  "schema registry: %s", outcome->reason);
        return NULL;
    }
    json_t *answer =
        json_loadb(g_bytes_get_data(outcome->body, NULL), g_bytes_get_size(outcome->body), 0, NULL);
    if (member(answer, "schema"))
        return answer;
    json_decref(answer);
    error_set(error, ERROR_INVALID, "schema registry: the answer holds no schema");
    return NULL;
}

/* A reference without a context is in that of the schema which makes it. */
static char *qualify(const char *subject, const char *parent)
{
    const char *end = parent && g_str_has_prefix(parent, ":.") ? strchr(parent + 1, ':') : NULL;
    if (!end || g_str_has_prefix(subject, ":."))
        return g_strdup(subject);
    return g_strdup_printf("%.*s%s", (int)(end + 1 - parent), parent, subject);
}

static bool gather(Fetch *fetch, const json_t *answer, GError **error)
{
    const json_t *references = json_object_get(answer, "references");
    for (size_t i = 0; i < json_array_size(references); i++) {
        const json_t *reference = json_array_get(references, i);
        if (!member(reference, "subject"))
            return error_set(error, ERROR_INVALID, "schema registry: a reference has no subject");
        g_autofree char *subject = qualify(member(reference, "subject"), member(answer, "subject"));
        g_autofree char *escaped = g_uri_escape_string(subject, NULL, false);
        /* Data outlives the soft deletion of its schemas. */
        g_autofree char *path =
            g_strdup_printf("subjects/%s/versions/%" JSON_INTEGER_FORMAT "?deleted=true", escaped,
                            json_integer_value(json_object_get(reference, "version")));
        if (!g_hash_table_add(fetch->seen, g_strdup(path)))
            continue;
        if (g_hash_table_size(fetch->seen) > MAX_REFERENCES)
            return error_set(error, ERROR_INVALID, "schema registry: over %d references",
                             MAX_REFERENCES);
        json_auto_t *used = get(fetch, path, error);
        if (!used || !gather(fetch, used, error))
            return false;
    }
    g_ptr_array_add(fetch->texts, g_strdup(member(answer, "schema")));
    return true;
}

static AvroSchema *load_avro(Fetch *fetch, const json_t *answer, GError **error)
{
    if (!gather(fetch, answer, error))
        return NULL;
    g_autofree char *text = g_steal_pointer(&fetch->texts->pdata[fetch->texts->len - 1]);
    return avro_schema_parse(text, (const char *const *)fetch->texts->pdata, error);
}

/* Asks anew, since some registries refuse this format for the other types. */
static ProtoSchema *load_protobuf(Fetch *fetch, const char *path, GError **error)
{
    fetch->serialized = true;
    json_auto_t *answer = get(fetch, path, error);
    if (!answer || !gather(fetch, answer, error))
        return NULL;
    g_autoptr(ProtoSchema) schema = protobuf_schema_new();
    for (guint i = 0; i < fetch->texts->len; i++) {
        const char *text = fetch->texts->pdata[i];
        if (strpbrk(text, ";{")) {
            error_set(error, ERROR_NOT_FOUND,
                      "this registry serves Protobuf only as source\n"
                      "hint: name a descriptor file in the config, and the route's protobuf");
            return NULL;
        }
        gsize size = 0;
        guchar *data = g_base64_decode(text, &size);
        g_autoptr(GBytes) file = g_bytes_new_take(data, size);
        if (!protobuf_schema_add_file(schema, file, error))
            return NULL;
    }
    protobuf_schema_link(schema);
    return g_steal_pointer(&schema);
}

static void load(const Registry *registry, const char *path, GCancellable *cancellable,
                 Cached *cached)
{
    g_autoptr(Http) http = http_new();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    Fetch fetch = {registry, http, cancellable, false, seen, texts};
    json_auto_t *answer = get(&fetch, path, &cached->failure);
    /* The subject is a guess: it need not be named after its topic. */
    g_autofree char *bare = g_strndup(path, strcspn(path, "?"));
    if (!answer && error_is(cached->failure, ERROR_NOT_FOUND) && strcmp(bare, path) != 0) {
        g_clear_error(&cached->failure);
        path = bare;
        answer = get(&fetch, path, &cached->failure);
    }
    if (!answer)
        return;
    const char *type = member(answer, "schemaType"); /* absent means Avro */
    if (g_strcmp0(type, "JSON") == 0) {
        cached->schema.type = SCHEMA_JSON;
    } else if (g_strcmp0(type, "PROTOBUF") == 0) {
        cached->schema.type = SCHEMA_PROTOBUF;
        cached->schema.protobuf = load_protobuf(&fetch, path, &cached->failure);
    } else {
        cached->schema.type = SCHEMA_AVRO;
        cached->schema.avro = load_avro(&fetch, answer, &cached->failure);
    }
}

static gboolean has_expired(G_GNUC_UNUSED gpointer path, gpointer value,
                            G_GNUC_UNUSED gpointer data)
{
    const Cached *cached = value;
    return cached->failure && g_get_monotonic_time() >= cached->retry_at;
}

static char *path_of(const Framing *framing, const char *subject)
{
    if (framing->id == NONE)
        return g_strconcat("schemas/guids/", framing->guid, NULL);
    g_autofree char *escaped = g_uri_escape_string(subject ? subject : "", NULL, false);
    return g_strdup_printf("schemas/ids/%" PRId64 "%s%s", framing->id, subject ? "?subject=" : "",
                           escaped);
}

const Schema *registry_schema(Registry *registry, const Framing *framing, const char *subject,
                              GCancellable *cancellable, GError **error)
{
    g_autofree char *path = path_of(framing, subject);
    g_mutex_lock(&registry->lock);
    Cached *kept = g_hash_table_lookup(registry->cache, path);
    if (!kept || has_expired(path, kept, NULL)) {
        g_hash_table_foreach_remove(registry->cache, has_expired, NULL);
        g_mutex_unlock(&registry->lock);
        Cached *loaded = g_new0(Cached, 1);
        load(registry, path, cancellable, loaded);
        /* A cancelled request says nothing about the registry. */
        loaded->retry_at =
            g_cancellable_is_cancelled(cancellable) ? 0 : g_get_monotonic_time() + FAILURE_LIFE;
        g_mutex_lock(&registry->lock);
        const Cached *rival = g_hash_table_lookup(registry->cache, path);
        if (rival && !rival->failure)
            cached_free(loaded);
        else
            g_hash_table_replace(registry->cache, g_strdup(path), loaded);
    }
    const Cached *cached = g_hash_table_lookup(registry->cache, path);
    const Schema *schema = cached->failure ? NULL : &cached->schema;
    if (!schema)
        g_propagate_error(error, g_error_copy(cached->failure));
    g_mutex_unlock(&registry->lock);
    return schema;
}
