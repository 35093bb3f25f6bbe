/* Runs a program without a shell or a terminal, within limits of time and output. */
#pragma once

#include "ward/core/span.h"
#include "ward/io/hook/outcome.h"

#include <gio/gio.h>
#include <stdio.h>

/* The first member of what takes a program's output as it comes. False stops the program. */
typedef struct ProcessReader ProcessReader;
struct ProcessReader {
    bool (*take)(ProcessReader *reader, Span output);
};

/* All borrowed. */
typedef struct {
    const char *const *argv;
    const char *const *environment; /* "NAME=value" to add; ends in NULL, or is NULL */
    GBytes *input;                  /* or NULL */
    Duration timeout;
    gsize max_size; /* of standard output */

    /* For streams, in place of `input` and the outcome's body. With a reader, any output starts the
     * timeout anew. */
    FILE *file;
    ProcessReader *reader;
    GString *complaint; /* is given the start of standard error; or NULL */
} Process;

/* Blocks, on any thread. The outcome's body is standard output, and a failure's reason quotes
 * standard error. Past a limit, or when cancelled, the whole process group is killed. The program
 * does not inherit ward's own WARD_ variables. Never returns NULL. */
Outcome *process_run(const Process *process, GCancellable *cancellable);
