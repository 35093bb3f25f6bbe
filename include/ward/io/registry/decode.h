/* A key or value as text, whatever its format, with the help that is configured. */
#pragma once

#include "ward/core/payload/payload.h"
#include "ward/core/rules/rules.h"
#include "ward/io/config/config.h"

/* For one thread. It borrows the config and the rules. Schemas outlive it, so it is cheap. */
typedef struct Decoder Decoder;

/* hospital_database is the conninfo for a decoder hook in SQL that names none, and may be NULL. */
Decoder *decoder_new(const Config *config, const Rules *rules, const char *hospital_database);
void decoder_free(Decoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Decoder, decoder_free)

/* Where a record is from. Each may be NULL. */
typedef struct {
    const char *route;   /* chooses the message and the hook */
    const char *topic;   /* the origin; chooses the registry's context */
    const char *cluster; /* its name chooses the registry; an unknown one has the default's */
    const char *const *cluster_labels; /* other names to try */
} DecodeOrigin;

typedef enum {
    ENCODING_PLAIN, /* JSON, text, or binary that nothing claims to explain */
    ENCODING_JSON_SCHEMA,
    ENCODING_AVRO,
    ENCODING_PROTOBUF,
    ENCODING_HOOK,
    ENCODING_UNREAD, /* it should have been decoded, and could not be: its fields are unknown */
} Encoding;

typedef struct {
    GBytes *bytes; /* not masked; JSON wherever there are fields; NULL for a null key or value */
    Encoding encoding;
    bool gzipped;
    gsize prefix;  /* of ENCODING_JSON_SCHEMA: how many bytes stand before the JSON */
    char *label;   /* "Avro, schema 7", "JSON, gzip"; escaped. NULL if bytes are as stored */
    char *problem; /* of ENCODING_UNREAD: why, on one line; not masked */
    bool may_pass; /* that problem is in a server or a setting, not in the data */
} Decoded;

void decoded_clear(Decoded *decoded);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Decoded, decoded_clear)

/* Never fails, and copies nothing that is plain. May block for seconds on a registry or a hook, so
 * the console calls it off its main thread.
 *     g_auto(Decoded) value = decode_part(decoder, &origin, record, PART_VALUE, cancellable); */
Decoded decode_part(Decoder *decoder, const DecodeOrigin *origin, const Record *record,
                    RecordPart part, GCancellable *cancellable);

/* The same laid out: it falls back to hex and says why. PAYLOAD_TEXT and PAYLOAD_HEX show the
 * stored bytes, undecoded. */
PayloadView *decode_view(Decoder *decoder, const DecodeOrigin *origin, const Record *record,
                         RecordPart part, PayloadFormat format, const Mask *mask,
                         GCancellable *cancellable);
