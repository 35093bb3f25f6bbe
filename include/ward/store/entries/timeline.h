/* The story of one entry. It needs no payload, so it outlasts retention. */
#pragma once

#include "ward/store/hospital/hospital.h"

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

/* Of Moment, oldest first. */
Rows *timeline_get(Hospital *hospital, Id entry, GError **error);
