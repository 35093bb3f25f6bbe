/* All that is known of one entry, but for its payload. */
#pragma once

#include "ward/store/entries/entries.h"
#include "ward/store/hospital/hospital.h"

typedef struct {
    EntryRow entry;

    /* Its latest failure. */
    char *dialect;
    char *cluster;
    GStrv cluster_labels; /* what configs have called it; may be NULL */
    int64_t source_partition;
    int64_t source_offset;
    int64_t framework_attempts;
    Instant made_at;
    Instant admitted_at;
    char *trace_id;
    char *reference;
    char *context;      /* JSON text */
    Instant dropped_at; /* when retention or erasure took its payload */
    char *value_sha256; /* taken then */

    /* Why it is in its cause. */
    char *title;
    char *outer_exception;
    char *frame;
    char *template;
    int64_t fingerprint_version;
    bool overflow;  /* the route had too many causes, so this one takes the rest */
    bool corrected; /* a person set the reason */
    char *cause_note;

    char *advice;
    char *runbook;
    json_t *links;  /* from the name of each of [links] that it can fill, to the address */
    Instant due_at; /* when it becomes overdue */
    char *policy;   /* that will make the next attempt */
    char *why;      /* it is held or parked */
    char *why_by;
    char *note_by;
    char *editor; /* of its latest edit */
    Id linked_to; /* the entry whose replay failed here, on another route */
    bool looped;  /* it failed very often without being replayed */

    /* NULL, for a command to fill in for its JSON. */
    json_t *timeline;
    json_t *content;
} EntryDetail;
ROW_DECLARE(EntryDetail, entry_detail)

/* In any state. Fails with ERROR_NOT_FOUND. */
EntryDetail *detail_get(Hospital *hospital, Id entry, GError **error);

/* Of EntryDetail, in the order of ids (of Id), without those that do not exist. */
Rows *details_get(Hospital *hospital, const GArray *ids, GError **error);

/* One entry without masking, once the audit has recorded who asked and why. */
EntryDetail *detail_reveal(Hospital *hospital, Id entry, const char *why, GError **error);

typedef enum {
    MOMENT_FAILURE,
    MOMENT_ATTEMPT,
    MOMENT_ACTION,       /* on the entry */
    MOMENT_BATCH_ACTION, /* on a batch that held it */
    MOMENT_CAUSE_ACTION, /* on its cause */
} MomentKind;

typedef struct {
    Row row;
    Id entry;
    Instant at;
    MomentKind kind;
    char *action; /* the audit's; an attempt's state; "failed" */
    char *actor;
    char *why; /* an action's why, a failure's message, an attempt's problem */
    int64_t n; /* of the failure or attempt */
    Id audit;
    Id batch;
    Id cause;
    char *place; /* "orders[3]@88120": where a failure was read, or an attempt was sent */
    int64_t returned_attempt;
    char *value_sha256; /* of a failure whose payload was dropped */
    json_t *detail;     /* of an action */
} Moment;
ROW_DECLARE(Moment, moment)

/* Of Moment, oldest first, with so many of the latest failures; NONE for all. */
Rows *timeline_get(Hospital *hospital, Id entry, int64_t failures, GError **error);

/* The whole timelines of ids (of Id), one after another. */
Rows *timelines_get(Hospital *hospital, const GArray *ids, GError **error);
