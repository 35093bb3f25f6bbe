/* The demo's world: a broker, a shop, a worker and two simulated people, all threads of this
 * process. The caller provides an empty PostgreSQL whose superuser is DEMO_LOGIN. */
#pragma once

#include "ward/io/config/config.h"
#include "ward/report/sink.h"
#include "ward/store/hospital/hospital.h"

#define DEMO_LOGIN "operator"

typedef struct Demo Demo;

/* Does what needs no database, so that the server can start meanwhile. address is a conninfo
 * without a user. Its few files go in directory. */
Demo *demo_new(const char *directory, const char *address, GError **error);
void demo_free(Demo *demo);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Demo, demo_free)

/* Creates the hospital, and returns when the shop's day and the night shift's work are in it. */
bool demo_begin(Demo *demo, GCancellable *cancellable, GError **error);

/* For the user. Borrowed. */
const Config *demo_config(const Demo *demo);

/* The next step of a first incident. Owned by the caller; NULL if the hospital did not answer. */
char *demo_hint(Hospital *hospital);

/* Takes those steps as the user, and shows the figures before and after. */
bool demo_play(const Demo *demo, Sink *sink, GCancellable *cancellable, GError **error);
