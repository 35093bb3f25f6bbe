#include "ward/report/overview_page.h"

#include "ward/core/text.h"
#include "ward/core/times.h"
#include "ward/report/phrase.h"

#include <math.h>

char *overview_page_outlook(const Overview *overview)
{
    if (overview->backlog == 0)
        return g_strdup("empty");
    g_autofree char *time = times_format_age(overview->scheduled_for);
    if (overview->clears_in != NONE)
        return g_strconcat("clears in about ", time, NULL);
    if (overview->scheduled == 0)
        return g_strdup(overview->growing ? "growing, not clearing" : "not clearing");
    g_autofree char *going = text_count(overview->scheduled);
    g_autofree char *rest = text_count(overview->backlog - overview->scheduled);
    return g_strdup_printf("%s to go in about %s, %s not clearing", going, time, rest);
}

char *overview_page_pulse(Instant last_failure, const char *lag_words, Instant now)
{
    GString *out = g_string_new(NULL);
    if (last_failure != NONE) {
        phrase_age(out, "last failure ", MAX(0, now - last_failure));
        g_string_append(out, " ago");
        phrase_text(out, ", ", lag_words);
    }
    return g_string_free(out, false);
}

static void add_share(GString *out, const char *name, int64_t count)
{
    phrase_text(out, ", ", name);
    phrase_count(out, " ", count);
}

static void add_backlog(Rows *lines, GString *out, const Overview *overview)
{
    g_autofree char *outlook = overview_page_outlook(overview);
    phrase_count(out, "", overview->backlog);
    phrase_text(out, " in ", overview->route);
    phrase_text(out, ", ", outlook);
    phrase_end(out, lines, TONE_HEADING, "backlog");

    for (State state = 0; state < STATE_RESOLVED; state++)
        add_share(out, state_names[state], overview_in_state(overview, state));
    phrase_end(out, lines, TONE_PLAIN, "states");
    for (Reason reason = 0; reason < REASON_COUNT; reason++) {
        if (overview_of_reason(overview, reason) > 0)
            add_share(out, reason_names[reason], overview_of_reason(overview, reason));
    }
    phrase_end(out, lines, TONE_PLAIN, "reasons");
    add_share(out, "causes", overview->causes);
    add_share(out, "unowned", overview->unowned);
    add_share(out, "overdue", overview->overdue);
    add_share(out, "failed more than once", overview->repeats);
    phrase_end(out, lines, overview->overdue ? TONE_WARN : TONE_PLAIN, "work");
}

static void add_ages(Rows *lines, GString *out, const Overview *overview)
{
    phrase_age(out, "oldest ", overview->oldest);
    phrase_age(out, ", p50 ", overview->age_p50);
    phrase_age(out, ", p95 ", overview->age_p95);
    phrase_end(out, lines, TONE_PLAIN, "age");
    for (guint i = 0; overview->backlog > 0 && i < AGE_BAND_COUNT; i++) {
        phrase_text(out, ", ", overview_age_bands[i].label);
        phrase_count(out, ": ", g_array_index(overview->age_bands, int64_t, i));
    }
    phrase_end(out, lines, TONE_PLAIN, "");
}

static void add_window(Rows *lines, GString *out, const Overview *overview,
                       const CellContext *cells)
{
    phrase_time(out, "\nSince ", overview->since, cells);
    lines_add(lines, TONE_HEADING, "%s", out->str);
    g_string_truncate(out, 0);
    add_share(out, "arrived", overview->arrived);
    add_share(out, "reopened", overview->reopened);
    add_share(out, "resolved", overview->resolved);
    add_share(out, "discarded", overview->discarded);
    phrase_end(out, lines, TONE_PLAIN, "entries");
    add_share(out, "sent", overview->sent);
    add_share(out, "succeeded", overview->succeeded);
    add_share(out, "returned", overview->returned);
    if (!isnan(overview->replay_success)) {
        g_autofree char *share = text_percent(overview->replay_success, true);
        g_string_append_printf(out, ", %s ok", share);
    }
    phrase_end(out, lines, TONE_PLAIN, "replays");
    phrase_age(out, "on average ", overview->time_to_resolution);
    phrase_text(out, " ", out->len ? "after the first failure" : NULL);
    phrase_end(out, lines, TONE_PLAIN, "resolved");
}

Rows *overview_page(const Overview *overview, const CellContext *cells)
{
    Rows *lines = rows_new();
    g_autoptr(GString) out = g_string_new(NULL);
    add_backlog(lines, out, overview);
    add_ages(lines, out, overview);
    g_string_printf(out, "in %.1f/min, out %.1f/min, over the last 15 minutes",
                    overview->in_per_minute, overview->out_per_minute);
    phrase_end(out, lines, TONE_PLAIN, "pace");
    g_autofree char *pulse =
        overview_page_pulse(overview->last_failure, overview->lag_words, overview->at);
    phrase_end(g_string_assign(out, pulse), lines, TONE_PLAIN, "");
    add_window(lines, out, overview, cells);
    return lines;
}
