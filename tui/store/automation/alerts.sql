-- Which alerts fire. Each condition reads the kept counts or a small table.

CREATE FUNCTION alert_routes(rule jsonb) RETURNS SETOF route LANGUAGE sql STABLE AS $$
    SELECT * FROM route WHERE NOT rule ? 'ids' AND matches(rule -> 'route', name)
    UNION ALL
    SELECT * FROM route WHERE id = ANY (ARRAY(SELECT jsonb_array_elements_text(rule -> 'ids')::integer))
$$;

CREATE FUNCTION alert_scope(rule jsonb) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN rule ? 'part' THEN rule ->> 'part'
                WHEN rule -> 'route' = '["*"]' THEN 'all routes' ELSE string_agg(glob, ', ') END
    FROM jsonb_array_elements_text(rule -> 'route') glob
$$;

CREATE FUNCTION count_text(number numeric) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT to_char(number, 'FM999,999,999,999,999,990')
$$;

CREATE FUNCTION backlog_alert(rule jsonb) RETURNS SETOF alarm LANGUAGE sql STABLE AS $$
    SELECT alert_scope(rule), format('the backlog of %s is %s, above %s', alert_scope(rule),
                                     count_text(sum(t.entries)), count_text((rule -> 'above')::bigint))
    FROM alert_routes(rule) r JOIN cause c ON c.route_id = r.id JOIN tally t ON t.cause_id = c.id
    WHERE t.state < 'resolved' AND NOT is_muted(c) HAVING sum(t.entries) > (rule -> 'above')::bigint
$$;

-- The buckets know the minute. Entries are looked at only when that is the limit's own minute, or
-- when they may be of a muted cause.
CREATE FUNCTION oldest_alert(rule jsonb) RETURNS SETOF alarm LANGUAGE sql STABLE AS $$
    SELECT alert_scope(rule), format('the oldest entry of %s is older than %s', alert_scope(rule),
                                     span_words(seconds(rule -> 'after')))
    FROM (SELECT clock() - seconds(rule -> 'after')) l (moment)
    WHERE EXISTS (
        SELECT FROM alert_routes(rule) r,
             LATERAL (SELECT min(b.minute) FROM age_bucket b WHERE b.route_id = r.id) b (minute)
        WHERE CASE WHEN b.minute > moment THEN false
                   WHEN b.minute < minute_of(moment)
                        AND NOT EXISTS (SELECT FROM cause c WHERE c.route_id = r.id AND is_muted(c)) THEN true
                   ELSE (SELECT min((SELECT min(e.failed_at) FROM entry e
                                     WHERE e.cause_id = c.id AND e.state < 'resolved'))
                         FROM cause c WHERE c.route_id = r.id AND b.minute IS NOT NULL AND NOT is_muted(c))
                        < moment END)
$$;

CREATE FUNCTION arrivals_alert(rule jsonb) RETURNS SETOF alarm LANGUAGE sql STABLE AS $$
    SELECT alert_scope(rule),
           format('arrivals on %s within %s are %s, above %s', alert_scope(rule),
                  span_words(seconds(rule -> 'window')), count_text(sum(f.arrived)),
                  count_text((rule -> 'above')::bigint))
    FROM (SELECT clock() - seconds(rule -> 'window'), seconds(rule -> 'window') > '6 hours')
             w (start, hourly),
         alert_routes(rule) r JOIN cause c ON c.route_id = r.id AND NOT is_muted(c),
         LATERAL (SELECT sum(f.arrived) FROM flow f
                  WHERE f.grain = CASE WHEN hourly THEN 'hour' ELSE 'minute' END::grain
                    AND f.cause_id = c.id
                    AND f.at >= CASE WHEN hourly THEN hour_of(start) ELSE minute_of(start) END)
             f (arrived)
    HAVING sum(f.arrived) > (rule -> 'above')::bigint
$$;

CREATE FUNCTION new_cause_alert(rule jsonb, start timestamptz) RETURNS SETOF alarm
LANGUAGE sql STABLE AS $$
    SELECT 'cause:' || c.id, format('new cause %s on %s: %s', c.id, r.name, c.title)
    FROM alert_routes(rule) r JOIN cause c ON c.route_id = r.id
    WHERE c.created_at > start AND c.joined_to IS NULL AND c.split_from IS NULL AND NOT is_muted(c)
$$;

-- It goes on while the cause has a backlog, so one that a mute hid fires when the mute ends.
CREATE FUNCTION regression_alert(rule jsonb, start timestamptz) RETURNS SETOF alarm
LANGUAGE sql STABLE AS $$
    SELECT 'cause:' || c.id, format('cause %s on %s has regressed: %s', c.id, r.name, c.title)
    FROM alert_routes(rule) r JOIN cause c ON c.route_id = r.id
    WHERE c.regressed_at IS NOT NULL AND c.joined_to IS NULL AND NOT is_muted(c)
      AND (c.regressed_at > start
           OR EXISTS (SELECT FROM tally t WHERE t.cause_id = c.id AND t.state < 'resolved' AND t.entries > 0))
