/* ward batch ...: reading batches, and steering them. */
#include "ward/commands/call.h"
#include "ward/commands/table.h"
#include "ward/core/text.h"
#include "ward/report/batch/batch_report.h"
#include "ward/store/teams/teams.h"
#include "ward/store/triage/edits.h"

#include <inttypes.h>

enum { LISTED = 50, LISTED_MAX = 100000, RATE_MAX = 1000000 };

static bool run_list(Call *call, GError **error)
{
    const int64_t limit = call_number(call, "limit");
    if (filter_find(call->filter, TERM_TEXT) || filter_find(call->filter, TERM_ID))
        return error_set(
            error, ERROR_USAGE,
            "batches are listed only by requester\n"
            "hint: use actor:LOGIN, actor:me or actor:policy; or `ward batch show ID`");
    g_autoptr(Rows) batches =
        batches_find(call->hospital, call->filter, false, limit == NONE ? LISTED : limit, error);
    if (!batches)
        return false;
    sink_rows(call->sink, &batch_layout, batches);
    if (batches->len == 0 && call->filter->terms->len > 0)
        sink_say(call->sink, TONE_QUIET, "actor: matches the requester of no batch");
    else if (batches->len == 0)
        sink_say(call->sink, TONE_QUIET, "there is no batch yet; `ward replay` asks for one");
    else if (limit == NONE && batches->len == LISTED)
        sink_say(call->sink, TONE_QUIET, "add --limit N to see older batches");
    return true;
}

typedef enum { EDITS_HIDDEN, EDITS_SUMMED, EDITS_IN_FULL } EditsShown;

/* An entry may be edited again once its batch has ended, so only a live one shows diffs. */
static bool describe_edits(Call *call, const BatchRow *batch, EditsShown edits, Rows *lines,
                           GError **error)
{
    if (edits == EDITS_HIDDEN || batch->state >= BATCH_DONE ||
        !SET_HAS(hospital_roles(call->hospital), ROLE_OPERATOR))
        return true;
    g_autoptr(GArray) ids = edits_of_batch(call->hospital, batch->id, error);
    return ids && batch_report_edits(lines, call->hospital, ids, batch->entries,
                                     edits == EDITS_IN_FULL, error);
}

/* The batch with its checks, and all of it in words. With `warnings`, those are kept apart. */
static BatchRow *describe(Call *call, EditsShown edits, Rows *lines, Rows *warnings, GError **error)
{
    g_autoptr(BatchRow) batch = batches_get(call->hospital, call->id, error);
    g_autoptr(Rows) checks = batch ? batches_checks(call->hospital, call->id, error) : NULL;
    if (!checks)
        return NULL;
    const CellContext cells = call_cells(call);
    g_autofree char *title = batch_report_title(batch, &cells);
    lines_add(lines, TONE_HEADING, "%s", title);
    batch_report_plan(lines, batch, &cells);
    if (batch->state != BATCH_PENDING)
        batch_report_progress(lines, batch);
    if (checks->len > 0)
        lines_add(lines, TONE_PLAIN, "%s", "");
    batch_report_checks(lines, checks);
    batch_report_attach(batch, checks);
    if (warnings)
        batch_report_take_warnings(lines, warnings);
    return describe_edits(call, batch, edits, lines, error) ? g_steal_pointer(&batch) : NULL;
}

static bool run_show(Call *call, GError **error)
{
    g_autoptr(Rows) lines = rows_new();
    g_autoptr(BatchRow) batch = describe(call, EDITS_IN_FULL, lines, NULL, error);
    if (!batch)
        return false;

    /* Here `causes` is the list, and elsewhere its length. */
    g_autoptr(GArray) fields = g_array_new(true, true, sizeof(Field));
    for (const Field *field = batch_row_shape.fields; field->name; field++) {
        Field shown = *field;
        if (g_str_equal(field->name, "causes"))
            shown.name = "cause_count";
        else if (g_str_equal(field->name, "by_cause"))
            shown.name = "causes";
        g_array_append_val(fields, shown);
    }
    const Shape shape = {sizeof(BatchRow), &g_array_index(fields, Field, 0)};
    BatchRow borrowed = *batch;
    borrowed.row.shape = &shape;
    sink_page(call->sink, &borrowed.row, lines);
    return true;
}

static bool tell_state(Call *call, GError **error)
{
    g_autoptr(BatchRow) batch = batches_get(call->hospital, call->id, error);
    if (!batch)
        return false;
    const CellContext cells = call_cells(call);
    g_autofree char *title = batch_report_title(batch, &cells);
    sink_page(call->sink, &batch->row, NULL);
    /* One team's approval leaves it waiting for the others'. */
    if (batch->state == BATCH_PENDING || batch->stopped || batch->awaits_pass)
        sink_say(call->sink, TONE_GOOD, "%s; it needs %s", title, batch->waiting_for);
    else if (batch->awaited)
        sink_say(call->sink, TONE_GOOD, "%s; it needs a countersignature by %s", title,
                 batch->awaited);
    else
        sink_say(call->sink, TONE_GOOD, "%s", title);
    return true;
}

