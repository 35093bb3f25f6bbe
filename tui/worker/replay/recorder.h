/* Records one chunk, on another thread and connection, while the job's own sends the next. It takes
 * only a chunk that the hospital already knows to be wholly delivered: see pass_chunk() in SQL. */
#pragma once

#include "ward/store/replay/batch_sends.h"
#include "ward/worker/job.h"

typedef struct Recorder Recorder;

Recorder *recorder_new(Job *job);

/* Finishes first, as well as it can. */
void recorder_free(Recorder *recorder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recorder, recorder_free)

/* Takes the results. The chunk before must be finished. */
void recorder_keep(Recorder *recorder, Id chunk, Results *results);

/* Starts on what is kept, if anything. A record locks its batch, so the next intent comes first. */
void recorder_start(Recorder *recorder);

/* Returns once nothing is kept. */
bool recorder_finish(Recorder *recorder, GError **error);
