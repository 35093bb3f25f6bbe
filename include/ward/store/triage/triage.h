/* What a person does to entries and causes. Each change returns a Change owned by the caller.
 * `scope` is the filter in words, for the audit; `causes` holds Ids and may be NULL. */
#pragma once

#include "ward/store/entries/selection.h"

typedef enum { TRIAGE_HOLD, TRIAGE_DISCARD, TRIAGE_RESOLVE, TRIAGE_REOPEN } TriageMove;

/* wake_at is for TRIAGE_HOLD, and may be NONE. */
Change *triage_move(Hospital *hospital, TriageMove move, const Selection *entries, const char *why,
                    const char *scope, Instant wake_at, GError **error);

typedef struct {
    const char *owner; /* NULL for no one */
    bool take;         /* also what belongs to someone else */
    const char *why;   /* may be NULL */
    const char *scope;
} Assignment;

Change *triage_assign(Hospital *hospital, const Selection *entries, const GArray *causes,
                      const Assignment *assignment, GError **error);
Change *triage_note(Hospital *hospital, const Selection *entries, const GArray *causes,
                    const char *text, const char *scope, GError **error);
Change *triage_classify(Hospital *hospital, Id cause, Reason reason, const char *why,
                        GError **error);

/* How many more entries this login may discard or resolve without approval. */
bool triage_closings_left(Hospital *hospital, const Selection *entries, int64_t *left,
                          GError **error);

/* Entries of one cause, state and owner, or else a whole cause. */
typedef struct {
    Row row;
    Id cause;
    char *title;
    char *route;
    char *owner;
    State state;     /* of entries */
    int64_t entries; /* likewise */
    char *note;      /* the rest are of a whole cause */
    char *note_by;
    Duration note_age;
} TriagePart;
ROW_DECLARE(TriagePart, triage_part)

/* What a selection consists of, the largest cause first. */
Rows *triage_parts(Hospital *hospital, const Selection *entries, GError **error);
Rows *triage_causes(Hospital *hospital, const GArray *causes, GError **error);

typedef struct {
    Row row;
    Id id; /* of the audit record */
    Instant at;
    char *action;
    char *why;
    int64_t entries;
} Undoable;
ROW_DECLARE(Undoable, undoable)

/* This login's last change of a kind that can be undone; ERROR_NOT_FOUND if it has been. */
Undoable *triage_undoable(Hospital *hospital, GError **error);
Change *triage_undo(Hospital *hospital, Id audit, GError **error);

/* Reopens some of the held entries whose time has come. */
bool triage_wake(Hospital *hospital, int64_t *woken, GError **error);
