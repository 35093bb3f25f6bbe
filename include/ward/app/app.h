/* One run of the binary. */
#pragma once

#include "ward/app/arguments.h"

/* Everything is borrowed from main(). */
typedef struct {
    const Arguments *arguments;
    const Config *config;
    const char *conninfo; /* of the hospital: the configured one, or the private one */
    Sink *sink;
    GCancellable *stopping;
} App;
