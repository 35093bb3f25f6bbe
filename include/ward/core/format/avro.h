/* Avro binary as JSON text, for reading. A schema never changes once parsed, so threads can share
 * it. */
#pragma once

#include "ward/core/types.h"

enum { AVRO_MAX_DEPTH = 100, AVRO_MAX_OUTPUT = 32 * 1024 * 1024 };

typedef struct AvroSchema AvroSchema;

/* references holds the texts of the schemas whose types this one uses, each before its users. It
 * ends in NULL, or is NULL. */
AvroSchema *avro_schema_parse(const char *text, const char *const *references, GError **error);
void avro_schema_free(AvroSchema *schema);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AvroSchema, avro_schema_free)

/* data must be exactly one datum. A union prints as its value, a decimal as an exact number, dates
 * and times in ISO 8601, and bytes as 0x hex. Owned by the caller. */
GBytes *avro_to_json(const AvroSchema *schema, const guint8 *data, gsize length, GError **error);

/* The same for what a registry's serializers write. Under a schema that is just "bytes" they give
 * no length, and the result is those bytes. */
GBytes *avro_decode(const AvroSchema *schema, GBytes *body, GError **error);
