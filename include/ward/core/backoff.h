/* How long a policy waits before each automatic replay. */
#pragma once

#include "ward/core/types.h"

typedef enum {
    BACKOFF_CONTINUOUS,  /* delay, without end */
    BACKOFF_TIMES,       /* delay, max_attempts times */
    BACKOFF_SCHEDULE,    /* delay */
    BACKOFF_LINEAR,      /* delay, growing by step */
    BACKOFF_EXPONENTIAL, /* delay, growing by factor */
    BACKOFF_RANDOM,      /* between min_delay and max_delay */
    BACKOFF_DELAYS,      /* each of delays in turn */
    BACKOFF_ABORT,       /* exhausted at once */
} BackoffKind;

/* Indexed by BackoffKind and ended by NULL. */
extern const char *const backoff_kind_names[];

typedef struct {
    BackoffKind kind;
    Duration delay;
    Duration step;
    double factor;
    double jitter; /* percent: a delay is shortened by up to this much */
    Duration min_delay;
    Duration max_delay;   /* or NONE */
    const GArray *delays; /* of Duration; borrowed, and NULL for other kinds */
    int64_t max_attempts; /* or NONE */
} Backoff;

/* The wait before an attempt, counted from 1, or NONE when the policy is exhausted. random is
 * between 0 and 1. */
Duration backoff_delay(const Backoff *backoff, int64_t attempt, double random);
