/* A Schema Registry client. It keeps schemas for good and failures briefly. Safe on any thread. */
#pragma once

#include "ward/core/format/avro.h"
#include "ward/core/format/protobuf.h"
#include "ward/core/payload/framing.h"
#include "ward/io/tls.h"

#include <gio/gio.h>

typedef enum { SCHEMA_AVRO, SCHEMA_JSON, SCHEMA_PROTOBUF } SchemaType;

typedef struct {
    SchemaType type;
    AvroSchema *avro;      /* only for SCHEMA_AVRO */
    ProtoSchema *protobuf; /* only for SCHEMA_PROTOBUF */
} Schema;

typedef struct Registry Registry;

/* user and password may be NULL. Does not connect yet. */
Registry *registry_new(const char *url, const char *user, const char *password, TlsFiles tls);
void registry_free(Registry *registry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Registry, registry_free)

/* Contexts may give one id to several schemas; the subject, which may be NULL, tells them apart.
 * May block for seconds. Borrowed from registry. */
const Schema *registry_schema(Registry *registry, const Framing *framing, const char *subject,
                              GCancellable *cancellable, GError **error);
