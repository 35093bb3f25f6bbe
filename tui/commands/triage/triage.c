/* hold, discard, resolve, reopen and undo: the changes of state that a person makes directly. */
#include "ward/commands/triage/triage_parts.h"

#include "ward/commands/table.h"
#include "ward/core/text.h"
#include "ward/core/times.h"

static const struct {
    const char *verb;
    const char *done;
    StateSet from;
} moves[] = {
    [TRIAGE_HOLD] = {"Hold", "held", SET_OF(STATE_OPEN) | SET_OF(STATE_PARKED)},
    [TRIAGE_DISCARD] = {"Discard", "discarded", STATES_WAITING},
    [TRIAGE_RESOLVE] = {"Resolve", "resolved", STATES_WAITING},
    [TRIAGE_REOPEN] = {"Reopen", "reopened",
                       SET_OF(STATE_HELD) | SET_OF(STATE_PARKED) | STATES_CLOSED},
};

static TriageMove move_of(const Call *call)
{
    if (call->command == &hold_command)
        return TRIAGE_HOLD;
    if (call->command == &discard_command)
        return TRIAGE_DISCARD;
    return call->command == &resolve_command ? TRIAGE_RESOLVE : TRIAGE_REOPEN;
}

/* NONE without --wake. */
static bool wake_time(const Call *call, Instant *wake_at, GError **error)
{
    const char *typed = move_of(call) == TRIAGE_HOLD ? call_text(call, "wake") : NULL;
    *wake_at = NONE;
    if (!typed ||
        times_parse_future(typed, hospital_now(call->hospital), call->config->zone, wake_at, error))
        return true;
    g_prefix_error(error, "--wake: ");
    return false;
}

static void warn_of_sent(Preview *preview)
{
    int64_t sent = 0;
    for (guint i = 0; i < preview->rows->len; i++) {
        const TriagePart *part = triage_part_at(preview->rows, i);
        sent += part->state == STATE_SENT ? part->entries : 0;
    }
    g_autofree char *count = text_plural(sent, "entry is", "entries are");
    if (sent > 0)
        lines_add(preview->lines, TONE_WARN,
                  "%s sent, with no outcome yet: ward stops waiting for one.", count);
}

static bool preview_move(Call *call, Preview *preview, GError **error)
{
    const TriageMove move = move_of(call);
    Instant wake_at;
    if (!wake_time(call, &wake_at, error))
        return false;
    Selection *entries = call_select(call, moves[move].from, error);
    if (!triage_preview(call, preview, entries, error))
        return false;
    /* A sent entry can be closed, but only where it is asked for by its state or its id. */
    const bool closes = move == TRIAGE_DISCARD || move == TRIAGE_RESOLVE;
    const int64_t eligible =
        triage_caution(call, preview, moves[move].from | (closes ? SET_OF(STATE_SENT) : 0));
    if (closes)
        warn_of_sent(preview);

    int64_t left = eligible;
    if (closes && !triage_closings_left(call->hospital, entries, &left, error))
        return false;
    if (eligible > left)
        lines_add(preview->lines, TONE_WARN,
                  "You may close %" G_GINT64_FORMAT
                  " more without approval, so this becomes a batch.",
                  left);

    if (move == TRIAGE_REOPEN &&
        !triage_warn_of_retry(call, preview, "reopen", entries->ids, NULL, error))
        return false;

    g_autofree char *wake = times_format_full(wake_at, call->config->zone);
    g_autofree char *until = wake_at == NONE ? NULL : g_strconcat(" until ", wake, NULL);
    return triage_ask(preview, moves[move].verb, until, error);
}