#define LIVE (SET_OF(BATCH_DONE) - 1)

typedef struct {
    const Command *command;
    Steer steer;
    unsigned states; /* in which it is worth asking; the hospital has the last word */
    const char *verb;
    const char *done;
} Steering;

static const Steering *steering_of(const Call *call)
{
    static const Steering steerings[] = {
        {&batch_approve_command, STEER_APPROVE, SET_OF(BATCH_PENDING), "Approve", "approved"},
        {&batch_reject_command, STEER_REJECT, SET_OF(BATCH_CHECKING) | SET_OF(BATCH_PENDING),
         "Reject", "rejected"},
        {&batch_resume_command, STEER_RESUME, SET_OF(BATCH_PAUSED), "Resume", "resumed"},
        {&batch_retry_command, STEER_RETRY, SET_OF(BATCH_PAUSED) | SET_OF(BATCH_DONE), "Retry",
         "tried again"},
        {&batch_pass_command, STEER_PASS, SET_OF(BATCH_RUNNING), "Pass the canary of", "passed"},
        {&batch_cancel_command, STEER_CANCEL, LIVE, "Cancel", "cancelled"},
        {&batch_countersign_command, STEER_COUNTERSIGN, ~0U, "Countersign", "countersigned"},
    };
    const Steering *steering = steerings;
    while (steering->command != call->command)
        steering++;
    return steering;
}

/* Spares a person the dialog, when the hospital is sure to refuse. */
static bool check_approver(const Call *call, const BatchRow *batch, GError **error)
{
    const HospitalInfo *info = hospital_info(call->hospital);
    const bool asked = g_str_equal(info->login, batch->requester);
    if (info->is_private || call_flag(call, "emergency") ||
        !(asked || g_strv_contains((const char *const *)batch->editors, info->login)))
        return true;
    return error_set(
        error, ERROR_REFUSED,
        "login %s %s batch %" PRId64 ", so cannot approve it\n"
        "hint: another approver can run: ward batch approve %" PRId64 "%s",
        info->login, asked ? "asked for" : "edited an entry of", batch->id, batch->id,
        hospital_rules(call->hospital)->emergency ? "; in an emergency, add --emergency" : "");
}

static bool check_team(const Call *call, const BatchRow *batch, Steer steer, GError **error)
{
    const char *verb = NULL;
    if (steer == STEER_APPROVE && !call_flag(call, "emergency"))
        verb = "approve";
    else if (steer == STEER_REJECT)
        verb = "reject";
    else if (steer == STEER_COUNTERSIGN && batch->awaited)
        verb = "countersign";
    return teams_require_say(call->hospital, batch->id, verb, error);
}

static bool ask_retry(Call *call, const BatchRow *batch, Preview *preview, GError **error)
{
    g_autoptr(BatchRetry) retry = batch_retry_preview(call->hospital, batch->id, error);
    if (!retry)
        return false;
    g_autofree char *doubted = text_plural(retry->in_doubt, "entry", "entries");
    if (retry->in_doubt > 0)
        lines_add(preview->warnings, TONE_WARN,
                  "%s may have taken effect, and will not be sent again", doubted);
    g_autofree char *again = text_plural(retry->again, "failed entry", "failed entries");
    g_autofree char *waiting = text_count(batch->waiting);
    g_autoptr(GString) question = g_string_new(NULL);
    g_string_printf(question, "Try batch %" PRId64 " again: %s", batch->id, again);
    if (batch->waiting > 0)
        g_string_append_printf(question, " and %s unsent", waiting);
    if (retry->canary > 0 && retry->canary < retry->again + batch->waiting)
        g_string_append_printf(question, ", after a canary of %" PRId64, retry->canary);
    preview->count = NONE;
    preview->question = g_strconcat(question->str, "?", NULL);
    return true;
}

/* Only a verdict on the plan needs each diff, and a cancel must not wait for the edits to be read.
 */
static EditsShown edits_for(Steer steer)
{
    if (steer == STEER_APPROVE || steer == STEER_REJECT || steer == STEER_COUNTERSIGN)
        return EDITS_IN_FULL;
    return steer == STEER_CANCEL ? EDITS_HIDDEN : EDITS_SUMMED;
}

