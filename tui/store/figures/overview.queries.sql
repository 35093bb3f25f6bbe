-- The figures of docs/reference/figures.md, and the console's header.

-- name: overview
-- $1 a route's name or NULL, $2 a step, $3 how many, $4 the grain, $5 the age bands' ends in seconds.
-- With $6, the routes of a scope, $1 is that scope in words.
WITH scope AS MATERIALIZED (
    SELECT now, ward.minute_of(now) - interval '15 minutes' AS lately,
           CASE $4::ward.grain WHEN 'hour' THEN ward.hour_of(now) + interval '1 hour'
                               ELSE ward.minute_of(now) + interval '1 minute' END
               - make_interval(secs => date_part('epoch', $2) * $3::integer) AS since,
           CASE WHEN $1::text IS NULL THEN '{0}' ELSE routes END AS routes
    FROM ward.clock() now,
         (SELECT coalesce($6::bigint[]::integer[], ARRAY(SELECT id FROM ward.routes WHERE name = $1)) AS routes) named
), tally AS (
    SELECT t.*, c.reason FROM ward.tallies t JOIN ward.causes c ON c.id = t.cause_id
    WHERE $1 IS NULL OR c.route_id = ANY ((SELECT routes FROM scope)::integer[])
), counts AS (
    SELECT coalesce(sum(entries), 0) AS backlog, coalesce(sum(repeats), 0) AS repeats,
           coalesce(sum(entries) FILTER (WHERE owner = ''), 0) AS unowned,
           coalesce(sum(entries) FILTER (WHERE state = 'held'), 0) AS awaiting_fix,
           count(DISTINCT cause_id) AS causes
    FROM tally WHERE state < 'resolved'
), bucket AS (
    -- As integers, since a sum of bigints is a slow numeric.
    SELECT minute, entries::integer, sum(entries::integer) OVER (ORDER BY minute DESC ROWS UNBOUNDED PRECEDING) AS younger
    FROM ward.age_buckets WHERE route_id = ANY ((SELECT routes FROM scope)::integer[])
), span AS MATERIALIZED (
    SELECT min(minute) AS first,
           max(minute) FILTER (WHERE younger >= (SELECT ceil(backlog * 0.5)::bigint FROM counts)) AS p50,
           max(minute) FILTER (WHERE younger >= (SELECT ceil(backlog * 0.95)::bigint FROM counts)) AS p95
    FROM bucket
), oldest AS MATERIALIZED (
    SELECT CASE WHEN $1 IS NULL
        THEN (SELECT min(failed_at) FROM ward.entries
              WHERE state < 'resolved' AND failed_at >= (SELECT first FROM span))
        -- The scope's oldest is in its first minute, and most often among the first entries of that.
        ELSE coalesce(
            (SELECT failed_at FROM (SELECT failed_at, cause_id FROM ward.entries
                                    WHERE state < 'resolved' AND failed_at >= (SELECT first FROM span)
                                    ORDER BY failed_at LIMIT 200) earliest
             WHERE cause_id = ANY (ARRAY(SELECT cause_id FROM tally)) ORDER BY failed_at LIMIT 1),
            (SELECT min(oldest_at) FROM ward.cause_ages
             WHERE cause_id IN (SELECT cause_id FROM tally WHERE state < 'resolved'))) END AS at
), band AS (
    SELECT cardinality($5::bigint[]) - width_bucket(minute, (
               SELECT array_agg(now - make_interval(secs => age) + interval '1 microsecond' ORDER BY age DESC)
               FROM scope, unnest($5) age)) AS n,
           sum(entries) AS entries
    FROM bucket GROUP BY 1
), step AS (
    SELECT floor(date_part('epoch', at - (SELECT since FROM scope)) / date_part('epoch', $2))::integer AS n,
           sum(arrived) AS arrived, sum(resolved) AS resolved, sum(discarded) AS discarded,
           sum(reopened) AS reopened, sum(sent) AS sent, sum(succeeded) AS succeeded,
           sum(returned) AS returned, sum(resolve_seconds) AS resolve_seconds
    FROM ward.route_flows
    WHERE grain = $4 AND route_id = ANY ((SELECT routes FROM scope)::integer[]) AND at >= (SELECT since FROM scope)
    GROUP BY 1
), series AS (
    SELECT array_agg(coalesce(arrived + reopened, 0)::bigint ORDER BY n) AS arrivals,
           array_agg(coalesce(resolved + discarded, 0)::bigint ORDER BY n) AS closures,
           coalesce(sum(arrived), 0) AS arrived, coalesce(sum(resolved), 0) AS resolved,
           coalesce(sum(discarded), 0) AS discarded, coalesce(sum(reopened), 0) AS reopened,
           coalesce(sum(sent), 0) AS sent, coalesce(sum(succeeded), 0) AS succeeded,
           coalesce(sum(returned), 0) AS returned,
           (100 * sum(succeeded) / nullif(sum(succeeded + returned), 0))::float8 AS replay_success,
           make_interval(secs => sum(resolve_seconds) / nullif(sum(resolved), 0)) AS time_to_resolution_seconds
    FROM generate_series(0, $3 - 1) n LEFT JOIN step USING (n)
), pace AS (
    SELECT came / minutes AS in_per_minute, went / minutes AS out_per_minute
    FROM (SELECT coalesce(sum(arrived + reopened), 0) AS came, coalesce(sum(resolved + discarded), 0) AS went
          FROM ward.route_flows
          WHERE grain = 'minute' AND route_id = ANY ((SELECT routes FROM scope)::integer[])
            AND at >= (SELECT lately FROM scope)) recent,
         (SELECT date_part('epoch', now - lately) / 60 AS minutes FROM scope) past
)
SELECT now AS at, $1 AS route, since, $2 AS step_seconds, counts.*, series.*, pace.*,
       (SELECT json_object_agg(s, (SELECT coalesce(sum(entries), 0) FROM tally WHERE state = s))
        FROM unnest(enum_range(NULL::ward.state)) s) AS by_state,
       (SELECT json_object_agg(r, (SELECT coalesce(sum(entries), 0) FROM tally
                                   WHERE reason = r AND state < 'resolved'))
        FROM unnest(enum_range(NULL::ward.reason)) r) AS by_reason,
       (SELECT coalesce(sum(entries), 0) FROM ward.overdue_routes
        WHERE $1 IS NULL OR route_id = ANY (scope.routes)) AS overdue,
       now - oldest.at AS oldest_age_seconds,
       now - greatest(oldest.at, (SELECT p50 FROM span)) AS age_p50_seconds,
       now - greatest(oldest.at, (SELECT p95 FROM span)) AS age_p95_seconds,
       ARRAY(SELECT coalesce(entries, 0)::bigint FROM generate_series(0, cardinality($5)) n
             LEFT JOIN band USING (n) ORDER BY n) AS age_bands,
       work.scheduled, work.scheduled_for AS scheduled_for_seconds,
       CASE WHEN work.scheduled >= backlog THEN work.scheduled_for END AS clears_in_seconds,
       (SELECT max(last_seen) FROM ward.causes
        WHERE $1 IS NULL OR route_id = ANY ((SELECT routes FROM scope)::integer[])) AS last_failure,
       pulse.lag, pulse.lag_words,
       backlog > 0 AND in_per_minute > out_per_minute AS growing
