/* The events of an incident, folded until they fit a page. */
#include "timeline_parts.h"
#include "ward/core/text.h"
#include "ward/report/phrase.h"

#include <string.h>

enum { PAGE_LINES = 42, LINE_WIDTH = 60, MOST_NAMED = 3, MOST_KEPT = 12, MOST_KEPT_IN_BULK = 4 };

static const char *const kind_names[] = {
    "first-failure",
    "peak",
    "last-failure",
    "last-resolution",
    "note",
    "alert",
    "owner",
    "hold",
    "cause",
    "plan",
    "approval",
    "canary",
    "stop",
    "send",
    "return",
    "resolution",
    "discard",
    "other",
    "time-to-detect",
    "time-to-own",
    "time-to-recover",
    NULL,
};

/* What the folded events of a kind are called. */
static const char *const kind_plurals[] = {
    [STORY_NOTE] = "notes",
    [STORY_ALERT] = "alerts",
    [STORY_OWNER] = "changes of owner",
    [STORY_HOLD] = "holds and reopenings",
    [STORY_CAUSE] = "changes to causes",
    [STORY_PLAN] = "plans",
    [STORY_APPROVAL] = "decisions on batches",
    [STORY_CANARY] = "steps of canaries",
    [STORY_STOP] = "stops and starts",
    [STORY_SEND] = "rounds of sending",
    [STORY_RETURN] = "rounds of returns",
    [STORY_RESOLUTION] = "resolutions",
    [STORY_DISCARD] = "discards",
    [STORY_OTHER] = "other actions",
};

SHAPE_DEFINE(story_event_shape, StoryEvent, FIELD(StoryEvent, at, INSTANT),
             FIELD_OF(StoryEvent, kind, kind_names), FIELD(StoryEvent, text, TEXT),
             FIELD(StoryEvent, count, INT), FIELD(StoryEvent, until, INSTANT),
             FIELD(StoryEvent, entries, INT), FIELD(StoryEvent, actor, TEXT),
             FIELD(StoryEvent, batch, INT), FIELD(StoryEvent, seconds, DURATION));

StoryEvent *story_add(Rows *story, Instant at, StoryKind kind, GString *text)
{
    StoryEvent *event = story_event_new();
    event->at = event->until = at;
    event->kind = kind;
    event->text = g_string_free(text, false);
    event->count = 1;
    g_ptr_array_add(story, event);
    return event;
}

void story_add_time(GString *out, const char *before, Instant at, Instant beside, GTimeZone *zone)
{
    g_autofree char *time = paper_time(at, zone);
    g_autofree char *other = paper_time(beside, zone);
    if (!*time)
        return;
    const char *clock = strrchr(time, ' ') + 1;
    phrase_text(out, before, strncmp(time, other, (size_t)(clock - time)) == 0 ? clock : time);
}

static void add_beginning(Rows *story, const Timeline *timeline)
{
    const Incident *incident = timeline->incident;
    if (incident->first_at >= timeline->since) {
        GString *out = g_string_new(NULL);
        phrase_id(out, "first failure, cause ", incident->cause);
        phrase_text(out, " on ", incident->route);
        phrase_text(out, ": ", incident->title);
        story_add(story, incident->first_at, STORY_FIRST_FAILURE, out);
    }
    if (incident->last_at > incident->first_at && incident->last_at >= timeline->since) {
        GString *out = g_string_new("last new failure");
        phrase_count(out, "; the worst minute had ", incident->busiest);
        story_add(story, incident->last_at, STORY_LAST_FAILURE, out);
    }
    GString *out = g_string_new(NULL);
    phrase_count(out, "peak: the backlog was ", incident->peak);
    story_add(story, incident->peak_at, STORY_PEAK, out);
}

static void add_end(Rows *story, const Timeline *timeline)
{
    const Incident *incident = timeline->incident;
    if (incident->closed_at == NONE || incident->closed_at < timeline->since)
        return;
    GString *out = g_string_new(incident->backlog ? "last resolution so far" : "last resolution");
    phrase_count(out, ": ", incident->resolved);
    phrase_count(out, " resolved, ", incident->discarded);
    phrase_count(out, " discarded, ", incident->backlog);
    g_string_append(out, " left");
    story_add(story, incident->closed_at, STORY_LAST_RESOLUTION, out);
}

/* Folding */

/* These come in chunks, of which only the sum is of interest. */
static bool is_bulk(StoryKind kind)
{
    return kind == STORY_SEND || kind == STORY_RETURN || kind == STORY_RESOLUTION;
}

/* The first and the last of a kind say most, so `kept` are shared between the two ends. */
static bool is_folded(const GPtrArray *alike, guint place, guint kept)
{
    if (is_bulk(story_event_at(alike, place)->kind))
        kept = MIN(kept, MOST_KEPT_IN_BULK);
    return alike->len > kept + 1 && place >= (kept + 1) / 2 && place < alike->len - kept / 2;
}

