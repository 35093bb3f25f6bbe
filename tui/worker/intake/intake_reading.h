/* What is read from a cluster's lanes in one go, and its way into the hospital. Under a backlog the
 * lanes are dealt out between two chunks, which go in side by side. */
#pragma once

#include "intake_lanes.h"
#include "ward/worker/job.h"

/* How often the lanes are measured, which bounds the age of a cursor's drained_at. */
#define ROUND_TIME (750 * G_TIME_SPAN_MILLISECOND)

enum { SIDES = 2 };

/* A chunk, and what it takes to admit it. */
typedef struct {
    Chunk *chunk;
    Hospital *hospital;  /* borrowed */
    const char *cluster; /* borrowed */
    Admission *admission;
    GError *error;
} Side;

typedef struct {
    Job *job; /* borrowed, as is the next */
    Lanes *lanes;
    Side sides[SIDES]; /* the second may have no chunk */
    GArray *moves;     /* of LaneMove */
    bool more;         /* it ended while records were still coming */
    bool wants_round;  /* a lane closed */
} Reading;

/* `beside` is a second connection, or NULL for one chunk. It must outlast reading_admit(). */
Reading *reading_new(Job *job, Lanes *lanes, Hospital *beside);
void reading_free(Reading *reading);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reading, reading_free)

/* On any thread: it uses the source and the lanes, and never a hospital. Returns its argument. */
Reading *reading_fill(Reading *reading);

/* With *stale, or after an error, one side may be in and the other not: only the cursors tell. */
bool reading_admit(Reading *reading, bool *stale, GError **error);

/* Once it is admitted whole, and while no other reading is being filled. */
void reading_acknowledge(const Reading *reading);