static bool apply_move(Call *call, const Preview *preview, GError **error)
{
    const TriageMove move = move_of(call);
    Instant wake_at;
    if (!wake_time(call, &wake_at, error))
        return false;
    g_autofree char *scope = call_scope(call);
    g_autoptr(Change) change = triage_move(call->hospital, move, preview->entries,
                                           call_text(call, "why"), scope, wake_at, error);
    if (!change)
        return false;
    g_autofree char *wake =
        times_format_understood(wake_at, hospital_now(call->hospital), call->config->zone);
    g_autofree char *moved =
        g_strconcat(moves[move].done, wake_at == NONE ? NULL : " until ", wake, NULL);
    g_autofree char *done =
        change->batch == NONE || move == TRIAGE_REOPEN
            ? triage_with_retry(moved, change->batch)
            : g_strdup_printf("to be %s once batch %" G_GINT64_FORMAT " is approved",
                              moves[move].done, change->batch);
    return triage_report(call, g_steal_pointer(&change), done, error);
}

static bool preview_undo(Call *call, Preview *preview, GError **error)
{
    g_autoptr(GError) failure = NULL;
    Undoable *last = triage_undoable(call->hospital, &failure);
    if (error_is(failure, ERROR_NOT_FOUND))
        return error_set(
            error, ERROR_NOT_FOUND,
            "there is nothing to undo\nhint: only your last assign, hold, discard, resolve or bulk edit can be undone, once; "
            "if it still waits as a batch, cancel that; for an older one, reopen batch:ID");
    if (!last) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    preview->rows = rows_new();
    g_ptr_array_add(preview->rows, last);
    preview->count = last->entries;
    g_autofree char *entries = text_plural(last->entries, "entry", "entries");
    g_autofree char *age = times_format_age(MAX(0, hospital_now(call->hospital) - last->at));
    preview->question = g_strdup_printf("Undo your %s of %s, %s ago?", last->action, entries, age);
    if (last->why)
        lines_add(preview->lines, TONE_QUIET, "\"%s\"", last->why);
    g_autoptr(GArray) record = g_array_new(FALSE, FALSE, sizeof(Id));
    g_array_append_val(record, last->id);
    return triage_warn_of_retry(call, preview, "undo", record, NULL, error);
}

static bool apply_undo(Call *call, const Preview *preview, GError **error)
{
    Change *change = triage_undo(call->hospital, undoable_at(preview->rows, 0)->id, error);
    if (!change)
        return false;
    g_autofree char *done = triage_with_retry("put back", change->batch);
    if (change->stale == 0)
        return triage_report(call, change, done, error);

    /* The later change may well be this person's own. */
    g_autoptr(Change) partial = change;
    g_autofree char *changed = text_plural(partial->changed, "entry", "entries");
    g_autofree char *stale = text_plural(partial->stale, "has", "have");
    g_autofree char *text = g_strdup_printf("%s %s; %s changed since the %s", changed, done, stale,
                                            undoable_at(preview->rows, 0)->action);
    if (partial->changed == 0)
        return error_set(
            error, ERROR_REFUSED,
            "%s\nhint: a later regroup, replay, edit or reopen cannot be undone; `ward show ID` tells what happened",
            text);
    triage_tell(call, partial, text);
    return true;
}

#define MOVE_COMMAND(word, about, ...)                                                            \
    {                                                                                             \
        .name = (word), .operands = "FILTER", .summary = (about), .operand = OPERAND_FILTER,      \
        .options = OPTIONS(__VA_ARGS__), .roles = SET_OF(ROLE_OPERATOR), .preview = preview_move, \
        .apply = apply_move                                                                       \
    }

const Command hold_command =
    MOVE_COMMAND("hold", "set entries aside until a fix, or until a time", OPTION_WHY,
                 {.name = "wake",
                  .kind = OPTION_TEXT,
                  .value = "WHEN",
                  .help = "reopen them at this time, such as 2h or 09:00"});

const Command discard_command =
    MOVE_COMMAND("discard", "close entries that should never be replayed", OPTION_WHY);

const Command resolve_command =
    MOVE_COMMAND("resolve", "close entries that were handled elsewhere", OPTION_WHY);

const Command reopen_command =
    MOVE_COMMAND("reopen", "make held, parked or closed entries open again", OPTION_WHY);

const Command undo_command = {
    .name = "undo",
    .summary = "reverse your last assign, hold, discard, resolve or bulk edit",
    .roles = SET_OF(ROLE_OPERATOR),
    .preview = preview_undo,
    .apply = apply_undo,
};
