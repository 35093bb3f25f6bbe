/* One queue that this worker may read: taking a chunk of it, and saying how it stands. */
#pragma once

#include "ward/store/intake/intake.h"
#include "ward/transport/transport.h"
#include "ward/worker/job.h"

typedef struct QueueReader QueueReader;

/* Borrows all but the name. */
QueueReader *queue_reader_new(Job *job, const Reach *reach, SourceHome home, const char *name);
void queue_reader_free(QueueReader *reader);

/* Gives it its lane as the hospital has it, or NULL when it is for another worker to read. An inbox
 * has none, and is read by all. */
void queue_reader_assign(QueueReader *reader, const CursorRow *lane);

/* Takes, stores and acknowledges one chunk, if that is due. A queue that cannot be read is its
 * source's problem and does not hold up the others, so this fails only when the hospital does. */
bool queue_reader_visit(QueueReader *reader, GError **error);

/* When the next visit is due, by g_get_monotonic_time(). */
Instant queue_reader_due(const QueueReader *reader);

bool queue_reader_is_open(const QueueReader *reader);

/* Borrowed; NULL when it has none. */
const char *queue_reader_problem(const QueueReader *reader);
