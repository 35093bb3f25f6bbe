#include "ending.h"

#include "job_control.h"
#include "ward/io/log.h"

#include <stdlib.h>
#include <unistd.h>

/* One after the other, within the ten seconds that a container gets by default. */
static const Duration FOR_CALLS = 5 * G_TIME_SPAN_SECOND;
static const Duration FOR_STATEMENTS = 1500 * G_TIME_SPAN_MILLISECOND;
static const Duration FOR_CLOSING = 2 * G_TIME_SPAN_SECOND;

struct Ending {
    const WorkerOptions *options;
    GCancellable *calls;
    GCancellable *statements;
    GCancellable *begun; /* by a request to stop, or with the next */
    GCancellable *over;
    gulong handler;
    GThread *thread;
};

static void begin(G_GNUC_UNUSED GCancellable *stopping, gpointer begun)
{
    g_cancellable_cancel(begun);
}

static gpointer count_down(gpointer data)
{
    const Ending *ending = data;
    while (job_wait(ending->begun, G_TIME_SPAN_HOUR))
        continue;
    if (job_wait(ending->over, FOR_CALLS))
        g_cancellable_cancel(ending->calls);
    if (job_wait(ending->over, FOR_STATEMENTS))
        g_cancellable_cancel(ending->statements);
    if (job_wait(ending->over, FOR_CLOSING) && ending->options->owns_process) {
        alarm(1); /* the log may be what is blocked */
        log_warn("worker stopped without waiting for a server that does not answer");
        _exit(EXIT_SUCCESS);
    }
    return NULL;
}

Ending *ending_new(const WorkerOptions *options)
{
    Ending *ending = g_new(Ending, 1);
    *ending = (Ending){.options = options,
                       .calls = g_cancellable_new(),
                       .statements = g_cancellable_new(),
                       .begun = g_cancellable_new(),
                       .over = g_cancellable_new()};
    ending->handler =
        g_cancellable_connect(options->stopping, G_CALLBACK(begin), ending->begun, NULL);
    ending->thread = g_thread_new("ending", count_down, ending);
    return ending;
}

void ending_free(Ending *ending)
{
    g_cancellable_disconnect(ending->options->stopping, ending->handler);
    g_cancellable_cancel(ending->over);
    g_cancellable_cancel(ending->begun);
    g_thread_join(ending->thread);
    g_object_unref(ending->calls);
    g_object_unref(ending->statements);
    g_object_unref(ending->begun);
    g_object_unref(ending->over);
    g_free(ending);
}

GCancellable *ending_calls(const Ending *ending)
{
    return ending->calls;
}

GCancellable *ending_statements(const Ending *ending)
{
    return ending->statements;
}
