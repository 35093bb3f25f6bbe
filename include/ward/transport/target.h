/* Where a replay goes. A lane is one ordered stream of a target and a position is a place in it:
 * for Kafka, a partition and an offset. A list of positions is a GArray of int64_t, indexed by
 * lane. A target belongs to one thread. Unless it says otherwise, an op fails with ERROR_NOT_FOUND
 * when the target does not exist, ERROR_REFUSED when ward may not use it, and ERROR_UNAVAILABLE or
 * ERROR_TIMEOUT when a later try may work. */
#pragma once

#include "ward/core/delivery.h"
#include "ward/core/letter/record.h"
#include "ward/io/config/config.h"
#include "ward/store/hospital/hospital.h"

#include <gio/gio.h>

/* The longest that a send may stay in flight. Recovery waits this long before it searches. */
#define TARGET_SEND_TIMEOUT (10 * G_TIME_SPAN_SECOND)

/* As the hospital names it. All borrowed. */
typedef struct {
    const char *transport;
    const char *cluster;
    const char *name;
} TargetName;

/* One record to send. */
typedef struct {
    Record *record;        /* with its marker */
    const char *reference; /* with TRAIT_IN_PLACE: of the entry's latest failure; borrowed */
    bool edited;  /* and whether its value is an edit or a hook's, and not the dead letter's own */
    int64_t lane; /* the one to use, or NONE to let the key decide; then the one it went to */

    Delivery delivery;    /* starts as DELIVERY_LATER */
    int64_t position;     /* or NONE */
    char *problem;        /* why it was not delivered, or NULL; freed with g_free() */
    Duration retry_after; /* for DELIVERY_LATER, if the target said; else NONE */
} Parcel;

typedef struct {
    int64_t size_limit; /* the most that record_size() may be, or NONE */
    bool compacted;     /* it needs keys, and drops a key's older records */
    Duration settle;    /* the least time for a failing replay to be dead-lettered, or 0 */
} TargetFacts;

/* What a target has against one record of a plan. Both texts are static or interned. */
typedef struct {
    const char *check;    /* its name; NULL for no objection */
    const char *sentence; /* follows "3 entries ", as "with no room for the marker" does */
    bool leaves_out;      /* else it is a warning */
} Objection;

typedef enum {
    FATE_UNKNOWN,
    FATE_ABSENT,  /* it surely never arrived */
    FATE_WAITING, /* it arrived */
    FATE_TAKEN,   /* a reader has finished with it, one way or the other: `quiet` after settling */
    FATE_DONE,    /* the target says that the work succeeded: `confirmed` */
    FATE_FAILED,  /* it arrived, did not succeed, and left no dead letter: a return */
    FATE_UNEXPLAINED, /* the same after it ran, with no error to say that it took no effect */
} Fate;

/* One attempt that may have been sent. All borrowed. */
typedef struct {
    const char *marker;
    const char *reference; /* of the entry's latest failure, or NULL */
    Fate fate;
    const char *why; /* static, for the last two */
} Inquiry;

/* How far each lane reaches. Both are NONE for one that is out of reach. */
typedef struct {
    GArray *starts;
    GArray *ends;
    const char *trouble; /* interned: why the first such lane is; NULL when none is */
} TargetExtent;

void target_extent_clear(TargetExtent *extent);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TargetExtent, target_extent_clear)

/* The first member of what hears, during a send, that the target may take a record this late. */
typedef struct SendWatcher SendWatcher;
struct SendWatcher {
    void (*held_up)(SendWatcher *watcher, Duration length);
};

/* The first member of what a scan fills in. The record is borrowed. */
typedef struct ScanVisitor ScanVisitor;
struct ScanVisitor {
    void (*visit)(ScanVisitor *visitor, int64_t lane, int64_t position, const Record *record);
    Instant
        deadline; /* by g_get_monotonic_time(), after which the scan is ERROR_TIMEOUT; or NONE */
    GCancellable *cancellable; /* may be NULL */
};

typedef struct Target Target;

typedef struct Transport Transport;

