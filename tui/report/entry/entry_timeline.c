/* The timeline half of entry_page.h. */
#include "ward/core/text.h"
#include "ward/core/times.h"
#include "ward/report/entry/entry_page.h"
#include "ward/report/phrase.h"

typedef struct {
    const char *action;
    const char *words;
    const char *detail; /* the member of the record's detail that follows the words */
    Tone tone;
} Wording;

/* An action that is not here shows under its own name. */
static const Wording wordings[] = {
    {"assign", "assigned it to", "owner", TONE_PLAIN},
    {"take", "took it over for", "owner", TONE_WARN},
    {"handoff-accept", "took it over from", "from", TONE_PLAIN},
    {"note", "noted", NULL, TONE_PLAIN},
    {"hold", "held it", NULL, TONE_PLAIN},
    {"wake", "woke it", NULL, TONE_PLAIN},
    {"park", "parked it", NULL, TONE_WARN},
    {"reopen", "reopened it", NULL, TONE_PLAIN},
    {"discard", "discarded it", NULL, TONE_WARN},
    {"resolve", "resolved it, evidence", "evidence", TONE_GOOD},
    {"classify", "set the reason to", "reason", TONE_PLAIN},
    {"mute", "set a mute", NULL, TONE_PLAIN},
    {"unmute", "ended the mute", NULL, TONE_PLAIN},
    {"fixed", "recorded a fix", NULL, TONE_PLAIN},
    {"link", "linked", "url", TONE_PLAIN},
    {"unlink", "took off the link", "url", TONE_PLAIN},
    {"agree", "agreed for their team to", "to", TONE_PLAIN},
    {"regroup", "had its letters read again", NULL, TONE_PLAIN},
    {"edit", "edited the payload", NULL, TONE_WARN},
    {"reveal", "revealed what is masked", NULL, TONE_WARN},
    {"erase", "erased the payload", NULL, TONE_WARN},
    {"replay", "asked for a replay", NULL, TONE_PLAIN},
    {"approve", "approved", NULL, TONE_PLAIN},
    {"reject", "rejected", NULL, TONE_WARN},
    {"pause", "paused", NULL, TONE_WARN},
    {"resume", "resumed", NULL, TONE_PLAIN},
    {"cancel", "cancelled", NULL, TONE_WARN},
    {"ask-discard", "asked to discard it", NULL, TONE_PLAIN},
    {"ask-resolve", "asked to resolve it", NULL, TONE_PLAIN},
    {"ask-retry", "asked to give it to a policy", NULL, TONE_PLAIN},
    {"retry", "gave it to a policy", NULL, TONE_PLAIN},
    {"exclude", "left it out", NULL, TONE_WARN},
    {"self-approve", "approved their own", NULL, TONE_WARN},
    {"countersign", "countersigned", NULL, TONE_PLAIN},
    {"slow", "slowed", NULL, TONE_PLAIN},
    {"stop", "stopped", NULL, TONE_WARN},
    {"pass", "passed the canary of", NULL, TONE_PLAIN},
    {"back-off", "held back", NULL, TONE_WARN},
    {"try-again", "queued it again", NULL, TONE_PLAIN},
    {"release", "released it", NULL, TONE_PLAIN},
    {"return", "saw it return", NULL, TONE_WARN},
    {"fail-again", "admitted a further failure", NULL, TONE_QUIET},
    {"duplicate", "found a duplicate", NULL, TONE_BAD},
    {"remove", "removed its work from the broker", NULL, TONE_PLAIN},
    {"leave", "left its work on the broker", NULL, TONE_WARN},
    {"send", "sent it", NULL, TONE_PLAIN},
};

