#include "rehearsal.h"

#include "ward/app/private/server.h"
#include "ward/app/signals.h"
#include "ward/console/console.h"
#include "ward/demo/demo.h"
#include "ward/io/log.h"

#include <unistd.h>

static bool check_arguments(const Arguments *arguments, GError **error)
{
    const ConfigOverrides *given = &arguments->overrides;
    if (arguments->words[1] || given->database || given->brokers || given->topics || given->path ||
        given->context || given->properties[0] || given->property_files[0] || given->read_only)
        return error_set(error, ERROR_USAGE,
                         "the demo brings its own database, brokers and config\n"
                         "hint: run `ward demo` alone, or leave out `demo` to use yours");
    return true;
}

/* Nothing of a real hospital may reach the demo, and what the console saves goes with it. */
static void isolate(const char *directory)
{
    g_auto(GStrv) names = g_listenv();
    for (guint i = 0; names[i]; i++) {
        if (g_str_has_prefix(names[i], "PG") || g_str_has_prefix(names[i], "WARD_"))
            g_unsetenv(names[i]);
    }
    g_setenv("XDG_STATE_HOME", directory, true);
}

static char *hint(G_GNUC_UNUSED ConsoleApp *app, Hospital *hospital)
{
    return demo_hint(hospital);
}

bool rehearsal_run(const Arguments *arguments, Sink *sink, GError **error)
{
    if (!check_arguments(arguments, error))
        return false;
    g_autofree char *directory = g_dir_make_tmp("ward-demo-XXXXXX", error);
    if (!directory)
        return false;
    isolate(directory);
    GCancellable *stopping = signals_watch();
    g_autoptr(Server) server =
        server_open(directory, DEMO_LOGIN, SERVER_THROWAWAY, stopping, error);
    g_autofree char *log = g_build_filename(directory, "worker.log", NULL);
    if (!server || !log_to_file(log, error))
        return false;
    sink_say(sink, TONE_QUIET, "starting a throwaway database, a broker and a simulated shop");
    g_autoptr(Demo) demo = demo_new(directory, server_address(server), error);
    if (!demo || !server_wait(server, stopping, error) || !demo_begin(demo, stopping, error))
        return false;
    if (arguments->json || !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return demo_play(demo, sink, stopping, error);
    ConsoleOptions options = {
        .config = demo_config(demo), .conninfo = server_conninfo(server), .hint = hint};
    return console_run(&options, error);
}