FROM counts, oldest, series, pace, scope
CROSS JOIN ward.scheduled_work(CASE WHEN $1 IS NOT NULL THEN scope.routes END) work
LEFT JOIN LATERAL (
    SELECT * FROM ward.route_pulses WHERE $1 IS NOT NULL AND route = (
        SELECT min(name) FROM ward.routes WHERE id = ANY (scope.routes) HAVING count(DISTINCT name) = 1)
    LIMIT 1) pulse ON true

-- name: overview_stake
-- $1 is the routes of a scope, or NULL.
WITH waiting AS (
    SELECT id, route_id FROM ward.causes
    WHERE ($1::bigint[] IS NULL OR route_id = ANY ($1))
      AND id IN (SELECT cause_id FROM ward.tallies WHERE state < 'resolved')
)
SELECT coalesce((
    SELECT stake || CASE WHEN EXISTS (SELECT FROM waiting JOIN ward.route_readings USING (route_id)
                                      WHERE sums AND NOT shown)
                         THEN '; more in other teams' ELSE '' END
    FROM ward.stake_of_causes(ARRAY(SELECT id FROM waiting))), '')

-- name: overview_routes
SELECT DISTINCT name FROM ward.routes ORDER BY 1

-- name: status
-- $1 and $2 are the routes and the sources of a scope, or NULL.
SELECT ward.clock() AS at,
       (SELECT coalesce(sum(entries), 0) FROM ward.tallies WHERE state < 'resolved'
        AND ($1::bigint[] IS NULL OR cause_id IN (SELECT id FROM ward.causes WHERE route_id = ANY ($1)))) AS backlog,
       (SELECT coalesce(sum(entries), 0) FROM ward.overdue_routes WHERE $1 IS NULL OR route_id = ANY ($1)) AS overdue,
       (SELECT count(*) FROM ward.workers WHERE alive) AS workers,
       ARRAY(SELECT host || ': ' || problem FROM ward.workers
             WHERE alive AND problem IS NOT NULL ORDER BY id) AS worker_problems,
       (SELECT count(*) FROM ward.sources) AS sources,
       ARRAY(SELECT name || ': ' || coalesce(problem, l.detail)
             FROM ward.sources LEFT JOIN ward.source_loops l ON l.source_id = id
             WHERE coalesce(problem, l.detail) IS NOT NULL AND ($2::bigint[] IS NULL OR id = ANY ($2)) ORDER BY id) AS source_problems,
       (SELECT coalesce(sum(greatest(end_position - position, 0)), 0) FROM ward.source_cursors
        WHERE $2 IS NULL OR source_id = ANY ($2)) AS lag,
       EXISTS (SELECT FROM ward.source_statuses WHERE stale AND ($2 IS NULL OR id = ANY ($2))) AS lag_stale,
       gaps.*, batches.*,
       (SELECT count(*) FROM ward.batches b
        WHERE $1 IS NOT NULL AND state = 'pending' AND requester <> session_user::text
          AND (SELECT NOT routes && $1 FROM ward.batch_reach WHERE id = b.id)
          AND (NOT ward.has_teams() OR ward.awaits_my_team(id))) AS batches_to_approve_outside,
       ARRAY(SELECT format('your batch %s %s', id, CASE
                 WHEN stopped THEN 'stopped itself' WHEN state < 'done' THEN 'was approved by ' || approver
                 WHEN state = 'done' THEN 'is done' WHEN ended_at >= not_after THEN 'was cut off'
                 WHEN state = 'expired' THEN 'has expired' ELSE 'was ' || state END)
             FROM ward.batches, (SELECT ward.clock() - interval '10 minutes') recent (since)
             WHERE requester = session_user::text AND policy IS NULL AND state <> 'cancelled'
               AND (state < 'done' AND (stopped OR approved_at > since)
                    OR ended_at > since AND (approval_for IS NOT NULL OR not_before IS NOT NULL OR not_after IS NOT NULL))
             ORDER BY id DESC LIMIT 3) AS own_batches,
       h.id AS handoff, h.giver AS handoff_from, h.recipient AS handoff_to, h.given_at AS handoff_at,
       ARRAY(SELECT message FROM ward.alerts a
             WHERE firing AND (silenced_until > ward.clock()) IS NOT TRUE AND subject NOT LIKE 'handoff:%'
               -- A batch that ended well is no trouble.
               AND NOT EXISTS (SELECT FROM ward.batches WHERE state = 'done' AND returned + parked = 0
                               AND id = substring(a.subject FROM '^batch:([0-9]{1,18})$')::bigint)
               AND ($1 IS NULL OR (SELECT routes && $1 FROM ward.alert_reach WHERE id = a.id) IS NOT FALSE)
             ORDER BY row_number() OVER (PARTITION BY name ORDER BY since DESC, id DESC) > 1,
                      since DESC, id DESC) AS alerts
