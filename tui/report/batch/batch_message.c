#include "ward/report/batch/batch_message.h"

#include "ward/core/text.h"
#include "ward/core/times.h"

#include <inttypes.h>

/* A chat cuts a long message at its end, where the commands are. */
enum { MOST_CAUSES = 10, MOST_WIDTH = 600 };

static void add_plan(Rows *lines, const BatchRow *batch, const CellContext *context)
{
    g_autoptr(Rows) plan = rows_new();
    batch_report_plan(plan, batch, context);
    int causes = 0;
    for (guint i = 0; i < plan->len; i++) {
        const Line *line = line_at(plan, i);
        if (!g_str_has_prefix(line->text, "cause ") || ++causes <= MOST_CAUSES)
            lines_add(lines, line->tone, "%s", line->text);
        else if (causes == MOST_CAUSES + 1)
            lines_add(lines, TONE_QUIET, "and %zu more",
                      json_array_size(batch->by_cause) - MOST_CAUSES);
    }
}

static void add_warnings(Rows *lines, const Rows *checks)
{
    g_autoptr(Rows) all = rows_new();
    batch_report_checks(all, checks);
    batch_report_take_warnings(all, lines);
}

static void add_command(Rows *lines, const BatchRow *batch, const char *purpose, const char *verb,
                        const char *rest)
{
    lines_add(lines, TONE_PLAIN, "To %s: ward batch %s %" PRId64 "%s", purpose, verb, batch->id,
              rest);
}

static int64_t count_in_doubt(const Rows *checks)
{
    for (guint i = 0; i < checks->len; i++) {
        if (g_str_equal(check_row_at(checks, i)->name, "in-doubt"))
            return check_row_at(checks, i)->entries;
    }
    return 0;
}

static void add_commands(Rows *lines, const BatchRow *batch, const Rows *checks,
                         const CellContext *context)
{
    const int64_t in_doubt = count_in_doubt(checks);
    g_autofree char *expiry =
        times_format_understood(batch->expires_at, context->now, context->zone);
    if (batch->expires_at != NONE)
        lines_add(lines, TONE_PLAIN, "It expires %s", expiry);
    if (batch->state == BATCH_PENDING) {
        add_command(lines, batch, "approve", "approve", "");
        add_command(lines, batch, "reject", "reject", " --why TEXT");
    }
    if (batch->faltered || (batch->state == BATCH_DONE && batch->returned > in_doubt))
        add_command(lines, batch, "try what failed again", "retry", "");
    if (in_doubt > 0)
        lines_add(lines, TONE_PLAIN,
                  "To see what may have taken effect: ward list batch:%" PRId64 " check:in-doubt",
                  batch->id);
    if (batch->state == BATCH_PAUSED)
        add_command(lines, batch, batch->stopped ? "go on, as an approver" : "go on", "resume", "");
    add_command(lines, batch, "see all of it", "show", "");
}

char *batch_message(const BatchRow *batch, const Rows *checks, bool in_full, const Mask *mask,
                    const CellContext *context)
{
    g_autoptr(Rows) lines = rows_new();
    g_autofree char *title = batch_report_title(batch, context);
    if (in_full || !batch->approver)
        lines_add(lines, TONE_HEADING, "%s", title);
    else
        lines_add(lines, TONE_HEADING, "%s; approved by %s", title, batch->approver);
    if (batch->state != BATCH_PENDING)
        batch_report_progress(lines, batch);
    if (in_full) {
        add_plan(lines, batch, context);
        add_warnings(lines, checks);
        add_commands(lines, batch, checks, context);
    }

    GString *message = g_string_new(NULL);
    for (guint i = 0; i < lines->len; i++) {
        g_autofree char *masked = mask_text(mask, line_at(lines, i)->text);
        g_autofree char *escaped = text_escape(masked, -1, TEXT_ONE_LINE);
        g_autofree char *cut = text_cut(escaped, MOST_WIDTH, "...");
        g_string_append_printf(message, "%s%s", i > 0 ? "\n" : "", cut);
    }
    return g_string_free(message, false);
}
