/* One command on its way: subject, editor, missing options, preview, confirmation, result. While a
 * step is on the runner, that thread alone uses the call, the capture and the preview. */
#include "ward/console/frame.h"

#include "capture.h"
#include "screen/terminal.h"
#include "ward/commands/call.h"
#include "ward/commands/dispatch.h"
#include "ward/commands/help.h"
#include "ward/commands/table.h"
#include "ward/commands/triage/editor.h"
#include "ward/store/entries/entries.h"
#include "ward/store/scope/scope.h"

#include <glib/gstdio.h>
#include <string.h>

enum { TYPED_ABOVE = 1000, PASSING_REMARKS = 3 };

typedef enum { STEP_DRAFT, STEP_PREVIEW, STEP_APPLY, STEP_RUN } Step;

/* Counted references: the console's while it has the keyboard, and that of a step on the runner. */
struct Flow {
    Console *console;
    Config config;
    View *view; /* whose subject it took, or NULL; may have been closed since */
    Call *call;
    char *about;     /* the command and its subject, above a prompt */
    Filter *visible; /* the view's, if it may hide marks */
    int64_t hidden;
    Filter *scope; /* NULL before the first contact, and then the login's own */
    GBytes *draft;
    Preview *preview;
    Capture *capture;
    char *output;
    bool finished;
    Task *task;
};

typedef struct {
    Task task;
    Flow *flow;
    Step step;
} StepTask;

static void advance(Flow *flow);

static void flow_clear(gpointer data)
{
    Flow *flow = data;
    if (flow->capture->file && !flow->finished)
        g_unlink(flow->output); /* half an export must not pass for a whole one */
    sink_free(&flow->capture->sink);
    call_free(flow->call);
    preview_free(flow->preview);
    g_clear_pointer(&flow->visible, filter_unref);
    filter_unref(flow->scope);
    g_bytes_unref(flow->draft);
    g_free(flow->about);
    g_free(flow->output);
}

static void flow_unref(Flow *flow)
{
    g_rc_box_release_full(flow, flow_clear);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Flow, flow_unref)

static void release_keyboard(Flow *flow)
{
    if (flow->console->flow == flow)
        g_clear_pointer(&flow->console->flow, flow_unref);
}

void flow_cancel(Console *console)
{
    if (!console->flow)
        return;
    g_clear_pointer(&console->flow->task, runner_abandon);
    release_keyboard(console->flow);
}

/* On the runner */

static bool preview(Flow *flow, GError **error)
{
    Call *call = flow->call;
    preview_free(flow->preview);
    flow->preview = dispatch_preview(call, error);
    if (!flow->preview || !flow->visible)
        return flow->preview != NULL;
    int64_t shown = 0;
    if (!entries_count_among(call->hospital, flow->visible, STATES_BACKLOG, call->marks->ids,
                             &shown, error))
        return false;
    flow->hidden = selection_count(call->marks) - shown;
    return true;
}

static bool enter_scope(Flow *flow, Hospital *hospital, GError **error)
{
    if (flow->call->command->no_schema)
        return scope_enter(hospital, NULL, error);
    return hospital_refresh(hospital, error) &&
           (flow->scope || (flow->scope = scope_own(hospital, error))) &&
           scope_enter(hospital, flow->scope, error);
}

static bool do_step(Task *task, Hospital *hospital, GError **error)
{
    Flow *flow = ((StepTask *)task)->flow;
    Call *call = flow->call;
    call->hospital = hospital;
    call->cancellable = task->cancellable;
    if (!enter_scope(flow, hospital, error))
        return false;
    switch (((StepTask *)task)->step) {
    case STEP_DRAFT:
        flow->draft = dispatch_draft(call, error);
        return flow->draft != NULL;
    case STEP_PREVIEW:
        return preview(flow, error) && sink_flush(call->sink, error);
    case STEP_APPLY:
        return dispatch_apply(call, flow->preview, error) && sink_flush(call->sink, error);
    default:
        return dispatch_run(call, error) && sink_flush(call->sink, error);
    }
}

/* Back on the main thread */

static bool is_change(const Flow *flow, Step step)
{
    return step == STEP_APPLY || (step == STEP_RUN && !flow->call->command->safe && !flow->output);
}

static bool is_busy(const Console *console, const Flow *flow)
{
    return console->prompt || console->dialog || (console->flow && console->flow != flow);
}

