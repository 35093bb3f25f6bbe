#include "ward/report/batch/batch_report.h"

#include "batch_waits.h"
#include "ward/core/text.h"
#include "ward/core/times.h"
#include "ward/transport/traits.h"

#include <inttypes.h>
#include <math.h>

enum { CANARY_SECONDS = 7, FIRST_PACE = 10 };

LAYOUT_DEFINE(batch_layout, batch_row_shape, {"id", "ID", CELL_ID, 4, 0, 0},
              {"kind", "KIND", CELL_PLAIN, 7, 0, 5}, {"state", "STATE", CELL_WORD, 9, 0, 0},
              {"entries", "ENTRIES", CELL_PLAIN, 7, 0, 0}, {"sent", "SENT", CELL_PLAIN, 7, 0, 0},
              {"resolved", "RESOLVED", CELL_PLAIN, 8, 0, 2},
              {"returned", "RETURNED", CELL_PLAIN, 8, 0, 1},
              {"requested_at", "ASKED", CELL_PLAIN, 12, 0, 6},
              {"requester", "BY", CELL_PLAIN, 14, 1, 0},
              {"folded", "FOLDED", CELL_OPTIONAL, 6, 0, 0}, {"why", "WHY", CELL_PLAIN, 16, 3, 0},
              {"waiting_for", "WAITS FOR", CELL_PLAIN, 16, 3, 4});

static const char *state_words(const BatchRow *batch)
{
    static const char *const words[BATCH_STATE_COUNT] = {
        [BATCH_CHECKING] = "is being checked", [BATCH_PENDING] = "waits for approval",
        [BATCH_APPROVED] = "is approved",      [BATCH_RUNNING] = "is running",
        [BATCH_PAUSED] = "is paused",          [BATCH_DONE] = "is done",
        [BATCH_REJECTED] = "was rejected",     [BATCH_CANCELLED] = "was cancelled",
        [BATCH_EXPIRED] = "has expired",
    };
    if (batch->stopped)
        return "stopped itself";
    if (batch->state == BATCH_APPROVED && batch->started_at != NONE)
        return "will try again";
    if (batch->state == BATCH_APPROVED && batch->scheduled_at != NONE)
        return "is approved and scheduled";
    if (batch->state == BATCH_APPROVED && batch->when_healthy)
        return "is approved, and waits for its downstream";
    if (batch->state == BATCH_EXPIRED && batch->ended_at >= batch->not_after &&
        batch->not_after != NONE)
        return "was cut off";
    return batch->state == BATCH_RUNNING && batch->in_canary ? "is running its canary"
                                                             : words[batch->state];
}

char *batch_report_title(const BatchRow *batch, const CellContext *context)
{
    GString *title = g_string_new(NULL);
    g_string_printf(title, "Batch %" PRId64 " %s", batch->id, state_words(batch));
    if (batch->state == BATCH_PENDING && batch->expires_at != NONE) {
        g_autofree char *left = times_format_age(MAX(0, batch->expires_at - context->now));
        g_string_append_printf(title, ", expires in %s", left);
    }
    return g_string_free(title, false);
}

static void add_request(Rows *lines, const BatchRow *batch, const CellContext *context)
{
    g_autofree char *at = times_format_short(batch->requested_at, context->now, context->zone);
    lines_add(lines, TONE_PLAIN, "%s, %s: \"%s\"", batch->requester, at, batch->why);
    /* A later line names the cause anyway. */
    g_autofree char *whole_cause = g_strdup_printf("cause:%" PRId64, batch->cause);
    if (batch->scope && *batch->scope && !g_str_equal(batch->scope, whole_cause))
        lines_add(lines, TONE_QUIET, "%s", batch->scope);
}

static const char *arrow(const CellContext *context)
{
    return context->unicode ? "→" : "->";
}

static int64_t number_in(const json_t *cause, const char *name)
{
    return json_integer_value(json_object_get(cause, name));
}

static const char *text_in(const json_t *cause, const char *name)
{
    return json_string_value(json_object_get(cause, name));
}

