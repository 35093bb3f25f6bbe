/* The loop: input, signals and a beat come in; loads and drawings go out. */
#include "ward/console/frame.h"

#include "screen/terminal.h"
#include "ward/commands/dispatch.h"

#include <glib-unix.h>
#include <locale.h>
#include <signal.h>
#include <unistd.h>

#define BEAT (700 * G_TIME_SPAN_MILLISECOND)
#define MESSAGE_LEAST (2 * G_TIME_SPAN_SECOND) /* before a key takes it away */
#define MESSAGE_MOST (15 * G_TIME_SPAN_SECOND) /* unless it is bad news */

enum { LEAST_WIDTH = 40, LEAST_HEIGHT = 10 };

void console_touch(Console *console, Duration within)
{
    console->next_draw = MIN(console->next_draw, g_get_monotonic_time() + within);
    g_source_set_ready_time(console->alarm, 0);
}

void console_say(Console *console, Tone tone, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_free(console->message);
    console->message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    console->message_tone = tone;
    console->message_time = g_get_monotonic_time();
    console_touch(console, 0);
}

Instant console_now(const Console *console)
{
    const Contact *contact = &console->contact;
    return contact->info ? contact->info->now + g_get_monotonic_time() - contact->heard
                         : g_get_real_time();
}

bool console_allows(const Console *console, const Command *command)
{
    return command && !command->shell_only &&
           dispatch_allows(command, console->contact.roles, console->config.read_only);
}

bool console_use_theme(Console *console, const char *name, GError **error)
{
    Theme theme;
    if (!theme_load(name, &theme, error))
        return false;
    const char *usable = theme_for_terminal(name, &theme, terminal_colours());
    const char *colour = console->config.colour;
    if (!theme_load(usable, &theme, error) ||
        (colour && !theme_colour_header(&theme, colour, terminal_colours(), error)))
        return false;
    if (!g_str_equal(usable, name) && terminal_colours())
        console_say(console, TONE_WARN, "theme %s needs 256 colours; this is %s", name, usable);
    terminal_use_theme(&theme);
    g_free(console->theme);
    console->theme = g_strdup(usable);
    return true;
}

void console_lend_terminal(bool lend)
{
    if (lend)
        terminal_lend();
    else
        terminal_reclaim();
}

/* Prompts and dialogs */

static void close_overlays(Console *console)
{
    field_words_forget(console);
    g_clear_pointer(&console->prompt, prompt_free);
    g_clear_pointer(&console->dialog, dialog_free);
}

void console_suggest(Console *console)
{
    if (!console->prompt || !console->prompt_use->complete)
        return;
    g_autofree char *before = prompt_before(console->prompt);
    field_words_want(console, before);
    GStrv fields = field_words(console, before);
    prompt_suggest(console->prompt,
                   fields ? fields : console->prompt_use->complete(console, before));
}

void console_ask(Console *console, const char *label, const char *about, const char *text,
                 const PromptUse *use)
{
    GPtrArray *history = g_hash_table_lookup(console->histories, label);
    if (!history) {
        history = g_ptr_array_new_with_free_func(g_free);
        g_hash_table_insert(console->histories, g_strdup(label), history);
    }
    close_overlays(console);
    g_clear_pointer(&console->message, g_free);
    console->prompt = prompt_new(label, about, text, history);
    console->prompt_use = use;
    console_suggest(console);
    console_touch(console, 0);
}

void console_show(Console *console, Dialog *dialog, DialogUse use)
{
    close_overlays(console);
    console->dialog = dialog;
    console->dialog_use = use;
    console_touch(console, 0);
}

Dialog *console_menu(Console *console, const char *title, const char *const *labels)
{
    g_strfreev(console->choices);
    console->choices = g_strdupv((GStrv)labels);
    Dialog *dialog = dialog_new(DIALOG_MENU, title, STYLE_TEXT, NULL);
    for (; *labels; labels++)
        dialog_add_choice(dialog, 0, *labels);
    return dialog;
}

static void prompt_input(Console *console, const Input *input)
{
    const PromptResult result = prompt_handle(console->prompt, input);
    if (result == PROMPT_EDITING) {
        console_suggest(console);
        return;
    }
    field_words_forget(console);
    /* Taken out first, because accepting may open the next prompt. */
    Prompt *prompt = g_steal_pointer(&console->prompt);
    g_autoptr(GError) error = NULL;
    if (result == PROMPT_DISMISSED) {
        flow_cancel(console);
    } else if (!console->prompt_use->accept(console, prompt_text(prompt), &error)) {
        prompt_object(prompt, error->message);
        console->prompt = prompt;
        return;
    }
    prompt_free(prompt);
}

