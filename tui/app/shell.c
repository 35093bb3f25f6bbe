#include "ward/app/shell.h"

#include "ward/commands/call.h"
#include "ward/commands/dispatch.h"
#include "ward/commands/help.h"
#include "ward/commands/table.h"
#include "ward/commands/triage/editor.h"
#include "ward/core/text.h"

#include <gio/gunixinputstream.h>
#include <malloc.h>
#include <unistd.h>

enum { OWN_MAPPING_BYTES = 256 * 1024 };

static bool is_interactive(void)
{
    return isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
}

static bool ask(const App *app, const char *question)
{
    g_autofree char *safe = text_escape(question, -1, TEXT_ONE_LINE);
    (void)fprintf(stderr, "%s [y/N] ", safe);
    g_autoptr(GInputStream) input = g_unix_input_stream_new(STDIN_FILENO, false);
    char answer[4096] = ""; /* a terminal's longest line, so that none is left for the shell */
    if (g_input_stream_read(input, answer, sizeof answer - 1, app->stopping, NULL) <= 0)
        (void)fputc('\n', stderr);
    g_strstrip(answer);
    return g_ascii_strcasecmp(answer, "y") == 0 || g_ascii_strcasecmp(answer, "yes") == 0;
}

bool shell_confirm(const App *app, const char *question, GError **error)
{
    if (app->arguments->yes)
        return true;
    if (is_interactive())
        return ask(app, question) || error_set(error, ERROR_CANCELLED, "nothing was changed");
    sink_say(app->sink, TONE_PLAIN, "%s", question);
    return error_set(error, ERROR_REFUSED,
                     "nothing was changed: there is no terminal to ask on\nhint: add --yes");
}

static void say_lines(Sink *sink, const Rows *lines)
{
    for (guint i = 0; i < lines->len; i++)
        sink_say(sink, line_at(lines, i)->tone, "%s", line_at(lines, i)->text);
}

/* The warnings stand next to the question, where a long preview cannot scroll them away. */
static void show_preview(Sink *sink, const Preview *preview)
{
    say_lines(sink, preview->lines);
    say_lines(sink, preview->warnings);
    for (guint i = 0; i < preview->offers->len; i++) {
        const Offer *offer = offer_at(preview->offers, i);
        sink_say(sink, TONE_QUIET, "add --%s%s%s to %s", offer->option, offer->value ? " " : "",
                 offer->value ? offer->value : "", offer->label);
    }
}

static bool change(const App *app, Call *call, GError **error)
{
    g_autoptr(Preview) preview = dispatch_preview(call, error);
    if (!preview)
        return false;
    show_preview(call->sink, preview);
    if (!preview->question || call_flag(call, "dry-run"))
        return true;
    return shell_confirm(app, preview->question, error) && dispatch_apply(call, preview, error);
}

static void keep_draft(Sink *sink, GBytes *draft)
{
    g_autoptr(GFileIOStream) stream = NULL;
    g_autoptr(GFile) file = g_file_new_tmp("ward-draft-XXXXXX", &stream, NULL);
    if (file && g_output_stream_write_all(g_io_stream_get_output_stream(G_IO_STREAM(stream)),
                                          g_bytes_get_data(draft, NULL), g_bytes_get_size(draft),
                                          NULL, NULL, NULL))
        sink_say(sink, TONE_WARN, "your draft is kept in %s, for --file", g_file_peek_path(file));
}

/* What was typed is lost only when the person says no to it. */
static bool draft_and_change(const App *app, Call *call, GError **error)
{
    g_autoptr(GBytes) original = dispatch_draft(call, error);
    g_autoptr(GBytes) draft = original ? editor_run(original, error) : NULL;
    while (draft) {
        call_set_file(call, "file", draft);
        if (change(app, call, error))
            return true;
        if (!error_is(*error, ERROR_INVALID) || !is_interactive())
            break;
        sink_say(app->sink, TONE_BAD, "%s", (*error)->message);
        g_clear_error(error);
        if (!ask(app, "Edit it again?"))
            return error_set(error, ERROR_CANCELLED, "nothing was changed");
        g_autoptr(GBytes) previous = draft;
        draft = editor_run(previous, error);
    }
    if (draft && !error_is(*error, ERROR_CANCELLED) && g_bytes_get_size(draft) > 0 &&
        !g_bytes_equal(draft, original))
        keep_draft(app->sink, draft);
    return false;
}

static bool run_call(const App *app, Call *call, GError **error)
{
    if (call_wants_draft(call))
        return draft_and_change(app, call, error);
    return call->command->preview ? change(app, call, error) : dispatch_run(call, error);
}

bool shell_run(const App *app, Call *call, GError **error)
{
    /* Or malloc would learn to keep freed blocks of up to 32 MB, and a command's peak would double.
     */
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
    g_autoptr(Hospital) hospital = hospital_new(app->conninfo);
    call->hospital = hospital;
    bool done = run_call(app, call, error);
    call->hospital = NULL;
    return done;
}

static void add_overview(Rows *lines)
{
    lines_add(lines, TONE_HEADING, "Usage: ward [COMMAND] [OPTION...]");
    lines_add(lines, TONE_PLAIN,
              "\nward keeps failed messages in PostgreSQL, to be triaged, approved and replayed.\n"
              "With no command it opens the console.\n");
    lines_add(lines, TONE_HEADING, "Commands");
    help_add_commands(lines, "");
    lines_add(lines, TONE_HEADING, "\nOptions, before or after the command");
    for (const Option *option = arguments_options(); option->name; option++)
        help_add_option(lines, option);
    lines_add(lines, TONE_PLAIN,
              "\n`ward help COMMAND` has a command's own options.\n"
              "Exit status: 0 done, 1 failed or refused, 2 wrong usage.");
}

bool shell_help(Sink *sink, const char *const *words, GError **error)
{
    g_autoptr(Rows) lines = rows_new();
    const Command *command = commands_match(words, NULL);
    g_autofree char *group = words[0] ? g_strconcat(words[0], " ", NULL) : NULL;
    if (command)
        help_add_command(lines, command);
    else if (!words[0])
        add_overview(lines);
    if (words[0] && !words[1])
        help_add_commands(lines, group);
    if (lines->len == 0)
        return commands_match(words, error) != NULL;
    sink_page(sink, NULL, lines);
    return true;
}
