/* The words for what happened, and for how long things took. */
#include "timeline_parts.h"
#include "ward/core/text.h"
#include "ward/report/phrase.h"

/* In the words, %e stands for its entries, %b for its batch and %a for what it is about. */
typedef struct {
    const char *action;
    StoryKind kind;
    const char *words;
} Wording;

/* An action that is not here shows under its own name. */
static const Wording wordings[] = {
    {"assign", STORY_OWNER, "assigned %e to %a"},
    {"take", STORY_OWNER, "took over %e for %a"},
    {"handoff-accept", STORY_OWNER, "took over %e in a handoff"},
    {"note", STORY_NOTE, "noted"},
    {"hold", STORY_HOLD, "held %e"},
    {"wake", STORY_HOLD, "woke %e"},
    {"park", STORY_HOLD, "parked %e"},
    {"reopen", STORY_HOLD, "reopened %e"},
    {"classify", STORY_CAUSE, "set the reason to %a"},
    {"mute", STORY_CAUSE, "muted the cause"},
    {"unmute", STORY_CAUSE, "ended the mute"},
    {"fixed", STORY_CAUSE, "marked the cause fixed"},
    {"regress", STORY_CAUSE, "saw a regression"},
    {"link", STORY_CAUSE, "linked %a"},
    {"unlink", STORY_CAUSE, "took off the link %a"},
    {"merge", STORY_CAUSE, "merged causes"},
    {"split", STORY_CAUSE, "split off %e"},
    {"regroup", STORY_CAUSE, "regrouped %e"},
    {"replay", STORY_PLAN, "planned a replay of %e as %b"},
    {"ask-discard", STORY_PLAN, "asked to discard %e as %b"},
    {"ask-resolve", STORY_PLAN, "asked to resolve %e as %b"},
    {"ask-retry", STORY_PLAN, "asked to give %e to a policy as %b"},
    {"approve", STORY_APPROVAL, "approved %b"},
    {"self-approve", STORY_APPROVAL, "approved their own %b"},
    {"agree", STORY_APPROVAL, "agreed for their team to %a %b"},
    {"countersign", STORY_APPROVAL, "countersigned %b"},
    {"reject", STORY_APPROVAL, "rejected %b"},
    {"expire", STORY_APPROVAL, "ended %b"},
    {"canary", STORY_CANARY, "sent %e as canaries in %b"},
    {"canary-failed", STORY_CANARY, "saw a canary of %b fail"},
    {"pass", STORY_CANARY, "passed the canary of %b"},
    {"back-off", STORY_STOP, "held back %b for another try"},
    {"try-again", STORY_STOP, "had %b try again"},
    {"stop", STORY_STOP, "stopped %b"},
    {"pause", STORY_STOP, "paused %b"},
    {"resume", STORY_STOP, "resumed %b"},
    {"slow", STORY_STOP, "slowed %b to %a a second"},
    {"cancel", STORY_STOP, "cancelled %b"},
    {"exclude", STORY_STOP, "left %e out of %b"},
    {"send", STORY_SEND, "sent %e in %b"},
    {"return", STORY_RETURN, "saw %e of %b return"},
    {"fail-again", STORY_RETURN, "saw %e fail again"},
    {"duplicate", STORY_RETURN, "found duplicates of %e"},
    {"resolve", STORY_RESOLUTION, "resolved %e, evidence %a"},
    {"discard", STORY_DISCARD, "discarded %e"},
    {"edit", STORY_OTHER, "edited %e"},
    {"erase", STORY_OTHER, "erased the payload of %e"},
    {"retry", STORY_OTHER, "gave %e to a policy"},
    {"release", STORY_OTHER, "released %e from %b"},
    {"undo", STORY_OTHER, "undid the %a of %e"},
};

static void add_placeholder(GString *out, char letter, const Happening *happening)
{
    if (letter == 'a') {
        const bool is_self = happening->actor && g_strcmp0(happening->about, happening->actor) == 0;
        /* Another team's details are hidden, but never its owners. */
        const char *absent = g_str_equal(happening->action, "assign") ? "no one" : "(hidden)";
        g_string_append(out, is_self ? "themselves" : happening->about ? happening->about : absent);
    } else if (letter == 'b' && happening->batch != NONE) {
        phrase_id(out, "batch ", happening->batch);
    } else if (letter == 'e' && happening->covered == NONE) {
        g_string_append(out, "the cause");
    } else {
        g_autofree char *text = letter == 'e' ? text_plural(happening->covered, "entry", "entries")
                                              : text_plural(happening->batches, "batch", "batches");
        g_string_append(out, text);
    }
}

static StoryKind describe_action(GString *out, const Happening *happening)
{
    g_string_append_printf(out, "%s ", happening->actor ? happening->actor : "ward");
    for (gsize i = 0; i < G_N_ELEMENTS(wordings); i++) {
        if (!g_str_equal(wordings[i].action, happening->action))
            continue;
        for (const char *word = wordings[i].words; *word; word++) {
            if (*word == '%')
                add_placeholder(out, *++word, happening);
            else
                g_string_append_c(out, *word);
        }
        g_string_append(out, happening->emergency ? " in an emergency" : "");
        return wordings[i].kind;
    }
    g_string_append_printf(out, "recorded %s", happening->action);
    phrase_id(out, " on batch ", happening->batch);
    return STORY_OTHER;
}

