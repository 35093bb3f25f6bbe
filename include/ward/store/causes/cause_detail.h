/* All that is known of one cause, masked. */
#pragma once

#include "ward/store/causes/causes.h"

typedef struct {
    Row row;
    char *route;
    Id cause;
    int64_t backlog;
} CauseRoute;
ROW_DECLARE(CauseRoute, cause_route)

/* One value of one variable part of the message. */
typedef struct {
    Row row;
    int64_t part;   /* from 1 */
    char *after;    /* the words since the part before */
    int64_t values; /* how many different ones the part has */
    char *value;
    int64_t entries;
} CauseValue;
ROW_DECLARE(CauseValue, cause_value)

typedef struct {
    Row row;
    Id id;
    char *state;
    Instant failed_at;
    char *key;
    char *message;
} CauseSample;
ROW_DECLARE(CauseSample, cause_sample)

/* An audit record of the cause itself. */
typedef struct {
    Row row;
    Instant at;
    char *actor;
    char *action;
    char *why;
    char *effect; /* what a join, merge, split or regroup did; or NULL */
} CauseEvent;
ROW_DECLARE(CauseEvent, cause_event)

/* A replay, hold, discard or resolve of its entries. */
typedef struct {
    Row row;
    Instant at;
    char *actor;
    char *action;
    char *why;
    int64_t entries; /* of this cause */
    Id batch;
    /* For a replay, and of the whole batch. */
    char *state;
    int64_t batch_entries;
    int64_t sent;
    int64_t resolved;
    int64_t returned;
} Treatment;
ROW_DECLARE(Treatment, treatment)

typedef struct {
    CauseRow *cause;
    char *regrouped_to; /* a filter term, or NULL */
    Rows *routes;       /* of CauseRoute: its own first */
    Rows *values;       /* of CauseValue: by part, the commonest first */
    int64_t sampled;    /* how many entries the values are from */
    /* Newest first. */
    Rows *samples;    /* of CauseSample */
    Rows *notes;      /* of CauseEvent */
    Rows *history;    /* of CauseEvent */
    Rows *treatments; /* of Treatment */
} CauseDetail;

CauseDetail *cause_detail(Hospital *hospital, Id id, GError **error);
void cause_detail_free(CauseDetail *detail);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CauseDetail, cause_detail_free)
