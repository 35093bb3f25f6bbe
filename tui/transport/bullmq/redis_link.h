/* One connection to one Redis server. For redis.c only. */
#pragma once

#include "redis.h"

/* One command, as the protocol has it, and its reply. Both are owned. */
typedef struct {
    char *text;
    size_t size;
    redisReply *reply;
} Exchange;

typedef struct RedisLink RedisLink;

/* `address` is "HOST:PORT". Without `tls` the connection is plain. */
RedisLink *redis_link_open(const char *address, const TlsFiles *tls, GCancellable *cancellable,
                           GError **error);
void redis_link_free(RedisLink *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RedisLink, redis_link_free)

/* False once the server has hung up, as it does on idle clients. */
bool redis_link_is_open(RedisLink *link);

/* Sends those that have no reply yet, and waits for theirs. After a failure the link is useless. */
bool redis_link_exchange(RedisLink *link, Exchange *exchanges, guint count, GError **error);
