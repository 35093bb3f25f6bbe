-- Giving entries what today's dialects and grouping make of their stored letters. A failure keeps
-- its bytes, its time and the cause that it was admitted to.

-- Returns the entries of the failures that changed.
CREATE FUNCTION reread_failures(ids bigint[], readings failure_reading[]) RETURNS bigint[]
LANGUAGE plpgsql AS $$
DECLARE
    changed bigint[];
BEGIN
    WITH updated AS (
        UPDATE failure f
        SET (dialect, origin_lane, origin_position, framework_attempts, key, message, correlation_id, trace_id)
                = (r.dialect, r.origin_lane, r.origin_position, r.framework_attempts, r.key, r.message,
                   r.correlation_id, r.trace_id),
            made_at = coalesce(f.made_at, r.made_at),
            new_work = NULL,
            context = coalesce(f.context || r.context, r.context, f.context),
            effect_unknown = f.effect_unknown OR r.effect_unknown,
            work = coalesce(r.work # (
                SELECT o.id FROM source s JOIN route o USING (transport, cluster)
                WHERE (s.id, o.name) = (f.source_id, r.route)), f.work)
        FROM unnest(readings) r
        WHERE (f.entry_id, f.n) = (r.entry_id, r.n) AND r.entry_id = ANY (ids) AND (
            (f.dialect, f.origin_lane, f.origin_position, f.framework_attempts, f.key, f.message,
             f.correlation_id, f.trace_id) IS DISTINCT FROM
            (r.dialect, r.origin_lane, r.origin_position, r.framework_attempts, r.key, r.message,
             r.correlation_id, r.trace_id)
            OR r.work IS NOT NULL OR r.effect_unknown > f.effect_unknown
            OR NOT coalesce(f.context, '{}') @> r.context)
        RETURNING f.entry_id
    )
    SELECT array_agg(DISTINCT entry_id) INTO changed FROM updated;
    RETURN coalesce(changed, '{}');
END $$;

-- An entry whose fingerprint and route are what they were stays where it is. So does one
-- that a person merged or split, unless it belongs to another route.
CREATE FUNCTION regroup_moves(readings entry_reading[], causes chunk_cause[], route_ids integer[])
RETURNS cause_move[] LANGUAGE plpgsql AS $$
DECLARE
    needed integer[];
    found_ids integer[];
BEGIN
    readings := ARRAY(
        SELECT r FROM unnest(readings) r
        JOIN entry e ON e.id = r.id JOIN cause c ON c.id = e.cause_id
        JOIN failure f ON (f.entry_id, f.n) = (r.id, r.n)
        WHERE c.fingerprint = '' OR c.route_id <> route_ids[r.cause]
           OR NOT c.by_hand AND f.fingerprint IS DISTINCT FROM (causes[r.cause]).fine);
    needed := ARRAY(SELECT DISTINCT cause FROM unnest(readings) ORDER BY 1);
    IF needed = '{}' THEN
        RETURN '{}';
    END IF;
    found_ids := admit_causes(ARRAY(SELECT causes[i] FROM unnest(needed) i),
                              ARRAY(SELECT route_ids[i] FROM unnest(needed) i));
    UPDATE failure f SET fingerprint = (causes[r.cause]).fine
    FROM unnest(readings) r WHERE (f.entry_id, f.n) = (r.id, r.n);
    RETURN ARRAY(
        SELECT (e.id, e.cause_id, u.id)::cause_move
        FROM unnest(readings) r JOIN unnest(needed, found_ids) u (cause, id) USING (cause)
        JOIN entry e ON e.id = r.id WHERE e.cause_id <> u.id);
END $$;

