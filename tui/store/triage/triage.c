#include "ward/store/triage/triage.h"

#include "ward/store/query.h"

SHAPE_DEFINE(triage_part_shape, TriagePart, FIELD(TriagePart, cause, INT),
             FIELD(TriagePart, title, MASKED), FIELD(TriagePart, route, TEXT),
             FIELD(TriagePart, owner, TEXT), FIELD_OF(TriagePart, state, state_names),
             FIELD(TriagePart, entries, INT), FIELD(TriagePart, note, MASKED),
             FIELD(TriagePart, note_by, TEXT), FIELD(TriagePart, note_age, DURATION));

SHAPE_DEFINE(undoable_shape, Undoable, FIELD(Undoable, id, INT), FIELD(Undoable, at, INSTANT),
             FIELD(Undoable, action, TEXT), FIELD(Undoable, why, MASKED),
             FIELD(Undoable, entries, INT));

static Change *change(Hospital *hospital, const char *name, const PgValue *args, GError **error)
{
    return change_of(query_row(hospital, name, args, &change_shape, error));
}

Change *triage_move(Hospital *hospital, TriageMove move, const Selection *entries, const char *why,
                    const char *scope, Instant wake_at, GError **error)
{
    static const char *const queries[] = {[TRIAGE_HOLD] = "hold",
                                          [TRIAGE_DISCARD] = "discard",
                                          [TRIAGE_RESOLVE] = "resolve",
                                          [TRIAGE_REOPEN] = "reopen"};
    const PgValue last = move == TRIAGE_HOLD ? pg_instant(wake_at) : (PgValue){.kind = PG_END};
    return change(hospital, queries[move],
                  PG_ARGS(pg_ints(entries->ids), pg_ints(entries->versions), pg_text(why),
                          pg_text(scope), last),
                  error);
}

Change *triage_assign(Hospital *hospital, const Selection *entries, const GArray *causes,
                      const Assignment *assignment, GError **error)
{
    return change(hospital, "assign",
                  PG_ARGS(pg_ints(entries->ids), pg_ints(entries->versions),
                          pg_text(assignment->owner), pg_ints(causes), pg_bool(assignment->take),
                          pg_text(assignment->why), pg_text(assignment->scope)),
                  error);
}

Change *triage_note(Hospital *hospital, const Selection *entries, const GArray *causes,
                    const char *text, const char *scope, GError **error)
{
    return change(hospital, "note",
                  PG_ARGS(pg_ints(entries->ids), pg_text(text), pg_ints(causes), pg_text(scope)),
                  error);
}

Change *triage_classify(Hospital *hospital, Id cause, Reason reason, const char *why,
                        GError **error)
{
    return change(hospital, "classify",
                  PG_ARGS(pg_int(cause), pg_text(reason_names[reason]), pg_text(why)), error);
}

bool triage_closings_left(Hospital *hospital, const Selection *entries, int64_t *left,
                          GError **error)
{
    return query_int(hospital, "closings_left", PG_ARGS(pg_ints(entries->ids)), left, error);
}

Rows *triage_parts(Hospital *hospital, const Selection *entries, GError **error)
{
    return query_rows(hospital, "triage_parts", PG_ARGS(pg_ints(entries->ids)), &triage_part_shape,
                      error);
}

Rows *triage_causes(Hospital *hospital, const GArray *causes, GError **error)
{
    return query_rows(hospital, "triage_causes", PG_ARGS(pg_ints(causes)), &triage_part_shape,
                      error);
}

Undoable *triage_undoable(Hospital *hospital, GError **error)
{
    return undoable_of(query_row(hospital, "undoable", NULL, &undoable_shape, error));
}

Change *triage_undo(Hospital *hospital, Id audit, GError **error)
{
    return change(hospital, "undo", PG_ARGS(pg_int(audit)), error);
}

bool triage_wake(Hospital *hospital, int64_t *woken, GError **error)
{
    return query_int(hospital, "wake", NULL, woken, error);
}
