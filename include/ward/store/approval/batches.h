/* Batches as people see, ask for and steer them. */
#pragma once

#include "ward/store/entries/selection.h"
#include "ward/store/hospital/hospital.h"

typedef enum { KIND_REPLAY, KIND_DISCARD, KIND_RESOLVE, KIND_RETRY } BatchKind;
typedef enum { VERDICT_OK, VERDICT_WARN, VERDICT_OUT } Verdict;

extern const char *const batch_kind_names[];
extern const char *const verdict_names[];

/* The exclusions that a requester may override. Ends in NULL. */
extern const char *const includable_checks[];

typedef struct {
    Row row;
    Id id; /* NONE in a dry run */
    BatchKind kind;
    BatchState state;
    char *requester; /* a login, or policy:NAME */
    char *why;
    char *scope; /* the filter that chose its entries */
    Instant requested_at;

    /* How many causes its entries had, and the first of them. */
    int64_t causes;
    Id cause;
    char *cause_title;
    /* For each cause an object with id, reason, entries, title, transport, target and by_key: how
     * many entries' keys decide their partition. NULL in a list of batches. */
    json_t *by_cause;
    char *stake; /* these two as in a CauseRow; NULL in a list of batches too */
    json_t *amounts;

    GStrv targets;
    bool origin_lanes; /* every target is its entries' origin */
    bool unseen;       /* some target has no known group, so its canary cannot be seen consumed */
    GStrv included;
    int64_t rate; /* a second; 0 is unlimited */
    int64_t canary;
    double max_returns; /* percent */

    /* As in Timing. */
    Instant not_before;
    Instant not_after;
    Duration retry_canary;
    char *when_healthy;
    Instant scheduled_at; /* of its window or its next try, while it waits for that */
    int64_t failed_canaries;
    int64_t retried; /* failed sends whose entries it took back; they are in no other count */
    bool faltered;   /* it stopped for its returns alone, so an operator may try it again */

    char *approval_for; /* why it needs a second login; NULL when it does not */
    char *awaited;      /* the teams that have yet to approve or countersign it, in words */
    GStrv editors;      /* who, like the requester, cannot approve it */
    Instant expires_at; /* until it is approved */
    char *approver;
    Instant approved_at;
    bool emergency; /* flagged while there is no countersigner */
    char *countersigner;

    bool checked; /* the checks that a worker makes have run */
    bool in_canary;
    bool awaits_pass;   /* its canary is sent, and waits for a person */
    bool stopped;       /* it paused itself, so only an approver may resume it */
    char *state_why;    /* why it is paused, rejected, cancelled or expired */
    char *waiting_for;  /* completes "waits for ..."; NULL while it sends, and when all is over */
    double pace;        /* entries a second, while it runs */
    Duration time_left; /* of sending, if nothing holds it up */
    Instant started_at;
    Instant ended_at;

    /* entries = sent + parked + released + waiting, and sent = resolved + returned + unsettled. */
    int64_t entries;
    int64_t excluded;
    int64_t sent;
    int64_t resolved;
    int64_t returned;
    int64_t unsettled;
    int64_t parked;   /* refused by the target, or in doubt for good */
    int64_t released; /* given back when it ended early */
    int64_t waiting;
    int64_t duplicates;

    /* The last batch that replayed one of its causes. */
    Id previous;
    int64_t previous_sent;
    int64_t previous_resolved;
    int64_t previous_returned;
    char *previous_shared; /* what it had of these causes; NULL when it had just these */

    int64_t folded; /* the other recent batches of its policy that it stands for, or NONE */

    json_t *checks; /* for programs; NULL until batch_report_attach() */
} BatchRow;
ROW_DECLARE(BatchRow, batch_row)

/* The filter "batch:ID check:NAME" lists its entries. */
typedef struct {
    Row row;
    char *name;
    Verdict verdict;
    int64_t entries; /* 0 when it flags none */
    char *sentence;
    bool includable; /* in a dry run: --include would let its entries go */
} CheckRow;
ROW_DECLARE(CheckRow, check_row)

