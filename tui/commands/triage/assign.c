/* assign, note and classify: the changes that also apply to a whole cause. */
#include "ward/commands/triage/triage_parts.h"

#include "ward/commands/table.h"
#include "ward/core/names.h"
#include "ward/core/text.h"
#include "ward/core/times.h"
#include "ward/store/automation/policies.h"
#include "ward/store/hospital/users.h"

/* Adds a line for each cause, with its owner and last note. Returns their TriageParts. */
static Rows *describe_causes(Call *call, const GArray *ids, Rows *lines, GError **error)
{
    g_autoptr(Rows) causes = triage_causes(call->hospital, ids, error);
    if (causes && causes->len == 0) {
        g_autofree char *name = triage_name_causes(ids);
        error_set(error, ERROR_NOT_FOUND, "%s: there is no such cause\nhint: see `ward causes`",
                  name);
        return NULL;
    }
    for (guint i = 0; causes && i < causes->len; i++) {
        const TriagePart *cause = triage_part_at(causes, i);
        g_autofree char *age = times_format_age(cause->note_age);
        lines_add(lines, TONE_PLAIN, "cause %" G_GINT64_FORMAT "  %s  %s", cause->cause,
                  cause->route, cause->title);
        if (cause->owner)
            lines_add(lines, TONE_QUIET, "  belongs to %s", cause->owner);
        if (cause->note)
            lines_add(lines, TONE_QUIET, "  %s, %s ago: %s", cause->note_by, age, cause->note);
    }
    return g_steal_pointer(&causes);
}

/* NULL for no one. */
static const char *new_owner(const Call *call)
{
    const char *owner = call_text(call, "owner");
    if (g_ascii_strcasecmp(owner, "none") == 0)
        return NULL;
    return g_ascii_strcasecmp(owner, "me") == 0 ? hospital_info(call->hospital)->login : owner;
}

static void offer_takeover(Call *call, Preview *preview, const Rows *causes)
{
    g_autofree char *entry_owners = NULL;
    g_autofree char *cause_owners = NULL;
    const int64_t theirs = triage_others(call, preview->rows, new_owner(call), &entry_owners);
    if (causes)
        triage_others(call, causes, new_owner(call), &cause_owners);
    const char *owners = theirs ? entry_owners : cause_owners;
    if (!owners || !*owners)
        return;

    g_autofree char *what =
        theirs ? text_plural(theirs, "entry", "entries") : g_strdup("the cause");
    if (call_flag(call, "take")) {
        lines_add(preview->lines, TONE_WARN, "This takes %s over from %s; the audit will say so.",
                  what, owners);
        return;
    }
    lines_add(preview->lines, TONE_WARN, "Without a takeover, %s will stay with %s.", what, owners);
    Offer *offer = offer_new();
    offer->label = g_strdup_printf("take %s over from %s", what, owners);
    offer->option = g_strdup("take");
    g_ptr_array_add(preview->offers, offer);
}

static bool preview_assign(Call *call, Preview *preview, GError **error)
{
    if (!triage_preview(call, preview, call_select(call, STATES_BACKLOG, error), error))
        return false;
    const char *owner = new_owner(call);
    if (owner && !users_require_operator(call->hospital, owner, error))
        return false;
    g_autofree char *to = g_strdup_printf(" to %s", owner ? owner : "no one");
    g_autoptr(GArray) ids = triage_whole_causes(call);
    if (!ids) {
        offer_takeover(call, preview, NULL);
        return triage_ask(preview, "Assign", to, error);
    }

    g_ptr_array_set_size(preview->lines, 0);
    g_autoptr(Rows) causes = describe_causes(call, ids, preview->lines, error);
    if (!causes)
        return false;
    offer_takeover(call, preview, causes);
    g_autofree char *name = triage_name_causes(ids);
    g_autofree char *entries = text_plural(preview->count, "entry", "entries");
    preview->question =
        g_strdup_printf("Assign %s, with %s and those to come,%s?", name, entries, to);
    return true;
}

static bool apply_assign(Call *call, const Preview *preview, GError **error)
{
    g_autoptr(GArray) causes = triage_whole_causes(call);
    g_autofree char *scope = call_scope(call);
    const Assignment assignment = {new_owner(call), call_flag(call, "take"), call_text(call, "why"),
                                   scope};
    g_autofree char *done =
        g_strdup_printf("assigned to %s", assignment.owner ? assignment.owner : "no one");
    return triage_report(
        call, triage_assign(call->hospital, preview->entries, causes, &assignment, error), done,
        error);
}