/* The sum of a number over the causes whose target has this trait. */
static int64_t sum_with(Trait trait, const BatchRow *batch, const char *name)
{
    int64_t sum = 0;
    for (size_t i = 0; i < json_array_size(batch->by_cause); i++) {
        const json_t *cause = json_array_get(batch->by_cause, i);
        sum += transport_has(text_in(cause, "transport"), trait) ? number_in(cause, name) : 0;
    }
    return sum;
}

static void add_causes(Rows *lines, const BatchRow *batch, const CellContext *context)
{
    for (size_t i = 0; i < json_array_size(batch->by_cause); i++) {
        const json_t *cause = json_array_get(batch->by_cause, i);
        const char *target = text_in(cause, "target");
        g_autofree char *entries = text_count(number_in(cause, "entries"));
        g_autofree char *way =
            target ? g_strdup_printf(" %s %s", arrow(context), target) : g_strdup("");
        g_autofree char *title = text_escape(text_in(cause, "title"), -1, TEXT_ONE_LINE);
        lines_add(lines, TONE_PLAIN, "cause %" PRId64 ": %s %s%s: %s", number_in(cause, "id"),
                  entries, text_in(cause, "reason"), way, title);
    }
}

static void append_lanes(GString *line, const BatchRow *batch)
{
    const int64_t entries = sum_with(TRAIT_LANES, batch, "entries");
    const int64_t by_key = sum_with(TRAIT_LANES, batch, "by_key");
    g_autofree char *count = text_count(by_key);
    const bool to_queues = entries == 0 && sum_with(TRAIT_CLUSTERS, batch, "entries") > 0;
    const bool to_origin = batch->origin_lanes || (entries > 0 && by_key == 0);
    if (!to_origin)
        g_string_append(line, to_queues ? ", not an origin queue" : ", not an origin topic");
    if (by_key < entries && to_origin)
        g_string_append(line, ", origin partitions");
    if (by_key > 0 && by_key < entries)
        g_string_append_printf(line, "; for %s, the key decides the partition", count);
    else if (by_key > 0)
        g_string_append(line, "; the key decides the partition");
}

static void add_unchecked(Rows *lines, const BatchRow *batch)
{
    if (batch->checked || !batch->by_cause || batch->state >= BATCH_DONE)
        return;
    if (sum_with(TRAIT_LANES, batch, "entries") > 0)
        lines_add(lines, TONE_WARN,
                  "not checked yet, so unknown: missing-target, too-large, no-key, lost-partition, "
                  "other-groups, newer-key, origin-gone, masked-edit; a worker checks these first");
    else if (sum_with(TRAIT_CLUSTERS, batch, "entries") > 0)
        lines_add(
            lines, TONE_WARN,
            "not checked yet, so unknown: missing-target, too-large, masked-edit; a worker checks these first");
    else
        lines_add(
            lines, TONE_WARN,
            "not checked yet, so unknown: destination, masked-edit; a worker checks these first");
}

static void add_destination(Rows *lines, const BatchRow *batch, const CellContext *context)
{
    g_autofree char *entries = text_plural(batch->entries, "entry", "entries");
    g_autoptr(GString) line = g_string_new(entries);
    if (batch->kind != KIND_REPLAY) {
        g_string_append_printf(line, " to %s", batch_kind_names[batch->kind]);
    } else if (batch->targets && batch->targets[0]) {
        g_autofree char *targets = g_strjoinv(", ", batch->targets);
        g_string_append_printf(line, " %s %s", arrow(context), targets);
        append_lanes(line, batch);
    }
    g_autofree char *excluded = text_count(batch->excluded);
    if (batch->excluded > 0)
        g_string_append_printf(line, "; %s left out", excluded);
    lines_add(lines, TONE_PLAIN, "%s", line->str);
    g_autofree char *stake = text_escape(batch->stake, -1, TEXT_ONE_LINE);
    if (batch->stake)
        lines_add(lines, TONE_PLAIN, "at stake: %s, %s", entries, stake);
}

/* A canary that takes every entry has nothing to go before. */
static bool has_canary(const BatchRow *batch)
{
    return batch->canary > 0 && batch->canary < batch->entries;
}