/* Of BatchRow: live batches first, then the others; the newest first in each. */
Rows *batches_list(Hospital *hospital, int64_t limit, GError **error);

/* The same, of those that the filter's actor: terms match; `policy` stands for every policy. Bare
 * words are left to the caller, and other terms are refused. If `folded`, a policy has only its
 * newest batch and those that need a person. */
Rows *batches_find(Hospital *hospital, const Filter *filter, bool folded, int64_t limit,
                   GError **error);

BatchRow *batches_get(Hospital *hospital, Id batch, GError **error);

/* Of CheckRow, from ok to out. */
Rows *batches_checks(Hospital *hospital, Id batch, GError **error);

/* When a batch may send. Each part may be NONE or NULL. */
typedef struct {
    Instant not_before;
    Instant not_after;
    Duration retry_canary;    /* between a failed canary and the next */
    const char *when_healthy; /* the hook that is asked before each try; borrowed */
} Timing;

/* What a requester may choose. All borrowed. */
typedef struct {
    const char *why;
    const char *scope;
    const char *other_target;    /* or NULL */
    const char *const *included; /* or NULL */
    int64_t rate;                /* NONE takes the rules' own, here and below */
    int64_t canary;
    Timing timing;
} ReplayRequest;

/* Where one route of a batch goes. */
typedef struct {
    Row row;
    Id batch;
    Id route;
    char *transport; /* these three name the target */
    char *cluster;
    char *target;
    char *target_words; /* in a draft: with its cluster, if that is not the route's */
    char *reader;       /* the group whose progress will be the evidence; NULL when it is unknown */
    char *group;        /* the one that failed, or NULL */
    bool unseen;        /* in a draft: ward cannot see its replays being taken */
    char *origin_transport;
    char *origin_cluster;
    char *origin; /* NULL when it is unknown */
} BatchRoute;
ROW_DECLARE(BatchRoute, batch_route)

/* A dry run, with the checks that need only the hospital. */
typedef struct {
    BatchRow *batch;
    Rows *checks;  /* of CheckRow */
    GArray *going; /* of Id */
    Rows *routes;  /* of BatchRoute */
} Draft;

void draft_free(Draft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Draft, draft_free)

Draft *batches_draft(Hospital *hospital, const Selection *entries, const ReplayRequest *request,
                     GError **error);
/* Counts by_cause anew, after `going` has shrunk. */
bool batches_draft_causes(Hospital *hospital, Draft *draft, const ReplayRequest *request,
                          GError **error);
Change *batches_request(Hospital *hospital, const Selection *entries, const ReplayRequest *request,
                        GError **error);

typedef enum {
    STEER_APPROVE,
    STEER_SELF_APPROVE, /* in an emergency */
    STEER_REJECT,
    STEER_PAUSE,
    STEER_RESUME,
    STEER_RETRY,
    STEER_PASS,
    STEER_CANCEL,
    STEER_COUNTERSIGN,
} Steer;

/* why may be NULL, except to self-approve, reject and pass. */
bool batches_steer(Hospital *hospital, Id batch, Steer steer, const char *why, GError **error);
bool batches_slow(Hospital *hospital, Id batch, int64_t rate, const char *why, GError **error);

/* What STEER_RETRY would do. */
typedef struct {
    Row row;
    int64_t again;    /* failed entries that it takes back */
    int64_t in_doubt; /* and those that it leaves, since they may have taken effect */
    int64_t canary;
} BatchRetry;
ROW_DECLARE(BatchRetry, batch_retry)

/* Fails as the retry would. */
BatchRetry *batch_retry_preview(Hospital *hospital, Id batch, GError **error);

/* On what evidence the entries of a batch were resolved. */
typedef struct {
    Row row;
    int64_t confirmed;
    int64_t consumed;
    int64_t quiet;
} BatchEvidence;
ROW_DECLARE(BatchEvidence, batch_evidence)

BatchEvidence *batch_evidence_get(Hospital *hospital, Id batch, GError **error);