static Tone describe_action(GString *out, const Moment *moment)
{
    Wording wording = {.words = moment->action};
    for (gsize i = 0; i < G_N_ELEMENTS(wordings); i++) {
        if (g_str_equal(wordings[i].action, moment->action))
            wording = wordings[i];
    }
    phrase_text(out, "", moment->actor);
    phrase_text(out, " ", wording.words);
    if (wording.detail) {
        const char *text = json_string_value(json_object_get(moment->detail, wording.detail));
        const bool is_self = g_strcmp0(text, moment->actor) == 0;
        phrase_text(out, " ", is_self ? "themselves" : text ? text : "none");
    }
    phrase_id(out, moment->kind == MOMENT_BATCH_ACTION ? " batch " : ", batch ", moment->batch);
    if (json_is_true(json_object_get(moment->detail, "emergency")))
        g_string_append(out, " in an emergency");
    phrase_id(out, ", on cause ", moment->cause);
    phrase_text(out, ": ", moment->why);
    return wording.tone;
}

static Tone describe_failure(GString *out, const Moment *moment, Id cause_before, bool is_cut)
{
    g_string_append(out, cause_before == NONE && !is_cut ? "failed" : "failed again");
    phrase_id(out, " on attempt ", moment->returned_attempt);
    if (cause_before == moment->cause)
        g_string_append(out, ", same cause");
    else if (cause_before != NONE)
        phrase_id(out, ", now cause ", moment->cause);
    phrase_text(out, ", read from ", moment->place);
    phrase_text(out, ": ", moment->why);
    phrase_text(out, "; its value had SHA-256 ", moment->value_sha256);
    return TONE_BAD;
}

static Tone describe_attempt(GString *out, const Moment *moment)
{
    phrase_id(out, "attempt ", moment->n);
    phrase_text(out, " to ", moment->place);
    phrase_id(out, ", batch ", moment->batch);
    phrase_text(out, ": ", moment->action);
    phrase_text(out, ": ", moment->why);
    return moment->why ? TONE_WARN : TONE_PLAIN;
}

/* Whether the record of this attempt's send follows it. That line then tells of both, or the
 * attempt's outcome would stand before its send. */
static bool is_sent_later(const Rows *moments, guint attempt)
{
    for (guint i = attempt + 1; i < moments->len; i++) {
        const Moment *later = moment_at(moments, i);
        if (later->kind == MOMENT_ATTEMPT)
            break;
        if (g_str_equal(later->action, "send"))
            return later->batch == moment_at(moments, attempt)->batch;
    }
    return false;
}

static int64_t failures_left_out(const Rows *moments)
{
    int64_t first = NONE;
    for (guint i = 0; i < moments->len; i++) {
        const Moment *moment = moment_at(moments, i);
        if (moment->kind == MOMENT_FAILURE && (first == NONE || moment->n < first))
            first = moment->n;
    }
    return first == NONE ? 0 : first - 1;
}

Rows *entry_page_timeline(const Rows *moments, const CellContext *cells)
{
    Rows *lines = rows_new();
    const int64_t left_out = failures_left_out(moments);
    g_autofree char *earlier = text_plural(left_out, "earlier failure is", "earlier failures are");
    if (left_out > 0)
        lines_add(lines, TONE_QUIET, "%s left out; `ward show` has all", earlier);
    Id cause = NONE;
    int width = 0;
    const Moment *attempt = NULL;
    for (guint i = 0; i < moments->len; i++) {
        const Moment *moment = moment_at(moments, i);
        if (moment->kind == MOMENT_ATTEMPT && !moment->why && is_sent_later(moments, i)) {
            attempt = moment;
            continue;
        }
        g_autoptr(GString) out = g_string_new(NULL);
        Tone tone = TONE_PLAIN;
        if (moment->kind == MOMENT_FAILURE) {
            tone = describe_failure(out, moment, cause, left_out > 0);
            cause = moment->cause;
        } else {
            tone = moment->kind == MOMENT_ATTEMPT ? describe_attempt(out, moment)
                                                  : describe_action(out, moment);
        }
        if (attempt && g_str_equal(moment->action, "send")) {
            phrase_id(out, ": attempt ", attempt->n);
            phrase_text(out, " to ", attempt->place);
            attempt = NULL;
        }
        g_autofree char *at = times_format_short(moment->at, cells->now, cells->zone);
        width = MAX(width, text_width(at));
        lines_add(lines, tone, "%*s  %s", width, at, out->str);
    }
    return lines;
}
