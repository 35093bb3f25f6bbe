#include "ward/store/handoff/timeline.h"

#include "ward/store/entries/entries.h"
#include "ward/store/entries/filter_sql.h"
#include "ward/store/entries/selection.h"

SHAPE_DEFINE(incident_shape, Incident, FIELD(Incident, entries, INT), FIELD(Incident, earlier, INT),
             FIELD(Incident, causes, INT), FIELD(Incident, routes, INT),
             FIELD(Incident, first_at, INSTANT), FIELD(Incident, cause, INT),
             FIELD(Incident, route, TEXT), FIELD(Incident, title, MASKED),
             FIELD(Incident, last_at, INSTANT), FIELD(Incident, busiest, INT),
             FIELD(Incident, curve_from, INSTANT), FIELD(Incident, curve_until, INSTANT),
             FIELD(Incident, curve, INTS), FIELD(Incident, peak_at, INSTANT),
             FIELD(Incident, peak, INT), FIELD(Incident, alerted_at, INSTANT),
             FIELD(Incident, first_alert, TEXT), FIELD(Incident, alerts_gone, BOOL),
             FIELD(Incident, acted_at, INSTANT), FIELD(Incident, first_actor, TEXT),
             FIELD(Incident, owned_at, INSTANT), FIELD(Incident, owner, TEXT),
             FIELD(Incident, owner_on_arrival, TEXT), FIELD(Incident, closed_at, INSTANT),
             FIELD(Incident, backlog, INT), FIELD(Incident, resolved, INT),
             FIELD(Incident, discarded, INT));

SHAPE_DEFINE(happening_shape, Happening, FIELD(Happening, at, INSTANT),
             FIELD(Happening, until, INSTANT), FIELD(Happening, times, INT),
             FIELD(Happening, action, TEXT), FIELD(Happening, actor, TEXT),
             FIELD(Happening, why, MASKED), FIELD(Happening, about, MASKED),
             FIELD(Happening, covered, INT), FIELD(Happening, batch, INT),
             FIELD(Happening, batches, INT), FIELD(Happening, automatic, BOOL),
             FIELD(Happening, emergency, BOOL), FIELD(Happening, cleared_at, INSTANT));

static PgResult *ask(Hospital *hospital, const Filter *filter, Instant since, Instant until,
                     GError **error)
{
    g_autoptr(Selection) scanned = NULL;
    if (entries_scans(filter) && !(scanned = selection_match(hospital, filter, STATES_ANY, error)))
        return NULL;
    g_autoptr(Statement) statement = statement_new(hospital);
    statement_bind(statement,
                   "WITH bounds AS (SELECT coalesce(?::timestamptz, '-infinity') AS since,",
                   pg_instant(since));
    statement_bind(statement, " coalesce(?::timestamptz, 'infinity') AS until), ",
                   pg_instant(until));
    statement_add(statement, "matched AS (SELECT * FROM ward.entries e WHERE ");
    if (scanned)
        statement_bind(statement, "e.id = ANY (?)", pg_ints(scanned->ids));
    else
        filter_sql_where(statement, filter, filter_sql_states(filter, STATES_ANY), TERMS_IN_SQL);
    statement_add(statement, ")\n");
    statement_add(statement, query_text("timeline_of_matched"));
    return statement_result(statement, error);
}

Timeline *timeline_read(Hospital *hospital, const Filter *filter, Instant since, Instant until,
                        GError **error)
{
    g_autoptr(PgResult) result = ask(hospital, filter, since, until, error);
    if (!result)
        return NULL;
    Timeline *timeline = g_new(Timeline, 1);
    *timeline = (Timeline){NULL, query_read(hospital, result, &happening_shape), since};
    if (timeline->happenings->len > 0) {
        g_autoptr(Rows) incidents = query_read(hospital, result, &incident_shape);
        timeline->incident = incident_of(g_steal_pointer(&incidents->pdata[0]));
        g_ptr_array_remove_index(timeline->happenings, 0);
    }
    return timeline;
}

void timeline_free(Timeline *timeline)
{
    g_clear_pointer(&timeline->incident, incident_free);
    g_ptr_array_unref(timeline->happenings);
    g_free(timeline);
}