static int height_keeping(Rows *const *kinds, guint kept)
{
    int height = 0;
    for (StoryKind kind = STORY_NOTE; kind <= STORY_OTHER; kind++) {
        height += kinds[kind]->len > kept + 1;
        for (guint i = 0; i < kinds[kind]->len; i++) {
            if (is_folded(kinds[kind], i, kept))
                continue;
            const int width =
                MIN(text_width(story_event_at(kinds[kind], i)->text), STORY_LONGEST_TEXT);
            height += 1 + (width - 1) / LINE_WIDTH;
        }
    }
    return height;
}

static void add_fold(Rows *story, const GPtrArray *folded, GTimeZone *zone)
{
    const StoryEvent *first = story_event_at(folded, 0);
    g_autoptr(GPtrArray) actors = g_ptr_array_new();
    int64_t count = 0;
    int64_t entries = 0;
    Instant until = first->until;
    char ward[] = "ward";
    bool by_ward = false;
    for (guint i = 0; i < folded->len; i++) {
        const StoryEvent *event = story_event_at(folded, i);
        count += is_bulk(event->kind) || event->kind == STORY_CANARY ? 1 : event->count;
        entries += MAX(event->entries, 0);
        until = MAX(until, event->until);
        by_ward = by_ward || !event->actor;
        if (event->actor && actors->len <= MOST_NAMED &&
            !g_ptr_array_find_with_equal_func(actors, event->actor, g_str_equal, NULL))
            g_ptr_array_add(actors, event->actor);
    }
    /* Or those who are named would seem to have done it all. */
    if (by_ward && actors->len > 0)
        g_ptr_array_insert(actors, 0, ward);
    GString *out = g_string_new(NULL);
    phrase_count(out, "", count);
    phrase_text(out, " more ", kind_plurals[first->kind]);
    if (!is_bulk(first->kind) && first->kind != STORY_DISCARD)
        entries = NONE;
    phrase_count(out, " of ", entries);
    g_string_append(out, entries == NONE ? "" : " entries");
    for (guint i = 0; i < MIN(actors->len, MOST_NAMED); i++)
        phrase_text(out, i ? ", " : " by ", actors->pdata[i]);
    g_string_append(out, actors->len > MOST_NAMED ? " and others" : "");
    story_add_time(out, ", until ", until, first->at, zone);
    StoryEvent *fold = story_add(story, first->at, first->kind, out);
    fold->count = count;
    fold->entries = entries;
    fold->until = until;
}

/* Every kind keeps the same number, so that a flood of one cannot hide another. */
static void add_happenings(Rows *story, const Rows *happenings, GTimeZone *zone)
{
    g_autoptr(Rows) told = rows_new();
    GPtrArray *kinds[STORY_OTHER + 1];
    for (StoryKind kind = 0; kind <= STORY_OTHER; kind++)
        kinds[kind] = g_ptr_array_new();
    for (guint i = 0; i < happenings->len; i++) {
        story_tell(told, happening_at(happenings, i), zone);
        if (!story_event_at(told, i)->emergency)
            g_ptr_array_add(kinds[story_event_at(told, i)->kind], told->pdata[i]);
    }
    guint kept = MOST_KEPT;
    while (kept > 1 && height_keeping(kinds, kept) > PAGE_LINES)
        kept--;

    guint places[STORY_OTHER + 1] = {0};
    g_autoptr(GPtrArray) folded = g_ptr_array_new();
    for (guint i = 0; i < told->len; i++) {
        const StoryEvent *event = story_event_at(told, i);
        if (event->emergency || !is_folded(kinds[event->kind], places[event->kind]++, kept))
            g_ptr_array_add(story, row_copy(&event->row));
    }
    for (StoryKind kind = 0; kind <= STORY_OTHER; kind++) {
        g_ptr_array_set_size(folded, 0);
        for (guint i = 0; i < kinds[kind]->len; i++) {
            if (is_folded(kinds[kind], i, kept))
                g_ptr_array_add(folded, kinds[kind]->pdata[i]);
        }
        if (folded->len > 0)
            add_fold(story, folded, zone);
        g_ptr_array_unref(kinds[kind]);
    }
}

static int by_time(gconstpointer a, gconstpointer b)
{
    const Instant one = (*(const StoryEvent *const *)a)->at;
    const Instant other = (*(const StoryEvent *const *)b)->at;
    return (one > other) - (one < other);
}

Rows *timeline_story(const Timeline *timeline, GTimeZone *zone)
{
    Rows *story = rows_new();
    add_beginning(story, timeline);
    add_happenings(story, timeline->happenings, zone);
    add_end(story, timeline);
    g_ptr_array_sort(story, by_time); /* stable */
    story_measure(story, timeline->incident);
    return story;
}