static bool preview_steer(Call *call, Preview *preview, GError **error)
{
    const Steering *steering = steering_of(call);
    const bool lets_go = steering->steer != STEER_REJECT && steering->steer != STEER_CANCEL;
    g_autoptr(BatchRow) batch = describe(call, edits_for(steering->steer), preview->lines,
                                         lets_go ? preview->warnings : NULL, error);
    if (!batch)
        return false;
    if (!SET_HAS(steering->states, batch->state))
        return error_set(error, ERROR_REFUSED, "batch %" PRId64 " is %s, so it cannot be %s%s%s",
                         batch->id, batch_state_names[batch->state], steering->done,
                         batch->waiting_for ? "\nhint: it waits for " : "",
                         batch->waiting_for ? batch->waiting_for : "");
    if (steering->steer == STEER_APPROVE && !check_approver(call, batch, error))
        return false;
    if (!check_team(call, batch, steering->steer, error))
        return false;

    if (steering->steer == STEER_RETRY)
        return ask_retry(call, batch, preview, error);

    /* Only a step that lets entries go has its count typed. */
    preview->count = steering->steer == STEER_APPROVE ? batch->entries : NONE;
    g_autofree char *entries = text_plural(batch->entries, "entry", "entries");
    preview->question = g_strdup_printf("%s batch %" PRId64 ", a %s of %s?", steering->verb,
                                        batch->id, batch_kind_names[batch->kind], entries);
    return true;
}

static bool apply_steer(Call *call, const Preview *preview, GError **error)
{
    (void)preview;
    Steer steer = steering_of(call)->steer;
    if (steer == STEER_APPROVE && call_flag(call, "emergency"))
        steer = STEER_SELF_APPROVE;
    return batches_steer(call->hospital, call->id, steer, call_text(call, "why"), error) &&
           tell_state(call, error);
}

/* Pausing and slowing are safe and urgent, so they ask no question. */
static bool run_pause(Call *call, GError **error)
{
    return batches_steer(call->hospital, call->id, STEER_PAUSE, call_text(call, "why"), error) &&
           tell_state(call, error);
}

static bool run_slow(Call *call, GError **error)
{
    return batches_slow(call->hospital, call->id, call_number(call, "rate"), call_text(call, "why"),
                        error) &&
           tell_state(call, error);
}

#define OPTIONAL_WHY                                                                      \
    {                                                                                     \
        .name = "why", .kind = OPTION_TEXT, .value = "TEXT", .help = "why, for the audit" \
    }

#define ON_BATCH(word, about, role)                                                     \
    .name = "batch " word, .operands = "ID", .summary = (about), .operand = OPERAND_ID, \
    .roles = SET_OF(role)

#define STEERS .preview = preview_steer, .apply = apply_steer

const Command batch_list_command = {
    .name = "batch list",
    .summary = "list the live batches, then the latest others",
    .operand = OPERAND_AUDIT_FILTER,
    .operands = "[actor:LOGIN]",
    .options = OPTIONS({.name = "limit",
                        .kind = OPTION_NUMBER,
                        .value = "N",
                        .help = "at most so many; 50 unless told",
                        .most = LISTED_MAX}),
    .roles = SET_OF(ROLE_VIEWER),
    .safe = true,
    .run = run_list,
};

const Command batch_show_command = {
    ON_BATCH("show", "show a batch's plan, checks, edits and progress", ROLE_VIEWER),
    .safe = true,
    .run = run_show,
};

/* An operator may approve in an emergency. */
const Command batch_approve_command = {
    ON_BATCH("approve", "as an approver, approve another login's batch", ROLE_OPERATOR),
    .options = OPTIONS(OPTIONAL_WHY, {.name = "emergency",
                                      .kind = OPTION_FLAG,
                                      .help = "approve your own, where the rules allow it"}),
    STEERS,
};

const Command batch_reject_command = {
    ON_BATCH("reject", "turn a batch down, and give its entries back", ROLE_APPROVER),
    .options = OPTIONS(OPTION_WHY),
    STEERS,
};

const Command batch_pause_command = {
    ON_BATCH("pause", "stop sending for now", ROLE_OPERATOR),
    .options = OPTIONS(OPTIONAL_WHY),
    .run = run_pause,
};

const Command batch_resume_command = {
    ON_BATCH("resume", "go on sending", ROLE_OPERATOR),
    .options = OPTIONS(OPTIONAL_WHY),
    STEERS,
};

const Command batch_retry_command = {
    ON_BATCH("retry", "try what failed again, and go on, under the same approval", ROLE_OPERATOR),
    .options = OPTIONS(OPTIONAL_WHY),
    STEERS,
};

const Command batch_slow_command = {
    ON_BATCH("slow", "lower a batch's rate", ROLE_OPERATOR),
    .options = OPTIONS({.name = "rate",
                        .kind = OPTION_NUMBER,
                        .value = "N",
                        .help = "the new rate, a second",
                        .required = true,
                        .most = RATE_MAX},
                       OPTIONAL_WHY),
    .run = run_slow,
};

const Command batch_pass_command = {
    ON_BATCH("pass", "vouch for a canary that cannot be seen consumed", ROLE_OPERATOR),
    .options = OPTIONS(OPTION_WHY),
    STEERS,
};

const Command batch_cancel_command = {
    ON_BATCH("cancel", "end a batch, and give back what it has not sent", ROLE_OPERATOR),
    .options = OPTIONS(OPTIONAL_WHY),
    STEERS,
};

const Command batch_countersign_command = {
    ON_BATCH("countersign", "review another login's emergency self-approval", ROLE_APPROVER),
    .options = OPTIONS(OPTIONAL_WHY),
    STEERS,
};
