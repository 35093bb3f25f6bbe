/* Alerts, and the outbox that carries them to hooks (docs/guide/monitoring.md). */
#pragma once

#include "ward/store/hospital/hospital.h"

typedef struct {
    Row row;
    Id id;
    char *name;    /* of its rule */
    char *subject; /* what it is about: routes, "cause:12", "batch:3" or "source:NAME" */
    char *message;
    Instant since;
    bool firing;
    Instant cleared_at;
    Instant silenced_until;
    char *undelivered; /* "hook: problem", while a hook has not taken it */
} Alert;
ROW_DECLARE(Alert, alert)

/* That an alert fired or cleared, for one hook. */
typedef struct {
    Row row;
    Id id;
    char *hook;
    bool firing;
    int64_t tries; /* with this one */
    Id alert_id;
    char *name;
    char *subject;
    char *message;
    Instant since;
    bool reminder;   /* the hook has heard this before */
    Id batch;        /* that it is about, or NONE */
    char *addressee; /* for a handoff, the login that is to hear of it; else NULL */
    bool for_approvers;
    Id regressed_cause;  /* or NONE */
    char *overdue_route; /* or NULL */
} Notification;
ROW_DECLARE(Notification, notification)

/* Of Alert: those that fire, newest first, and then those that cleared if they are wanted. */
Rows *alerts_list(Hospital *hospital, bool with_cleared, GError **error);

/* A duration of 0 ends a silence. why may be NULL. */
bool alerts_silence(Hospital *hospital, const char *name, Duration duration, const char *why,
                    Instant *until, GError **error);

/* Fires and clears alerts, and fills the outbox. */
bool alerts_evaluate(Hospital *hospital, GError **error);

/* Of Notification: the next that is due, if any. No other worker gets it during the lease. `hooks`
 * are the caller's own, in lower case; it gets a notification for another only when that is late.
 */
Rows *alerts_claim(Hospital *hospital, const char *const *hooks, Duration lease, GError **error);

/* A NULL problem means delivered. retry_after may be NONE. */
bool alerts_finish(Hospital *hospital, Id notification, const char *problem, Duration retry_after,
                   GError **error);
