/* One connection to a broker, with one channel. For one thread at a time. */
#pragma once

#include "fields.h"
#include "ward/io/config/config.h"

enum { CHANNEL = 1 };

/* What a cluster's settings come to. All owned. */
typedef struct {
    char *host;
    int port;
    bool secure;
    char *vhost;
    char *user; /* NULL to log in by certificate */
    char *password;
} Address;

bool address_read(const ClusterConfig *cluster, Address *address, GError **error);
void address_clear(Address *address);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Address, address_clear)

typedef enum {
    USE_ASKING, /* these two may lie idle for long, so they have no heartbeats */
    USE_SENDING,
    USE_CONSUMING,
} Use;

typedef struct {
    amqp_connection_state_t state;
    const ClusterConfig *cluster;
    char *identity; /* "" if the cluster has no name of its own */
    char *version;
    bool lost; /* nothing more can be said on it */
} Connection;

/* Borrows the cluster, and refuses a broker with another identity than it asks for. */
Connection *connection_open(const ClusterConfig *cluster, Use use, GError **error);

/* Waits briefly for the broker to have read all that was sent, unless it is lost. */
void connection_free(Connection *connection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Connection, connection_free)

/* These three fail if the library's status, the last call's reply or the frame is bad news. A
 * channel that the broker closed is ERROR_NOT_FOUND, ERROR_REFUSED or ERROR_INVALID where its code
 * says so, and is opened again only by connection_reply(). */
bool connection_check(Connection *connection, int status, GError **error);
bool connection_reply(Connection *connection, GError **error);
bool connection_hear(Connection *connection, const amqp_frame_t *frame, GError **error);

/* The next frame, which lasts until amqp_maybe_release_buffers(). Its type is 0 if none came. */
bool connection_read(Connection *connection, Duration wait, amqp_frame_t *frame, GError **error);

/* Does not wait for an answer. */
bool connection_say(Connection *connection, amqp_method_number_t id, void *method, GError **error);

typedef struct {
    int64_t ready; /* without those that a consumer has in hand */
    int64_t consumers;
} QueueCounts;

/* Creates and consumes nothing. */
bool connection_count(Connection *connection, const char *queue, QueueCounts *counts,
                      GError **error);

static inline bool frame_is(const amqp_frame_t *frame, amqp_method_number_t id)
{
    return frame->frame_type == AMQP_FRAME_METHOD && frame->payload.method.id == id;
}