static Request movement_of(const Console *console, const Input *input)
{
    if (input->kind == INPUT_WHEEL_UP || input->kind == INPUT_WHEEL_DOWN)
        return input->kind == INPUT_WHEEL_UP ? REQUEST_UP : REQUEST_DOWN;
    for (guint i = 0; i < console->keymap->len; i++) {
        const Binding *binding = keymap_at(console->keymap, i);
        if (binding->key == input->key && binding->request <= REQUEST_LAST)
            return binding->request;
    }
    return REQUEST_NONE;
}

static void dialog_input(Console *console, const Input *input)
{
    const int answer = dialog_handle(console->dialog, input, movement_of(console, input));
    if (answer == DIALOG_OPEN)
        return;
    if (answer == DIALOG_TYPED) {
        g_free(console->typed);
        console->typed = g_strstrip(g_strdup(dialog_typed(console->dialog)));
    }
    close_overlays(console);
    if (answer == DIALOG_DISMISSED)
        flow_cancel(console);
    else if (console->dialog_use)
        console->dialog_use(console, answer);
}

/* Input */

static void take_input(Console *console, Input input)
{
    if (g_get_monotonic_time() - console->message_time > MESSAGE_LEAST)
        g_clear_pointer(&console->message, g_free);
    const bool interrupts = input.key == PRESS_CONTROL('c');
    if (interrupts)
        input.key = PRESS_ESCAPE;

    if (input.key == PRESS_CONTROL('z')) {
        terminal_suspend();
    } else if (console->prompt) {
        prompt_input(console, &input);
    } else if (console->dialog) {
        dialog_input(console, &input);
    } else if (console->flow) {
        /* A key typed ahead must not answer a question that has not been seen. */
        if (input.key == PRESS_ESCAPE)
            flow_cancel(console);
    } else if (console->errand) {
        if (input.key == PRESS_ESCAPE)
            g_clear_pointer(&console->errand, runner_abandon);
    } else if (interrupts) {
        actions_quit(console);
    } else {
        actions_input(console, &input);
    }
}

static gboolean on_input(int fd G_GNUC_UNUSED, GIOCondition condition, gpointer data)
{
    Console *console = data;
    if (condition & (G_IO_HUP | G_IO_ERR))
        g_main_loop_quit(console->loop);
    for (Input input; g_main_loop_is_running(console->loop) && input_read(&input);)
        take_input(console, input);
    console_touch(console, 0);
    return G_SOURCE_CONTINUE;
}

static gboolean on_signal(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    Console *console = data;
    for (int number; (number = terminal_take_signal());) {
        if (number == SIGTSTP)
            terminal_suspend();
        else if (number == SIGWINCH || number == SIGCONT)
            terminal_reset();
        else
            g_main_loop_quit(console->loop);
    }
    console_touch(console, 0);
    return G_SOURCE_CONTINUE;
}

/* Drawing */

static void draw_all(Console *console)
{
    const Rect screen = terminal_area();
    Rect area = screen;
    canvas_clear(screen);
    console->caret = -1;
    if (screen.width < LEAST_WIDTH || screen.height < LEAST_HEIGHT) {
        canvas_notice(screen, "Too small for ward");
        return;
    }
    const bool shows_scope = header_draw_title(console, &area);
    header_draw_tabs(console, &area);
    if (!shows_scope)
        header_draw_scope(console, &area);
    const Rect last_line = rect_take_bottom(&area, 1);
    banner_draw(console, &area);
    view_draw(stack_top(console), area);

    if (console->message)
        canvas_remark(area, style_of_tone(console->message_tone), console->message);
    if (console->prompt)
        console->caret = prompt_draw(console->prompt, screen);
    else if (console->dialog)
        dialog_draw(console->dialog, area);
    else if (console->flow)
        flow_draw_wait(console, last_line);
    else
        hints_draw(console, pen_at(last_line, 0));
}

static void draw(Console *console, int64_t now)
{
    Rect area = terminal_area();
    const int last_line = area.height - 1;
    if (now >= console->next_draw) {
        console->next_draw = NEVER;
        draw_all(console);
    } else if (area.width >= LEAST_WIDTH && area.height >= LEAST_HEIGHT) {
        header_draw_title(console, &area);
    }
    terminal_show(console->caret, last_line);
    console->next_second = now + G_TIME_SPAN_SECOND - console_now(console) % G_TIME_SPAN_SECOND;
}