/* Follows charge_pace() and judge_canary() in SQL, for a consumer that keeps up. */
static Duration sending_time(const BatchRow *batch)
{
    const double rate = (double)batch->rate;
    double left = (double)batch->entries;
    double seconds = 0;
    if (has_canary(batch)) {
        seconds = CANARY_SECONDS + (double)batch->canary / rate;
        left -= (double)batch->canary;
        double pace = FIRST_PACE;
        while (pace < rate && left > pace / 2) {
            left -= pace / 2;
            seconds += 0.5;
            pace *= 1.2;
        }
    }
    return (Duration)ceil(seconds + left / rate) * G_TIME_SPAN_SECOND;
}

static void add_pace(Rows *lines, const BatchRow *batch)
{
    g_autoptr(GString) line = g_string_new(NULL);
    if (has_canary(batch))
        g_string_printf(line, "canary %" PRId64 ", then ", batch->canary);
    else if (batch->canary == 0)
        g_string_assign(line, "no canary, ");
    if (batch->rate == 0) {
        g_string_append(line, "as fast as possible");
    } else {
        g_autofree char *rate = text_count(batch->rate);
        g_autofree char *time = times_format_age(sending_time(batch));
        g_string_append_printf(line, "up to %s/s, about %s", rate, time);
    }
    const bool retries = batch_waits_retries(batch);
    lines_add(lines, TONE_PLAIN, "%s; %s if more than %g%% return", line->str,
              retries ? "backs off" : "pauses itself", batch->max_returns);
    if (has_canary(batch) && batch->unseen && batch->started_at == NONE &&
        batch->state < BATCH_DONE)
        lines_add(lines, TONE_WARN, "%s: no known group consumes it",
                  retries && !batch->emergency ? "the canary passes on silence alone"
                                               : "a person must pass the canary");
    if (batch->previous == NONE)
        return;
    g_autofree char *resolved = text_count(batch->previous_resolved);
    g_autofree char *returned = text_count(batch->previous_returned);
    g_autofree char *sent = text_count(batch->previous_sent);
    g_autofree char *likeness = batch->previous_shared
                                    ? g_strdup_printf(": %s; in all,", batch->previous_shared)
                                    : g_strdup(", same cause:");
    lines_add(lines, batch->previous_returned > 0 ? TONE_WARN : TONE_PLAIN,
              "batch %" PRId64 "%s %s of %s resolved, %s returned", batch->previous, likeness,
              resolved, sent, returned);
}

/* At its rate alone: a slow consumer only makes it longer. */
static void add_short_window(Rows *lines, const BatchRow *batch, const CellContext *context)
{
    if (batch->not_after == NONE || batch->rate == 0 || batch->started_at != NONE ||
        batch->state >= BATCH_DONE)
        return;
    const Duration open = batch->not_after - MAX(context->now, batch->not_before);
    g_autofree char *length = times_format_age(MAX(0, open));
    g_autofree char *needed = times_format_age(sending_time(batch));
    if (sending_time(batch) > open)
        lines_add(lines, TONE_WARN, "its window will cut it off: it needs about %s, and has %s",
                  needed, length);
}

static void add_approval(Rows *lines, const BatchRow *batch, const CellContext *context)
{
    g_autofree char *at = times_format_short(batch->approved_at, context->now, context->zone);
    if (batch->emergency && !batch->countersigner)
        lines_add(lines, TONE_BAD, "self-approved by %s in an emergency, %s; not countersigned",
                  batch->approver, at);
    else if (batch->emergency)
        lines_add(lines, TONE_WARN, "self-approved by %s in an emergency, %s; countersigned by %s",
                  batch->approver, at, batch->countersigner);
    else if (batch->approver)
        lines_add(lines, TONE_PLAIN, "approved by %s, %s", batch->approver, at);
    else if (batch->approval_for)
        lines_add(lines, TONE_PLAIN, "needs approval: %s", batch->approval_for);
    else
        lines_add(lines, TONE_QUIET, "needs no approval");
    if (batch->awaited)
        lines_add(lines, TONE_PLAIN, "still to %s: %s",
                  batch->emergency ? "countersign" : "approve", batch->awaited);
    g_autofree char *editors = batch->editors ? g_strjoinv(", ", batch->editors) : NULL;
    if (editors && *editors)
        lines_add(lines, TONE_PLAIN, "edited by %s", editors);
}

