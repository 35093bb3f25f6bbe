#include "ward/io/registry/decode.h"

#include "ward/core/error.h"
#include "ward/core/format/gzip.h"
#include "ward/core/payload/json_scan.h"
#include "ward/core/text.h"
#include "ward/io/registry/descriptors.h"
#include "ward/io/registry/registry.h"

#include <inttypes.h>

/* The message that the rules name for a key or a value. Both are NULL if they name none. */
typedef struct {
    const ProtoType *message;
    GError *problem;
} Declared;

/* What the rules say of one route, looked up once. */
typedef struct {
    Declared declared[PART_VALUE + 1];
    Hook *hook;
    GError *hook_problem;
} RouteHelp;

struct Decoder {
    const Config *config;
    const Rules *rules;
    char *database;
    GHashTable *routes; /* name to RouteHelp */
};

/* One key or value on its way to text. */
typedef struct {
    const Decoder *decoder;
    const RouteHelp *help;
    const DecodeOrigin *origin;
    RecordPart part;
    GCancellable *cancellable;
    const Framing *framing; /* NULL if there is none */
    Decoded result;         /* as far as it has come */
} Decoding;

static void help_free(gpointer data)
{
    RouteHelp *help = data;
    g_clear_error(&help->declared[PART_KEY].problem);
    g_clear_error(&help->declared[PART_VALUE].problem);
    g_clear_pointer(&help->hook, hook_free);
    g_clear_error(&help->hook_problem);
    g_free(help);
}

Decoder *decoder_new(const Config *config, const Rules *rules, const char *hospital_database)
{
    Decoder *decoder = g_new0(Decoder, 1);
    *decoder = (Decoder){config, rules, g_strdup(hospital_database),
                         g_hash_table_new_full(g_str_hash, g_str_equal, g_free, help_free)};
    return decoder;
}

void decoder_free(Decoder *decoder)
{
    if (!decoder)
        return;
    g_hash_table_unref(decoder->routes);
    g_free(decoder->database);
    g_free(decoder);
}

void decoded_clear(Decoded *decoded)
{
    g_clear_pointer(&decoded->bytes, g_bytes_unref);
    g_clear_pointer(&decoded->label, g_free);
    g_clear_pointer(&decoded->problem, g_free);
}

static const RouteHelp *route_help(Decoder *decoder, const char *route)
{
    route = route ? route : "";
    RouteHelp *help = g_hash_table_lookup(decoder->routes, route);
    if (help)
        return help;
    help = g_new0(RouteHelp, 1);
    g_hash_table_insert(decoder->routes, g_strdup(route), help);

    const RouteRules rules = rules_route(decoder->rules, route);
    for (RecordPart part = PART_KEY; part <= PART_VALUE; part++) {
        const char *name = part == PART_KEY ? rules.protobuf_key : rules.protobuf;
        Declared *declared = &help->declared[part];
        if (name)
            declared->message = descriptors_message(decoder->config, name, &declared->problem);
    }
    const char *name = rules.decoder_hook;
    const HookSpec *spec = name ? config_hook(decoder->config, name) : NULL;
    if (spec)
        help->hook = hook_new(spec, decoder->database, &help->hook_problem);
    else if (name)
        error_set(&help->hook_problem, ERROR_NOT_FOUND,
                  "the route's decoder, hook %s, is not in your config", name);
    return help;
}

/* One for each URL, for the life of the process, since each keeps the schemas that it fetched. */
static Registry *shared_registry(const Config *config, const DecodeOrigin *origin)
{
    static GMutex lock;
    static GHashTable *registries;
    const ClusterConfig *cluster = origin->cluster ? config_cluster(config, origin->cluster) : NULL;
    for (const char *const *label = origin->cluster_labels; !cluster && label && *label; label++)
        cluster = config_cluster(config, *label);
    cluster = cluster ? cluster : &config->default_cluster;
    if (!cluster->registry)
        return NULL;

    g_mutex_lock(&lock);
    if (!registries)
        registries = g_hash_table_new(g_str_hash, g_str_equal);
    Registry *registry = g_hash_table_lookup(registries, cluster->registry);
    if (!registry) {
        registry = registry_new(cluster->registry, cluster->registry_user,
                                cluster->registry_password, cluster->registry_tls);
        g_hash_table_insert(registries, g_strdup(cluster->registry), registry);
    }
    g_mutex_unlock(&lock);
    return registry;
}

static const char *part_name(RecordPart part)
{
    return part == PART_KEY ? "key" : "value";
}