static gboolean on_alarm(gpointer data)
{
    Console *console = data;
    const int64_t now = g_get_monotonic_time();
    const bool is_beat = now >= console->next_beat;
    if (is_beat) {
        console->next_beat = now + BEAT;
        contact_poll(console);
        if (console->message_tone != TONE_BAD && now - console->message_time > MESSAGE_MOST)
            g_clear_pointer(&console->message, g_free);
    }
    const int64_t next_poll = feeds_poll(console, is_beat);
    if (now >= MIN(console->next_draw, console->next_second))
        draw(console, now);
    g_source_set_ready_time(console->alarm, MIN(MIN(console->next_beat, next_poll),
                                                MIN(console->next_draw, console->next_second)));
    return G_SOURCE_CONTINUE;
}

/* Starting and ending */

static void run_loop(Console *console)
{
    const char *conninfo = console->options->conninfo;
    const Config *config = console->options->config;
    console->contact.runner = runner_new("status", conninfo, config);
    console->command_runner = runner_new("command", conninfo, config);
    console->program_runner = runner_new("program", conninfo, config);
    for (FeedKind kind = 0; kind < FEED_COUNT; kind++)
        console->feeds[kind].runner = runner_new("feed", conninfo, config);
    stack_show_tab(console, 0);

    const guint input = g_unix_fd_add(STDIN_FILENO, G_IO_IN | G_IO_HUP, on_input, console);
    const guint signals = g_unix_fd_add(terminal_signal_fd(), G_IO_IN, on_signal, console);
    g_main_loop_run(console->loop);
    g_source_remove(input);
    g_source_remove(signals);
}

static void console_clear(Console *console)
{
    close_overlays(console);
    flow_cancel(console);
    g_clear_pointer(&console->command_runner, runner_free);
    g_clear_pointer(&console->program_runner, runner_free);
    program_forget(console);
    for (FeedKind kind = 0; kind < FEED_COUNT; kind++)
        g_clear_pointer(&console->feeds[kind].runner, runner_free);
    contact_clear(&console->contact);
    stack_clear(console);
    g_clear_pointer(&console->fields.columns, g_ptr_array_unref);
    g_source_destroy(console->alarm);
    g_source_unref(console->alarm);
    g_main_loop_unref(console->loop);
    g_hash_table_unref(console->histories);
    g_clear_pointer(&console->keymap, g_array_unref);
    g_time_zone_unref(console->config.zone);
    g_time_zone_unref(console->other_zone);
    g_free(console->theme);
    g_free(console->message);
    g_strfreev(console->choices);
    g_free(console->typed);
    g_clear_pointer(&console->links, g_ptr_array_unref);
    filter_unref(console->scope);
    g_free(console->scope_text);
    g_array_unref(console->config.filters);
    g_string_chunk_free(console->strings);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Console, console_clear)

bool console_run(const ConsoleOptions *options, GError **error)
{
    setlocale(LC_CTYPE, "");
    const Config *config = options->config;
    g_auto(Console) console = {
        .options = options,
        .config = *config,
        .other_zone = config->utc ? g_time_zone_new_local() : g_time_zone_new_utc(),
        .loop = g_main_loop_new(NULL, FALSE),
        .stack = g_ptr_array_new(),
        .histories = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                           (GDestroyNotify)g_ptr_array_unref),
    };
    g_time_zone_ref(config->zone);
    console.config.filters = g_array_copy(config->filters);
    console.strings = g_string_chunk_new(256);
    console.alarm = alarm_new(on_alarm, &console);
    console.keymap = keymap_load(config, error);
    if (!console.keymap || !terminal_open(config->mouse, error))
        return false;
    if (console_use_theme(&console, config->theme ? config->theme : "default", &console.fatal))
        run_loop(&console);
    terminal_close();
    if (!console.fatal)
        return true;
    g_propagate_error(error, console.fatal);
    return false;
}

bool console_check_config(const Config *config, GError **error)
{
    enum { FULL_COLOURS = 256 };
    Theme theme;
    g_autoptr(GArray) keymap = keymap_load(config, error);
    return keymap && theme_load(config->theme ? config->theme : "default", &theme, error) &&
           (!config->colour || theme_colour_header(&theme, config->colour, FULL_COLOURS, error));
}