FROM (SELECT count(*) AS gaps, coalesce(sum(records), 0) AS gap_records FROM ward.source_notices
      WHERE kind = 'gap' AND at > (SELECT ward.clock()) - interval '24 hours'
        AND ($2 IS NULL OR source_id = ANY ($2))) gaps,
     (SELECT count(*) FILTER (WHERE state = 'pending') AS batches_pending,
             count(*) FILTER (WHERE state = 'pending' AND requester <> session_user::text
                                AND (NOT ward.has_teams() OR ward.awaits_my_team(id))) AS batches_to_approve,
             count(*) FILTER (WHERE state IN ('approved', 'running')) AS batches_running,
             count(*) FILTER (WHERE state = 'approved' AND (scheduled_at IS NOT NULL OR when_healthy IS NOT NULL))
                 AS batches_waiting,
             count(*) FILTER (WHERE awaits_pass) AS batches_to_pass,
             count(*) FILTER (WHERE state = 'paused') AS batches_paused,
             count(*) FILTER (WHERE emergency AND countersigner IS NULL) AS batches_uncountersigned
      FROM ward.batches b WHERE (state < 'done' OR emergency AND countersigner IS NULL)
        AND ($1 IS NULL OR (SELECT routes && $1 FROM ward.batch_reach WHERE id = b.id) IS NOT FALSE)) batches
LEFT JOIN (SELECT id, giver, recipient, given_at FROM ward.waiting_handoffs w
           WHERE shown AND ($1 IS NULL OR recipient = session_user::text
              OR (SELECT routes && $1 FROM ward.handoff_reach WHERE id = w.id) IS NOT FALSE)
           ORDER BY id DESC LIMIT 1) h ON true
