/* Reading one lane so that no position is skipped or read twice.
 *
 * Positions repeat when a source is recreated. So whenever that could have happened unseen, the
 * lane goes back to the last record that it read, and goes on only if that is still the same. */
#pragma once

#include "ward/store/intake/intake.h"
#include "ward/store/intake/intake_chunk.h"
#include "ward/transport/source.h"

/* The historic_until of a lane that was out of reach when its source was added. */
#define LANE_UNMEASURED G_MAXINT64

typedef enum {
    LANE_STALE,    /* waits for its cursor */
    LANE_CLOSED,   /* waits for its extent */
    LANE_CHECKING, /* waits for the last record that it read */
    LANE_READING,
} LaneState;

/* An end of the lane, and a time at which the end was no further on. */
typedef struct {
    int64_t end;
    Instant at;
} LaneMark;

typedef struct {
    LaneName name; /* first, so that a Lane is its own key */
    Source *source;
    Id source_id;
    int64_t historic_until;
    LaneState state;
    bool seen; /* in the latest round of measuring */

    Cursor cursor;
    Record *last_record; /* when set, cursor.last_hash has yet to be taken from it */
    bool behind;         /* the source was sent to before cursor.position */
    bool at_end;
    gint64 heard_at; /* monotonic */

    int64_t first;
    int64_t siblings; /* how many lanes its source has */
    LaneMark latest;
    LaneMark goal;     /* the oldest mark that the cursor has not reached */
    int64_t first_end; /* when the lane was first measured */
    char *problem;

    /* Since the last step. */
    int64_t from_epoch;
    int64_t from_position;
    int64_t gap;
    bool changed;
} Lane;

Lane *lane_new(Source *source, LaneName name);
void lane_free(Lane *lane); /* and stops reading it */

guint lane_name_hash(gconstpointer name);
gboolean lane_name_equal(gconstpointer a, gconstpointer b);

void lane_adopt(Lane *lane, const CursorRow *cursor);

/* The extent must have been measured after the cursor was read, and not before `at`. With `doubt`,
 * the source has been out of sight. */
void lane_measure(Lane *lane, const LaneExtent *extent, int64_t siblings, Instant at, bool doubt);

/* May take the event's record. */
void lane_take(Lane *lane, SourceEvent *event, Chunk *chunk);

/* Adds the lane's step, if it has one, and says whether its position moved. */
bool lane_seal(Lane *lane, Chunk *chunk);

/* Whether it has read what it held when it was first measured, or cannot. */
bool lane_is_done(const Lane *lane);
