#include "handoff_topics.h"

#include "ward/core/text.h"
#include "ward/report/phrase.h"

enum { MOST_NAMED = 8 };

static bool has(const json_t *row, const char *field, const char *text)
{
    return g_strcmp0(reported_text(row, field), text) == 0;
}

static int64_t total(ReportRows rows, const char *field)
{
    int64_t sum = 0;
    for (guint i = 0; i < rows.count; i++)
        sum += MAX(reported_number(rows.at[i], field), 0);
    return sum;
}

static void add_plural(GString *out, const char *before, int64_t count, const char *one,
                       const char *many)
{
    g_autofree char *text = text_plural(count, one, many);
    phrase_text(out, before, text);
}

static void add_entries(GString *out, const char *before, const json_t *row)
{
    add_plural(out, before, reported_number(row, "entries"), "entry", "entries");
    phrase_text(out, ", ", reported_text(row, "stake"));
}

static void add_time(GString *out, const char *before, const json_t *row, const char *field,
                     const CellContext *cells)
{
    g_autofree char *time = paper_time(reported_time(row, field), cells->zone);
    phrase_text(out, before, *time ? time : NULL);
}

/* The first few values that differ, be they ids or texts. */
static void add_values(GString *out, const char *before, ReportRows rows, const char *field)
{
    const json_t *named[MOST_NAMED];
    guint count = 0;
    for (guint i = 0; i < rows.count; i++) {
        const json_t *value = json_object_get(rows.at[i], field);
        bool is_new = value && !json_is_null(value);
        for (guint j = 0; is_new && j < count; j++)
            is_new = !json_equal(named[j], value);
        if (!is_new)
            continue;
        if (count == MOST_NAMED) {
            g_string_append(out, " and more");
            return;
        }
        phrase_id(out, count ? ", " : before, reported_number(rows.at[i], field));
        phrase_text(out, count ? ", " : before, json_string_value(value));
        named[count++] = value;
    }
}

/* Batches */

static bool awaits_approval(const json_t *row, const Handoff *handoff G_GNUC_UNUSED)
{
    return has(row, "state", "pending") ||
           (has(row, "state", "checking") && reported_text(row, "approval_for"));
}

static bool is_stopped(const json_t *row, const Handoff *handoff G_GNUC_UNUSED)
{
    return has(row, "state", "paused") || json_is_true(json_object_get(row, "awaits_pass"));
}

static bool is_scheduled(const json_t *row, const Handoff *handoff)
{
    return json_is_true(json_object_get(row, "scheduled")) && !awaits_approval(row, handoff) &&
           !is_stopped(row, handoff);
}

static bool needs_no_one(const json_t *row, const Handoff *handoff)
{
    return !awaits_approval(row, handoff) && !is_stopped(row, handoff) &&
           !is_scheduled(row, handoff);
}

static bool awaits_countersigner(const json_t *row, const Handoff *handoff G_GNUC_UNUSED)
{
    return !reported_text(row, "countersigner");
}

static void name_request(GString *out, const json_t *row, const CellContext *cells)
{
    phrase_id(out, "batch ", reported_number(row, "batch"));
    phrase_text(out, ", ", reported_text(row, "kind"));
    add_entries(out, " of ", row);
    phrase_text(out, ", by ", reported_text(row, "requester"));
    phrase_text(out, ": ", reported_text(row, "why"));
    add_time(out, "; expires ", row, "expires_at", cells);
}

static void name_waiting(GString *out, const json_t *row, const CellContext *cells G_GNUC_UNUSED)
{
    phrase_id(out, "batch ", reported_number(row, "batch"));
    add_entries(out, ", ", row);
    phrase_text(out, ": ", reported_text(row, "state_why"));
    phrase_text(out, reported_text(row, "state_why") ? "; waits for " : ": waits for ",
                reported_text(row, "waiting_for"));
}

