#include "staff.h"

#include "ward/commands/call.h"
#include "ward/commands/dispatch.h"
#include "ward/demo/demo.h"
#include "ward/io/log.h"
#include "ward/store/approval/batches.h"
#include "ward/store/causes/causes.h"

enum { RECENT_BATCHES = 20 };
#define LOOK_PAUSE (25 * G_TIME_SPAN_MILLISECOND)
#define APPROVER_PAUSE (250 * G_TIME_SPAN_MILLISECOND)
#define READING_TIME (3 * G_TIME_SPAN_SECOND)

static bool drop_row(G_GNUC_UNUSED Sink *sink, G_GNUC_UNUSED const Layout *layout,
                     G_GNUC_UNUSED const Row *row)
{
    return true;
}

static bool drop_page(G_GNUC_UNUSED Sink *sink, G_GNUC_UNUSED const Row *row,
                      G_GNUC_UNUSED const Rows *lines)
{
    return true;
}

static bool drop_bytes(G_GNUC_UNUSED Sink *sink, G_GNUC_UNUSED GBytes *bytes)
{
    return true;
}

static void drop_remark(G_GNUC_UNUSED Sink *sink, G_GNUC_UNUSED Tone tone,
                        G_GNUC_UNUSED const char *text)
{
}

static const SinkOps unwatched_ops = {
    .row = drop_row, .page = drop_page, .bytes = drop_bytes, .say = drop_remark};

bool staff_do(const Person *person, GError **error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *line = g_strdup_vprintf(format, args);
    va_end(args);
    g_auto(GStrv) words = call_split(line, error);
    g_autoptr(Call) call = words ? call_parse((const char *const *)words, error) : NULL;
    if (!call)
        return false;
    Sink unwatched = {.ops = &unwatched_ops};
    call->config = person->config;
    call->hospital = person->hospital;
    call->sink = person->sink ? person->sink : &unwatched;
    call->cancellable = person->cancellable;
    if (!call->command->preview)
        return dispatch_run(call, error);
    g_autoptr(Preview) preview = dispatch_preview(call, error);
    return preview && (!preview->question || dispatch_apply(call, preview, error));
}

/* The largest that the filter matches. */
static bool find_cause(const Person *person, const char *text, Id *cause, GError **error)
{
    if (!hospital_refresh(person->hospital, error))
        return false;
    g_autoptr(Filter) filter = filter_parse(text, FILTER_READ, hospital_now(person->hospital),
                                            person->config->zone, error);
    g_autoptr(Rows) causes = filter ? causes_list(person->hospital, filter, 1, error) : NULL;
    if (!causes)
        return false;
    if (causes->len == 0)
        return error_set(error, ERROR_NOT_FOUND, "the shop's day left no cause for %s", text);
    *cause = cause_row_at(causes, 0)->id;
    return true;
}

bool staff_work_night(const Person *night, GError **error)
{
    static const struct {
        const char *command;
        const char *cause; /* a filter that finds it */
        const char *rest;
    } deeds[] = {
        {"assign", "topic:invoices", "--owner me"},
        {"note", "topic:invoices", "--text 'The portal drops the country code. Asked finance.'"},
        {"hold", "topic:invoices", "age:18h.. --why 'finance is looking these up'"},
        {"assign", "topic:shipments", "--owner me"},
        {"replay", "topic:shipments", "--why 'the carrier is reachable again, INC-4402'"},
        {"replay", "topic:points",
         "--canary 3 --retry-canary 10s --why 'once the points store is back'"},
        {"note", OUTAGE_FILTER, "--text 'The gateway is back (INC-4411). None was charged.'"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(deeds); i++) {
        Id cause = NONE;
        if (!find_cause(night, deeds[i].cause, &cause, error) ||
            !staff_do(night, error, "%s cause:%" G_GINT64_FORMAT " %s", deeds[i].command, cause,
                      deeds[i].rest))
            return false;
    }
    return staff_do(
        night, error,
        "handoff give --since 8h --message 'The gateway is back, but its failures are not replayed yet. Batch 1 needs your approval.'");
}

static bool approve_waiting(const Person *approver, GError **error)
{
    g_autoptr(Rows) batches = hospital_refresh(approver->hospital, error)
                                  ? batches_list(approver->hospital, RECENT_BATCHES, error)
                                  : NULL;
    for (guint i = 0; batches && i < batches->len; i++) {
        const BatchRow *batch = batch_row_at(batches, i);
        const bool is_theirs =
            g_str_equal(batch->requester, DEMO_LOGIN) || batch->retry_canary != NONE;
        if (batch->state == BATCH_PENDING && is_theirs &&
            hospital_now(approver->hospital) - batch->requested_at >= READING_TIME)
            return staff_do(approver, error,
                            "batch approve %" G_GINT64_FORMAT " --why 'a simulated approval'",
                            batch->id);
    }
    return batches != NULL;
}

void staff_approve(const Person *approver)
{
    while (!g_cancellable_is_cancelled(approver->cancellable)) {
        g_autoptr(GError) error = NULL;
        if (!approve_waiting(approver, &error) && !error_is(error, ERROR_CANCELLED))
            log_warn("the simulated approver failed", LOG_TEXT("error", error->message));
        g_usleep(APPROVER_PAUSE);
    }
}

bool staff_wait(GCancellable *cancellable, int64_t deadline, const char *what, GError **error)
{
    g_usleep(LOOK_PAUSE);
    if (g_cancellable_is_cancelled(cancellable))
        return error_set(error, ERROR_CANCELLED, "cancelled");
    return g_get_monotonic_time() < deadline ||
           error_set(error, ERROR_TIMEOUT, "the demo waited too long for %s", what);
}
