/* What a transport can do, which is all that most code asks of one. */
#pragma once

#include "ward/core/lifecycle.h"

/* Workers register these in the hospital, whose SQL asks for them with has_trait(). */
typedef enum {
    TRAIT_CLUSTERS,   /* it has clusters, in which a target is named; by default, the origin */
    TRAIT_DEFAULT,    /* it has the targets that routes without a cluster name */
    TRAIT_LANES,      /* its targets have LaneOps */
    TRAIT_DEPTH,      /* its targets have `depth`, and a replay waits until it is seen taken */
    TRAIT_ONLY_COPY,  /* an acknowledgement destroys the broker's copy of a dead letter */
    TRAIT_ONE_READER, /* only one worker at a time reads each queue */
    TRAIT_IN_PLACE,   /* work is retried where it failed, by its reference, and nowhere else */
    TRAIT_INBOX,      /* its one source is the hospital's inbox */
    TRAIT_CALLS,      /* its target takes a call with values, and not the record */
    TRAIT_NAMED,      /* its targets are the config's hooks, whose answer is the evidence */
    TRAIT_REQUEUES,   /* a route's target is the route itself, and needs no payload */
} Trait;
typedef unsigned TraitSet;

/* False for one that this ward lacks. */
bool transport_has(const char *name, Trait trait);
