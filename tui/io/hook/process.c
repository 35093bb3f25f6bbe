#include "ward/io/hook/process.h"

#include "ward/core/text.h"

#include <errno.h>
#include <fcntl.h>
#include <gio/gfiledescriptorbased.h>
#include <glib-unix.h>
#include <signal.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>

enum { EXIT_ABSENT = 3, CHUNK = 64 * 1024, MAX_COMPLAINT = 2048 };

typedef struct {
    GString *text;
    gsize limit;
    ProcessReader *reader; /* or NULL; takes the text and leaves it empty */
    bool overflowed;       /* or the reader wants no more */
    bool closed;
} Output;

typedef struct {
    GMainContext *context;
    int input_fd; /* -1 once closed */
    const char *input;
    gsize input_left;
    Output out;
    Output err;
    bool exited;
    bool stopped; /* by the timeout or the cancellable */
} Run;

/* A session of its own: one group to kill, and no terminal to draw over the console on. */
static void detach(G_GNUC_UNUSED gpointer data)
{
    setsid();
}

static GSubprocessLauncher *launcher_new(const Process *process)
{
    GSubprocessLauncher *launcher =
        g_subprocess_launcher_new(G_SUBPROCESS_FLAGS_STDOUT_PIPE | G_SUBPROCESS_FLAGS_STDERR_PIPE);
    g_subprocess_launcher_set_child_setup(launcher, detach, NULL, NULL);
    /* WARD_DATABASE may hold a password. */
    g_auto(GStrv) inherited = g_listenv();
    for (char **name = inherited; *name; name++) {
        if (g_str_has_prefix(*name, "WARD_"))
            g_subprocess_launcher_unsetenv(launcher, *name);
    }
    for (const char *const *entry = process->environment; entry && *entry; entry++) {
        g_auto(GStrv) pair = g_strsplit(*entry, "=", 2);
        g_subprocess_launcher_setenv(launcher, pair[0], pair[1], true);
    }
    return launcher;
}

static gboolean on_writable(int fd, G_GNUC_UNUSED GIOCondition condition, gpointer data)
{
    Run *run = data;
    ssize_t written = run->input_left ? write(fd, run->input, MIN(run->input_left, CHUNK)) : 0;
    if (written > 0) {
        run->input += written;
        run->input_left -= (gsize)written;
    }
    if (run->input_left > 0)
        return G_SOURCE_CONTINUE;
    close(fd);
    run->input_fd = -1;
    return G_SOURCE_REMOVE;
}

static gboolean on_readable(int fd, G_GNUC_UNUSED GIOCondition condition, gpointer data)
{
    Output *output = data;
    char buffer[CHUNK];
    ssize_t count = read(fd, buffer, sizeof buffer);
    if (count > 0) {
        gsize room = output->limit - output->text->len;
        output->overflowed = output->overflowed || (gsize)count > room;
        g_string_append_len(output->text, buffer, (gssize)MIN((gsize)count, room));
    }
    output->closed = count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN);
    return !output->closed;
}

static gboolean on_stop(gpointer data)
{
    ((Run *)data)->stopped = true;
    return G_SOURCE_REMOVE;
}

static gboolean on_cancel(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, gpointer data)
{
    return on_stop(data);
}

static void on_exit_status(GObject *child, GAsyncResult *result, gpointer data)
{
    g_subprocess_wait_finish(G_SUBPROCESS(child), result, NULL);
    ((Run *)data)->exited = true;
}

static void attach(const Run *run, GSource *source, GSourceFunc callback, gpointer data)
{
    g_source_set_callback(source, callback, data, NULL);
    g_source_attach(source, run->context);
    g_source_unref(source);
}

static void collect(const Run *run, GInputStream *stream, Output *output)
{
    int fd = g_file_descriptor_based_get_fd(G_FILE_DESCRIPTOR_BASED(stream));
    attach(run, g_unix_fd_source_new(fd, G_IO_IN), G_SOURCE_FUNC(on_readable), output);
}

static void feed_reader(Output *output, GSource *timer, Duration timeout)
{
    if (!output->reader || output->text->len == 0)
        return;
    output->overflowed =
        !output->reader->take(output->reader, (Span){output->text->str, output->text->len});
    g_string_truncate(output->text, 0);
    if (!g_source_is_destroyed(timer))
        g_source_set_ready_time(timer, g_get_monotonic_time() + timeout);
}

