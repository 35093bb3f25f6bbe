#include "metrics.h"

typedef struct {
    const char *name; /* a counter's ends in _total */
    const char *label;
    const char *help;
} Metric;

static const Metric metrics[] = {
    {"backlog_entries", "state", "Entries that are not closed, by state."},
    {"reason_backlog_entries", "reason", "Entries that are not closed, by reason."},
    {"route_backlog_entries", "route", "Entries that are not closed, by route."},
    {"route_oldest_age_seconds", "route", "Age of a route's oldest entry, to the minute."},
    {"route_overdue_entries", "route", "Entries past their route's resolve_within, by route."},
    {"team_backlog_entries", "team", "Entries that are not closed, by team."},
    {"team_oldest_age_seconds", "team", "Age of a team's oldest entry, to the minute."},
    {"team_overdue_entries", "team", "Entries past their route's resolve_within, by team."},
    {"team_pending_batches", "team", "Batches of a team that wait for approval."},
    {"oldest_age_seconds", NULL, "Age of the oldest entry that is not closed."},
    {"arrivals_total", NULL, "Entries admitted."},
    {"closed_total", "state", "Entries resolved or discarded."},
    {"replays_total", NULL, "Replays sent."},
    {"replay_outcomes_total", "outcome", "Replays that succeeded or returned."},
    {"policy_replays_total", "policy", "Replays that a policy sent."},
    {"policy_successes_total", "policy", "Entries resolved after a policy's replay."},
    {"policy_exhaustions_total", "policy", "Entries parked while in a policy's care."},
    {"automatic_enabled", NULL, "Whether policies may replay."},
    {"intake_lag_records", "source", "Records that wait to be admitted."},
    {"intake_lag_stale", "source", "Whether that lag is out of date."},
    {"batches", "state", "Live batches."},
    {"alerts_firing", "name", "Alerts that fire, by rule."},
    {"restore_stopped", NULL, "Whether the review of a restore holds back any sending."},
    {"workers", NULL, "Workers that are alive."},
};

static void append_sample(GString *out, const Metric *metric, const Sample *sample)
{
    g_string_append_printf(out, "ward_%s", metric->name);
    if (metric->label) {
        g_autoptr(GString) label = g_string_new(sample->label);
        g_string_replace(label, "\\", "\\\\", 0);
        g_string_replace(label, "\"", "\\\"", 0);
        g_string_replace(label, "\n", "\\n", 0);
        g_string_append_printf(out, "{%s=\"%s\"}", metric->label, label->str);
    }
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_printf(out, " %s\n",
                           g_ascii_formatd(number, sizeof number, "%.15g", sample->value));
}

char *metrics_format(const Rows *samples)
{
    GString *out = g_string_new(NULL);
    for (const Metric *metric = metrics; metric < metrics + G_N_ELEMENTS(metrics); metric++) {
        const char *type = g_str_has_suffix(metric->name, "_total") ? "counter" : "gauge";
        g_string_append_printf(out, "# HELP ward_%s %s\n# TYPE ward_%s %s\n", metric->name,
                               metric->help, metric->name, type);
        for (guint i = 0; i < samples->len; i++) {
            if (g_str_equal(sample_at(samples, i)->name, metric->name))
                append_sample(out, metric, sample_at(samples, i));
        }
    }
    return g_string_free(out, FALSE);
}
