/* The hospital that ward keeps by itself when no database is configured (docs/guide/private.md). */
#pragma once

#include "ward/app/app.h"
#include "ward/app/private/server.h"

bool private_exists(const Config *config);

/* Starts it and brings its schema up to date. `copies` says that dead letters are about to be read,
 * which needs the person's consent once; without it, the hospital must exist already. */
Server *private_open(const App *app, bool copies, GError **error);
