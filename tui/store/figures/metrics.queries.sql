-- name: metrics_read
-- Only the first 100 routes and sources have a label of their own. They are taken by id, so that a
-- series keeps its meaning.
WITH backlog AS (
    SELECT t.state, c.reason, c.route_id, t.entries
    FROM ward.tallies t JOIN ward.causes c ON c.id = t.cause_id WHERE t.state < 'resolved'
), routes AS (
    SELECT id, CASE WHEN row_number() OVER (ORDER BY id) <= 100 THEN name ELSE '(other)' END AS name, team
    FROM ward.routes
), sources AS (
    SELECT id, CASE WHEN row_number() OVER (ORDER BY id) <= 100 THEN name ELSE '(other)' END AS name
    FROM ward.sources
), flows AS (
    -- A counter cannot take back the arrival of a stray.
    SELECT sum(arrived + adopted) AS arrived, sum(resolved) AS resolved, sum(discarded) AS discarded,
           sum(sent) AS sent, sum(succeeded) AS succeeded, sum(returned) AS returned
    FROM ward.flows WHERE grain = 'hour' AND cause_id = 0
), parts AS (
    -- Once by route, and once by team. With no teams there are no such series, and this reads nothing.
    SELECT p.kind, p.name, r.id, (SELECT min(minute) FROM ward.age_buckets WHERE route_id = r.id) AS oldest_at,
           (SELECT sum(entries) FROM ward.overdue_routes WHERE route_id = r.id) AS overdue
    FROM routes r, LATERAL (VALUES ('route', r.name), ('team', coalesce(r.team, '(none)'))) p (kind, name)
    WHERE ward.has_teams()
    UNION ALL
    SELECT 'team', name, NULL, NULL, NULL FROM ward.teams WHERE ward.has_teams()
), rules AS (
    SELECT settings FROM ward.rule_sets ORDER BY version DESC LIMIT 1
), samples (name, label, value) AS (
    SELECT 'backlog_entries', state::text, sum(entries)
    FROM unnest(enum_range('open'::ward.state, 'sent')) state LEFT JOIN backlog USING (state)
    GROUP BY state
    UNION ALL
    SELECT 'reason_backlog_entries', reason::text, sum(entries)
    FROM unnest(enum_range(NULL::ward.reason)) reason LEFT JOIN backlog USING (reason)
    GROUP BY reason
    UNION ALL
    SELECT 'route_backlog_entries', r.name, sum(entries)
    FROM routes r LEFT JOIN backlog b ON b.route_id = r.id GROUP BY r.name
    UNION ALL
    SELECT 'team_backlog_entries', p.name, sum(entries)
    FROM parts p LEFT JOIN backlog b ON b.route_id = p.id WHERE p.kind = 'team' GROUP BY p.name
    UNION ALL
    SELECT kind || '_oldest_age_seconds', name, greatest(extract(epoch FROM ward.clock() - min(oldest_at)), 0)
    FROM parts GROUP BY kind, name
    UNION ALL
    SELECT kind || '_overdue_entries', name, sum(overdue) FROM parts GROUP BY kind, name
    UNION ALL
    SELECT 'team_pending_batches', t.name,
           (SELECT count(*) FROM ward.batches b
            WHERE b.state < 'done' AND b.state = 'pending' AND t.name = ANY (ward.batch_teams(b.id)))
    FROM ward.teams t WHERE ward.has_teams()
    UNION ALL
    SELECT 'oldest_age_seconds', NULL, greatest(extract(epoch FROM ward.clock() - (
        SELECT failed_at FROM ward.entries WHERE state < 'resolved' ORDER BY failed_at LIMIT 1)), 0)
    UNION ALL
    SELECT f.* FROM flows, LATERAL (VALUES
        ('arrivals_total', NULL, arrived),
        ('closed_total', 'resolved', resolved), ('closed_total', 'discarded', discarded),
        ('replays_total', NULL, sent),
        ('replay_outcomes_total', 'succeeded', succeeded),
        ('replay_outcomes_total', 'returned', returned)) f
    UNION ALL
    SELECT f.name, rule ->> 'name', f.value
    FROM rules, jsonb_array_elements(settings -> 'policies') rule
    LEFT JOIN ward.policy_counts p ON p.policy = rule ->> 'name', LATERAL (VALUES
        ('policy_replays_total', sent), ('policy_successes_total', succeeded),
        ('policy_exhaustions_total', exhausted)) f (name, value)
    UNION ALL
    SELECT 'automatic_enabled', NULL, automatic::integer FROM ward.whoami()
    UNION ALL
    SELECT 'intake_lag_records', s.name, sum(greatest(c.end_position - c.position, 0))
    FROM sources s LEFT JOIN ward.source_cursors c ON c.source_id = s.id GROUP BY s.name
    UNION ALL
    SELECT 'intake_lag_stale', s.name, bool_or(t.stale)::integer
    FROM sources s JOIN ward.source_statuses t USING (id) GROUP BY s.name
    UNION ALL
    SELECT 'batches', state::text, count(b.id)
    FROM unnest(enum_range('checking'::ward.batch_state, 'paused')) state
    LEFT JOIN (SELECT id, state FROM ward.batches WHERE state < 'done') b USING (state)
    GROUP BY state
    UNION ALL
    SELECT 'alerts_firing', rule ->> 'name',
           (SELECT count(*) FROM ward.alerts a WHERE a.firing AND a.name = rule ->> 'name')
    FROM rules, jsonb_array_elements(settings -> 'alerts') rule
    UNION ALL
    SELECT 'restore_stopped', NULL, stopped::integer FROM ward.restore_status
    UNION ALL
    SELECT 'workers', NULL, count(*) FROM ward.workers WHERE alive
)
SELECT name, label, coalesce(value, 0)::double precision AS value FROM samples ORDER BY 1, 2;

-- name: metrics_trouble
SELECT count(*) FROM ward.workers WHERE id = $1 AND problem IS NOT NULL;