/* For a target that keeps its records in order, and can be read again. All are required. */
typedef struct {
    /* The first position that each lane still holds, and the next that it will give out. */
    GArray *(*starts)(Target *target, GError **error);
    GArray *(*ends)(Target *target, GError **error);

    /* Both, where those two fail unless every lane is within reach. */
    bool (*extent)(Target *target, TargetExtent *extent, GError **error);

    /* The lane that the target would choose for this key. */
    int64_t (*lane_of)(GBytes *key, guint lanes);

    /* The first position in each lane that is dated at or after this time; NONE where none is. */
    GArray *(*since)(Target *target, Instant time, GError **error);

    /* Visits, lane by lane in order, all that was written from `from` up to `to`, committed or not.
     * NONE in `from` skips a lane. */
    bool (*scan)(Target *target, const GArray *from, const GArray *to, ScanVisitor *visitor,
                 GError **error);

    /* The next position that a reader will take from each lane; NONE where it has none. */
    GArray *(*committed)(Target *target, const char *reader, GError **error);

    /* The names of all that read it. `hidden` counts those of which ward may not know if they do.
     */
    GStrv (*readers)(Target *target, guint *hidden, GError **error);
} LaneOps;

/* Only `send` and `free` are required. A send that is in doubt is looked for with `lanes`, asked
 * about with `inquire`, or repeated if that is harmless. Without any of these it is parked. */
typedef struct {
    /* Sends in order, and fills in each result. Starts no send after `deadline` (monotonic), and
     * none after one of the same key whose result is not final. */
    void (*send)(Target *target, Parcel *parcels, guint count, Instant deadline);

    /* Asked by a plan, and before each chunk, unless the lanes' `extent` tells. */
    bool (*exists)(Target *target, GError **error);

    /* How many messages wait there or are in a reader's hands. It paces a batch by the rule
     * max_lag. Without `inquire`, 0 shows that what was sent before has been taken. */
    bool (*depth)(Target *target, int64_t *depth, GError **error);

    /* Fills in the fate of each attempt: for evidence, and for a chunk that is in doubt. */
    bool (*inquire)(Target *target, Inquiry *inquiries, guint count, GError **error);

    /* A plan's own checks: a zeroed Objection for each record, which has no marker yet. */
    bool (*object)(Target *target, const Record *const *records, Objection *objections, guint count,
                   GError **error);

    bool (*inspect)(Target *target, TargetFacts *facts, GError **error);

    /* How much longer the target wants to be sent nothing. */
    Duration (*throttle)(Target *target);

    /* For how long after a first send the same parcel can be sent again without doubling, or 0. */
    Duration (*repeatable)(Target *target);

    /* With TRAIT_IN_PLACE: removes that failed work, for the rule remove_discarded. Returns why it
     * was left, which is static, or "" if it is gone; NULL with an error. */
    const char *(*remove)(Target *target, const char *reference, GError **error);

    const LaneOps *lanes;

    void (*free)(Target *target);
} TargetOps;

/* The first member of each kind of target. */
struct Target {
    const TargetOps *ops;
    char *name;                 /* allocate it; target_free() frees it before it calls `free` */
    SendWatcher *watcher;       /* borrowed; may be NULL */
    Duration depth_lag;         /* how old an answer of `depth` may be */
    const Transport *transport; /* set by targets_get() */
};

/* Not for one that came from targets_get(). */
void target_free(Target *target);

/* NONE for a lane that the list does not have. */
int64_t positions_at(const GArray *positions, int64_t lane);

/* A list for so many lanes, each at `position`. */
GArray *positions_new(guint lanes, int64_t position);

/* The targets that a config can reach. They share connections, which are made on first use. */
typedef struct Targets Targets;

/* Borrows both. The hospital says which id each cluster must have. */
Targets *targets_new(const Config *config, Hospital *hospital);

/* Borrowed, and either may be NULL. After the first no hook is sent another parcel, and the second
 * ends the call in hand, whose outcome is then unknown. */
typedef struct {
    GCancellable *asked;
    GCancellable *overdue;
} SendStop;

/* Before the first targets_get(). */
void targets_set_stop(Targets *targets, SendStop stop);

void targets_free(Targets *targets);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Targets, targets_free)

/* Borrowed from targets; NULL when the config lacks its hook, or brokers that are its cluster. */
Target *targets_get(Targets *targets, TargetName name);

/* The same for a hook of the config. */
Target *targets_hook(Targets *targets, const char *name);
