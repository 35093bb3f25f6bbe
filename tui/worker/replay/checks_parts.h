/* What the checks share. */
#pragma once

#include "ward/store/approval/batch_checks.h"
#include "ward/transport/target.h"

/* One round of checks. The first group of members is borrowed. */
typedef struct {
    Hospital *hospital;
    Targets *targets;
    const char *const *included; /* or NULL */
    GCancellable *cancellable;

    GPtrArray *findings; /* of Finding */
    GArray *read_routes; /* see batch_checks_record() */
    char *unreachable;   /* why a target could not be reached at all, or NULL */
} Checks;

/* Of Candidate, borrowed: some entries that have a target or an origin in common. */
typedef GPtrArray Candidates;

/* Adds to the finding of this name, whose worst verdict stands. flagged may be NULL. Entries that
 * are out are passed over by the checks that follow. Borrowed. */
Finding *checks_note(Checks *checks, const char *name, Verdict verdict, const Candidates *flagged,
                     const char *format, ...) G_GNUC_PRINTF(5, 6);

/* The warning for a check that could not run: "unknown: could not check WHAT of NAME: ...". */
void checks_could_not(Checks *checks, const char *what, const char *name, const GError *why);

/* "4 entries". Owned by the caller. */
char *checks_count(const Candidates *candidates);

void checks_target(Checks *checks, Target *target, const Candidates *candidates);
void checks_origin(Checks *checks, Target *origin, const Candidates *candidates);
