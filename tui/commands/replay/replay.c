/* ward replay: asking for a batch, or seeing what it would be. */
#include "ward/commands/call.h"
#include "ward/commands/table.h"
#include "ward/core/text.h"
#include "ward/core/times.h"
#include "ward/report/batch/batch_report.h"
#include "ward/store/triage/edits.h"
#include "ward/worker/replay/checks.h"

#include <inttypes.h>

/* A larger plan's targets are left to the worker, unless this is a dry run. */
enum { CHECKED_AT_ONCE = 1000, RATE_MAX = 1000000, CANARY_MAX = 1000 };

static bool blame(const char *option, GError **error)
{
    g_prefix_error(error, "--%s: ", option);
    return false;
}

static bool read_timing(const Call *call, Timing *timing, GError **error)
{
    const Instant now = hospital_now(call->hospital);
    GTimeZone *zone = call->config->zone;
    const char *at = call_text(call, "at");
    const char *before = call_text(call, "before");
    *timing = (Timing){NONE, NONE, NONE, call_text(call, "when-healthy")};
    if (at && !times_parse_future(at, now, zone, &timing->not_before, error))
        return blame("at", error);
    if (before && !times_parse_end(before, now, at ? timing->not_before : now, zone,
                                   &timing->not_after, error))
        return blame("before", error);
    if (at && before && timing->not_after <= timing->not_before) {
        g_autofree char *opens = times_format_understood(timing->not_before, now, zone);
        g_autofree char *closes = times_format_understood(timing->not_after, now, zone);
        return error_set(error, ERROR_INVALID,
                         "the window closes before it opens: --at is %s, and --before is %s\n"
                         "hint: give a later --before; a duration counts from now",
                         opens, closes);
    }
    return call_duration(call, "retry-canary", &timing->retry_canary, error);
}

static ReplayRequest request_of(const Call *call, const char *scope, Timing timing)
{
    return (ReplayRequest){
        .why = call_text(call, "why"),
        .scope = scope,
        .other_target = call_text(call, "to"),
        .included = call_list(call, "include"),
        .rate = call_number(call, "rate"),
        .canary = call_number(call, "canary"),
        .timing = timing,
    };
}

static int worst_first(gconstpointer a, gconstpointer b)
{
    const CheckRow *first = *(const CheckRow *const *)a;
    const CheckRow *second = *(const CheckRow *const *)b;
    return first->verdict != second->verdict ? (int)second->verdict - (int)first->verdict
                                             : g_strcmp0(first->name, second->name);
}

static Draft *draft_replay(Call *call, const Selection *entries, GError **error)
{
    Timing timing;
    if (!read_timing(call, &timing, error))
        return NULL;
    const ReplayRequest request = request_of(call, NULL, timing);
    g_autoptr(Draft) draft = batches_draft(call->hospital, entries, &request, error);
    if (!draft)
        return NULL;
    if (draft->batch->entries + draft->batch->excluded == 0) {
        error_set(error, ERROR_NOT_FOUND,
                  "no open, held or parked entry matches\n"
                  "hint: try the filter with `ward list`; a queued entry is in a batch already");
        return NULL;
    }
    const guint going = draft->going->len;
    const bool now = call_flag(call, "dry-run") ||
                     (draft->going->len <= CHECKED_AT_ONCE && call->config->clusters->len > 0);
    if (now && draft->going->len > 0 &&
        !checks_draft(call->hospital, call->config, draft, call->cancellable, error))
        return NULL;
    g_ptr_array_sort(draft->checks, worst_first);
    if (draft->going->len < going && !batches_draft_causes(call->hospital, draft, &request, error))
        return NULL;
    return g_steal_pointer(&draft);
}

static void offer_includes(const Rows *checks, Rows *offers)
{
    for (guint i = 0; i < checks->len; i++) {
        const CheckRow *check = check_row_at(checks, i);
        if (!check->includable)
            continue;
        g_autofree char *entries = text_plural(check->entries, "entry", "entries");
        Offer *offer = offer_new();
        offer->label = g_strdup_printf("include the %s that %s leaves out", entries, check->name);
        offer->option = g_strdup("include");
        offer->value = g_strdup(check->name);
        g_ptr_array_add(offers, offer);
    }
}

static bool has_edits(const Draft *draft)
{
    for (guint i = 0; i < draft->checks->len; i++) {
        if (g_str_equal(check_row_at(draft->checks, i)->name, "edited"))
            return true;
    }
    return false;
}

static bool describe_draft(const Call *call, const Draft *draft, int64_t chosen, Rows *lines,
                           GError **error)
{
    const CellContext cells = call_cells(call);
    batch_report_plan(lines, draft->batch, &cells);
    const int64_t busy = chosen - draft->batch->entries - draft->batch->excluded;
    g_autofree char *count = text_plural(busy, "entry is", "entries are");
    if (busy > 0)
        lines_add(lines, TONE_WARN, "%s queued, sent or closed, and will be left alone", count);
    const char *hook = draft->batch->when_healthy;
    if (hook && !config_hook(call->config, hook))
        lines_add(lines, TONE_WARN, "unknown: this config has no hook %s; a worker's must", hook);
    batch_report_checks(lines, draft->checks);
    if (!has_edits(draft))
        return true;
    g_autoptr(GArray) edited = edits_among(call->hospital, draft->going, error);
    return edited &&
           batch_report_edits(lines, call->hospital, edited, draft->going->len, false, error);
}