void story_tell(Rows *story, const Happening *happening, GTimeZone *zone)
{
    GString *out = g_string_new(NULL);
    StoryKind kind = STORY_ALERT;
    Instant at = happening->at;
    if (g_str_equal(happening->action, "alert")) {
        g_string_printf(out, "alert %s fired", happening->about);
        phrase_count(out, " ", happening->times > 1 ? happening->times : NONE);
        g_string_append(out, happening->times > 1 ? " times" : "");
        story_add_time(out, ", cleared by ", happening->cleared_at, happening->at, zone);
        g_string_append(out, happening->cleared_at == NONE ? ", not cleared" : "");
    } else {
        kind = describe_action(out, happening);
        /* How a worker cut its work into chunks is no part of the story. */
        if (happening->times > 1 &&
            (!happening->automatic || happening->covered == NONE || kind == STORY_STOP)) {
            phrase_count(out, ", ", happening->times);
            g_string_append(out, " times");
        }
        /* Told at their start, a batch's resolutions would come before most of its sends. */
        const bool at_end = kind == STORY_RESOLUTION && happening->automatic;
        at = at_end ? happening->until : at;
        if (happening->until - happening->at >= G_TIME_SPAN_MINUTE)
            story_add_time(out, at_end ? ", since " : ", until ",
                           at_end ? happening->at : happening->until, at, zone);
    }
    if (happening->why && *happening->why)
        g_string_append_printf(out, ": %s", happening->why);
    StoryEvent *event = story_add(story, at, kind, out);
    event->count = happening->times;
    event->until = happening->until;
    event->entries = happening->covered;
    event->actor = g_strdup(happening->actor);
    event->batch = happening->batch;
    event->emergency = happening->emergency || g_str_equal(happening->action, "countersign");
}

/* Measures. Each writes its words, and returns the instant that it runs to, or NONE. */

static Instant measure_detection(GString *out, const Incident *incident)
{
    const bool acted = incident->acted_at != NONE;
    if (incident->alerts_gone) {
        g_string_append(out, "unknown: alerts are kept for 30 days");
    } else if (incident->alerted_at != NONE &&
               (!acted || incident->alerted_at <= incident->acted_at)) {
        phrase_age(out, "", incident->alerted_at - incident->first_at);
        phrase_text(out, ", by alert ", incident->first_alert);
        return incident->alerted_at;
    } else {
        g_string_append(out, acted                   ? "unknown: no alert came first"
                             : incident->backlog > 0 ? "not yet: no alert has fired"
                                                     : "unknown: no alert fired");
    }
    if (acted) {
        phrase_text(out, "; ", incident->first_actor);
        phrase_age(out, " acted after ", incident->acted_at - incident->first_at);
    }
    return NONE;
}

static Instant measure_ownership(GString *out, const Incident *incident)
{
    if (incident->owner_on_arrival) {
        phrase_text(out, "0s: it arrived as the work of ", incident->owner_on_arrival);
        return incident->first_at;
    }
    if (incident->owned_at == NONE) {
        g_string_append(out, incident->backlog > 0 ? "not yet: no one has taken it"
                                                   : "never: it ended without an owner");
        return NONE;
    }
    phrase_age(out, "", incident->owned_at - incident->first_at);
    phrase_text(out, ", by ", incident->owner);
    return incident->owned_at;
}

static Instant measure_recovery(GString *out, const Incident *incident)
{
    if (incident->backlog > 0) {
        phrase_count(out, "not yet: ", incident->backlog);
        phrase_age(out, " still in the backlog after ", incident->curve_until - incident->first_at);
        return NONE;
    }
    phrase_age(out, "", incident->closed_at - incident->first_at);
    phrase_count(out, ", by discarding ", incident->discarded ? incident->discarded : NONE);
    phrase_count(out, " of ", incident->discarded ? incident->entries : NONE);
    return incident->closed_at;
}

void story_measure(Rows *story, const Incident *incident)
{
    static const struct {
        StoryKind kind;
        Instant (*measure)(GString *out, const Incident *incident);
    } measures[] = {{STORY_TIME_TO_DETECT, measure_detection},
                    {STORY_TIME_TO_OWN, measure_ownership},
                    {STORY_TIME_TO_RECOVER, measure_recovery}};
    const Instant last = story_event_at(story, story->len - 1)->at;
    for (gsize i = 0; i < G_N_ELEMENTS(measures); i++) {
        GString *out = g_string_new(NULL);
        const Instant reached = measures[i].measure(out, incident);
        story_add(story, last, measures[i].kind, out)->seconds =
            reached == NONE ? NONE : MAX(reached - incident->first_at, 0);
    }
}
