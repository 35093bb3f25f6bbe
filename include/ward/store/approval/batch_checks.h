/* What a worker reads and writes to check a batch against its targets. */
#pragma once

#include "ward/store/approval/batches.h"

/* What the checks need to know of one entry. */
typedef struct {
    Id entry;
    const BatchRoute *route; /* borrowed */
    int64_t lane;            /* of its origin, as is the position; or NONE */
    int64_t position;
    int64_t size;     /* NONE when the payload is to be read from the origin */
    guint64 key;      /* batch_checks_hash() of the dead letter's */
    const char *flaw; /* interned: "lacks the key", where the stored copy is flawed; or NULL */
    bool has_key;
    bool edited;
    bool left_out;
} Candidate;

/* The result of one check, over all the targets. */
typedef struct {
    const char *name; /* static */
    Verdict verdict;
    GString *sentence;
    GArray *ids;
    GPtrArray *items; /* of char *: what else it names; a new one makes the result worse */
} Finding;

guint64 batch_checks_hash(GBytes *key);

/* Ends one batch whose time is up, or else takes back the failed entries of one that will try
 * again. Says whether there was one. */
bool batch_checks_expire(Hospital *hospital, bool *expired, GError **error);

/* Of BatchRow, with only id, state, approval_for, included and when_healthy. */
Rows *batch_checks_due(Hospital *hospital, GError **error);

/* Of BatchRoute. */
Rows *batch_checks_routes(Hospital *hospital, Id batch, GError **error);

/* Takes the lease of the checks, unless another worker has it and `insist` is false. */
bool batch_checks_claim_health(Hospital *hospital, Id batch, bool insist, bool *claimed,
                               GError **error);

/* The batch's entries (of Id), or none if another worker is checking it and `insist` is false. */
GArray *batch_checks_claim(Hospital *hospital, Id batch, bool insist, GError **error);

/* Of Candidate, for those of ids whose route is among routes. */
GArray *batch_checks_candidates(Hospital *hospital, const GArray *ids, const Rows *routes,
                                GError **error);

bool batch_checks_postpone(Hospital *hospital, Id batch, const char *waiting_for, Duration delay,
                           GError **error);

/* Keeps findings (of Finding) and moves the batch on from the state that it had when it was due.
 * `read_routes` holds the ids of routes whose failing group was seen to read their target. */
bool batch_checks_record(Hospital *hospital, const BatchRow *batch, const GPtrArray *findings,
                         const GArray *read_routes, GError **error);