static bool is_binary(GBytes *bytes)
{
    return text_is_binary(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

static bool is_json(GBytes *bytes)
{
    return json_scan_validate(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), NULL);
}

/* Binary data can pass for a number, but not for an object. */
static bool is_json_object(GBytes *bytes)
{
    JsonScanner scanner = json_scan_start(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    return json_scan_next(&scanner).kind == TOKEN_OBJECT && is_json(bytes);
}

static const char *kind_of(GBytes *bytes)
{
    return is_json(bytes) ? "JSON" : is_binary(bytes) ? "hex" : "text";
}

/* Keeps every reason, in case nothing else works. */
static bool give_up(Decoding *decoding, const char *subject, const GError *error)
{
    decoding->result.may_pass |= !error_is(error, ERROR_INVALID);
    g_autofree char *earlier = decoding->result.problem;
    g_autofree char *line = error_one_line(error->message);
    decoding->result.problem = g_strconcat(earlier ? earlier : "", earlier ? "; " : "",
                                           subject ? subject : "", subject ? ": " : "", line, NULL);
    return false;
}

/* Takes bytes. source may be NULL. */
static bool succeed(Decoding *decoding, Encoding encoding, GBytes *bytes, const char *kind,
                    const char *source)
{
    Decoded *result = &decoding->result;
    decoded_clear(result);
    result->encoding = encoding;
    result->bytes = bytes;
    result->label = g_strconcat(kind, source ? ", " : "", source ? source : "",
                                result->gzipped ? ", gzip" : "", NULL);
    return true;
}

/* What follows an offset. It may be compressed inside its framing. */
static GBytes *body_at(Decoding *decoding, gsize offset)
{
    GBytes *whole = decoding->result.bytes;
    g_autoptr(GBytes) body =
        g_bytes_new_from_bytes(whole, offset, g_bytes_get_size(whole) - offset);
    GBytes *inside = gzip_open(body);
    decoding->result.gzipped |= inside != body;
    return inside;
}

/* The path to the message follows the schema's id, wherever that is. */
static GBytes *protobuf_body(Decoding *decoding, ProtoPath *path)
{
    const Framing *framing = decoding->framing;
    if (!framing)
        return body_at(decoding, 0);
    gsize offset = framing->after_id;
    GBytes *holder = framing->header ? framing->header : decoding->result.bytes;
    if (!protobuf_read_path(holder, &offset, path))
        return NULL;
    return body_at(decoding, framing->header ? 0 : offset);
}

/* By the message that the framing names in schema, or without one by the declared message. */
static bool read_protobuf(Decoding *decoding, const ProtoSchema *schema, const char *source)
{
    ProtoPath path = {.length = 0};
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) body = protobuf_body(decoding, &path);
    const ProtoType *message =
        schema ? protobuf_follow(schema, &path) : decoding->help->declared[decoding->part].message;
    GBytes *json = NULL;
    if (body && message)
        json = protobuf_to_json(message, body, &error);
    else
        error_set(&error, ERROR_INVALID, "the framing names no Protobuf message of this schema");
    if (!json)
        return give_up(decoding, source, error);
    g_autofree char *kind = g_strconcat("Protobuf ", protobuf_name(message), NULL);
    return succeed(decoding, ENCODING_PROTOBUF, json, kind, source);
}

static const Schema *find_schema(const Decoding *decoding, GError **error)
{
    Registry *registry = shared_registry(decoding->decoder->config, decoding->origin);
    if (!registry) {
        error_set(error, ERROR_NOT_FOUND, "no schema registry is configured");
        return NULL;
    }
    const char *topic = decoding->origin->topic;
    g_autofree char *subject =
        topic ? g_strconcat(topic, "-", part_name(decoding->part), NULL) : NULL;
    return registry_schema(registry, decoding->framing, subject, decoding->cancellable, error);
}

static bool read_by_schema(Decoding *decoding)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *name = framing_name(decoding->framing);
    const Schema *schema = find_schema(decoding, &error);
    if (schema && schema->type == SCHEMA_PROTOBUF)
        return read_protobuf(decoding, schema->protobuf, name);

    g_autoptr(GBytes) body = body_at(decoding, decoding->framing->body);
    /* JSON needs no schema to be read. */
    if (schema ? schema->type == SCHEMA_JSON : is_json_object(body)) {
        decoding->result.prefix = decoding->framing->body;
        return succeed(decoding, ENCODING_JSON_SCHEMA, g_bytes_ref(body), kind_of(body), name);
    }
    GBytes *json = schema ? avro_decode(schema->avro, body, &error) : NULL;
    return json ? succeed(decoding, ENCODING_AVRO, json, "Avro", name)
                : give_up(decoding, name, error);
}

