#include "timeline_parts.h"
#include "ward/core/text.h"
#include "ward/core/times.h"
#include "ward/report/phrase.h"

static Tone tone_of(const StoryEvent *event)
{
    switch (event->kind) {
    case STORY_FIRST_FAILURE:
        return TONE_BAD;
    case STORY_ALERT:
    case STORY_STOP:
    case STORY_RETURN:
    case STORY_DISCARD:
        return TONE_WARN;
    case STORY_LAST_RESOLUTION:
        return TONE_GOOD;
    default:
        return TONE_PLAIN;
    }
}

static char *describe_extent(const Timeline *timeline, GTimeZone *zone)
{
    const Incident *incident = timeline->incident;
    g_autofree char *entries = text_plural(incident->entries, "entry", "entries");
    g_autofree char *causes = text_plural(incident->causes, "cause", "causes");
    g_autofree char *routes = text_plural(incident->routes, "route", "routes");
    g_autofree char *first = times_format_full(incident->first_at, zone);
    GString *out = g_string_new(NULL);
    g_string_printf(out, "%s of %s on %s, from %s", entries, causes, routes, first);
    if (incident->earlier > 0) {
        g_autofree char *since = times_format_full(timeline->since, zone);
        phrase_text(out, ". Events are shown from ", since);
        phrase_count(out, ", by when it had ", incident->earlier);
    }
    return g_string_free(out, false);
}

/* A line break in a note would pass for the start of an event. */
static char *shown_text(const StoryEvent *event)
{
    g_autofree char *safe = g_strdelimit(text_escape(event->text, -1, TEXT_MULTI_LINE), "\n", ' ');
    return text_cut(safe, STORY_LONGEST_TEXT, "...");
}

static void add_measures(Paper *paper, const Rows *story)
{
    static const char *const labels[] = {[STORY_TIME_TO_DETECT] = "time to detect",
                                         [STORY_TIME_TO_OWN] = "time to own",
                                         [STORY_TIME_TO_RECOVER] = "time to recover"};
    Block *block = paper_add(paper, BLOCK_POINTS, TONE_PLAIN, NULL, NULL);
    for (guint i = 0; i < story->len; i++) {
        const StoryEvent *event = story_event_at(story, i);
        if (event->kind < STORY_TIME_TO_DETECT)
            continue;
        g_autofree char *text = shown_text(event);
        block_add_point(block, event->seconds == NONE ? TONE_WARN : TONE_PLAIN, labels[event->kind],
                        text);
    }
}

static void add_events(Paper *paper, const Rows *story, GTimeZone *zone)
{
    g_autofree char *first_day = times_format(story_event_at(story, 0)->at, zone, "%F");
    g_autofree char *last_day = times_format(story_event_at(story, story->len - 1)->at, zone, "%F");
    const char *format = g_str_equal(first_day, last_day) ? "%T" : "%b %d %H:%M";
    Block *block = paper_add(paper, BLOCK_POINTS, TONE_PLAIN, "What happened", NULL);
    for (guint i = 0; i < story->len && story_event_at(story, i)->kind <= STORY_OTHER; i++) {
        const StoryEvent *event = story_event_at(story, i);
        g_autofree char *time = times_format(event->at, zone, format);
        g_autofree char *text = shown_text(event);
        block_add_point(block, tone_of(event), time, text);
    }
}

Paper *timeline_paper(const Timeline *timeline, const Rows *story, const char *scope,
                      GTimeZone *zone)
{
    const Incident *incident = timeline->incident;
    g_autoptr(GString) title = g_string_new("Timeline");
    phrase_text(title, " of ", scope);
    Paper *paper = paper_new(title->str);
    g_autofree char *extent = describe_extent(timeline, zone);
    paper_add(paper, BLOCK_TEXT, TONE_QUIET, NULL, extent)->close = true;
    add_measures(paper, story);

    g_string_assign(title, "Backlog");
    phrase_count(title, ", up to ", incident->peak);
    Block *curve = paper_add(paper, BLOCK_CURVE, TONE_PLAIN, title->str, NULL);
    curve->curve = g_array_ref(incident->curve);
    curve->ends[0] = paper_time(incident->curve_from, zone);
    curve->ends[1] = paper_time(incident->curve_until, zone);
    add_events(paper, story, zone);
    return paper;
}
