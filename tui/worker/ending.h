/* Bounds the time that a worker takes to stop. Whatever is cut short is in the state that a crash
 * would leave, from which any worker carries on. */
#pragma once

#include "ward/worker/worker.h"

typedef struct Ending Ending;

/* Borrows options, and starts counting when options->stopping is cancelled. */
Ending *ending_new(const WorkerOptions *options);
void ending_free(Ending *ending);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ending, ending_free)

/* Borrowed. Calls of hooks are cancelled first, so that their outcome can still be recorded. */
GCancellable *ending_calls(const Ending *ending);
GCancellable *ending_statements(const Ending *ending);
