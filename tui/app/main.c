#include "attended.h"
#include "rehearsal.h"
#include "ward/app/doctor/doctor.h"
#include "ward/app/private/keeper.h"
#include "ward/app/private/private.h"
#include "ward/app/reference/reference.h"
#include "ward/app/shell.h"
#include "ward/app/signals.h"
#include "ward/commands/call.h"
#include "ward/commands/dispatch.h"
#include "ward/core/text.h"
#include "ward/io/log.h"
#include "ward/worker/worker.h"

#include <locale.h>
#include <signal.h>
#include <unistd.h>

typedef enum { STATUS_DONE, STATUS_FAILED, STATUS_USAGE } Status;

static bool run_worker(const App *app, const Call *call, GError **error)
{
    if (call_flag(call, "verbose"))
        log_set_level(LEVEL_DEBUG);
    if (call_flag(call, "attached"))
        signals_watch_input();
    WorkerOptions options = {.config = app->config,
                             .conninfo = app->conninfo,
                             .once = call_flag(call, "once"),
                             .owns_process = true,
                             .stopping = app->stopping};
    return worker_run(&options, error);
}

static bool carry_out(const App *app, Call *call, bool has_database, GError **error)
{
    if (!call)
        return attended_run(app, error);
    switch (call->command->runner) {
    case RUNS_WORKER:
        return run_worker(app, call, error);
    case RUNS_DOCTOR:
        return doctor_run(app->config, has_database, app->conninfo, app->sink, app->stopping,
                          error);
    default:
        return shell_run(app, call, error);
    }
}

/* call is NULL for the console. */
static bool start(App *app, Call *call, GError **error)
{
    if (call) {
        call->config = app->config;
        call->sink = app->sink;
        call->cancellable = app->stopping;
        call->has_input = true;
        if (!dispatch_check(call, error))
            return false;
    }
    const Config *config = app->config;
    CommandRunner runner = call ? call->command->runner : RUNS_HERE;
    if (runner == RUNS_REFERENCE)
        return reference_run(call, error);
    if (config->has_database || (runner == RUNS_DOCTOR && !private_exists(config)))
        return carry_out(app, call, config->has_database, error);
    bool copies = runner == RUNS_WORKER || (!call && !config->read_only);
    if (!call && config->clusters->len > 0 && !(isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)))
        return error_set(error, ERROR_USAGE,
                         "the console needs a terminal\nhint: `ward worker` runs without one");
    g_autoptr(Server) server = private_open(app, copies, error);
    if (!server)
        return false;
    app->conninfo = server_conninfo(server);
    return carry_out(app, call, true, error);
}

static SinkFormat format_for(const Arguments *arguments, const Call *call)
{
    const char *format = call ? call_text(call, "format") : NULL;
    if (g_strcmp0(format, "csv") == 0)
        return FORMAT_CSV;
    return arguments->json || g_strcmp0(format, "jsonl") == 0 ? FORMAT_JSON : FORMAT_TEXT;
}

/* A reader that has seen enough, as `head` does, is no failure. */
static bool finish_output(Sink *sink, bool done, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (sink_flush(sink, &failure))
        return done;
    if (*error && !error_is(*error, ERROR_CANCELLED))
        return false;
    g_clear_error(error);
    if (error_is(failure, ERROR_CANCELLED))
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

static bool run_demo(const Arguments *arguments, GError **error)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    CellContext cells = {g_get_real_time(), zone, g_get_charset(NULL)};
    g_autoptr(Sink) sink = sink_new(format_for(arguments, NULL), stdout, &cells);
    return finish_output(sink, rehearsal_run(arguments, sink, error), error);
}

static bool run_command(const Arguments *arguments, GError **error)
{
    g_autoptr(Call) call = arguments->words[0] ? call_parse(arguments->words, error) : NULL;
    if (arguments->words[0] && !call)
        return false;
    if (call && call->command->runner == RUNS_DEMO)
        return run_demo(arguments, error);
    ConfigOverrides overrides = arguments->overrides;
    overrides.listen = call ? call_text(call, "listen") : NULL;
    g_autoptr(Config) config = config_load(&overrides, error);
    if (!config)
        return false;
    for (guint i = 0; i < config->secrets->len; i++)
        log_add_secret(g_ptr_array_index(config->secrets, i));
    CellContext cells = {g_get_real_time(), config->zone, g_get_charset(NULL)};
    g_autoptr(Sink) sink = sink_new(format_for(arguments, call), stdout, &cells);
    App app = {arguments, config, config->database, sink, signals_watch()};
    return finish_output(sink, start(&app, call, error), error);
}

static bool run(char **argv, GError **error)
{
    if (argv[0] && g_strcmp0(argv[1], KEEPER_ARGUMENT) == 0)
        return keeper_run((const char *const *)argv + 2, error);
    g_autoptr(Arguments) arguments = arguments_parse(argv, error);
    if (!arguments)
        return false;
    if (arguments->version)
        return puts("ward " WARD_VERSION) >= 0;
    bool help_first = g_strcmp0(arguments->words[0], "help") == 0;
    if (!help_first && !arguments->help)
        return run_command(arguments, error);
    g_autoptr(Sink) sink = sink_new(FORMAT_TEXT, stdout, &(CellContext){0});
    return finish_output(sink, shell_help(sink, arguments->words + help_first, error), error);
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    /* Only the character set: numbers and library messages stay the same everywhere. */
    (void)setlocale(LC_CTYPE, "");
    (void)signal(SIGPIPE, SIG_IGN);
    g_autoptr(GError) error = NULL;
    if (run(argv, &error))
        return STATUS_DONE;
    g_autofree char *safe = text_escape(error ? error->message : "failed", -1, TEXT_MULTI_LINE);
    (void)fprintf(stderr, "ward: %s\n", safe);
    return error_is(error, ERROR_USAGE) ? STATUS_USAGE : STATUS_FAILED;
}
