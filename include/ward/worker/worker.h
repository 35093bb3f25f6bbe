/* The service: runs every job until told to stop. */
#pragma once

#include "ward/io/config/config.h"

#include <gio/gio.h>

typedef struct {
    const Config *config;
    const char *conninfo;
    bool once;
    bool owns_process; /* it may exit, rather than take over 10 s to stop */
    GCancellable
        *stopping; /* cancel it, from any thread, to finish the chunks in hand and return */
} WorkerOptions;

/* Fails if the hospital cannot be used at the start or, under `once`, if any job failed. */
bool worker_run(const WorkerOptions *options, GError **error);

/* Whether `listen` is an address. It is not bound, since a worker may have it. NULL passes. */
bool worker_check_listen(const char *listen, GError **error);
