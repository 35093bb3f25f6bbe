/* What was taken from a queue in one go, and its way into the hospital. */
#pragma once

#include "ward/store/intake/intake_chunk.h"
#include "ward/transport/queue.h"

/* The arrays are of Taken. */
typedef struct {
    GArray *letters;
    GArray *gaps;
    gsize bytes;
    GArray *left;     /* moved here from `letters`, since they cannot be stored whole */
    Keeping why_left; /* of the last of those */
} QueueChunk;

QueueChunk queue_chunk_begin(void);
void queue_chunk_clear(QueueChunk *chunk);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QueueChunk, queue_chunk_clear)

gsize queue_chunk_size_of(const Taken *taken);
bool queue_chunk_is_full(const QueueChunk *chunk);

typedef struct {
    Id source;
    const char *name;
    bool historic;
    bool only_copy;
} QueuePlace;

/* Commits `letters` and `gaps`. With only copies, a further try after a failure doubles nothing. */
bool queue_chunk_store(QueueChunk *chunk, Hospital *hospital, const QueuePlace *place,
                       GError **error);
