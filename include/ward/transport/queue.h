/* Where dead letters come from, for a transport that hands them out and is told once they are
 * stored. worker/intake/queues.c drives them all: it takes until a chunk is full, commits that, and
 * then acknowledges or releases each letter. While it holds only copies it tries
 * the commit again and again, and so never gives them back for the hospital's sake. No two ops of
 * one queue ever run at once. */
#pragma once

#include "ward/core/letter/record.h"

typedef struct Report Report;

/* What it means that a letter's receipt is known. */
typedef enum {
    REPEAT_SAME,    /* it is the same letter, and is passed over */
    REPEAT_TWIN,    /* it is another with equal bytes */
    REPEAT_PERHAPS, /* either: it is admitted, with "possible_copy" in its context */
} Repeat;

/* One dead letter: a record or a report. All owned by the driver, and NULL when not given. */
typedef struct {
    Record *record;
    Report *report;

    char *origin; /* these five are as in core/letter/letter.h */
    char *receipt;
    char *work;
    char *reference;
    char *context;
    Repeat repeat;

    char *handle; /* the transport's own two, for `acknowledge` and `release` */
    int64_t tag;

    int64_t lost; /* for TAKE_GAP: how many letters are gone, */
    char *why;    /* and a sentence that says so. With a receipt, it is noted only once. */
} Taken;

void taken_clear(Taken *taken);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Taken, taken_clear)

typedef enum {
    TAKE_FAILED, /* with an error: what was taken is not stored, and the queue is freed */
    TAKE_LETTER,
    TAKE_GAP,   /* letters were destroyed before they could be taken */
    TAKE_FLUSH, /* store and acknowledge what was taken, and ask again at once */
    TAKE_IDLE,  /* the same, but ask again only after `rest` */
} Take;

typedef struct QueueSource QueueSource;

/* Only `take` and `free` are required. After any error the queue is freed, and opened again. */
typedef struct {
    /* Waits a second at most, since a cluster's queues are served in turn. */
    Take (*take)(QueueSource *queue, Taken *taken, GError **error);

    /* The chunk is about to be stored: let go of whatever must not be held while that lasts. */
    void (*pause)(QueueSource *queue);

    /* These are committed, or were before. With TRAIT_ONLY_COPY, they are whole. */
    bool (*acknowledge)(QueueSource *queue, const Taken *letters, guint count, GError **error);

    /* These cannot be stored whole. Leave them on the broker, in the way that harms them least, and
     * do not offer them again at once. It comes before the chunk's `acknowledge`. */
    bool (*release)(QueueSource *queue, const Taken *letters, guint count, GError **error);

    /* How many letters are still to be stored, with those that were released. Asked about once a
     * second, while none is in hand. */
    bool (*depth)(QueueSource *queue, int64_t *depth, GError **error);

    /* Twice a second, on another thread, while no other op runs: for heartbeats and leases. It may
     * not use the hospital. Keep any trouble for the next op to report. */
    void (*keep_alive)(QueueSource *queue);

    /* Whatever was not acknowledged must stay on the broker. */
    void (*free)(QueueSource *queue);
} QueueOps;

/* The first member of each kind of queue. */
struct QueueSource {
    const QueueOps *ops;
    Duration rest; /* after TAKE_IDLE */

    /* Set by `take`, by g_get_monotonic_time(): every letter that the queue held then has been
     * taken from this object, and no other reader has one in hand. 0 until that is known. No replay
     * is resolved as `quiet` without it. */
    Instant drained_at;

    Id source; /* set by the driver before the first op, for admissions_unknown() */
};
