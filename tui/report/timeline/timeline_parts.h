/* The steps from an incident's facts to its story. */
#pragma once

#include "ward/report/timeline/timeline_page.h"

/* A page shows this many columns of an event's text. */
enum { STORY_LONGEST_TEXT = 240 };

/* Takes `text`. The event is the list's. */
StoryEvent *story_add(Rows *story, Instant at, StoryKind kind, GString *text);

/* Of one event in the story's own words: "15:05" on the day of `beside`, else with its day. */
void story_add_time(GString *out, const char *before, Instant at, Instant beside, GTimeZone *zone);

void story_tell(Rows *story, const Happening *happening, GTimeZone *zone);
void story_measure(Rows *story, const Incident *incident);
