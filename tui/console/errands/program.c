/* Runs a [command NAME] of the config on the selection. */
#include "errand.h"

#include "program_words.h"
#include "ward/io/hook/process.h"
#include "ward/report/encode.h"

enum { MOST_OUTPUT = 1024 * 1024 };

typedef struct {
    Task task;
    Console *console;
    const IniSection *program;
    GStrv argv;
    GStrv environment; /* "NAME=value" to add */
    GBytes *input;
    Outcome *outcome;
} Launch;

static bool run_unseen(Task *task, Hospital *hospital G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    Launch *self = (Launch *)task;
    const Process process = {.argv = (const char *const *)self->argv,
                             .environment = (const char *const *)self->environment,
                             .input = self->input,
                             .timeout = ini_integer(self->program, "timeout", NONE),
                             .max_size = MOST_OUTPUT};
    self->outcome = process_run(&process, task->cancellable);
    return true;
}

static void report(Task *task)
{
    const Launch *self = (Launch *)task;
    Console *console = self->console;
    const char *name = self->program->label;
    console->applying -= !ini_integer(self->program, "read_only", false);
    feeds_want_all(console);
    if (self->outcome->kind != OUTCOME_OK) {
        console_say(console, TONE_BAD, "%s: %s", name, self->outcome->reason);
        return;
    }
    g_autofree char *text = g_strchomp(text_escape_bytes(self->outcome->body, TEXT_MULTI_LINE));
    /* A page must not slide under a question, whose answer applies to the view on top. */
    if (!strchr(text, '\n') || console->prompt || console->dialog || console->flow) {
        console_say(console, TONE_GOOD, "%s: %s", name, *text ? text : "done");
        return;
    }
    g_autoptr(Page) page = page_new();
    page_put(page, STYLE_TEXT, text);
    g_clear_pointer(&console->message, g_free);
    view_open_page(stack_top(console), name, page);
}

static void free_launch(Task *task)
{
    Launch *self = (Launch *)task;
    g_strfreev(self->argv);
    g_strfreev(self->environment);
    g_bytes_unref(self->input);
    g_clear_pointer(&self->outcome, outcome_free);
    g_free(self);
}

static void run_on_terminal(const Launch *self)
{
    g_auto(GStrv) environment = g_get_environ();
    for (GStrv pair = self->environment; *pair; pair++) {
        g_auto(GStrv) parts = g_strsplit(*pair, "=", 2);
        environment = g_environ_setenv(environment, parts[0], parts[1], TRUE);
    }
    g_autoptr(GError) error = NULL;
    int status = 0;
    console_lend_terminal(true);
    const bool ran = g_spawn_sync(NULL, self->argv, environment,
                                  G_SPAWN_SEARCH_PATH | G_SPAWN_CHILD_INHERITS_STDIN, NULL, NULL,
                                  NULL, NULL, &status, &error) &&
                     g_spawn_check_wait_status(status, &error);
    console_lend_terminal(false);
    console_say(self->console, ran ? TONE_GOOD : TONE_BAD, "%s: %s", self->program->label,
                ran ? "done" : error->message);
    feeds_want_all(self->console);
}

static void launch(Console *console, int answer G_GNUC_UNUSED)
{
    Launch *self = (Launch *)g_steal_pointer(&console->launch);
    if (ini_integer(self->program, "terminal", false)) {
        run_on_terminal(self);
        free_launch(&self->task);
        return;
    }
    console->applying += !ini_integer(self->program, "read_only", false);
    console_say(console, TONE_QUIET, "%s: working", self->program->label);
    runner_start(console->program_runner, &self->task);
}

/* So that a `ward` that the program runs reaches this hospital, and not the config's usual one. */
static GStrv environment_of(const Config *config)
{
    const char *const pairs[][2] = {{"WARD_CONFIG", config->path},
                                    {"WARD_CONTEXT", config->context},
                                    {"WARD_DATABASE", config->database}};
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        g_autofree char *pair = g_strconcat(pairs[i][0], "=", pairs[i][1], NULL);
        if (pairs[i][1])
            g_strv_builder_add(builder, pair);
    }
    return g_strv_builder_end(builder);
}

static GBytes *lines_of(const json_t *rows)
{
    GString *lines = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        g_autofree char *line = encode_json(json_array_get(rows, i));
        g_string_append_printf(lines, "%s\n", line);
    }
    return g_string_free_to_bytes(lines);
}

static void ask_first(Console *console, const Launch *self, const json_t *rows)
{
    g_autofree char *count = text_plural((int64_t)json_array_size(rows), "row", "rows");
    g_autofree char *question = g_strdup_printf("Run %s on %s?", self->program->label, count);
    g_autofree char *line = g_strjoinv(" ", self->argv);
    g_autoptr(Page) page = page_new();
    page_put(page, STYLE_TEXT, line);
    Dialog *dialog = dialog_new(DIALOG_CONFIRM, self->program->label, STYLE_STRONG, question);
    dialog_set_page(dialog, page);
    console_show(console, dialog, launch);
}

static void prepare(Console *console, const Selected *selected, const IniSection *program)
{
    g_autoptr(GError) error = NULL;
    GStrv argv = program_words(program, selected->rows, &error);
    if (!argv) {
        console_say(console, TONE_BAD, "%s was not run: %s", program->label, error->message);
        return;
    }
    Launch *self = g_new(Launch, 1);
    *self = (Launch){.task = {.work = run_unseen, .done = report, .free = free_launch},
                     .console = console,
                     .program = program,
                     .argv = argv,
                     .environment = environment_of(&console->config),
                     .input = lines_of(selected->rows)};
    program_forget(console);
    console->launch = &self->task;
    if (ini_integer(program, "confirm", false))
        ask_first(console, self, selected->rows);
    else
        launch(console, DIALOG_ACCEPTED);
}

bool program_is_allowed(const Console *console, const IniSection *program)
{
    return !console->config.read_only || ini_integer(program, "read_only", false);
}

void program_start(Console *console, const IniSection *program)
{
    if (program_is_allowed(console, program))
        errand_start(console, prepare, program, true);
    else
        console_say(console, TONE_BAD,
                    "%s may make a change, and ward is read-only\n"
                    "hint: if it only looks, add read_only = yes under [command %s]",
                    program->label, program->label);
}

void program_forget(Console *console)
{
    g_clear_pointer(&console->launch, free_launch);
}
