#include "ward/app/signals.h"

#include <glib-unix.h>
#include <signal.h>
#include <unistd.h>

/* Set once, before the thread starts. */
static GMainContext *context;
static GCancellable *stopping;

static gboolean on_stop(G_GNUC_UNUSED gpointer data)
{
    g_cancellable_cancel(stopping);
    return G_SOURCE_CONTINUE;
}

static gboolean on_interrupt(G_GNUC_UNUSED gpointer data)
{
    g_cancellable_cancel(stopping);
    /* With its last source gone, GLib gives the signal its default action back. */
    return G_SOURCE_REMOVE;
}

static gboolean on_input(int fd, G_GNUC_UNUSED GIOCondition condition, G_GNUC_UNUSED gpointer data)
{
    char ignored[64];
    if (read(fd, ignored, sizeof ignored) > 0)
        return G_SOURCE_CONTINUE;
    g_cancellable_cancel(stopping);
    return G_SOURCE_REMOVE;
}

static void attach(GSource *source, GSourceFunc callback)
{
    g_source_set_callback(source, callback, NULL, NULL);
    g_source_attach(source, context);
    g_source_unref(source);
}

static gpointer watch(G_GNUC_UNUSED gpointer data)
{
    for (;;)
        g_main_context_iteration(context, true);
    return NULL;
}

GCancellable *signals_watch(void)
{
    context = g_main_context_new();
    stopping = g_cancellable_new();
    attach(g_unix_signal_source_new(SIGINT), on_interrupt);
    attach(g_unix_signal_source_new(SIGTERM), on_stop);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* as under nohup */
        attach(g_unix_signal_source_new(SIGHUP), on_stop);
    g_thread_unref(g_thread_new("signals", watch, NULL));
    return stopping;
}

void signals_watch_input(void)
{
    attach(g_unix_fd_source_new(STDIN_FILENO, G_IO_IN | G_IO_HUP), G_SOURCE_FUNC(on_input));
}