/* With the time itself, since "in 2h" is soon untrue. */
static void name_scheduled(GString *out, const json_t *row, const CellContext *cells)
{
    const int64_t failed = reported_number(row, "failed_canaries");
    if (!reported_text(row, "scheduled_at")) {
        name_waiting(out, row, cells);
        return;
    }
    phrase_id(out, "batch ", reported_number(row, "batch"));
    add_time(out, failed > 0 ? " tries again " : " starts ", row, "scheduled_at", cells);
    add_entries(out, ", ", row);
    if (failed > 0)
        add_plural(out, ", after ", failed, "failed canary", "failed canaries");
    add_time(out, ", until ", row, "not_after", cells);
    phrase_text(out, ": ", reported_text(row, "why"));
}

static void name_emergency(GString *out, const json_t *row, const CellContext *cells G_GNUC_UNUSED)
{
    phrase_id(out, "countersign batch ", reported_number(row, "batch"));
    add_entries(out, ", ", row);
    phrase_text(out, ", by ", reported_text(row, "approver"));
    phrase_text(out, ": ", reported_text(row, "why"));
}

static void sum_batches(GString *out, ReportRows rows, const CellContext *cells G_GNUC_UNUSED)
{
    add_plural(out, "", rows.count, "batch", "batches");
    add_plural(out, " of ", total(rows, "entries"), "entry", "entries");
    add_values(out, ": ", rows, "batch");
}

static void sum_replays(GString *out, ReportRows rows, const CellContext *cells G_GNUC_UNUSED)
{
    for (const char *const *state = batch_state_names; *state; state++) {
        int64_t count = 0;
        for (guint i = 0; i < rows.count; i++)
            count += has(rows.at[i], "state", *state);
        if (count == 0)
            continue;
        phrase_count(out, out->len ? ", " : "", count);
        phrase_text(out, " ", *state);
    }
    phrase_count(out, "; sent ", total(rows, "sent"));
    phrase_count(out, ", returned ", total(rows, "returned"));
}

/* Causes */

static bool is_givers(const json_t *row, const Handoff *handoff)
{
    const char *owner =
        handoff->accepted_by && handoff->since_given ? handoff->accepted_by : handoff->giver;
    return owner && has(row, "owner", owner);
}

static const char *title_of(const json_t *row)
{
    return reported_text(row, reported_text(row, "title") ? "title" : "route");
}

static void name_cause(GString *out, const json_t *row, const CellContext *cells G_GNUC_UNUSED)
{
    phrase_id(out, "cause ", reported_number(row, "cause"));
    add_entries(out, ", ", row);
    phrase_text(out, ": ", title_of(row));
    phrase_text(out, "; note: ", reported_text(row, "note"));
}

static bool is_stranded(const json_t *row, const Handoff *handoff G_GNUC_UNUSED)
{
    return json_is_true(json_object_get(row, "stranded"));
}

static void name_stranded(GString *out, const json_t *row, const CellContext *cells)
{
    phrase_text(out, "", reported_text(row, "owner"));
    g_string_append(out, " still has ");
    name_cause(out, row, cells);
}

static void sum_causes(GString *out, ReportRows rows, const CellContext *cells G_GNUC_UNUSED)
{
    add_plural(out, "", rows.count, "cause", "causes");
    add_plural(out, ", ", total(rows, "entries"), "entry", "entries");
    phrase_id(out, "; first ", reported_number(rows.at[0], "cause"));
    phrase_text(out, ": ", title_of(rows.at[0]));
}

static void sum_trends(GString *out, ReportRows rows, const CellContext *cells G_GNUC_UNUSED)
{
    int64_t new_ones = 0;
    for (guint i = 0; i < rows.count; i++)
        new_ones += has(rows.at[i], "trend", "new");
    phrase_count(out, "", new_ones);
    phrase_count(out, " new, ", rows.count - new_ones);
    phrase_id(out, " growing; first ", reported_number(rows.at[0], "cause"));
    phrase_text(out, ": ", title_of(rows.at[0]));
}

/* Holds and discards */

