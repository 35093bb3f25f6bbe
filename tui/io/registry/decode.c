#include "ward/io/registry/decode.h"

#include "ward/core/error.h"
#include "ward/core/text.h"

#include <inttypes.h>

/* One key or value on its way to a view. */
typedef struct {
    const Decoder *decoder;
    RecordPart part;
    GBytes *bytes;
    const Framing *framing; /* NULL if there is none */
    GCancellable *cancellable;
} Decoding;

static PayloadView *view_decoded(const Decoding *decoding, GBytes *decoded, const char *kind,
                                 const char *origin)
{
    PayloadView *view = payload_view(decoded, PAYLOAD_AUTO, decoding->decoder->mask);
    g_autofree char *plain = view->label;
    g_autofree char *escaped = text_escape(origin, -1, TEXT_ONE_LINE);
    view->label = g_strconcat(kind ? kind : plain, ", ", escaped, NULL);
    return view;
}

static GBytes *decode_body(const Decoding *decoding, SchemaType *type, GError **error)
{
    Registry *registry = decoding->decoder->registry;
    if (!registry) {
        error_set(error, ERROR_NOT_FOUND, "no schema registry is configured");
        return NULL;
    }
    const Schema *schema =
        registry_schema(registry, decoding->framing, decoding->cancellable, error);
    if (!schema)
        return NULL;
    *type = schema->type;
    gsize start = decoding->framing->body;
    g_autoptr(GBytes) body =
        g_bytes_new_from_bytes(decoding->bytes, start, g_bytes_get_size(decoding->bytes) - start);
    if (schema->type == SCHEMA_JSON)
        return g_steal_pointer(&body);
    if (schema->type == SCHEMA_AVRO)
        return avro_to_json(schema->avro, g_bytes_get_data(body, NULL), g_bytes_get_size(body),
                            error);
    error_set(error, ERROR_INVALID, "Protobuf needs a decoder hook");
    return NULL;
}

static PayloadView *view_by_schema(const Decoding *decoding, GError **error)
{
    SchemaType type = SCHEMA_AVRO;
    g_autofree char *name = framing_name(decoding->framing);
    g_autoptr(GBytes) decoded = decode_body(decoding, &type, error);
    if (decoded)
        return view_decoded(decoding, decoded, type == SCHEMA_AVRO ? "Avro" : NULL, name);
    g_prefix_error(error, "%s: ", name);
    return NULL;
}

static PayloadView *view_by_hook(const Decoding *decoding, GError **error)
{
    const Framing *framing = decoding->framing;
    g_autofree char *schema = NULL;
    if (framing)
        schema = framing->id == NONE ? g_strdup(framing->guid)
                                     : g_strdup_printf("%" PRId64, framing->id);
    const HookValue values[] = {{"topic", decoding->decoder->topic},
                                {"part", decoding->part == PART_KEY ? "key" : "value"},
                                {"schema", schema},
                                {NULL, NULL}};
    Hook *hook = decoding->decoder->hook;
    g_autoptr(Outcome) outcome =
        hook_call(hook, values, decoding->bytes, NULL, decoding->cancellable);
    g_autofree char *name = g_strconcat("decoder ", hook_spec(hook)->name, NULL);
    if (outcome->kind == OUTCOME_OK)
        return view_decoded(decoding, outcome->body, NULL, name);
    error_set(error, ERROR_FAILED, "%s: %s", name, outcome->reason);
    return NULL;
}

static PayloadView *view_stored(const Mask *mask, const Record *record, RecordPart part,
                                PayloadFormat format)
{
    GBytes *bytes = framing_part(record, part);
    if (mask_hides_part(mask, record, part))
        return payload_view_hidden(g_bytes_get_size(bytes));
    return payload_view(bytes, format, mask);
}

PayloadView *decode_view(const Decoder *decoder, const Record *record, RecordPart part,
                         PayloadFormat format, GCancellable *cancellable)
{
    GBytes *bytes = framing_part(record, part);
    if (!bytes || format == PAYLOAD_TEXT || format == PAYLOAD_HEX)
        return view_stored(decoder->mask, record, part, format);

    Framing framing;
    bool framed = framing_detect(record, part, &framing);
    Decoding decoding = {decoder, part, bytes, framed ? &framing : NULL, cancellable};
    g_autoptr(GError) schema_error = NULL;
    g_autoptr(GError) hook_error = NULL;
    PayloadView *view = framed ? view_by_schema(&decoding, &schema_error) : NULL;
    if (!view && decoder->hook &&
        (framed || text_is_binary(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes))))
        view = view_by_hook(&decoding, &hook_error);
    if (view)
        return view;

    view = view_stored(decoder->mask, record, part, format);
    if (hook_error)
        payload_view_explain(view, hook_error->message, decoder->mask);
    if (schema_error)
        payload_view_explain(view, schema_error->message, decoder->mask);
    return view;
}
