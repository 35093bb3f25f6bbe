#include "ward/console/lane.h"

#include "ward/console/alarm.h"

struct Lane {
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
    Lane *lane = data;
    for (Task *task; (task = g_async_queue_pop(lane->waiting)) != &lane->stop;) {
        const int64_t start = g_get_monotonic_time();
        if (g_cancellable_is_cancelled(task->cancellable)) {
            error_set(&task->error, ERROR_CANCELLED, "cancelled");
        } else {
            hospital_set_cancellable(lane->hospital, task->cancellable);
            if (!task->work(task, lane->hospital, &task->error) && !task->error)
                error_set(&task->error, ERROR_CANCELLED, "stopped before the end");
            hospital_set_cancellable(lane->hospital, NULL);
        }
        task->took = g_get_monotonic_time() - start;
        g_async_queue_push(lane->finished, task);
        g_source_set_ready_time(lane->bell, 0);
    }
    return NULL;
}

static gboolean deliver(gpointer data)
{
    Lane *lane = data;
    for (Task *task; (task = g_async_queue_try_pop(lane->finished));) {
        if (!task->abandoned)
            task->done(task);
        g_ptr_array_remove(lane->tasks, task);
        g_clear_object(&task->cancellable);
        g_clear_error(&task->error);
        task->free(task);
    }
    return G_SOURCE_CONTINUE;
}

Lane *lane_new(const char *name, const char *conninfo)
{
    Lane *lane = g_new0(Lane, 1);
    lane->hospital = hospital_new(conninfo);
    lane->waiting = g_async_queue_new();
    lane->finished = g_async_queue_new();
    lane->tasks = g_ptr_array_new();
    lane->bell = alarm_new(deliver, lane);
    lane->thread = g_thread_new(name, work, lane);
    return lane;
}

void lane_free(Lane *lane)
{
    for (guint i = 0; i < lane->tasks->len; i++)
        lane_abandon(lane->tasks->pdata[i]);
    g_async_queue_push(lane->waiting, &lane->stop);
    g_thread_join(lane->thread);
    deliver(lane);
    g_source_destroy(lane->bell);
    g_source_unref(lane->bell);
    g_ptr_array_unref(lane->tasks);
    g_async_queue_unref(lane->finished);
    g_async_queue_unref(lane->waiting);
    hospital_free(lane->hospital);
    g_free(lane);
}

void lane_start(Lane *lane, Task *task)
{
    task->cancellable = g_cancellable_new();
    g_ptr_array_add(lane->tasks, task);
    g_async_queue_push(lane->waiting, task);
}

void lane_abandon(Task *task)
{
    task->abandoned = true;
    g_cancellable_cancel(task->cancellable);
}