void batch_report_plan(Rows *lines, const BatchRow *batch, const CellContext *context)
{
    if (batch->id != NONE)
        add_request(lines, batch, context);
    add_destination(lines, batch, context);
    if (batch->entries == 0)
        return;
    batch_waits_plan(lines, batch, context);
    if (batch->kind == KIND_REPLAY) {
        add_pace(lines, batch);
        add_short_window(lines, batch, context);
    }
    add_approval(lines, batch, context);
    add_causes(lines, batch, context);
    if (batch->kind == KIND_REPLAY)
        add_unchecked(lines, batch);
}

static void append_count(GString *line, int64_t count, const char *words)
{
    g_autofree char *number = text_count(count);
    if (count > 0)
        g_string_append_printf(line, ", %s %s", number, words);
}

static void add_counts(Rows *lines, const BatchRow *batch)
{
    g_autofree char *sent = text_count(batch->sent);
    g_autofree char *entries = text_count(batch->entries);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s of %s sent", sent, entries);
    append_count(line, batch->resolved, "resolved");
    append_count(line, batch->returned, "returned");
    append_count(line, batch->unsettled, "without an outcome");
    append_count(line, batch->parked, "parked");
    append_count(line, batch->released, "released");
    append_count(line, batch->waiting, "waiting");
    lines_add(lines, TONE_PLAIN, "%s", line->str);
}

void batch_report_progress(Rows *lines, const BatchRow *batch)
{
    if (batch->kind == KIND_REPLAY && batch->started_at != NONE)
        add_counts(lines, batch);
    g_autofree char *duplicates = text_plural(batch->duplicates, "duplicate", "duplicates");
    if (batch->duplicates > 0)
        lines_add(lines, TONE_BAD, "%s reached the target; see: ward audit list action:duplicate",
                  duplicates);
    batch_waits_progress(lines, batch);
    if (batch->state_why)
        lines_add(lines, batch->stopped ? TONE_BAD : TONE_WARN, "%s", batch->state_why);
    if (batch->waiting_for) {
        lines_add(lines, TONE_WARN, "waits for %s", batch->waiting_for);
    } else if (!isnan(batch->pace) && !batch->in_canary) {
        g_autofree char *pace = text_count(llround(batch->pace));
        g_autofree char *left = times_format_age(batch->time_left);
        lines_add(lines, TONE_PLAIN, "sending %s/s, about %s left", pace, left);
    }
}

void batch_report_checks(Rows *lines, const Rows *checks)
{
    static const Tone tones[] = {
        [VERDICT_OK] = TONE_GOOD, [VERDICT_WARN] = TONE_WARN, [VERDICT_OUT] = TONE_BAD};
    for (guint i = 0; i < checks->len; i++) {
        const CheckRow *check = check_row_at(checks, i);
        g_autofree char *term =
            check->entries > 0 ? g_strconcat("  [check:", check->name, "]", NULL) : g_strdup("");
        lines_add(lines, tones[check->verdict], "%-5s %s%s", verdict_names[check->verdict],
                  check->sentence, term);
    }
}

void batch_report_take_warnings(Rows *lines, Rows *warnings)
{
    for (guint i = 0; i < lines->len;) {
        if (line_at(lines, i)->tone >= TONE_WARN)
            g_ptr_array_add(warnings, g_ptr_array_steal_index(lines, i));
        else
            i++;
    }
}

void batch_report_attach(BatchRow *batch, const Rows *checks)
{
    json_decref(batch->checks);
    batch->checks = json_array();
    for (guint i = 0; i < checks->len; i++) {
        const CheckRow *check = check_row_at(checks, i);
        json_array_append_new(batch->checks,
                              json_pack("{ss ss sI ss}", "name", check->name, "verdict",
                                        verdict_names[check->verdict], "entries",
                                        (json_int_t)check->entries, "sentence", check->sentence));
    }
}
