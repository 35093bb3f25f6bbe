/* Protobuf as JSON text, for reading, from compiled descriptors. A schema never changes once it is
 * linked, so threads can share it. */
#pragma once

#include "ward/core/types.h"

enum { PROTOBUF_MAX_DEPTH = 100, PROTOBUF_MAX_OUTPUT = 32 * 1024 * 1024 };

typedef struct ProtoSchema ProtoSchema;
typedef struct ProtoType ProtoType; /* always borrowed from its schema */

/* It has the well-known types. Add its files, in any order, and then link it. */
ProtoSchema *protobuf_schema_new(void);
/* A FileDescriptorProto, as a registry serves it. */
bool protobuf_schema_add_file(ProtoSchema *schema, GBytes *file, GError **error);
/* A FileDescriptorSet, as protoc and buf write it. */
bool protobuf_schema_add_set(ProtoSchema *schema, GBytes *set, GError **error);
void protobuf_schema_link(ProtoSchema *schema);
void protobuf_schema_free(ProtoSchema *schema);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProtoSchema, protobuf_schema_free)

/* The message of that full name, or NULL. */
const ProtoType *protobuf_find(const ProtoSchema *schema, const char *name);
const char *protobuf_name(const ProtoType *message);
/* Of all its messages. Owned by the caller. */
char **protobuf_names(const ProtoSchema *schema);

/* How a registry's framing names a message: its place in the file, then in that message, and so
 * on. */
typedef struct {
    guint steps[PROTOBUF_MAX_DEPTH];
    gsize length;
} ProtoPath;

/* Reads one at *offset, and moves that past it. */
bool protobuf_read_path(GBytes *bytes, gsize *offset, ProtoPath *path);
/* In the file that was added last; or NULL. */
const ProtoType *protobuf_follow(const ProtoSchema *schema, const ProtoPath *path);

/* Names are as in the .proto, and an unknown field stands under its number. Integers are exact, and
 * bytes are 0x hex. Owned by the caller. */
GBytes *protobuf_to_json(const ProtoType *message, GBytes *data, GError **error);
