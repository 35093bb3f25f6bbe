#include "attended.h"

#include "ward/app/self.h"
#include "ward/console/console.h"
#include "ward/io/log.h"

/* So that a worker which cannot start is not started every second. */
#define RESTART_PAUSE (5 * G_TIME_SPAN_SECOND)
#define STOP_PATIENCE (10 * G_TIME_SPAN_SECOND)

struct ConsoleApp {
    const App *app;
    GSubprocess *worker;
    int64_t next_start;
};

static void add_option(GStrvBuilder *words, const char *name, const char *value)
{
    if (value)
        g_strv_builder_add_many(words, name, value, NULL);
}

/* The worker reads the same config and environment, and so finds a private hospital by itself. */
static GStrv worker_words(const ConfigOverrides *overrides)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "worker", "--attached", NULL);
    add_option(words, "--config", overrides->path);
    add_option(words, "--context", overrides->context);
    add_option(words, "--brokers", overrides->brokers);
    add_option(words, "--topics", overrides->topics);
    add_option(words, "--queues", overrides->queues);
    for (const char *const *file = overrides->property_files; *file; file++)
        add_option(words, "-F", *file);
    for (const char *const *property = overrides->properties; *property; property++)
        add_option(words, "-X", *property);
    return g_strv_builder_end(words);
}

static GSubprocess *start_worker(const ConfigOverrides *overrides, GError **error)
{
    g_autofree char *log = self_state_path("worker.log");
    g_autoptr(GSubprocessLauncher) launcher =
        self_launcher(log, G_SUBPROCESS_FLAGS_STDIN_PIPE, error);
    if (!launcher)
        return NULL;
    if (overrides->database)
        g_subprocess_launcher_setenv(launcher, "WARD_DATABASE", overrides->database, true);
    /* An address may hold a password, which `ps` must not show. */
    for (guint i = 0; overrides->kinds[i]; i++) {
        g_autofree char *variable = config_variable(overrides->kinds[i]);
        if (overrides->addresses[i])
            g_subprocess_launcher_setenv(launcher, variable, overrides->addresses[i], true);
    }
    g_auto(GStrv) words = worker_words(overrides);
    return self_spawn(launcher, (const char *const *)words, error);
}

static bool has_worker(ConsoleApp *console)
{
    return console->worker && g_subprocess_get_identifier(console->worker);
}

static void need_worker(ConsoleApp *console)
{
    if (has_worker(console) || g_get_monotonic_time() < console->next_start)
        return;
    console->next_start = g_get_monotonic_time() + RESTART_PAUSE;
    g_clear_object(&console->worker);
    g_autoptr(GError) error = NULL;
    console->worker = start_worker(&console->app->arguments->overrides, &error);
    if (error)
        log_error("cannot start a worker", LOG_TEXT("error", error->message));
}

/* One that is slow to finish its chunk is left to do so. */
static void stop_worker(ConsoleApp *console)
{
    if (!console->worker)
        return;
    g_output_stream_close(g_subprocess_get_stdin_pipe(console->worker), NULL, NULL);
    int64_t deadline = g_get_monotonic_time() + STOP_PATIENCE;
    while (has_worker(console) && g_get_monotonic_time() < deadline)
        g_usleep(10 * G_TIME_SPAN_MILLISECOND);
    g_clear_object(&console->worker);
}

bool attended_run(const App *app, GError **error)
{
    ConsoleApp console = {.app = app};
    const bool has_work = app->config->clusters->len > 0 || app->config->tables->len > 0;
    ConsoleOptions options = {.config = app->config,
                              .conninfo = app->conninfo,
                              .app = &console,
                              .need_worker = has_work ? need_worker : NULL,
                              .has_worker = has_worker};
    bool done = console_run(&options, error);
    stop_worker(&console);
    return done;
}
