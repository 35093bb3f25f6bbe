/* Where dead letters come from, for a transport that keeps them in order. Each named stream has
 * lanes, and each record has a position in its lane. Positions rise, not always by one. A Source is
 * for one thread at a time. */
#pragma once

#include "ward/core/letter/record.h"
#include "ward/io/config/config.h"

typedef struct {
    const char *name; /* interned, so equal names are the same pointer */
    int32_t lane;
} LaneName;

typedef struct {
    LaneName name;
    int64_t first; /* the earliest position that is kept; NONE, like `end`, while out of reach */
    int64_t end;   /* past the last record written, whether or not it can be read yet */
    const char *trouble; /* interned: why it is out of reach, or NULL */
} LaneExtent;

typedef enum {
    SOURCE_IDLE,       /* nothing came in time */
    SOURCE_RECORD,     /* `record` is at `position` */
    SOURCE_UNREADABLE, /* what is at `position` cannot be read; seek in order to go on */
    SOURCE_END,        /* nothing more can be read for now; the next record is at `position` */
    SOURCE_ASTRAY,     /* the position is no longer in the lane; seek in order to go on */
    SOURCE_PROBLEM,    /* the lane cannot be read now; the source keeps trying */
} SourceEventKind;

typedef struct {
    SourceEventKind kind;
    LaneName lane;
    int64_t position;
    Record *record; /* owned, as is the next */
    char *problem;
} SourceEvent;

void source_event_clear(SourceEvent *event);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SourceEvent, source_event_clear)

typedef struct Source Source;

typedef struct {
    /* Every lane that the config asks for, as it is now: LaneExtent, a stream's lanes together.
     * Sets *problem (owned) when a stream that the config names is withheld. */
    GArray *(*measure)(Source *source, char **problem, GError **error);

    /* The position that `start` stands for in each of `count` lanes that are within reach. */
    bool (*locate)(Source *source, const ConfigStart *start, const LaneExtent *lanes, guint count,
                   int64_t *positions, GError **error);

    /* Reads the lane from this position, forgetting what was read ahead. NONE stops reading it. */
    void (*seek)(Source *source, LaneName lane, int64_t position);

    SourceEvent (*next)(Source *source, Duration wait);

    /* Tells the transport how far a lane is safely stored. Nothing may depend on its arriving. */
    void (*acknowledge)(Source *source, LaneName lane, int64_t position);

    /* Whether another cluster has answered. Nothing that it gave since the last no may be used. */
    bool (*strayed)(const Source *source);

    void (*free)(Source *source);
} SourceOps;

/* The first member of each kind of source. */
struct Source {
    const SourceOps *ops;
};

void source_free(Source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_free)