-- A new cause has its entries' owner, and the reason that a person gave the same error on the same
-- route. It is muted or fixed if all those that its entries left were, and a cause that was there keeps
-- its own standing. Every cause gets their links, the story of what it inherits and, if it has none, their note.
CREATE FUNCTION inherit_causes(moves cause_move[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM cause WHERE id IN (SELECT unnest(ARRAY[was, becomes]) FROM unnest(moves))
    ORDER BY id FOR NO KEY UPDATE;
    WITH pairs AS (
        SELECT m.was, m.becomes, min(e.failed_at) AS first, max(e.last_failed_at) AS last
        FROM unnest(moves) m JOIN entry e ON e.id = m.entry_id GROUP BY 1, 2
    ), heritage AS (
        SELECT n.id, min(p.first) AS first, max(p.last) AS last, max(o.note_id) AS note_id,
               n.first_seen = 'infinity' AND every(is_muted(o)) AS muted, min(o.muted_until) AS muted_until,
               CASE WHEN n.first_seen = 'infinity' THEN joint_fix(array_agg(
                   (o.fixed_at, CASE WHEN p.last > o.fixed_at THEN o.regressed_at END)::fix)) END AS fix,
               array_agg(o.id) AS olds, min(o.owner) FILTER (WHERE n.first_seen = 'infinity') AS owner,
               min(o.reason) FILTER (WHERE n.first_seen = 'infinity' AND o.corrected
                                       AND (o.route_id, o.exception) = (n.route_id, n.exception)
                                       AND o.exception <> '') AS reason
        FROM pairs p JOIN cause o ON o.id = p.was JOIN cause n ON n.id = p.becomes GROUP BY n.id
    )
    UPDATE cause c
    SET first_seen = least(c.first_seen, h.first), last_seen = greatest(c.last_seen, h.last),
        owner = coalesce(c.owner, h.owner), note_id = coalesce(c.note_id, h.note_id),
        reason = coalesce(h.reason, c.reason), corrected = c.corrected OR h.reason IS NOT NULL,
        muted_until = CASE WHEN h.muted THEN h.muted_until ELSE c.muted_until END,
        fixed_at = coalesce((h.fix).fixed_at, c.fixed_at), regressed_at = coalesce((h.fix).regressed_at, c.regressed_at),
        links = c.links || ARRAY(SELECT DISTINCT url FROM cause k, unnest(k.links) url
                                 WHERE k.id = ANY (h.olds) AND url <> ALL (c.links) ORDER BY 1),
        story = ARRAY(
            SELECT unnest(c.story) UNION
            SELECT unnest(story_without(k.story, '{regroup}'::text[]
                || CASE WHEN NOT h.muted THEN '{mute,unmute}'::text[] END
                || CASE WHEN (h.fix).fixed_at IS NULL THEN '{fixed}'::text[] END
                || CASE WHEN (h.fix).regressed_at IS NULL THEN '{regress}'::text[] END))
            FROM cause k WHERE k.id = ANY (h.olds) ORDER BY 1)
    FROM heritage h WHERE c.id = h.id;
    UPDATE cause c SET regrouped_to = ARRAY(SELECT DISTINCT unnest(c.regrouped_to || m.targets) ORDER BY 1)
    FROM (SELECT was, array_agg(DISTINCT becomes) AS targets FROM unnest(moves) GROUP BY 1) m WHERE c.id = m.was;
END $$;

-- Arrivals follow their entries. The hospital's own figures do not change. A cause gives no more than
-- it has, since an entry that failed again, or was split off when closed, came without its arrival.
CREATE FUNCTION move_arrivals(moves cause_move[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM lock_counts();
    PERFORM keep_flows(ARRAY(
        SELECT (grain, side.cause_id, at, sum(side.sign), 0, 0, 0, 0, 0, 0, 0, 0)::flow
        FROM (SELECT g.grain, g.at, m.was, m.becomes,
                     row_number() OVER (PARTITION BY g.grain, g.at, m.was ORDER BY e.id) AS place
              FROM unnest(moves) m JOIN entry e ON e.id = m.entry_id,
                   LATERAL (VALUES ('minute'::grain, minute_of(e.failed_at)), ('hour', hour_of(e.failed_at))) g (grain, at)) moved
        JOIN flow f USING (grain, at),
             LATERAL (VALUES (was, -1), (becomes, 1)) side (cause_id, sign)
        WHERE f.cause_id = was AND place <= f.arrived GROUP BY grain, side.cause_id, at));
END $$;

-- `given` has `entries`, `failures` and `causes`: arrays of entry_reading, failure_reading and
-- chunk_cause. An entry in a batch, or awaiting its outcome, is left alone.
CREATE FUNCTION regroup_entries(given jsonb, why text, scope text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    causes chunk_cause[] := ARRAY(SELECT c FROM jsonb_populate_recordset(NULL::chunk_cause, given -> 'causes') c);
    readings entry_reading[] := ARRAY(
        SELECT r FROM jsonb_populate_recordset(NULL::entry_reading, given -> 'entries') r);
    newest integer := (SELECT max(id) FROM cause);
    route_ids integer[];
    taken record;
    moves cause_move[];
    recut bigint[];
    changed bigint[];
    retried bigint[];
    needs text;
    lines jsonb;
    record_id bigint;
    made bigint;
BEGIN
    IF readings = '{}' THEN
        RETURN '{}';
    END IF;
    PERFORM take_turn();
    route_ids := admit_routes(causes);
    PERFORM lock_routes(route_ids);
    PERFORM require_teams(ARRAY[team], 'route ' || name) FROM routes WHERE id = ANY (route_ids) AND NOT shown;
    SELECT l.locked, (l.result).stale, (l.result).ineligible INTO taken
    FROM lock_entries(ARRAY(SELECT id FROM unnest(readings)), ARRAY(SELECT version FROM unnest(readings)),
                      '{open,held,parked,resolved,discarded}') l;
    -- Retention may have taken the bytes since they were read.
    readings := ARRAY(
        SELECT r FROM unnest(readings) r JOIN entry e ON e.id = r.id
        WHERE r.id = ANY (taken.locked) AND (e.failures, e.payload_n, e.dropped) = (r.failures, r.payload_n, 0));

    recut := ARRAY(
        SELECT e.id FROM unnest(readings) r JOIN entry e ON e.id = r.id
        WHERE e.edits = 0 AND (e.size, e.null_value) IS DISTINCT FROM (r.size, r.null_value));
    changed := recut || reread_failures(ARRAY(SELECT id FROM unnest(readings)), ARRAY(
        SELECT r FROM jsonb_populate_recordset(NULL::failure_reading, given -> 'failures') r));
    moves := regroup_moves(readings, causes, route_ids);
    PERFORM inherit_causes(moves);
    changed := ARRAY(SELECT unnest(changed) UNION SELECT entry_id FROM unnest(moves));

    -- A policy gains an entry that it had not, or that it would send elsewhere or with other bytes.
    WITH pairs AS MATERIALIZED (
        SELECT was, becomes, array_agg(entry_id) AS ids FROM unnest(moves) GROUP BY 1, 2
    )
    SELECT ARRAY(SELECT unnest(p.ids) FROM pairs p JOIN cause o ON o.id = p.was JOIN cause n ON n.id = p.becomes
                 WHERE (o.route_id, sending_policy(o, o.reason))
                     IS DISTINCT FROM (n.route_id, sending_policy(n, n.reason))
                 UNION SELECT unnest(recut)),
           (SELECT jsonb_agg(jsonb_build_object(
                       'entries', cardinality(p.ids), 'from_cause', p.was, 'cause', n.id, 'new', n.id > newest,
                       'route', r.name, 'reason', n.reason, 'title', n.title) ORDER BY cardinality(p.ids) DESC, n.id)
            FROM pairs p JOIN cause n ON n.id = p.becomes JOIN route r ON r.id = n.route_id)
    INTO retried, lines;

    IF changed <> '{}' THEN
        UPDATE entry e
        SET cause_id = n.id, origin_lane = first.origin_lane, origin_position = first.origin_position,
            size = CASE WHEN e.edits = 0 THEN r.size ELSE e.size END,
            null_value = CASE WHEN e.edits = 0 THEN r.null_value ELSE e.null_value END,
            effect_unknown = e.effect_unknown OR o.reason = 'timeout' AND n.reason <> 'timeout'
                OR EXISTS (SELECT FROM failure f WHERE f.entry_id = e.id AND f.effect_unknown),
            owner = coalesce(e.owner, CASE WHEN e.version = 0 AND e.state < 'resolved' THEN coalesce(
                n.owner, (SELECT settings ->> 'owner' FROM route WHERE id = n.route_id)) END),
            note_id = coalesce(e.note_id, nullif(o.note_id, n.note_id))
        FROM unnest(readings) r JOIN entry was ON was.id = r.id
        LEFT JOIN unnest(moves) m ON m.entry_id = r.id
        JOIN failure first ON (first.entry_id, first.n) = (r.id, 1)
        JOIN cause o ON o.id = was.cause_id JOIN cause n ON n.id = coalesce(m.becomes, was.cause_id)
        WHERE e.id = r.id AND r.id = ANY (changed);
        PERFORM move_arrivals(moves);
        -- Or an emptied cause of fingerprint version 1 would go on taking the later failures.
        UPDATE cause c SET fingerprint_version = 0
        WHERE c.id IN (SELECT was FROM unnest(moves)) AND c.fingerprint_version = 1 AND NOT EXISTS (
            SELECT FROM tally t WHERE t.cause_id = c.id AND t.state < 'resolved' AND t.entries > 0);
        record_id := mention(changed, 'regroup', why, jsonb_build_object(
            'scope', left(scope, 8192), 'rules', (SELECT max(version) FROM rule_set),
            'moves', (SELECT jsonb_agg(line - '{title,new}'::text[]) FROM jsonb_array_elements(lines) line)));
        UPDATE cause SET story = story || record_id WHERE id IN (SELECT unnest(ARRAY[was, becomes]) FROM unnest(moves));
    END IF;

    retried := retriable(entries_in(retried, '{open}'));
    needs := retry_approval_for(session_user, retried);
    made := ask_retry(retried, session_user, 'regroup', why);
    RETURN jsonb_build_object(
        'audit', record_id, 'batch', made, 'changed', cardinality(changed), 'moved', cardinality(moves),
        'stale', taken.stale + cardinality(taken.locked) - cardinality(readings), 'ineligible', taken.ineligible,
        'retried', cardinality(retried), 'approval_for', needs, 'moves', lines);
END $$;

-- SQL cannot check a reading against the bytes, and a false origin would have a worker fetch any
-- record. So it takes one who may both read payloads and write the dialects.
CREATE FUNCTION regroup(given jsonb, rules_version bigint, why text DEFAULT NULL, scope text DEFAULT NULL)
RETURNS jsonb LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM require_role('admin');
    IF rules_version IS DISTINCT FROM (SELECT max(version) FROM rule_set) THEN
        PERFORM refuse('the rules have changed since the preview', 'run it again');
    END IF;
    RETURN regroup_entries(given, why, scope);
END $$;

-- Does it and takes it back, so that the two cannot differ.
CREATE FUNCTION preview_regroup(given jsonb) RETURNS jsonb LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    result jsonb;
BEGIN
    PERFORM require_role('operator');
    BEGIN
        result := regroup_entries(given, NULL, NULL);
        RAISE SQLSTATE 'WD032';
    EXCEPTION WHEN SQLSTATE 'WD032' THEN
        RETURN result - '{audit,batch}'::text[];
    END;
END $$;
