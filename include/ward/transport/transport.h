/* All that the rest of ward knows of a transport (docs/internals/transports.md). Each is one
 * `const Transport` in a folder of its own, and one line in registry.c. */
#pragma once

#include "ward/transport/queue.h"
#include "ward/transport/source.h"
#include "ward/transport/survey.h"
#include "ward/transport/target.h"
#include "ward/transport/traits.h"

/* What a transport is given to work with. All borrowed, for as long as what is opened with it. */
typedef struct {
    const Config *config;
    const ClusterConfig *cluster; /* NULL without TRAIT_CLUSTERS */
    Hospital *hospital;           /* of this thread; for a survey or the doctor it may be NULL */
    GCancellable *cancellable;    /* start nothing new; may be NULL, like the next */
    GCancellable *overdue;        /* end even a send, whose outcome is then in doubt */
} Reach;

/* The first member of what the targets of one cluster share, such as a connection. */
typedef struct Link Link;
struct Link {
    /* Does not wait for a broker. NULL when the config lacks what that target needs. */
    Target *(*open_target)(Link *link, const char *name);
    void (*free)(Link *link); /* after its targets */
};

/* Copy the Reach to keep it. Ops fail with ERROR_UNAVAILABLE when a later try may work. Any op may
 * be NULL, but TRAIT_CLUSTERS needs `identify` and `survey`. */
struct Transport {
    const char *name;  /* as stored */
    const char *title; /* "RabbitMQ" */
    const char *noun;  /* "topic" or "queue" */
    TraitSet traits;
    SectionKind section;
    const char *name_pattern; /* a target's name, as a PostgreSQL regex without anchors */
    const char *name_hint;    /* the same in words */
    int window; /* the most sends that a crash may leave in doubt; 0 for a whole chunk */

    Duration survey_every; /* the least time between two surveys, where they cost; or 0 */

    /* The cluster's own id, which is the same at each of its addresses; "" if it answers and has
     * none. Owned by the caller. Of the Reach it has only the cluster and the cancellable. */
    char *(*identify)(const Reach *reach, GError **error);

    /* Of Surveyed, by name: the dead-letter topics or queues that the config means. It consumes
     * and changes nothing. With `quick`, only `name`, `problem`, `warning` and `left_out` count. */
    Rows *(*survey)(const Reach *reach, bool quick, GError **error);

    /* A sentence for each setting that ward passes over, because a promise rests on it. Owned. */
    GStrv (*overrides)(const ClusterConfig *cluster);

    /* The doctor's further checks, after it has shown the survey. They consume nothing. Without
     * clusters there is no survey, and always a hospital, which may be out of reach. */
    void (*examine)(const Reach *reach, const Rows *surveyed, Examiner *examiner);

    /* Dead letters come from a log, or from each queue of the survey that has no `problem` and is
     * not `left_out`. A queue is opened only once the hospital has taken a write. */
    Source *(*open_log)(const Reach *reach, GError **error);
    QueueSource *(*open_queue)(const Reach *reach, const char *name, GError **error);

    /* Does not wait for a broker. */
    Link *(*open_link)(const Reach *reach);

    /* Why none of its targets could take this edit of a dead letter, to follow "with"; or NULL. It
     * asks no broker, since the one who edits may reach none. Owned by the caller. */
    char *(*fault_of_edit)(const Record *original, const Record *edited);
};

/* registry.c. Ended by NULL. */
extern const Transport *const transports[];

/* NULL for one that this ward lacks. */
const Transport *transport_named(const char *name);
const Transport *transport_of(const ClusterConfig *cluster);
const Transport *transport_with(Trait trait);

/* For ConfigOverrides: the kinds of section that have an address. Static. */
const SectionKind *const *transport_sections(void);

/* Tells the hospital every transport's traits. Needs the role worker. */
bool transport_register_all(Hospital *hospital, GError **error);