static void edit_draft(Flow *flow)
{
    g_autoptr(GError) error = NULL;
    terminal_lend();
    GBytes *edited = editor_run(flow->draft, &error);
    terminal_reclaim();
    if (!edited) {
        console_say(flow->console, TONE_BAD, "%s", error->message);
        release_keyboard(flow);
        return;
    }
    g_bytes_unref(flow->draft);
    flow->draft = edited;
    call_set_file(flow->call, "file", edited);
    advance(flow);
}

static void take_remedy(Console *console, int answer)
{
    if (answer == 0 && console->flow->draft)
        edit_draft(console->flow);
    else
        advance(console->flow);
}

/* What was typed or edited is kept for another try, where one may help. */
static void report_failure(Flow *flow, const GError *error)
{
    Console *console = flow->console;
    const bool may_pass = error_is(error, ERROR_UNAVAILABLE) && !flow->output;
    if ((!may_pass && !flow->draft) || is_busy(console, flow)) {
        /* The remark names the term that emptied the filter, where the error only says that it is.
         */
        const Rows *remarks = flow->capture->remarks;
        const bool is_explained = remarks->len && error_is(error, ERROR_NOT_FOUND);
        g_autofree char *line = error_first_line(error->message);
        console_say(console, TONE_BAD, "%s%s%s", is_explained ? line : error->message,
                    is_explained ? ": " : "",
                    is_explained ? line_at(remarks, remarks->len - 1)->text : "");
        release_keyboard(flow);
        return;
    }
    Dialog *dialog =
        dialog_new(DIALOG_NOTICE, flow->call->command->name, STYLE_BAD, error->message);
    if (flow->draft)
        dialog_add_choice(dialog, 'e', "edit again");
    if (may_pass)
        dialog_add_choice(dialog, 'r', "try again, with what you typed");
    if (!console->flow)
        console->flow = g_rc_box_acquire(flow);
    console_show(console, dialog, take_remedy);
}

static void say_remarks(Flow *flow)
{
    const Rows *remarks = flow->capture->remarks;
    g_autoptr(GString) text = g_string_new(NULL);
    Tone tone = TONE_GOOD;
    for (guint i = 0; i < remarks->len; i++) {
        g_string_append_printf(text, "%s%s", i ? "\n" : "", line_at(remarks, i)->text);
        tone = MAX(tone, line_at(remarks, i)->tone);
    }
    if (flow->output)
        g_string_append_printf(text, "%swrote %s", text->len ? "; " : "", flow->output);
    if (text->len)
        console_say(flow->console, tone, "%s", text->str);
}

static void report_result(Flow *flow, Step step)
{
    Console *console = flow->console;
    Page *page = flow->capture->page;
    flow->finished = true;
    g_clear_pointer(&console->message, g_free);
    if (is_change(flow, step)) {
        if (stack_holds(console, flow->view) && flow->view->ops->changed)
            flow->view->ops->changed(flow->view);
        feeds_want_all(console);
    }
    const bool has_remarks = flow->capture->remarks->len || flow->output;
    if (!is_change(flow, step) && flow->capture->remarks->len > PASSING_REMARKS) {
        page_put(page, STYLE_TEXT, page->lines->len ? "\n" : "");
        page_add_lines(page, flow->capture->remarks);
    }
    if (page->lines->len && !is_busy(console, flow) && !(is_change(flow, step) && has_remarks))
        view_open_page(stack_top(console), flow->about, page);
    else if (!has_remarks)
        console_say(console, TONE_GOOD, "%s: %s", flow->about,
                    is_change(flow, step) ? "done" : "nothing to show");
    say_remarks(flow);
    release_keyboard(flow);
}

static void start_step(Flow *flow, Step step);

static void take_confirmation(Console *console, int answer)
{
    Flow *flow = console->flow;
    const Rows *offers = flow->preview->offers;
    g_autoptr(GError) error = NULL;
    if (answer == DIALOG_ACCEPTED) {
        start_step(flow, STEP_APPLY);
    } else if (answer == (int)offers->len) {
        edit_draft(flow);
    } else {
        const Offer *offer = offer_at(offers, (guint)answer);
        if (call_set(flow->call, offer->option, offer->value, &error))
            advance(flow);
        else
            report_failure(flow, error);
    }
}

