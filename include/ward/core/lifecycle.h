/* The design's words as enums. Each names array is indexed by its enum, ends in NULL, and matches
 * the SQL enum of the same name. */
#pragma once

#include <stdbool.h>

typedef enum {
    STATE_OPEN,
    STATE_HELD,
    STATE_PARKED,
    STATE_QUEUED,
    STATE_SENT,
    STATE_RESOLVED,
    STATE_DISCARDED,
    STATE_COUNT,
} State;

typedef enum {
    REASON_TIMEOUT,
    REASON_NETWORK,
    REASON_THROTTLED,
    REASON_OUTAGE,
    REASON_AUTH,
    REASON_INVALID,
    REASON_REJECTED,
    REASON_POISON,
    REASON_UNKNOWN,
    REASON_COUNT,
} Reason;

typedef enum {
    BATCH_CHECKING,
    BATCH_PENDING,
    BATCH_APPROVED,
    BATCH_RUNNING,
    BATCH_PAUSED,
    BATCH_DONE,
    BATCH_REJECTED,
    BATCH_CANCELLED,
    BATCH_EXPIRED,
    BATCH_STATE_COUNT,
} BatchState;

typedef enum {
    ROLE_VIEWER,
    ROLE_OPERATOR,
    ROLE_APPROVER,
    ROLE_ADMIN,
    ROLE_WORKER,
    ROLE_REPORTER,
    ROLE_COUNT,
} Role;

extern const char *const state_names[];
extern const char *const reason_names[];
extern const char *const batch_state_names[];
extern const char *const role_names[];

/* Sets of enum values, one bit each. */
typedef unsigned StateSet;
typedef unsigned ReasonSet;
typedef unsigned RoleSet;

#define SET_OF(member) (1U << (unsigned)(member))
#define SET_HAS(set, member) (((set)&SET_OF(member)) != 0)

#define STATES_ANY (SET_OF(STATE_COUNT) - 1)
#define STATES_CLOSED (SET_OF(STATE_RESOLVED) | SET_OF(STATE_DISCARDED))
#define STATES_BACKLOG (STATES_ANY & ~STATES_CLOSED)
/* In the backlog and in no batch: what a person or a policy can act on. */
#define STATES_WAITING (SET_OF(STATE_OPEN) | SET_OF(STATE_HELD) | SET_OF(STATE_PARKED))