static bool preview_note(Call *call, Preview *preview, GError **error)
{
    g_autoptr(GArray) ids = triage_whole_causes(call);
    if (!ids)
        return triage_preview(call, preview, call_select(call, STATES_BACKLOG, error), error) &&
               triage_ask(preview, "Add the note to", NULL, error);
    preview->entries = selection_new();
    preview->rows = describe_causes(call, ids, preview->lines, error);
    g_autofree char *name = triage_name_causes(ids);
    preview->question = g_strdup_printf("Add the note to %s?", name);
    return preview->rows != NULL;
}

static bool apply_note(Call *call, const Preview *preview, GError **error)
{
    g_autoptr(GArray) causes = triage_whole_causes(call);
    g_autofree char *scope = call_scope(call);
    g_autoptr(Change) change = triage_note(call->hospital, preview->entries, causes,
                                           call_text(call, "text"), scope, error);
    if (!change || !causes)
        return triage_report(call, g_steal_pointer(&change), "noted", error);
    g_autofree char *name = triage_name_causes(causes);
    g_autofree char *text = g_strdup_printf("note added to %s", name);
    triage_tell(call, change, text);
    return true;
}

static bool preview_classify(Call *call, Preview *preview, GError **error)
{
    g_autoptr(GArray) ids = triage_whole_causes(call);
    if (!ids || ids->len > 1)
        return error_set(
            error, ERROR_USAGE,
            "a reason belongs to one whole cause\nhint: name it alone, as in: ward classify cause:12 --reason outage");
    preview->rows = describe_causes(call, ids, preview->lines, error);
    g_autofree char *name = triage_name_causes(ids);
    preview->question = g_strdup_printf("Give %s the reason %s?", name, call_text(call, "reason"));
    const int reason = names_find(reason_names, call_text(call, "reason"));
    return preview->rows &&
           triage_warn_of_retry(call, preview, "classify", ids, reason_names[reason], error);
}

static bool apply_classify(Call *call, const Preview *preview, GError **error)
{
    const Id cause = triage_part_at(preview->rows, 0)->cause;
    const Reason reason = (Reason)names_find(reason_names, call_text(call, "reason"));
    g_autoptr(Change) change =
        triage_classify(call->hospital, cause, reason, call_text(call, "why"), error);
    if (!change || !policies_asked(call->hospital, &change->batch, error))
        return false;
    g_autofree char *done = g_strdup_printf("cause %" G_GINT64_FORMAT " now has the reason %s",
                                            cause, reason_names[reason]);
    g_autofree char *text = triage_with_retry(done, change->batch);
    triage_tell(call, change, text);
    return true;
}

#define OPTIONAL_WHY                                                                      \
    {                                                                                     \
        .name = "why", .kind = OPTION_TEXT, .value = "TEXT", .help = "why, for the audit" \
    }

const Command assign_command = {
    .name = "assign",
    .operands = "FILTER",
    .summary = "give entries, or a whole cause, an owner",
    .operand = OPERAND_FILTER,
    .options = OPTIONS(
        {.name = "owner",
         .kind = OPTION_TEXT,
         .value = "LOGIN",
         .help = "the owner: a login, me or none",
         .required = true},
        {.name = "take", .kind = OPTION_FLAG, .help = "take over what belongs to someone else"},
        OPTIONAL_WHY),
    .roles = SET_OF(ROLE_OPERATOR),
    .preview = preview_assign,
    .apply = apply_assign,
};

const Command note_command = {
    .name = "note",
    .operands = "FILTER",
    .summary = "add a note to entries, or to a whole cause",
    .operand = OPERAND_FILTER,
    .options = OPTIONS({.name = "text",
                        .kind = OPTION_TEXT,
                        .value = "TEXT",
                        .help = "what the next person should know",
                        .required = true}),
    .roles = SET_OF(ROLE_OPERATOR),
    .preview = preview_note,
    .apply = apply_note,
};

const Command classify_command = {
    .name = "classify",
    .operands = "cause:ID",
    .summary = "correct the reason of a cause",
    .operand = OPERAND_FILTER,
    .options = OPTIONS({.name = "reason",
                        .kind = OPTION_TEXT,
                        .value = "REASON",
                        .help = "the reason",
                        .required = true,
                        .choices = reason_names},
                       OPTIONAL_WHY),
    .roles = SET_OF(ROLE_OPERATOR),
    .preview = preview_classify,
    .apply = apply_classify,
};
