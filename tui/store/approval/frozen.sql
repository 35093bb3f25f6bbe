-- Keeping a batch to what was planned, while the rules and the workers' configs change around it.

CREATE FUNCTION freeze_rules() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.rules_version := (SELECT max(version) FROM rule_set);
    RETURN NEW;
END $$;

CREATE TRIGGER freeze_rules BEFORE INSERT ON batch FOR EACH ROW EXECUTE FUNCTION freeze_rules();

CREATE VIEW batch_rules AS SELECT id AS batch_id, rules_version FROM batch WHERE (SELECT may('viewer'));

-- The hooks and requeue statements that decide what a batch sends, or where. No one approved a
-- policy's batch, so it follows the config.
CREATE VIEW batch_hooks AS
SELECT DISTINCT w.batch_id, h.transport, h.name
FROM batch_route w JOIN batch b ON b.id = w.batch_id JOIN target t ON t.id = w.target_id,
     (SELECT name FROM transport WHERE 'named' = ANY (traits)) hooks,
     LATERAL (VALUES (t.transport, t.name), (hooks.name, w.verify_hook), (hooks.name, b.when_healthy),
                     (hooks.name, CASE WHEN w.input LIKE 'fetch%' THEN w.fetch_hook END)) h (transport, name)
WHERE h.transport IN (SELECT name FROM transport WHERE 'calls' = ANY (traits))
  AND h.name IS NOT NULL AND b.policy IS NULL
  AND (SELECT may('viewer'));

-- The first call fixes the hook's destination, and puts it in the plan. A later one with another
-- digest stops the batch, and is false.
CREATE FUNCTION hold_destination(batch bigint, transport text, name text, digest text, place text)
RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    held batch_hook;
    what text := CASE WHEN has_trait(transport, 'named') THEN 'hook ' ELSE 'the requeue of ' END || name;
BEGIN
    PERFORM require_role('worker');
    SELECT * INTO held FROM batch_hook h WHERE (h.batch_id, h.transport, h.name) = ($1, $2, $3);
    IF NOT FOUND THEN
        PERFORM lock_batch(batch);
        INSERT INTO batch_hook VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING;
        IF NOT FOUND THEN
            RETURN hold_destination($1, $2, $3, $4, $5);
        END IF;
        INSERT INTO batch_check AS c VALUES (batch, 0, 'destination', 'ok', what || ' ' || place, 0, '{}', '{}')
        ON CONFLICT ON CONSTRAINT batch_check_pkey DO UPDATE SET sentence = c.sentence || '; ' || excluded.sentence;
        UPDATE batch_check c SET verdict = 'ok', sentence = replace(c.sentence, unmet_hook_words(), '')
        WHERE (c.batch_id, c.round) = ($1, 0) AND c.name IN ('input', 'verify', 'health')
          AND c.items <@ ARRAY(SELECT h.name FROM batch_hook h WHERE h.batch_id = $1 AND has_trait(h.transport, 'named'));
    ELSIF held.digest <> digest THEN
        PERFORM stop_batch(batch, format(
            '%s is not as planned: in a worker''s config it %s; put the config back and resume, or cancel and ask again',
            what, place || CASE WHEN place = held.place THEN ', but in another way'
                                ELSE ', and in the plan it ' || held.place END));
        RETURN false;
    END IF;
    RETURN true;
END $$;

