#include "batch_waits.h"

#include "ward/core/text.h"
#include "ward/core/times.h"

/* See falter() in SQL. */
static const Duration USUAL_PAUSE = G_TIME_SPAN_MINUTE;

bool batch_waits_retries(const BatchRow *batch)
{
    return batch->retry_canary != NONE || batch->when_healthy;
}

char *batch_report_window(const BatchRow *batch, const CellContext *context)
{
    g_autofree char *from = times_format_understood(batch->not_before, context->now, context->zone);
    g_autofree char *until = times_format_understood(batch->not_after, context->now, context->zone);
    if (batch->not_before == NONE)
        return batch->not_after == NONE ? NULL : g_strconcat("sends until ", until, NULL);
    return g_strconcat("sends from ", from, batch->not_after == NONE ? NULL : "; until ", until,
                       NULL);
}

void batch_waits_plan(Rows *lines, const BatchRow *batch, const CellContext *context)
{
    g_autofree char *window = batch_report_window(batch, context);
    if (window)
        lines_add(lines, TONE_PLAIN, "%s", window);
    if (batch->state <= BATCH_PENDING && batch->expires_at != NONE && batch->approval_for &&
        batch->not_before > batch->expires_at)
        lines_add(lines, TONE_PLAIN, "the request expires before then, and an approval does not");
    if (batch->when_healthy)
        lines_add(lines, TONE_PLAIN, "sends when hook %s says that the downstream is healthy",
                  batch->when_healthy);
    g_autofree char *pause =
        times_format_duration(batch->retry_canary == NONE ? USUAL_PAUSE : batch->retry_canary);
    if (batch_waits_retries(batch))
        lines_add(lines, TONE_PLAIN, "tries again %s after a failed %s, %s", pause,
                  batch->canary > 0 ? "canary" : "try",
                  batch->not_after == NONE ? "for up to a day" : "until its window closes");
}

void batch_waits_progress(Rows *lines, const BatchRow *batch)
{
    g_autofree char *canaries = text_plural(batch->failed_canaries, "canary", "canaries");
    g_autofree char *sends = text_plural(batch->retried, "failed send was", "failed sends were");
    if (batch->retried > 0 && batch->failed_canaries > 0)
        lines_add(lines, TONE_PLAIN, "%s failed; %s taken back to go again", canaries, sends);
    else if (batch->retried > 0)
        lines_add(lines, TONE_PLAIN, "%s taken back to go again", sends);
}
