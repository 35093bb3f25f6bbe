/* A Redis client, for one server or a cluster. hiredis writes and reads the protocol, and libcurl
 * carries it, because the hiredis of Debian 12 has no TLS. For one thread at a time. */
#pragma once

#include "ward/core/span.h"
#include "ward/core/types.h"
#include "ward/io/tls.h"

#include <gio/gio.h>
#include <hiredis/hiredis.h>

typedef struct Redis Redis;

/* Connects on first use. `password` stands in for the URL's; it and `cancellable` may be NULL. */
Redis *redis_new(const char *url, const char *password, TlsFiles tls, GCancellable *cancellable,
                 GError **error);
void redis_free(Redis *redis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Redis, redis_free)

/* "HOST:PORT". Borrowed. */
const char *redis_address(const Redis *redis);

/* Commands that are sent together, and then their replies. */
typedef struct Pipeline Pipeline;

Pipeline *pipeline_new(void);
void pipeline_free(Pipeline *pipeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pipeline, pipeline_free)

/* The format is hiredis's: spaces part the words, %s is a string, and %b a pointer and a size. */
void pipeline_add(Pipeline *pipeline, const char *format, ...);
void pipeline_add_words(Pipeline *pipeline, const Span *words, guint count);

/* Borrowed. NULL for a command that had no answer. */
const redisReply *pipeline_reply(const Pipeline *pipeline, guint index);

/* Runs those of the commands that have no reply yet. Their keys all lie in one slot, for which
 * `home` is any constant name. Fails if a reply is an error; and with ERROR_TIMEOUT or
 * ERROR_CANCELLED if a command may have run without one. */
bool redis_run(Redis *redis, const char *home, Pipeline *pipeline, GError **error);

/* The keys that match a glob, on every primary, perhaps with repeats. Owned by the caller. */
GStrv redis_scan(Redis *redis, const char *glob, GError **error);

/* These three take NULL, and a reply of another type, for an absent value. */
Span reply_text(const redisReply *reply);
int64_t reply_number(const redisReply *reply); /* NONE if absent */
const redisReply *reply_at(const redisReply *array, size_t index);

/* The value after `name` in an array of names and values; NULL without it. */
const redisReply *reply_field(const redisReply *array, const char *name);
