/* A thread with its own connection to the hospital, which does tasks in turn. */
#pragma once

#include "ward/store/hospital/surroundings.h"
#include <glib.h>

typedef struct Task Task;

/* The first member of each kind of task. */
struct Task {
    bool (*work)(Task *task, Hospital *hospital, GError **error); /* on the runner's thread */
    void (*done)(Task *task); /* on the main thread; not if the task was abandoned */
    void (*free)(Task *task); /* on the main thread; frees all but the members below */

    GCancellable *cancellable;
    GError *error;
    Duration took;
    bool abandoned;
};

typedef struct Runner Runner;

Runner *runner_new(const char *name, const char *conninfo, const Config *config);

/* Abandons its tasks, and waits for the one in hand to stop. */
void runner_free(Runner *runner);

/* Takes the task. The caller may keep the pointer until `done` returns or it abandons the task. */
void runner_start(Runner *runner, Task *task);

/* Cancels it, and drops its result. */
void runner_abandon(Task *task);

/* A callback on the main thread at a time that can be moved. Set it, from any thread, with
 * g_source_set_ready_time(). It rings once for each setting. The caller destroys and unrefs it. */
GSource *alarm_new(GSourceFunc callback, gpointer data);