static void confirm(Flow *flow)
{
    const Preview *preview = flow->preview;
    if (!preview->question && !preview->lines->len && !preview->offers->len) {
        report_result(flow, STEP_PREVIEW);
        return;
    }
    g_autoptr(Page) page = page_new();
    if (flow->hidden > 0) {
        g_autofree char *marks = text_plural(flow->hidden, "mark is", "marks are");
        page_printf(page, STYLE_WARN, "%s hidden by the filter, and included.\n", marks);
    }
    page_add_lines(page, preview->warnings);
    const guint warning_lines = preview->warnings->len ? page->lines->len : 0;
    page_add_lines(page, preview->lines);
    page_add_lines(page, flow->capture->remarks);
    g_ptr_array_set_size(flow->capture->remarks, 0);

    g_autofree char *warnings = text_plural(preview->warnings->len, "warning", "warnings");
    g_autofree char *title =
        g_strconcat(flow->call->command->name, warning_lines ? ": " : NULL, warnings, NULL);
    Dialog *dialog = dialog_new(preview->question ? DIALOG_CONFIRM : DIALOG_NOTICE, title,
                                STYLE_STRONG, preview->question);
    dialog_set_page(dialog, page);
    dialog_require_sight(dialog, warning_lines);
    for (guint i = 0; i < preview->offers->len; i++)
        dialog_add_choice(dialog, 0, offer_at(preview->offers, i)->label);
    if (flow->draft)
        dialog_add_choice(dialog, 'e', "edit again");
    if (preview->question && preview->count > TYPED_ABOVE)
        dialog_require_count(dialog, preview->count);
    console_show(flow->console, dialog, take_confirmation);
}

static void end_step(Task *task)
{
    Flow *flow = ((StepTask *)task)->flow;
    const Step step = ((StepTask *)task)->step;
    flow->task = NULL;
    flow->console->applying -= is_change(flow, step);
    console_touch(flow->console, 0);
    if (task->error)
        report_failure(flow, task->error);
    else if (step == STEP_DRAFT)
        edit_draft(flow);
    else if (step == STEP_PREVIEW)
        confirm(flow);
    else
        report_result(flow, step);
}

static void free_step(Task *task)
{
    flow_unref(((StepTask *)task)->flow);
    g_free(task);
}

/* A change gives the keyboard back at once, and cannot be cancelled. */
static void start_step(Flow *flow, Step step)
{
    StepTask *self = g_new(StepTask, 1);
    *self = (StepTask){
        {.work = do_step, .done = end_step, .free = free_step}, g_rc_box_acquire(flow), step};
    flow->task = &self->task;
    if (is_change(flow, step)) {
        flow->console->applying++;
        console_say(flow->console, TONE_QUIET, "%s: working", flow->about);
        release_keyboard(flow);
    }
    runner_start(flow->console->command_runner, flow->task);
}

static bool accept_option(Console *console, const char *text, GError **error)
{
    Flow *flow = console->flow;
    g_autofree char *value = g_strstrip(g_strdup(text));
    if (!call_set(flow->call, call_missing(flow->call)->name, value, error))
        return false;
    advance(flow);
    return true;
}

static GStrv complete_option(const Console *console, const char *before G_GNUC_UNUSED)
{
    return g_strdupv((GStrv)complete_choices(console, call_missing(console->flow->call)));
}

static void advance(Flow *flow)
{
    static const PromptUse use = {accept_option, complete_option};
    const Command *command = flow->call->command;
    const Option *missing = call_missing(flow->call);
    if (call_wants_draft(flow->call)) {
        start_step(flow, STEP_DRAFT);
    } else if (missing) {
        g_autofree char *label = g_strconcat(missing->name, ":", NULL);
        g_autofree char *about =
            g_strdup_printf("%s %s %s", flow->about, glyph(GLYPH_DOT), missing->help);
        console_ask(flow->console, label, about, NULL, &use);
    } else {
        start_step(flow, command->preview ? STEP_PREVIEW : STEP_RUN);
    }
}

/* Starting */

static bool set_operands(Flow *flow, const char *operands, GError **error)
{
    Call *call = flow->call;
    const Operand operand = call->command->operand;
    if (operand == OPERAND_FILTER || operand == OPERAND_AUDIT_FILTER) {
        call->filter =
            filter_parse(operands, operand == OPERAND_FILTER ? FILTER_READ : FILTER_AUDIT,
                         console_now(flow->console), flow->config.zone, error);
        return call->filter != NULL;
    }
    g_strfreev(call->words);
    call->words = call_split(operands, error);
    return call->words != NULL;
}

/* A command without operands of its own works on what the view has selected, if the view lists it.
 */