-- What a dialect's replays depend on: where key and payload lie, and which headers go. A header
-- that a field is read from goes too, unless it is one of the application's ids.
CREATE FUNCTION dialect_cuts(settings jsonb) RETURNS TABLE (name text, cut jsonb) LANGUAGE sql IMMUTABLE AS $$
    SELECT d ->> 'name', (
        SELECT jsonb_object_agg(key, value) FROM jsonb_each(d)
        WHERE key IN ('key', 'payload', 'key_encoding', 'payload_encoding', 'strip')
           OR key = 'headers' AND value <> 'null'
           OR key NOT IN ('name', 'source', 'correlation_id', 'trace_id') AND value #>> '{}' NOT LIKE 'json:%')
    FROM jsonb_array_elements(settings -> 'dialects') d
$$;

-- The dialects of `before` that `after` cuts in another way, or lacks.
CREATE FUNCTION recut_dialects(before jsonb, after jsonb) RETURNS SETOF text LANGUAGE sql STABLE AS $$
    SELECT name FROM (SELECT * FROM dialect_cuts(before) EXCEPT SELECT * FROM dialect_cuts(after)) changed
$$;

-- Of the entries that a plan would send, those that came in while their dialect was another.
CREATE FUNCTION recut_findings(entry_ids bigint[]) RETURNS finding[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    names text[];
    periods tstzrange[];
    latest timestamptz;
BEGIN
    SELECT array_agg(name), array_agg(tstzrange(least(since, until), until)), max(until)
    INTO names, periods, latest
    FROM (SELECT r.settings, a.at AS since, lead(a.at) OVER (ORDER BY r.version) AS until
          FROM rule_set r JOIN audit a ON a.id = r.audit_id) was,
         recut_dialects(was.settings, rules()) name;
    IF names IS NULL THEN
        RETURN '{}';
    END IF;
    RETURN ARRAY(
        SELECT ('dialect-changed', 'warn', format(
            '%s admitted before [dialect %s] was changed: today''s rules decide what is sent; see: ward show %s',
            counted(count(*)), string_agg(DISTINCT f.dialect, '], [dialect '), min(e.id)),
            array_agg(e.id), '{}')::finding
        FROM entry e, LATERAL (
            SELECT dialect, admitted_at FROM failure WHERE (entry_id, n) = (e.id, e.payload_n) LIMIT 1) f
        WHERE e.id = ANY (entry_ids) AND e.edits = 0 AND e.size IS NOT NULL AND e.failed_at <= latest
          AND EXISTS (SELECT FROM unnest(names, periods) p (name, period)
                      WHERE p.name = f.dialect AND p.period @> f.admitted_at)
        HAVING count(*) > 0);
END $$;

-- The same for a route that starts or ceases to let through what may have taken effect. A batch is
-- checked for that until it starts, and not after.
CREATE FUNCTION repeat_effects(proposed jsonb) RETURNS SETOF text LANGUAGE sql STABLE AS $$
    WITH changed AS MATERIALIZED (
        SELECT id, name, NOT allows_repeats(settings) AS allows FROM route
        WHERE allows_repeats(settings) <> allows_repeats(route_settings(name, proposed))
    ), summed AS (
        SELECT r.name, r.allows, CASE WHEN e.state = 'queued' THEN e.batch_id END AS batch_id,
               count(*) AS entries, count(*) FILTER (WHERE e.effect_unknown) AS dropped
        FROM changed r JOIN cause c ON c.route_id = r.id JOIN entry e ON e.cause_id = c.id
        WHERE e.state < 'resolved' AND e.state <= 'queued' AND (e.effect_unknown OR c.reason = 'timeout')
        GROUP BY 1, 2, 3
    )
    SELECT CASE
        WHEN s.allows THEN format('route %s lets through %s that may have taken effect, for policies too',
                                  s.name, counted(s.entries))
        WHEN b.id IS NULL THEN format('route %s holds back %s that may have taken effect: it %s',
                                      s.name, counted(s.entries), lack)
        WHEN b.started_at IS NULL AND s.dropped > 0 AND 'timeout' <> ALL (b.included)
        THEN format('batch %s is %s, and will leave out %s that may have taken effect, and so %s: route %s %s',
                    b.id, b.state, counted(s.dropped),
                    CASE WHEN s.dropped >= b.entries THEN 'cancel itself' ELSE 'may stop' END, s.name, lack)
        ELSE format('batch %s is %s, and still sends %s that may have taken effect, though route %s %s; to stop that, cancel it',
                    b.id, b.state, counted(s.entries), s.name, lack) END
    FROM summed s LEFT JOIN batch b ON b.id = s.batch_id,
         CAST('will be neither idempotent nor verified' AS text) lack
    WHERE b.id IS NULL OR b.kind = 'replay' AND NOT s.allows ORDER BY s.batch_id NULLS FIRST, s.name
$$;

-- What new rules would change in replays, a sentence each: for the backlog, then for live batches.
CREATE FUNCTION rules_effects(proposed jsonb) RETURNS SETOF text LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    recut text[];
    sending constant text[] := '{target,target_hook,input,fetch_hook,verify_hook}';
BEGIN
    PERFORM require_role('admin');
    recut := ARRAY(SELECT recut_dialects(rules(), proposed));
    RETURN QUERY
    WITH moved AS (
        SELECT r.id, r.name, string_agg(key, ', ') AS keys
        FROM (SELECT *, route_settings(name, proposed) AS new FROM route OFFSET 0) r, unnest(sending) key
        WHERE r.settings ->> key IS DISTINCT FROM r.new ->> key GROUP BY 1, 2
    ), touched AS (
        SELECT '[dialect ' || f.dialect || ']' AS what, e.batch_id, e.state = 'queued' AS queued
        FROM entry e JOIN failure f ON (f.entry_id, f.n) = (e.id, e.payload_n)
        WHERE recut <> '{}' AND e.state < 'resolved' AND e.edits = 0 AND f.dialect = ANY (recut)
        UNION ALL
        SELECT format('route %s (%s)', m.name, m.keys), e.batch_id, e.state = 'queued'
        FROM moved m JOIN cause c ON c.route_id = m.id JOIN entry e ON e.cause_id = c.id
        WHERE e.state < 'resolved'
    ), summed AS (
        SELECT what, CASE WHEN queued THEN batch_id END AS batch_id, count(*) AS entries
        FROM touched GROUP BY 1, 2
    )
    SELECT CASE WHEN s.batch_id IS NULL
        THEN format('the change to %s alters the next replay of %s', s.what, counted(s.entries))
        ELSE format('batch %s is %s, and sends %s as planned, without the change to %s; to use the change, cancel it and ask again',
                    b.id, b.state, counted(s.entries), s.what) END
    FROM summed s LEFT JOIN batch b ON b.id = s.batch_id
    WHERE b.kind IS NULL OR b.kind = 'replay' ORDER BY s.batch_id NULLS FIRST, s.what;
    RETURN QUERY SELECT repeat_effects(proposed);
    RETURN QUERY SELECT team_effects(proposed);
END $$;