static void name_hold(GString *out, const json_t *row, const CellContext *cells)
{
    add_time(out, "", row, "wake_at", cells);
    add_entries(out, ", ", row);
    phrase_id(out, " of cause ", reported_number(row, "cause"));
    phrase_text(out, ": ", reported_text(row, "why"));
    phrase_text(out, "; by ", reported_text(row, "held_by"));
}

static void sum_holds(GString *out, ReportRows rows, const CellContext *cells)
{
    add_plural(out, "", rows.count, "hold", "holds");
    add_plural(out, " of ", total(rows, "entries"), "entry", "entries");
    add_time(out, ", the first on ", rows.at[0], "wake_at", cells);
}

static void name_discard(GString *out, const json_t *row, const CellContext *cells G_GNUC_UNUSED)
{
    add_entries(out, "", row);
    phrase_text(out, " by ", reported_text(row, "actor"));
    phrase_count(out, ", undone for ", reported_number(row, "undone"));
    phrase_text(out, ": ", reported_text(row, "why"));
    phrase_text(out, "; approved by ", reported_text(row, "approver"));
}

static void sum_discards(GString *out, ReportRows rows, const CellContext *cells G_GNUC_UNUSED)
{
    add_plural(out, "", total(rows, "entries"), "entry", "entries");
    add_values(out, " by ", rows, "actor");
    add_values(out, ": ", rows, "why");
}

/* The hospital */

static void sum_alerts(GString *out, ReportRows rows, const CellContext *cells G_GNUC_UNUSED)
{
    phrase_count(out, "", total(rows, "fired") - total(rows, "earlier"));
    phrase_count(out, " fired, ", total(rows, "firing"));
    g_string_append(out, " still firing");
    for (guint i = 0; i < MIN(rows.count, MOST_NAMED); i++) {
        phrase_text(out, i ? ", " : ": ", reported_text(rows.at[i], "name"));
        phrase_count(out, " x", reported_number(rows.at[i], "fired"));
    }
    if (rows.count > MOST_NAMED)
        g_string_append(out, " and more");
}

static void sum_changes(GString *out, ReportRows rows, const CellContext *cells G_GNUC_UNUSED)
{
    add_plural(out, "", rows.count, "change", "changes");
    add_values(out, " by ", rows, "actor");
    add_values(out, ": ", rows, "action");
}

static void sum_teams(GString *out, ReportRows rows, const CellContext *cells G_GNUC_UNUSED)
{
    for (guint i = 0; i < rows.count; i++) {
        phrase_text(out, i ? "; " : "", reported_text(rows.at[i], "name"));
        add_entries(out, " has ", rows.at[i]);
    }
}

const Topic handoff_topics[] = {
    {"approve", "batches", TONE_WARN, true, awaits_approval, name_request, sum_batches},
    {"emergency", "emergencies", TONE_WARN, true, awaits_countersigner, name_emergency,
     sum_batches},
    {"stopped", "batches", TONE_WARN, true, is_stopped, name_waiting, sum_batches},
    {"scheduled", "batches", TONE_PLAIN, true, is_scheduled, name_scheduled, sum_batches},
    {"hold ends", "holds", TONE_PLAIN, true, NULL, name_hold, sum_holds},
    {"owner left", "owners", TONE_WARN, true, is_stranded, name_stranded, sum_causes},
    {"unowned", "unowned", TONE_PLAIN, true, NULL, name_cause, sum_causes},
    {"overdue", "overdue", TONE_WARN, true, NULL, name_cause, sum_causes},
    {"passed on", "owners", TONE_PLAIN, true, is_givers, name_cause, sum_causes},
    {"discarded", "discards", TONE_PLAIN, false, NULL, name_discard, sum_discards},
    {"alerts", "alert_rules", TONE_PLAIN, false, NULL, NULL, sum_alerts},
    {"causes", "causes", TONE_PLAIN, false, NULL, NULL, sum_trends},
    {"batches", "batches", TONE_PLAIN, false, needs_no_one, NULL, sum_replays},
    {"settings", "changes", TONE_PLAIN, false, NULL, NULL, sum_changes},
    {"others", "other_teams", TONE_QUIET, false, NULL, NULL, sum_teams},
    {0},
};