static bool is_named(const Declared *declared)
{
    return declared->message || declared->problem;
}

static bool read_as_declared(Decoding *decoding)
{
    const Declared *declared = &decoding->help->declared[decoding->part];
    /* A topic may carry both. */
    if (!is_named(declared) || is_json_object(decoding->result.bytes))
        return false;
    return declared->message ? read_protobuf(decoding, NULL, NULL)
                             : give_up(decoding, "Protobuf", declared->problem);
}

static bool read_by_hook(Decoding *decoding, GBytes *stored)
{
    const RouteHelp *help = decoding->help;
    if ((!help->hook && !help->hook_problem) ||
        (!decoding->result.problem && !is_binary(decoding->result.bytes)))
        return false;
    if (!help->hook)
        return give_up(decoding, NULL, help->hook_problem);

    const Framing *framing = decoding->framing;
    g_autofree char *schema = NULL;
    if (framing)
        schema = framing->id == NONE ? g_strdup(framing->guid)
                                     : g_strdup_printf("%" PRId64, framing->id);
    const HookValue values[] = {{"topic", decoding->origin->topic},
                                {"part", part_name(decoding->part)},
                                {"schema", schema},
                                {NULL, NULL}};
    g_autoptr(Outcome) outcome = hook_call(help->hook, values, stored, NULL, decoding->cancellable);
    g_autofree char *hook = text_escape(hook_spec(help->hook)->name, -1, TEXT_ONE_LINE);
    g_autofree char *name = g_strconcat("decoder ", hook, NULL);
    if (outcome->kind == OUTCOME_OK)
        return succeed(decoding, ENCODING_HOOK, g_bytes_ref(outcome->body), kind_of(outcome->body),
                       name);
    g_autoptr(GError) error = NULL;
    error_set(&error, ERROR_FAILED, "%s", outcome->reason);
    return give_up(decoding, name, error);
}

static bool inflate(Decoding *decoding, GBytes *stored)
{
    g_autoptr(GError) error = NULL;
    GBytes *inside = gzip_detect(stored) ? gzip_inflate(stored, &error) : NULL;
    decoding->result.gzipped = inside != NULL;
    decoding->result.bytes = inside ? inside : g_bytes_ref(stored);
    return !error || give_up(decoding, NULL, error);
}

Decoded decode_part(Decoder *decoder, const DecodeOrigin *origin, const Record *record,
                    RecordPart part, GCancellable *cancellable)
{
    GBytes *stored = framing_part(record, part);
    if (!stored)
        return (Decoded){0};
    Decoding decoding = {.decoder = decoder,
                         .help = route_help(decoder, origin->route),
                         .origin = origin,
                         .part = part,
                         .cancellable = cancellable};
    Decoded *result = &decoding.result;
    const bool sound = inflate(&decoding, stored);
    Framing framing;
    if (framing_detect_in(result->bytes, record, part, &framing))
        decoding.framing = &framing;
    if ((decoding.framing && read_by_schema(&decoding)) || (sound && read_as_declared(&decoding)) ||
        read_by_hook(&decoding, stored))
        return *result;

    result->encoding = result->problem ? ENCODING_UNREAD : ENCODING_PLAIN;
    if (result->bytes != stored)
        result->label = g_strconcat(kind_of(result->bytes), ", gzip", NULL);
    return *result;
}

PayloadView *decode_view(Decoder *decoder, const DecodeOrigin *origin, const Record *record,
                         RecordPart part, PayloadFormat format, const Mask *mask,
                         GCancellable *cancellable)
{
    GBytes *stored = framing_part(record, part);
    if (format == PAYLOAD_TEXT || format == PAYLOAD_HEX)
        return mask_hides_part(mask, record, part) ? payload_view_hidden(g_bytes_get_size(stored))
                                                   : payload_view(stored, format, mask);

    g_auto(Decoded) decoded = decode_part(decoder, origin, record, part, cancellable);
    /* Protobuf can pass for text, in which no mask would find a field. */
    const bool hidden =
        decoded.encoding == ENCODING_UNREAD &&
        (mask_hides_part(mask, record, part) ||
         (mask_has_fields(mask) && is_named(&route_help(decoder, origin->route)->declared[part])));
    PayloadView *view =
        hidden ? payload_view_hidden(g_bytes_get_size(stored))
               : payload_view(decoded.bytes, decoded.label ? PAYLOAD_AUTO : format, mask);
    if (decoded.label && !hidden) {
        g_free(view->label);
        view->label = g_steal_pointer(&decoded.label);
    }
    if (decoded.problem)
        payload_view_explain(view, decoded.problem, mask);
    return view;
}
