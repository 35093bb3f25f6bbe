/* ward batch wait: for a script that must not go on before a batch is done. */
#include "ward/commands/call.h"
#include "ward/commands/dispatch.h"
#include "ward/commands/table.h"
#include "ward/report/batch/batch_report.h"
#include "ward/worker/job.h"

#include <inttypes.h>

static const Duration LOOK_PAUSE = 500 * G_TIME_SPAN_MILLISECOND;
static const Duration LOOK_TIMEOUT = 15 * G_TIME_SPAN_SECOND;
/* A database that has never answered may be a wrong address or password, which no wait mends. */
static const Duration FIRST_CONTACT = 5 * G_TIME_SPAN_MINUTE;

static bool is_over(const Call *call, const BatchRow *batch)
{
    if (batch->state == BATCH_DONE && call_flag(call, "settled"))
        return batch->unsettled == 0;
    return batch->state >= BATCH_DONE || batch->stopped;
}

/* Says each thing once. Takes `words`. */
static void tell(Call *call, char **told, char *words)
{
    if (g_strcmp0(*told, words) != 0)
        sink_say(call->sink, TONE_QUIET, "%s", words);
    g_free(*told);
    *told = words;
}

/* The batch as it was last seen, when it is over or the deadline has passed. */
static BatchRow *watch(Call *call, int64_t deadline, GError **error)
{
    g_autoptr(BatchRow) batch = NULL;
    g_autofree char *told = NULL;
    const int64_t contact_by = g_get_monotonic_time() + FIRST_CONTACT;
    do {
        g_autoptr(GError) trouble = NULL;
        BatchRow *seen = dispatch_connect(call, &trouble)
                             ? batches_get(call->hospital, call->id, &trouble)
                             : NULL;
        const int64_t now = g_get_monotonic_time();
        const bool is_late = now >= deadline;
        const bool may_pass =
            error_is(trouble, ERROR_UNAVAILABLE) || error_is(trouble, ERROR_TIMEOUT);
        if (!seen && (!may_pass || is_late || (!batch && now >= contact_by))) {
            g_propagate_error(error, g_steal_pointer(&trouble));
            return NULL;
        }
        if (!seen) {
            tell(call, &told,
                 g_strdup_printf("still waiting: %.*s", (int)strcspn(trouble->message, "\n"),
                                 trouble->message));
            continue;
        }
        batch_row_free(batch);
        batch = seen;
        if (is_over(call, batch) || is_late)
            return g_steal_pointer(&batch);
        /* Without the time left, which would make each look news. */
        BatchRow timeless = *batch;
        timeless.expires_at = NONE;
        const CellContext cells = call_cells(call);
        tell(call, &told, batch_report_title(&timeless, &cells));
    } while (job_wait(call->cancellable, LOOK_PAUSE));
    error_set(error, ERROR_CANCELLED, "no longer waiting; batch %" PRId64 " goes on", call->id);
    return NULL;
}

static bool run(Call *call, GError **error)
{
    const char *typed = call_text(call, "timeout");
    Duration timeout = NONE;
    if (!call_duration(call, "timeout", &timeout, error))
        return false;
    hospital_set_timeout(call->hospital, LOOK_TIMEOUT);
    g_autoptr(BatchRow) batch =
        watch(call, typed ? g_get_monotonic_time() + timeout : INT64_MAX, error);
    hospital_set_timeout(call->hospital, NONE);
    if (!batch)
        return false;

    const CellContext cells = call_cells(call);
    g_autofree char *title = batch_report_title(batch, &cells);
    g_autoptr(Rows) lines = rows_new();
    lines_add(lines, TONE_HEADING, "%s", title);
    batch_report_progress(lines, batch);
    sink_page(call->sink, &batch->row, lines);
    if (!is_over(call, batch))
        return error_set(error, ERROR_TIMEOUT, "gave up after %s; batch %" PRId64 " goes on", typed,
                         batch->id);
    if (batch->state != BATCH_DONE)
        return error_set(error, ERROR_FAILED, "b%s\nhint: see: ward batch show %" PRId64, title + 1,
                         batch->id);
    if (call_flag(call, "settled") && batch->kind == KIND_REPLAY &&
        batch->resolved < batch->entries)
        return error_set(error, ERROR_FAILED,
                         "not every entry of batch %" PRId64
                         " was resolved\nhint: see: ward list batch:%" PRId64,
                         batch->id, batch->id);
    return true;
}

const Command batch_wait_command = {
    .name = "batch wait",
    .operands = "ID",
    .summary = "wait until a batch is done; fail if it ends otherwise or stops itself",
    .operand = OPERAND_ID,
    .options = OPTIONS({.name = "timeout",
                        .kind = OPTION_TEXT,
                        .value = "DURATION",
                        .help = "give up, and fail, after this long"},
                       {.name = "settled",
                        .kind = OPTION_FLAG,
                        .help = "also wait for every outcome, and fail unless all resolved"}),
    .roles = SET_OF(ROLE_VIEWER),
    .safe = true,
    .no_schema = true,
    .run = run,
};