/* False if the child had to be killed. */
static bool supervise(Run *run, GSubprocess *child, Duration timeout, GCancellable *cancellable)
{
    const char *pid = g_subprocess_get_identifier(child); /* NULL if it has ended already */
    pid_t group = pid ? (pid_t)g_ascii_strtoll(pid, NULL, 10) : 0;

    g_autoptr(GMainContext) context = g_main_context_new();
    run->context = context;
    g_main_context_push_thread_default(context);
    g_subprocess_wait_async(child, NULL, on_exit_status, run);
    attach(run, g_unix_fd_source_new(run->input_fd, G_IO_OUT), G_SOURCE_FUNC(on_writable), run);
    collect(run, g_subprocess_get_stdout_pipe(child), &run->out);
    collect(run, g_subprocess_get_stderr_pipe(child), &run->err);
    g_autoptr(GSource) timer =
        g_timeout_source_new((guint)MIN(timeout / G_TIME_SPAN_MILLISECOND, G_MAXINT));
    attach(run, g_source_ref(timer), on_stop, run);
    /* Not GLib's source for a cancellable, which leaks if it goes while another thread cancels. */
    const int cancelled = g_cancellable_get_fd(cancellable);
    if (cancelled >= 0)
        attach(run, g_unix_fd_source_new(cancelled, G_IO_IN), G_SOURCE_FUNC(on_cancel), run);

    bool finished = false;
    while (!finished && !run->stopped && !run->out.overflowed) {
        g_main_context_iteration(context, true);
        feed_reader(&run->out, timer, timeout);
        finished = run->exited && run->out.closed && run->err.closed && !run->out.overflowed;
    }
    if (!finished && group > 1)
        kill(-group, SIGKILL);
    while (!run->exited)
        g_main_context_iteration(context, true);
    g_main_context_pop_thread_default(context);
    if (cancelled >= 0)
        g_cancellable_release_fd(cancellable);
    return finished;
}

static Outcome *outcome_of_exit(const char *program, GSubprocess *child, const Run *run)
{
    if (g_subprocess_get_if_signaled(child))
        return outcome_new(OUTCOME_UNKNOWN, "%s was killed by signal %d", program,
                           g_subprocess_get_term_sig(child));
    int status = g_subprocess_get_exit_status(child);
    if (status == 0) {
        Outcome *outcome = outcome_new(OUTCOME_OK, "%s succeeded", program);
        outcome->body = g_bytes_new(run->out.text->str, run->out.text->len);
        return outcome;
    }
    OutcomeKind kind = OUTCOME_REFUSED;
    if (status == EXIT_ABSENT)
        kind = OUTCOME_ABSENT;
    else if (status == EX_TEMPFAIL)
        kind = OUTCOME_RETRY;
    return outcome_new(kind, "%s exited with status %d%s%s", program, status,
                       run->err.text->len ? ": " : "", run->err.text->str);
}

static Outcome *outcome_of_kill(const Process *process, const Run *run, GCancellable *cancellable)
{
    const char *program = process->argv[0];
    if (run->out.overflowed) {
        g_autofree char *limit = text_size(process->max_size);
        return outcome_new(OUTCOME_UNKNOWN, "%s was stopped: it wrote over %s", program, limit);
    }
    if (g_cancellable_is_cancelled(cancellable))
        return outcome_new(OUTCOME_UNKNOWN, "%s was stopped: cancelled", program);
    return outcome_new(OUTCOME_UNKNOWN, "%s was stopped: timed out after %g s", program,
                       (double)process->timeout / G_TIME_SPAN_SECOND);
}

Outcome *process_run(const Process *process, GCancellable *cancellable)
{
    g_autoptr(GError) error = NULL;
    int input[2];
    if (g_cancellable_set_error_if_cancelled(cancellable, &error) ||
        !g_unix_open_pipe(input, FD_CLOEXEC, &error))
        return outcome_new(OUTCOME_UNDELIVERED, "not run: %s", error->message);
    g_unix_set_fd_nonblocking(input[1], true, NULL);
    /* The launcher keeps the reading end open, so a child that ignores it causes no SIGPIPE. */
    g_autoptr(GSubprocessLauncher) launcher = launcher_new(process);
    if (process->file)
        close(input[0]);
    g_subprocess_launcher_take_stdin_fd(
        launcher, process->file ? fcntl(fileno(process->file), F_DUPFD_CLOEXEC, 0) : input[0]);
    g_autoptr(GSubprocess) child = g_subprocess_launcher_spawnv(launcher, process->argv, &error);
    if (!child) {
        close(input[1]);
        return outcome_new(OUTCOME_UNDELIVERED, "not run: %s", error->message);
    }

    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GString) err = g_string_new(NULL);
    Run run = {.input_fd = input[1],
               .out = {.text = out,
                       .limit = process->reader ? CHUNK : process->max_size,
                       .reader = process->reader},
               .err = {.text = err, .limit = MAX_COMPLAINT}};
    run.input = process->input ? g_bytes_get_data(process->input, &run.input_left) : NULL;
    bool finished = supervise(&run, child, process->timeout, cancellable);
    if (run.input_fd >= 0)
        close(run.input_fd);
    if (process->complaint)
        g_string_assign(process->complaint, err->str);
    return finished ? outcome_of_exit(process->argv[0], child, &run)
                    : outcome_of_kill(process, &run, cancellable);
}
