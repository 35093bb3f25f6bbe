/* The header's figures, on a runner of their own so that no view can delay them. */
#include "ward/console/frame.h"
#include "ward/console/names.h"
#include "ward/store/scope/scope.h"

#define PATIENCE (4 * G_TIME_SPAN_SECOND)
#define VALUES_EVERY (5 * G_TIME_SPAN_SECOND)
#define GATHER (50 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    Task task;
    Console *console;
    const ConsoleOptions *options;
    HospitalInfo *info;
    Status *status;
    RoleSet roles;
    char *advice;
    Filter *scope; /* if it starts as NULL, it becomes the login's own */
    bool is_scope_empty;
    bool wants_values;
    TermValues *values;
} StatusTask;

static bool read_status(Task *task, Hospital *hospital, GError **error)
{
    StatusTask *self = (StatusTask *)task;
    if (!hospital_refresh(hospital, error) || !scope_enter(hospital, NULL, error))
        return false;
    if (self->options->hint)
        self->advice = self->options->hint(self->options->app, hospital);
    if (!self->scope && !(self->scope = scope_own(hospital, error)))
        return false;
    if (!scope_enter(hospital, self->scope, error) || !(self->status = status_get(hospital, error)))
        return false;
    self->is_scope_empty = scope_of(hospital)->routes && scope_of(hospital)->routes->len == 0;
    if (self->wants_values && !(self->values = term_values_get(hospital, error)))
        return false;
    self->roles = hospital_roles(hospital);
    self->info = hospital_info_of(row_copy(&hospital_info(hospital)->row));
    self->info->now = hospital_now(hospital);
    return true;
}

static void forget_answer(Contact *contact)
{
    g_clear_pointer(&contact->info, hospital_info_free);
    g_clear_pointer(&contact->status, status_free);
    g_clear_pointer(&contact->advice, g_free);
}

static void take_failure(Console *console, GError *error)
{
    const bool may_pass = error_is(error, ERROR_UNAVAILABLE) || error_is(error, ERROR_TIMEOUT);
    if (console->contact.info || may_pass) {
        console->contact.error = error;
        return;
    }
    console->fatal = error;
    g_main_loop_quit(console->loop);
}

static void take_status(Task *task)
{
    StatusTask *self = (StatusTask *)task;
    Console *console = self->console;
    Contact *contact = &console->contact;
    contact->task = NULL;
    g_clear_error(&contact->error);
    console_touch(console, GATHER);
    if (task->error) {
        take_failure(console, g_steal_pointer(&task->error));
        return;
    }
    forget_answer(contact);
    contact->info = g_steal_pointer(&self->info);
    contact->status = g_steal_pointer(&self->status);
    contact->advice = g_steal_pointer(&self->advice);
    contact->roles = self->roles;
    contact->heard = g_get_monotonic_time();
    if (!console->scope)
        scoping_use(console, self->scope);
    contact->is_scope_empty = self->is_scope_empty && self->scope == console->scope;
    if (self->values) {
        term_values_free(contact->values);
        contact->values = g_steal_pointer(&self->values);
        contact->values_due = contact->heard + VALUES_EVERY;
        names_learn(term_values_of(contact->values, TERM_ROUTE));
        names_learn(term_values_of(contact->values, TERM_SOURCE));
        console_suggest(console);
    }
    if (contact->status->workers == 0 && self->options->need_worker &&
        SET_HAS(contact->roles, ROLE_WORKER) && !console->config.read_only)
        self->options->need_worker(self->options->app);
}

static void free_task(Task *task)
{
    StatusTask *self = (StatusTask *)task;
    g_clear_pointer(&self->info, hospital_info_free);
    g_clear_pointer(&self->status, status_free);
    g_free(self->advice);
    filter_unref(self->scope);
    term_values_free(self->values);
    g_free(self);
}

void contact_poll(Console *console)
{
    Contact *contact = &console->contact;
    if (contact->task) {
        console_touch(console, 0); /* the data's age has grown */
        return;
    }
    StatusTask *self = g_new(StatusTask, 1);
    *self = (StatusTask){.task = {.work = read_status, .done = take_status, .free = free_task},
                         .console = console,
                         .options = console->options,
                         .scope = console->scope ? filter_ref(console->scope) : NULL,
                         .wants_values = g_get_monotonic_time() >= contact->values_due};
    contact->task = &self->task;
    contact->asked = g_get_monotonic_time();
    runner_start(contact->runner, contact->task);
}

bool contact_is_lost(const Contact *contact)
{
    return contact->error || (contact->task && g_get_monotonic_time() - contact->asked > PATIENCE);
}

void contact_clear(Contact *contact)
{
    g_clear_pointer(&contact->runner, runner_free);
    g_clear_error(&contact->error);
    term_values_free(contact->values);
    forget_answer(contact);
}
