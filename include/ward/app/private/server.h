/* A PostgreSQL server of ward's own, reached only through a socket in its directory. It runs for as
 * long as any process holds a Server on that directory; see keeper.h. */
#pragma once

#include "ward/core/error.h"

#include <gio/gio.h>

typedef enum {
    SERVER_DURABLE,
    SERVER_THROWAWAY, /* never syncs, and its directory goes when it stops */
} ServerKind;

typedef struct Server Server;

/* Creates and starts it if need be, without waiting. login becomes a new server's superuser. */
Server *server_open(const char *directory, const char *login, ServerKind kind,
                    GCancellable *cancellable, GError **error);

/* Until it takes connections. */
bool server_wait(Server *server, GCancellable *cancellable, GError **error);

/* Lacks the user. Borrowed, and good only while the Server is held. */
const char *server_address(const Server *server);

/* With the user. Borrowed. */
const char *server_conninfo(const Server *server);

/* The last holder waits for it to stop. */
void server_close(Server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Server, server_close)
