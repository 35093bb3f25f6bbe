-- Retention, which takes first the bytes of closed entries and then the entries, and erasure.
-- Neither touches the audit or the hourly flows.

-- One small step of what the rules want gone: with `whole`, entries; without, their bytes.
CREATE FUNCTION expiring(whole boolean, archived boolean) RETURNS TABLE (id bigint, version bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
DECLARE
    moment timestamptz := clock();
BEGIN
    PERFORM require_role('worker');
    RETURN QUERY
    SELECT due.id, due.version FROM (
        SELECT step.*, sum(step.bytes) OVER (ORDER BY step.id) - step.bytes AS bytes_before FROM (
            SELECT e.id, e.version, coalesce(e.size, 0)::bigint * (e.failures + e.edits) AS bytes
            FROM route r,
                 seconds(r.settings -> CASE WHEN whole THEN 'keep_entry' ELSE 'keep_payload' END) keep
                 JOIN cause c ON keep IS NOT NULL,
                 unnest(ARRAY[true, NOT whole]) WITH ORDINALITY b (has_bytes, i),
                 LATERAL (SELECT * FROM entry
                          WHERE cause_id = c.id AND state >= 'resolved'
                            AND (dropped < failures) = b.has_bytes AND changed_at <= moment - keep
                          ORDER BY changed_at LIMIT 1000) e
            WHERE c.route_id = r.id AND (r.settings ->> 'archive')::boolean = archived AND (whole OR b.i = 1)
            LIMIT 1000) step
    ) due WHERE due.bytes_before < 16777216;
END $$;

-- Empties the bytes of locked entries, keeping a hash of each value.
CREATE FUNCTION drop_bytes(ids bigint[]) RETURNS void LANGUAGE sql AS $$
    UPDATE failure SET dropped_at = clock(), value_hash = sha256(value),
        key_bytes = NULL, value = NULL, frames = NULL, headers = NULL
    WHERE entry_id = ANY (ids) AND dropped_at IS NULL;
    UPDATE edit SET dropped_at = clock(), value_hash = sha256(value),
        key_bytes = NULL, value = NULL, frames = NULL, headers = NULL
    WHERE entry_id = ANY (ids) AND dropped_at IS NULL;
    SELECT forget_stakes(ids);
    UPDATE entry SET dropped = failures, size = NULL WHERE id = ANY (ids);
$$;

-- Takes what expiring() gave. It tests the rules again, so a worker can remove nothing early.
CREATE FUNCTION expire(ids bigint[], versions bigint[], whole boolean, archive text) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    moment timestamptz := clock();
BEGIN
    PERFORM require_role('worker');
    ids := (SELECT locked FROM lock_entries(ids, versions, '{resolved,discarded}'));
    ids := ARRAY(
        SELECT e.id FROM entry e JOIN cause c ON c.id = e.cause_id JOIN route r ON r.id = c.route_id
        WHERE e.id = ANY (ids) AND (whole OR e.dropped < e.failures)
          AND (archive IS NOT NULL OR NOT (r.settings ->> 'archive')::boolean)
          AND e.changed_at <= moment
              - seconds(r.settings -> CASE WHEN whole THEN 'keep_entry' ELSE 'keep_payload' END));
    IF cardinality(ids) = 0 THEN
        RETURN 0;
    END IF;

    PERFORM mention(ids, CASE WHEN whole THEN 'delete' ELSE 'drop-payload' END, 'retention',
        jsonb_build_object('archive', archive), automatic => true, remark => true);
    IF whole THEN
        PERFORM forget_stakes(ids);
        DELETE FROM failure WHERE entry_id = ANY (ids);
        DELETE FROM edit WHERE entry_id = ANY (ids);
        DELETE FROM attempt WHERE entry_id = ANY (ids);
        DELETE FROM entry WHERE id = ANY (ids);
    ELSE
        PERFORM drop_bytes(ids);
    END IF;
    RETURN cardinality(ids);
END $$;

-- Removes what no screen reads any more: old minute flows and receipts, and frames that no failure names.
CREATE FUNCTION sweep() RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    moment timestamptz := clock();
BEGIN
    PERFORM require_role('worker');
    DELETE FROM flow f USING (SELECT 0 UNION ALL SELECT id FROM cause) c (id)
    WHERE (f.grain, f.cause_id) = ('minute', c.id) AND f.at < moment - interval '8 days';

    DELETE FROM receipt WHERE kept_until < moment;

    -- This scans the failures, so frames that are still named get another week.
    IF EXISTS (SELECT FROM frames WHERE used_at < moment - interval '8 days') THEN
        DELETE FROM frames s WHERE s.used_at < moment - interval '7 days'
            AND NOT EXISTS (SELECT FROM failure f WHERE f.frames = s.hash);
        UPDATE frames SET used_at = moment WHERE used_at < moment - interval '7 days';
    END IF;
END $$;

-- The filter is left out of the audit, since it often holds the very key that is to go.
CREATE FUNCTION erase(ids bigint[], versions bigint[], why text) RETURNS change
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    chosen record;
    result change;
BEGIN
    PERFORM require_role('admin');
    PERFORM require_text('why', why);
    SELECT * INTO chosen FROM lock_entries(ids, versions, '{open,held,parked,resolved,discarded}');
    result := chosen.result;
    IF result.changed > 0 THEN
        result.audit := mention(chosen.locked, 'erase', why);
        PERFORM drop_bytes(chosen.locked);
        UPDATE failure SET key = NULL, message = NULL, correlation_id = NULL, reference = NULL,
            context = NULL, work = NULL, value_hash = NULL
        WHERE entry_id = ANY (chosen.locked);
        UPDATE edit SET value_hash = NULL WHERE entry_id = ANY (chosen.locked);
        UPDATE attempt SET problem = NULL WHERE entry_id = ANY (chosen.locked);
    END IF;
    RETURN result;
END $$;