$$;

-- The buckets count muted causes too, so where there is one the entries are counted, up to a point.
CREATE FUNCTION overdue_alert(rule jsonb) RETURNS SETOF alarm LANGUAGE sql STABLE AS $$
    SELECT 'route:' || r.name, format('%s has %s%s overdue: not resolved within %s', r.name,
               CASE WHEN has_muted AND late.entries > most THEN 'at least ' END, counted(late.entries), span_words(d.within))
    FROM alert_routes(rule) r JOIN deadlines d ON d.route_id = r.id JOIN overdue_routes o ON o.route_id = r.id,
         greatest((rule -> 'above')::bigint, 9999) most,
         LATERAL (SELECT EXISTS (SELECT FROM cause c WHERE c.route_id = r.id AND is_muted(c))) m (has_muted),
         LATERAL (SELECT CASE WHEN NOT has_muted THEN o.entries ELSE (SELECT count(*) FROM (
             SELECT FROM cause c JOIN entry e ON e.cause_id = c.id
             WHERE c.route_id = r.id AND NOT is_muted(c) AND e.state < 'resolved' AND e.failed_at < d.overdue_before
             LIMIT most + 1) unmuted) END) late (entries)
    WHERE late.entries > (rule -> 'above')::bigint
$$;

-- A lag that is not known may be any. The minute lets a worker start, or take over from another.
CREATE FUNCTION lag_alert(rule jsonb) RETURNS SETOF alarm LANGUAGE sql STABLE AS $$
    SELECT 'source:' || name, CASE WHEN stale
        THEN format('the intake lag of %s is unknown; it was %s when last measured', name, count_text(coalesce(lag, 0)))
        ELSE format('the intake lag of %s is %s, above %s', name, count_text(lag),
                    count_text((rule -> 'above')::bigint)) END
    FROM (SELECT s.name, sum(greatest(c.end_position - c.position, 0)) AS lag,
                 bool_or(s.stale AND coalesce(c.fresh_until, s.added_at) < statement_timestamp() - interval '1 minute') AS stale
          FROM source_statuses s JOIN source_cursor c ON c.source_id = s.id
          WHERE matches(rule -> 'route', s.name) AND s.status <> 'retired' GROUP BY s.name) lags
    WHERE stale OR lag > (rule -> 'above')::bigint
$$;

CREATE FUNCTION notice_alert(rule jsonb, start timestamptz, wording text) RETURNS SETOF alarm
LANGUAGE sql STABLE AS $$
    SELECT 'source:' || s.name,
           format(wording, s.name) || coalesce(': ' || count_text(sum(n.records)), '')
    FROM source_notice n JOIN source s ON s.id = n.source_id
    WHERE n.kind = rule ->> 'when' AND n.at > start AND matches(rule -> 'route', s.name)
    GROUP BY s.name
$$;

-- An event fires for the rule's window, and also if it happened since the last evaluation, so that
-- none is missed while no worker runs.
CREATE FUNCTION alarms(rule jsonb, evaluated_at timestamptz) RETURNS SETOF alarm
LANGUAGE plpgsql STABLE AS $$
DECLARE
    start timestamptz := least(clock() - seconds(rule -> 'window'), evaluated_at);
BEGIN
    CASE rule ->> 'when'
    WHEN 'backlog' THEN RETURN QUERY SELECT * FROM backlog_alert(rule);
    WHEN 'oldest' THEN RETURN QUERY SELECT * FROM oldest_alert(rule);
    WHEN 'arrivals' THEN RETURN QUERY SELECT * FROM arrivals_alert(rule);
    WHEN 'new-cause' THEN RETURN QUERY SELECT * FROM new_cause_alert(rule, start);
    WHEN 'regression' THEN RETURN QUERY SELECT * FROM regression_alert(rule, start);
    WHEN 'paused' THEN RETURN QUERY SELECT * FROM paused_alert(rule);
    WHEN 'approval' THEN RETURN QUERY SELECT * FROM approval_alert(rule);
    WHEN 'batch-done' THEN RETURN QUERY SELECT * FROM done_alert(rule, start);
    WHEN 'overdue' THEN RETURN QUERY SELECT * FROM overdue_alert(rule);
    WHEN 'handoff' THEN RETURN QUERY SELECT * FROM handoff_alert(rule);
    WHEN 'lag' THEN RETURN QUERY SELECT * FROM lag_alert(rule);
    WHEN 'gap' THEN
        RETURN QUERY SELECT * FROM notice_alert(rule, start, 'records of %s expired unread');
    WHEN 'foreign-marker' THEN
        RETURN QUERY SELECT * FROM notice_alert(rule, start,
            'records of %s carry the marker of another hospital');
    END CASE;
END $$;