static bool preview_replay(Call *call, Preview *preview, GError **error)
{
    preview->entries = call_select(call, STATES_WAITING, error);
    g_autoptr(Draft) draft = preview->entries ? draft_replay(call, preview->entries, error) : NULL;
    if (!draft)
        return false;
    preview->count = draft->batch->entries;
    offer_includes(draft->checks, preview->offers);

    if (call_flag(call, "dry-run")) {
        g_autoptr(Rows) lines = rows_new();
        lines_add(lines, TONE_HEADING, "Dry run: nothing was changed");
        if (!describe_draft(call, draft, selection_count(preview->entries), lines, error))
            return false;
        batch_report_attach(draft->batch, draft->checks);
        sink_page(call->sink, &draft->batch->row, lines);
        return true;
    }
    if (!describe_draft(call, draft, selection_count(preview->entries), preview->lines, error))
        return false;
    batch_report_take_warnings(preview->lines, preview->warnings);
    g_autofree char *entries = text_plural(preview->count, "entry", "entries");
    preview->question =
        preview->count == 0
            ? g_strdup("Every entry is left out. Keep the empty batch as a list?")
            : g_strdup_printf("%s %s?", draft->batch->approval_for ? "Ask to replay" : "Replay",
                              entries);
    preview->rows = rows_new();
    g_ptr_array_add(preview->rows, g_steal_pointer(&draft->batch));
    return true;
}

/* The plan showed `going`. What its target's checks left out is queued too, until a worker has made
 * those checks again. */
static void tell_next_step(Call *call, const BatchRow *batch, const Change *change, int64_t going)
{
    const CellContext cells = call_cells(call);
    g_autofree char *window = batch_report_window(batch, &cells);
    const char *next = batch->approval_for ? "a worker checks it, then it needs approval"
                                           : "a worker checks and sends it";
    Change told = *change;
    told.changed = MIN(change->changed, going);
    g_autoptr(GString) done = g_string_new(NULL);
    g_string_printf(done, "queued in batch %" PRId64, batch->id);
    g_autofree char *more = text_count(change->changed - told.changed);
    if (told.changed < change->changed)
        g_string_append_printf(done, ", with %s more that its checks leave out", more);
    g_autofree char *text = change_describe(&told, done->str);
    if (batch->entries == 0)
        sink_say(call->sink, TONE_WARN,
                 "nothing will be sent; list what was left out with batch:%" PRId64 " check:NAME",
                 batch->id);
    else
        sink_say(call->sink, change->stale + change->ineligible ? TONE_WARN : TONE_GOOD,
                 "%s; %s%s%s", text, next, window ? "; it " : "", window ? window : "");
}

static bool apply_replay(Call *call, const Preview *preview, GError **error)
{
    g_autofree char *scope = call_scope(call);
    /* The times that were shown, however long the question stood. */
    const BatchRow *plan = batch_row_at(preview->rows, 0);
    const ReplayRequest request = request_of(
        call, scope,
        (Timing){plan->not_before, plan->not_after, plan->retry_canary, plan->when_healthy});
    g_autoptr(Change) change = batches_request(call->hospital, preview->entries, &request, error);
    if (!change)
        return false;
    if (change->batch == NONE) {
        g_autofree char *text = change_describe(change, "queued");
        return error_set(error, ERROR_REFUSED, "%s\nhint: see: ward batch list", text);
    }
    g_autoptr(BatchRow) batch = batches_get(call->hospital, change->batch, error);
    g_autoptr(Rows) checks = batch ? batches_checks(call->hospital, batch->id, error) : NULL;
    if (!checks)
        return false;
    batch_report_attach(batch, checks);
    sink_page(call->sink, &batch->row, NULL);
    tell_next_step(call, batch, change, preview->count);
    return true;
}

const Command replay_command = {
    .name = "replay",
    .operands = "FILTER",
    .summary = "send entries again, as a checked batch",
    .operand = OPERAND_FILTER,
    .options = OPTIONS(
        OPTION_WHY,
        {.name = "dry-run", .kind = OPTION_FLAG, .help = "only show the plan and its checks"},
        {.name = "to",
         .kind = OPTION_TEXT,
         .value = "[CLUSTER:]NAME",
         .help = "send to this topic or queue instead; needs approval"},
        {.name = "rate",
         .kind = OPTION_NUMBER,
         .value = "N",
         .help = "at most so many a second; 0 is unlimited",
         .most = RATE_MAX},
        {.name = "canary",
         .kind = OPTION_NUMBER,
         .value = "N",
         .help = "send so many first, and see them consumed; 0 is none",
         .most = CANARY_MAX},
        {.name = "include",
         .kind = OPTION_LIST,
         .value = "CHECK",
         .help = "send what this check leaves out; needs approval",
         .choices = includable_checks},
        {.name = "at",
         .kind = OPTION_TEXT,
         .value = "WHEN",
         .help = "send no earlier than this, such as 02:00 or 'friday 9am'"},
        {.name = "before",
         .kind = OPTION_TEXT,
         .value = "WHEN",
         .help = "give back what is not sent by then"},
        {.name = "retry-canary",
         .kind = OPTION_TEXT,
         .value = "DURATION",
         .help = "when the canary fails, try another after this long"},
        {.name = "when-healthy",
         .kind = OPTION_TEXT,
         .value = "HOOK",
         .help = "send once this hook says that the downstream is back"}),
    .roles = SET_OF(ROLE_OPERATOR),
    .preview = preview_replay,
    .apply = apply_replay,
};