static bool take_subject(Flow *flow, View *view, GError **error)
{
    Call *call = flow->call;
    const Command *command = call->command;
    g_autoptr(Hints) hints = hints_collect(flow->console);
    const bool is_free = !*call->words && !call_flag(call, "all") &&
                         !call_flag(call, "keys-from") && command->operand != OPERAND_NONE;
    Subject subject = {0};
    if (is_free && view->ops->subject && hints_have(hints, REQUEST_NONE, command)) {
        view->ops->subject(view, command, &subject);
        flow->view = view;
    } else if (is_free && g_strcmp0(view->ops->export, command->name) == 0 &&
               view->ops->filter != VIEW_FILTER_ROWS) {
        subject.operands = g_strdup(view->filter_text);
    }
    g_autofree char *operands = subject.operands ? subject.operands : g_strjoinv(" ", call->words);
    g_autofree char *count = NULL;
    call->marks = subject.marks;
    if (call->marks && !subject.operands)
        count = text_plural(selection_count(call->marks), "marked entry", "marked entries");
    if (call->marks && subject.may_hide)
        flow->visible = filter_ref(view->scoped);
    flow->about = g_strchomp(g_strdup_printf("%s %s", command->name, count ? count : operands));
    return !subject.operands || set_operands(flow, operands, error);
}

/* Only spares the person a prompt: the dispatcher and the database do the refusing. */
static bool check_offered(const Console *console, const Call *call, GError **error)
{
    const Command *command = call->command;
    if (command->shell_only)
        return error_set(error, ERROR_USAGE, "%s runs only from the shell", command->name);
    if (console_allows(console, command) || call_flag(call, "dry-run") || !console->contact.info)
        return true;
    if (console->config.read_only && !command->safe)
        return error_set(error, ERROR_REFUSED, "%s makes a change, and ward is read-only",
                         command->name);
    g_autofree char *roles = help_roles(command);
    return error_set(error, ERROR_REFUSED, "%s needs the role %s", command->name, roles);
}

static char *expand_home(const char *path)
{
    return g_str_has_prefix(path, "~/") ? g_build_filename(g_get_home_dir(), path + 2, NULL)
                                        : g_canonicalize_filename(path, NULL);
}

bool flow_start(Console *console, const char *const *words, const char *output, GError **error)
{
    g_autoptr(Call) call = call_parse(words, error);
    if (!call || !check_offered(console, call, error))
        return false;
    View *view = stack_top(console);
    const CellContext cells = view_cells(view);
    g_autoptr(Flow) flow = g_rc_box_new0(Flow);
    flow->console = console;
    flow->config = console->config;
    flow->scope = console->scope ? filter_ref(console->scope) : NULL;
    flow->capture = capture_new(&cells, terminal_area().width - 4);
    flow->output = output ? expand_home(output) : NULL;
    flow->call = g_steal_pointer(&call);
    flow->call->config = &flow->config;
    flow->call->sink = &flow->capture->sink;
    if (!take_subject(flow, view, error) ||
        (output && !capture_to_file(flow->capture, flow->output, error)))
        return false;
    if (flow->view && (int)g_strv_length(flow->call->words) < flow->call->command->least_words) {
        /* The view gave the first operands, and the person types the rest. */
        g_autofree char *typed = g_strconcat(flow->about, " ", NULL);
        const Command *command = flow->call->command;
        const char *last = strrchr(command->operands, ' ');
        g_autofree char *hint = g_strdup_printf(
            "Add the %s: %s", last ? last + 1 : command->operands, command->summary);
        command_line_open(console, typed, hint);
        return true;
    }
    const Selection *marks = flow->call->marks;
    if (flow->view && call_wants_draft(flow->call) && !(marks && selection_count(marks) == 1)) {
        /* An editor takes one entry. The typed line gets the same subject from the view. */
        command_line_open(console, "edit --set ",
                          "Add PATH=VALUE, or write --unset PATH or --with 'COMMAND'");
        return true;
    }
    console->flow = g_rc_box_acquire(flow);
    advance(flow);
    return true;
}

void flow_start_line(Console *console, const char *line)
{
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) words = call_split(line, &error);
    if (!words || !flow_start(console, (const char *const *)words, NULL, &error))
        console_say(console, TONE_BAD, "%s", error->message);
}

void flow_draw_wait(const Console *console, Rect area)
{
    const Flow *flow = console->flow;
    const int done = g_atomic_int_get(&flow->capture->done);
    const int total = g_atomic_int_get(&flow->capture->total);
    Pen pen = pen_at(rect_inset(area, 1, 0), 0);
    pen_right(&pen, STYLE_QUIET, " cancel");
    pen_right(&pen, STYLE_ACCENT, "  esc");
    pen_printf(&pen, STYLE_TEXT, "%s: working", flow->about);
    if (total > 0)
        pen_printf(&pen, STYLE_TEXT, ", %d%%", (int)MIN(100, 100LL * done / total));
}
