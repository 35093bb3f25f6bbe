#include "ward/store/intake/intake.h"

#include "ward/store/query.h"

SHAPE_DEFINE(cursor_row_shape, CursorRow, FIELD(CursorRow, source_id, INT),
             FIELD(CursorRow, name, TEXT), FIELD(CursorRow, lane, INT),
             FIELD(CursorRow, epoch, INT), FIELD(CursorRow, position, INT),
             FIELD(CursorRow, last_position, INT), FIELD(CursorRow, last_hash, BYTES),
             FIELD(CursorRow, historic_until, INT), FIELD(CursorRow, mine, BOOL));

bool intake_add_source(Hospital *hospital, SourceHome home, const char *name, Id *id,
                       GError **error)
{
    return query_int(hospital, "add_source",
                     PG_ARGS(pg_text(home.transport), pg_text(home.cluster), pg_text(name)), id,
                     error);
}

bool intake_add_lanes(Hospital *hospital, SourceHome home, const char *name, const NewLane *lanes,
                      guint count, GError **error)
{
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_autoptr(GArray) positions = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_autoptr(GArray) historic = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_autoptr(GArray) ends = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (guint i = 0; i < count; i++) {
        g_array_append_vals(numbers, &lanes[i].lane, 1);
        g_array_append_vals(positions, &lanes[i].position, 1);
        g_array_append_vals(historic, &lanes[i].historic_until, 1);
        g_array_append_vals(ends, &lanes[i].end, 1);
    }
    return query_run(hospital, "add_lanes",
                     PG_ARGS(pg_text(home.transport), pg_text(home.cluster), pg_text(name),
                             pg_ints(numbers), pg_ints(positions), pg_ints(historic),
                             pg_ints(ends)),
                     error);
}

Rows *intake_share_lanes(Hospital *hospital, SourceHome home, const char *const *names,
                         bool sharing, GError **error)
{
    return query_rows(hospital, "share_lanes",
                      PG_ARGS(pg_text(home.transport), pg_text(home.cluster), pg_texts(names),
                              pg_int(sharing ? hospital_worker(hospital) : NONE)),
                      &cursor_row_shape, error);
}

bool intake_report(Hospital *hospital, SourceHome home, const char *name, const char *problem,
                   GError **error)
{
    return query_run(
        hospital, "report_source",
        PG_ARGS(pg_text(home.transport), pg_text(home.cluster), pg_text(name), pg_text(problem)),
        error);
}

bool intake_note_gap(Hospital *hospital, Id source, const char *receipt, int64_t lost,
                     const char *why, GError **error)
{
    return query_run(hospital, "note_gap",
                     PG_ARGS(pg_int(source), pg_text(receipt), pg_int(lost), pg_text(why)), error);
}