CREATE FUNCTION record_alarms(evaluated_at timestamptz) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    WITH raised AS MATERIALIZED (
        SELECT rule ->> 'name' AS name, rule ->> 'when' AS kind, rule ? 'for_teams' AS for_teams, f.subject, f.message
        FROM alert_rules() rule, alert_parts(rule) part, alarms(part, evaluated_at) f
    ), found AS MATERIALIZED (
        -- A team hears once: through the rules' own alert, where there is one.
        SELECT name, subject, message FROM raised
        WHERE CASE WHEN NOT for_teams THEN true
                   ELSE (kind, subject) NOT IN (SELECT kind, subject FROM raised WHERE NOT for_teams)
                        AND team_hooks(alert_teams(name, subject)) <> '{}' END
    ), cleared AS (
        UPDATE alert a SET cleared_at = clock()
        WHERE a.cleared_at IS NULL AND (a.name, a.subject) NOT IN (SELECT name, subject FROM found)
        RETURNING a.id, a.hooks
    ), told AS (
        INSERT INTO notification (alert_id, hook, firing, due_at)
        SELECT id, unnest(hooks), false, clock() FROM cleared
    ), renewed AS (
        UPDATE alert a SET message = f.message, first_message = coalesce(a.first_message, a.message) FROM found f
        WHERE a.cleared_at IS NULL AND (a.name, a.subject) = (f.name, f.subject)
          AND a.message <> f.message
    )
    INSERT INTO alert (name, subject, message, since)
    SELECT name, subject, message, clock() FROM found
    WHERE (name, subject) NOT IN (SELECT name, subject FROM alert WHERE cleared_at IS NULL);
END $$;

-- A silenced alert is announced when its silence ends, if it still fires.
CREATE FUNCTION announce_alerts() RETURNS void LANGUAGE sql AS $$
    WITH announced AS (
        UPDATE alert a SET hooks = ARRAY(
            SELECT jsonb_array_elements_text(rule -> 'notify')
            UNION SELECT unnest(team_hooks(alert_teams(a.name, a.subject))) WHERE has_teams())
        FROM alert_rules() rule
        WHERE a.name = rule ->> 'name' AND a.cleared_at IS NULL AND a.hooks IS NULL
          AND (SELECT silenced_until FROM alerts WHERE id = a.id) IS NULL
        RETURNING a.id, a.hooks
    )
    INSERT INTO notification (alert_id, hook, firing, due_at)
    SELECT id, unnest(hooks), true, clock() FROM announced ORDER BY id
$$;

-- One worker at a time does this, which is why an alert fires once and clears once.
CREATE FUNCTION evaluate_alerts() RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    evaluated_at timestamptz;
    has_rules boolean;
BEGIN
    PERFORM require_role('worker');
    IF NOT pg_try_advisory_xact_lock('ward.alert'::regclass::oid::integer, 0) THEN
        RETURN;
    END IF;
    SELECT alerts_at, EXISTS (SELECT FROM alert_rules()) INTO evaluated_at, has_rules FROM automation;
    IF has_rules OR evaluated_at IS NOT NULL THEN
        PERFORM record_alarms(evaluated_at);
        PERFORM remind_approvers();
        PERFORM announce_alerts();
        PERFORM tell_new_teams(evaluated_at) WHERE has_teams();
        DELETE FROM alert WHERE cleared_at < clock() - interval '30 days';
        UPDATE automation SET alerts_at = CASE WHEN has_rules THEN clock() END;
    END IF;
END $$;

-- Silences the rule of that name, but not for other teams; a duration of 0 ends its silence.
-- Returns when it ends.
CREATE FUNCTION silence_alert(name text, duration interval, why text DEFAULT NULL)
RETURNS timestamptz LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    names text[] := ARRAY(SELECT rule ->> 'name' FROM alert_rules() rule);
    ends timestamptz := clock() + duration;
BEGIN
    PERFORM require_role('operator');
    IF NOT coalesce(name = ANY (names), false) THEN
        PERFORM refuse(format('the rules have no alert named %s', name),
            CASE names WHEN '{}' THEN 'an admin can add an [alert NAME] section to the rules'
                ELSE 'use one of: ' || array_to_string(names, ', ') END, 'P0002');
    ELSIF NOT coalesce(duration BETWEEN '0' AND '30 days', false) THEN
        PERFORM refuse('a silence lasts from 0 to 30 days',
            'to be rid of an alert, take it out of the rules', '22023');
    ELSIF why IS NOT NULL THEN
        PERFORM require_text('why', why);
    END IF;
    PERFORM require_teams(teams, 'the routes of alert ' || name) FROM alert_teams(name, '') teams WHERE has_teams();
    INSERT INTO silence SELECT name, ends, unnest(''::text || open_teams())
    ON CONFLICT ON CONSTRAINT silence_pkey DO UPDATE SET until = excluded.until;
    PERFORM write_audit('silence', why, jsonb_build_object('alert', name, 'until', ends));
    RETURN ends;
END $$;
