#include "ward/store/handoff/handoff.h"

#include "ward/store/entries/filter_sql.h"
#include "ward/store/entries/masking.h"
#include "ward/store/scope/scope.h"

SHAPE_DEFINE(handoff_shape, Handoff, FIELD(Handoff, id, INT), FIELD(Handoff, giver, TEXT),
             FIELD(Handoff, recipient, TEXT), FIELD(Handoff, message, MASKED),
             FIELD(Handoff, given_at, INSTANT), FIELD(Handoff, accepted_by, TEXT),
             FIELD(Handoff, accepted_at, INSTANT), FIELD(Handoff, scope, TEXT),
             FIELD(Handoff, since, INSTANT), FIELD(Handoff, until, INSTANT),
             FIELD(Handoff, backlog, INT), FIELD(Handoff, report, JSON),
             FIELD(Handoff, since_given, JSON));

SHAPE_DEFINE(takeover_shape, Takeover, FIELD(Takeover, handoff, INT), FIELD(Takeover, entries, INT),
             FIELD(Takeover, causes, INT));

static Handoff *read_handoff(Hospital *hospital, const char *query, const PgValue *args,
                             GError **error)
{
    Handoff *handoff = handoff_of(query_row(hospital, query, args, &handoff_shape, error));
    if (handoff)
        masking_json(hospital_rules(hospital)->mask, handoff->report);
    return handoff;
}

/* *causes, of Id, stays NULL for a NULL scope, which is the whole hospital. */
static bool choose_causes(Hospital *hospital, const char *scope, GArray **causes, GError **error)
{
    if (!scope)
        return true;
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(Filter) filter = filter_parse(scope, FILTER_READ, hospital_now(hospital), utc, error);
    if (!filter)
        return false;
    if (filter_sql_kinds(filter) & ~TERMS_OF_CAUSES)
        return error_set(
            error, ERROR_USAGE,
            "a handoff covers whole causes, and its filter chooses single entries\n"
            "hint: use only team:, cluster:, route:, topic:, group:, reason: and cause:");

    g_autoptr(Statement) statement = statement_new(hospital);
    statement_add(statement, "SELECT * FROM (SELECT id AS cause_id FROM ward.causes) e WHERE ");
    filter_sql_where(statement, filter, STATES_ANY, TERMS_OF_CAUSES);
    g_autoptr(PgResult) result = statement_result(statement, error);
    if (!result)
        return false;
    *causes = g_array_sized_new(false, false, sizeof(Id), (guint)pg_row_count(result));
    for (int i = 0; i < pg_row_count(result); i++) {
        const Id cause = pg_get_int(result, i, 0);
        g_array_append_val(*causes, cause);
    }
    return true;
}

static Handoff *draft_scope(Hospital *hospital, const char *scope, Instant since, GError **error)
{
    g_autoptr(GArray) causes = NULL;
    if (!choose_causes(hospital, scope, &causes, error))
        return NULL;
    return read_handoff(hospital, "handoff_draft",
                        PG_ARGS(pg_text(scope), pg_ints(causes), pg_instant(since)), error);
}

Handoff *handoff_draft(Hospital *hospital, const Filter *filter, Instant since, GError **error)
{
    g_autofree char *scope = filter_sql_kinds(filter) ? filter_to_string(filter) : NULL;
    return draft_scope(hospital, scope, since, error);
}

Handoff *handoff_since(Hospital *hospital, const Handoff *given, GError **error)
{
    return draft_scope(hospital, given->scope, given->given_at, error);
}

Rows *handoff_list(Hospital *hospital, GError **error)
{
    return query_rows(hospital, "handoff_list", PG_ARGS(pg_ints(scope_of(hospital)->routes)),
                      &handoff_shape, error);
}

Handoff *handoff_get(Hospital *hospital, Id id, GError **error)
{
    g_autoptr(GError) problem = NULL;
    Handoff *handoff = read_handoff(hospital, "handoff_get", PG_ARGS(pg_int(id)), &problem);
    if (error_is(problem, ERROR_NOT_FOUND))
        error_set(error, ERROR_NOT_FOUND,
                  "handoff %" G_GINT64_FORMAT " does not exist\nhint: see: ward handoff list", id);
    else if (problem)
        g_propagate_error(error, g_steal_pointer(&problem));
    return handoff;
}

Handoff *handoff_give(Hospital *hospital, const Handoff *draft, const char *recipient,
                      const char *message, GError **error)
{
    g_autoptr(GArray) causes = NULL;
    Id id = NONE;
    if (!choose_causes(hospital, draft->scope, &causes, error) ||
        !query_int(hospital, "handoff_give",
                   PG_ARGS(pg_text(draft->scope), pg_ints(causes), pg_instant(draft->since),
                           pg_text(recipient), pg_text(message)),
                   &id, error))
        return NULL;
    return handoff_get(hospital, id, error);
}

Handoff *handoff_waiting(Hospital *hospital, GError **error)
{
    Id id = NONE;
    if (!query_int(hospital, "handoff_waiting", PG_ARGS(pg_ints(scope_of(hospital)->routes)), &id,
                   error))
        return NULL;
    if (id != NONE)
        return handoff_get(hospital, id, error);
    error_set(error, ERROR_NOT_FOUND, "no handoff waits for %s\nhint: see: ward handoff list",
              hospital_info(hospital)->login);
    return NULL;
}

bool handoff_received(Hospital *hospital, Handoff **received, GError **error)
{
    Id id = NONE;
    *received = NULL;
    if (!query_int(hospital, "handoff_received", PG_ARGS(pg_ints(scope_of(hospital)->routes)), &id,
                   error))
        return false;
    if (id == NONE)
        return true;
    g_autoptr(Handoff) given = handoff_get(hospital, id, error);
    g_autoptr(Handoff) since = given ? handoff_since(hospital, given, error) : NULL;
    if (!since)
        return false;
    given->since_given = json_incref(since->report);
    *received = g_steal_pointer(&given);
    return true;
}

Takeover *handoff_at_stake(Hospital *hospital, Id id, GError **error)
{
    return takeover_of(
        query_row(hospital, "handoff_at_stake", PG_ARGS(pg_int(id)), &takeover_shape, error));
}

Takeover *handoff_accept(Hospital *hospital, Id id, GError **error)
{
    return takeover_of(
        query_row(hospital, "handoff_accept", PG_ARGS(pg_int(id)), &takeover_shape, error));
}
