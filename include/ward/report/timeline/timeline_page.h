/* An incident's story, on about a page. Results are owned by the caller. */
#pragma once

#include "ward/report/paper/paper.h"
#include "ward/store/handoff/timeline.h"

/* Up to STORY_NOTE each happens once; the last three are measures. */
typedef enum {
    STORY_FIRST_FAILURE,
    STORY_PEAK,
    STORY_LAST_FAILURE,
    STORY_LAST_RESOLUTION,
    STORY_NOTE,
    STORY_ALERT,
    STORY_OWNER,
    STORY_HOLD,
    STORY_CAUSE,
    STORY_PLAN,
    STORY_APPROVAL,
    STORY_CANARY,
    STORY_STOP,
    STORY_SEND,
    STORY_RETURN,
    STORY_RESOLUTION,
    STORY_DISCARD,
    STORY_OTHER,
    STORY_TIME_TO_DETECT,
    STORY_TIME_TO_OWN,
    STORY_TIME_TO_RECOVER,
} StoryKind;

typedef struct {
    Row row;
    Instant at; /* a measure has that of the story's last event */
    StoryKind kind;
    char *text;
    int64_t count; /* of the like events that it sums up */
    Instant until; /* of the last of them */
    int64_t entries;
    char *actor;
    Id batch;
    bool emergency;   /* a self-approval or its review, which is never folded */
    Duration seconds; /* a measure's value; NONE where it is unknown or not yet reached */
} StoryEvent;
ROW_DECLARE(StoryEvent, story_event)

/* Of StoryEvent: the events, oldest first, and then the measures. The timeline has an incident. */
Rows *timeline_story(const Timeline *timeline, GTimeZone *zone);

/* `scope` is the filter in words, or NULL. */
Paper *timeline_paper(const Timeline *timeline, const Rows *story, const char *scope,
                      GTimeZone *zone);
