#include "ward/console/runner.h"

struct Runner {
    GThread *thread;
    Hospital *hospital;
    GAsyncQueue *waiting;  /* of Task */
    GAsyncQueue *finished; /* of Task */
    GPtrArray *tasks;      /* all that are not yet freed; main thread only */
    GSource *bell;
    Task stop; /* its address tells the thread to end */
};

static gpointer work(gpointer data)
{
    Runner *runner = data;
    for (Task *task; (task = g_async_queue_pop(runner->waiting)) != &runner->stop;) {
        const int64_t start = g_get_monotonic_time();
        if (g_cancellable_is_cancelled(task->cancellable)) {
            error_set(&task->error, ERROR_CANCELLED, "cancelled");
        } else {
            hospital_set_cancellable(runner->hospital, task->cancellable);
            if (!task->work(task, runner->hospital, &task->error) && !task->error)
                error_set(&task->error, ERROR_CANCELLED, "stopped before the end");
            hospital_set_cancellable(runner->hospital, NULL);
        }
        task->took = g_get_monotonic_time() - start;
        g_async_queue_push(runner->finished, task);
        g_source_set_ready_time(runner->bell, 0);
    }
    return NULL;
}

static gboolean deliver(gpointer data)
{
    Runner *runner = data;
    for (Task *task; (task = g_async_queue_try_pop(runner->finished));) {
        if (!task->abandoned)
            task->done(task);
        g_ptr_array_remove(runner->tasks, task);
        g_clear_object(&task->cancellable);
        g_clear_error(&task->error);
        task->free(task);
    }
    return G_SOURCE_CONTINUE;
}

Runner *runner_new(const char *name, const char *conninfo, const Config *config)
{
    Runner *runner = g_new0(Runner, 1);
    runner->hospital = hospital_new(conninfo);
    hospital_surroundings(runner->hospital)->config = config;
    runner->waiting = g_async_queue_new();
    runner->finished = g_async_queue_new();
    runner->tasks = g_ptr_array_new();
    runner->bell = alarm_new(deliver, runner);
    runner->thread = g_thread_new(name, work, runner);
    return runner;
}

void runner_free(Runner *runner)
{
    for (guint i = 0; i < runner->tasks->len; i++)
        runner_abandon(runner->tasks->pdata[i]);
    g_async_queue_push(runner->waiting, &runner->stop);
    g_thread_join(runner->thread);
    deliver(runner);
    g_source_destroy(runner->bell);
    g_source_unref(runner->bell);
    g_ptr_array_unref(runner->tasks);
    g_async_queue_unref(runner->finished);
    g_async_queue_unref(runner->waiting);
    hospital_free(runner->hospital);
    g_free(runner);
}

void runner_start(Runner *runner, Task *task)
{
    task->cancellable = g_cancellable_new();
    g_ptr_array_add(runner->tasks, task);
    g_async_queue_push(runner->waiting, task);
}

void runner_abandon(Task *task)
{
    task->abandoned = true;
    g_cancellable_cancel(task->cancellable);
}

static gboolean ring(GSource *source, GSourceFunc callback, gpointer data)
{
    g_source_set_ready_time(source, -1);
    return callback(data);
}

GSource *alarm_new(GSourceFunc callback, gpointer data)
{
    static GSourceFuncs functions = {.dispatch = ring};
    GSource *source = g_source_new(&functions, sizeof(GSource));
    g_source_set_callback(source, callback, data, NULL);
    g_source_attach(source, NULL);
    return source;
}
