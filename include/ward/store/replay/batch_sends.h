/* What a worker reads and writes to send a batch, recover its chunks and watch for outcomes. A list
 * of positions is a GArray of int64_t, indexed by lane. */
#pragma once

#include "ward/core/delivery.h"
#include "ward/store/approval/batches.h"

/* The entries of one batch for one target, or a chunk of them that must be looked for. */
typedef struct {
    Row row;
    Id batch;
    Id target_id;
    char *transport;
    char *cluster;
    char *target;
    Duration wait; /* until it is due */

    /* From batch_sends_queues(). */
    char *waiting_for;
    GStrv readers; /* send only while each lags by max_lag at most; NULL for no such limit */
    int64_t max_lag;
    GArray *doubted_lanes; /* nothing may go there until a search has ended */
    bool has_hooks;        /* its batch has some, which are held to their planned destinations */

    /* From batch_sends_searches(). */
    Id chunk;
    bool open;    /* else this is the second look, for a late delivery */
    GArray *ends; /* of the target before the chunk; NULL if it has none */
} SendQueue;
ROW_DECLARE(SendQueue, send_queue)

typedef struct {
    Row row;
    Id chunk;
    Id entry;
    int64_t attempt;
    int64_t lane;    /* its origin's, where that is the target; else NONE */
    bool hooked;     /* it has a HookInput to go by */
    bool in_doubt;   /* in a search: the chunk has no result for it yet */
    Duration age;    /* and since the intent */
    bool may_send;   /* and whether its batch may still send */
    bool ended;      /* or never will again */
    bool may_land;   /* and whether it is too early to say that one which is absent stays so */
    bool may_report; /* and whether its sender may only be slow */
    char *reference; /* after queue_targets_refer(), like the next */
    bool edited;
    bool embeds; /* after inputs_fill(): its marker belongs inside the value */
} Intent;
ROW_DECLARE(Intent, intent)

/* Where to read a payload that the dead letter lacked. */
typedef struct {
    Row row;
    char *transport;
    char *cluster;
    char *topic;
    int64_t lane;
    int64_t position;
    Instant admitted_at;
    bool null_allowed;
} Origin;
ROW_DECLARE(Origin, origin)

/* What became of the entries of one chunk. */
typedef struct Results Results;
Results *results_new(void);
void results_free(Results *results);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Results, results_free)
void results_add(Results *results, Id entry, Delivery delivery, const char *problem);
void results_add_at(Results *results, Id entry, Delivery delivery, int64_t lane, int64_t position);

/* Of SendQueue: those with something to send, the most overdue first. */
Rows *batch_sends_queues(Hospital *hospital, GError **error);
bool batch_sends_postpone(Hospital *hospital, const SendQueue *queue, const char *waiting_for,
                          Duration delay, GError **error);

/* Commits the intent. Of Intent, in sending order; empty when the queue may not send after all.
 * `most` may be NONE. */
Rows *batch_sends_begin(Hospital *hospital, const SendQueue *queue, const GArray *ends,
                        int64_t most, GError **error);

/* Takes entries out of a chunk before it is sent, until their lanes are open. */
bool batch_sends_set_aside(Hospital *hospital, Id chunk, const GArray *ids, GError **error);

/* After its results: lets the queue go on in all lanes but these. */
bool batch_sends_narrow_doubt(Hospital *hospital, Id chunk, const GArray *lanes, GError **error);

/* Keeps a search away for this much longer. */
bool batch_sends_hold_up(Hospital *hospital, Id chunk, Duration length, GError **error);

/* The entries of a chunk that are about to be sent, when all before them have been delivered. Both
 * are NONE for the whole chunk. */
typedef struct {
    Id first;
    Id last;
} SendWindow;

/* Renews the lease, and says whether the window may still be sent. */
bool batch_sends_hold(Hospital *hospital, Id chunk, SendWindow window, bool *held, GError **error);

/* For a chunk that was wholly delivered. If *passed, its queue goes on before it is recorded. */
bool batch_sends_pass(Hospital *hospital, Id chunk, bool *passed, GError **error);

bool batch_sends_record(Hospital *hospital, Id chunk, bool searched, const Results *results,
                        GError **error);

/* ERROR_NOT_FOUND when the payload is not to be read from the origin. */
Origin *batch_sends_origin(Hospital *hospital, Id entry, GError **error);

/* Of SendQueue: every open chunk, and those due for a second look. */
Rows *batch_sends_searches(Hospital *hospital, GError **error);

/* Takes the chunk over. Of Intent; empty when it is not due after all. */
Rows *batch_sends_begin_search(Hospital *hospital, Id chunk, GError **error);

/* Applies some of what applications have reported, and says whether there was any. */
bool batch_sends_apply_reports(Hospital *hospital, bool *found, GError **error);

/* Of BatchRoute, without the origins: those with attempts that await an outcome. Equal targets and
 * readers are adjacent. The reader is NULL unless its positions are needed. */
Rows *batch_sends_watches(Hospital *hospital, GError **error);

/* Resolves what there is evidence for. committed and problem may be NULL. While least_settle,
 * which is the target's, is NONE, nothing settles. */
bool batch_sends_watch(Hospital *hospital, const BatchRoute *route, const GArray *committed,
                       Duration least_settle, const char *problem, bool *more, GError **error);
