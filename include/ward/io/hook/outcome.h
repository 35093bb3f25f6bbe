/* How a call out of ward ended, whether by SQL, HTTP, mail or a command. */
#pragma once

#include "ward/core/types.h"

typedef enum {
    OUTCOME_OK,          /* 2xx, a row, exit status 0 */
    OUTCOME_ABSENT,      /* nothing there: 404, 410, no row, exit status 3 */
    OUTCOME_REFUSED,     /* it answered no, and would again */
    OUTCOME_RETRY,       /* not now: 408, 429, 503, a deadlock, exit status 75 */
    OUTCOME_UNDELIVERED, /* never sent, so it had no effect */
    OUTCOME_UNKNOWN,     /* may have taken effect: timeout, lost connection, 500, 504, a signal */
} OutcomeKind;

typedef struct {
    OutcomeKind kind;
    GBytes *body;         /* the answer if OK; NULL otherwise, and for a SQL NULL */
    char *reason;         /* never NULL; one escaped line without secrets, but not masked */
    Duration retry_after; /* what a RETRY asked for, or NONE */
    bool unfinished;      /* an OK that only took the work on: 202, 207 */
    bool doubtful;        /* a RETRY or REFUSED that may have followed the work: a bare 503, 303 */
} Outcome;

Outcome *outcome_new(OutcomeKind kind, const char *format, ...) G_GNUC_PRINTF(2, 3);
void outcome_free(Outcome *outcome);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outcome, outcome_free)
