#include "ward/store/automation/alerts.h"

#include "ward/store/query.h"
#include "ward/store/scope/scope.h"

SHAPE_DEFINE(alert_shape, Alert, FIELD(Alert, id, INT), FIELD(Alert, name, TEXT),
             FIELD(Alert, subject, MASKED), FIELD(Alert, message, MASKED),
             FIELD(Alert, since, INSTANT), FIELD(Alert, firing, BOOL),
             FIELD(Alert, cleared_at, INSTANT), FIELD(Alert, silenced_until, INSTANT),
             FIELD(Alert, undelivered, MASKED));

SHAPE_DEFINE(notification_shape, Notification, FIELD(Notification, id, INT),
             FIELD(Notification, hook, TEXT), FIELD(Notification, firing, BOOL),
             FIELD(Notification, tries, INT), FIELD(Notification, alert_id, INT),
             FIELD(Notification, name, TEXT), FIELD(Notification, subject, MASKED),
             FIELD(Notification, message, MASKED), FIELD(Notification, since, INSTANT),
             FIELD(Notification, reminder, BOOL), FIELD(Notification, batch, INT),
             FIELD(Notification, addressee, TEXT), FIELD(Notification, for_approvers, BOOL),
             FIELD(Notification, regressed_cause, INT), FIELD(Notification, overdue_route, TEXT));

Rows *alerts_list(Hospital *hospital, bool with_cleared, GError **error)
{
    return query_rows(hospital, "alerts_list",
                      PG_ARGS(pg_bool(with_cleared), pg_ints(scope_of(hospital)->routes)),
                      &alert_shape, error);
}

bool alerts_silence(Hospital *hospital, const char *name, Duration duration, const char *why,
                    Instant *until, GError **error)
{
    return query_int(hospital, "alerts_silence",
                     PG_ARGS(pg_text(name), pg_duration(duration), pg_text(why)), until, error);
}

bool alerts_evaluate(Hospital *hospital, GError **error)
{
    return query_run(hospital, "alerts_evaluate", NULL, error);
}

Rows *alerts_claim(Hospital *hospital, const char *const *hooks, Duration lease, GError **error)
{
    return query_rows(hospital, "alerts_claim", PG_ARGS(pg_texts(hooks), pg_duration(lease)),
                      &notification_shape, error);
}

bool alerts_finish(Hospital *hospital, Id notification, const char *problem, Duration retry_after,
                   GError **error)
{
    return query_run(hospital, "alerts_finish",
                     PG_ARGS(pg_int(notification), pg_text(problem), pg_duration(retry_after)),
                     error);
}
