-- Retention, which takes first the bytes of closed entries and then the entries, and erasure.
-- Neither touches the audit or the hourly flows.

-- The next of what the rules want gone, in small steps: with `whole`, entries; without, their bytes.
-- Each cause gives a share of its oldest, since entries that closed together lie together, whatever
-- their cause. What is to be archived comes one step at a time, so that it is still there to be read.
CREATE FUNCTION expiring(whole boolean, archived boolean) RETURNS TABLE (id bigint, version bigint, step bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
DECLARE
    moment timestamptz := clock();
    step_bytes constant bigint := 16777216;
    step_rows constant bigint := CASE WHEN archived THEN 1000 ELSE 5000 END;
    most constant bigint := CASE WHEN archived THEN step_rows ELSE 100000 END;
BEGIN
    PERFORM require_role('worker');
    RETURN QUERY
    WITH behind AS MATERIALIZED (
        SELECT c.id, b.has_bytes, moment - keep AS until
        FROM route r,
             seconds(r.settings -> CASE WHEN whole THEN 'keep_entry' ELSE 'keep_payload' END) keep
             JOIN cause c ON keep IS NOT NULL,
             unnest(CASE WHEN whole THEN ARRAY[true, false] ELSE ARRAY[true] END) b (has_bytes),
             LATERAL (SELECT FROM entry
                      WHERE cause_id = c.id AND state >= 'resolved'
                        AND (dropped < failures) = b.has_bytes AND changed_at <= moment - keep
                      ORDER BY changed_at LIMIT 1) oldest
        WHERE c.route_id = r.id AND (r.settings ->> 'archive')::boolean = archived
    ), due AS (
        SELECT e.id, e.version,
               greatest(e.size::bigint * (e.failures + e.edits), step_bytes / step_rows + 1) AS weight
        FROM behind b, LATERAL (
            SELECT * FROM entry
            WHERE cause_id = b.id AND state >= 'resolved'
              AND (dropped < failures) = b.has_bytes AND changed_at <= b.until
            ORDER BY changed_at LIMIT (SELECT most / count(*) + 1 FROM behind)) e
        LIMIT most
    )
    SELECT * FROM (
        -- A step empties one failure in eight, so about one in a page. Its stub fits beside it, and
        -- the later ones into the room that it leaves, so that no index has to learn of them.
        SELECT d.id, d.version,
               (sum(d.weight) OVER (ORDER BY CASE WHEN NOT whole THEN d.id % 8 END, d.id) - d.weight)::bigint
                   / step_bytes AS n
        FROM due d) stepped
    WHERE n = 0 OR NOT archived ORDER BY n;
END $$;

-- Empties the bytes of locked entries, keeping a hash of each value, and adds `records` to their
-- stories. The entries come last, since changing them locks the counts.
CREATE FUNCTION drop_bytes(ids bigint[], records bigint[] DEFAULT '{}') RETURNS void LANGUAGE sql AS $$
    UPDATE failure SET dropped_at = (SELECT clock()), value_hash = sha256(value),
        key_bytes = NULL, value = NULL, frames = NULL, headers = NULL
    WHERE entry_id = ANY (ids) AND dropped_at IS NULL;
    UPDATE edit SET dropped_at = (SELECT clock()), value_hash = sha256(value),
        key_bytes = NULL, value = NULL, frames = NULL, headers = NULL
    WHERE entry_id = ANY (ids) AND dropped_at IS NULL;
    UPDATE entry
    SET dropped = failures, size = NULL, story = story || records,
        reading = abs(reading), fields = NULL, amount = NULL, amount_per = NULL -- to spare forget_fields()
    WHERE id = ANY (ids);
$$;

-- Takes what expiring() gave. It tests the rules again, so a worker can remove nothing early.
CREATE FUNCTION expire(ids bigint[], versions bigint[], whole boolean, archive text) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    moment timestamptz := clock();
    record_id bigint;
    shares audit_route[];
    batched bigint[];
BEGIN
    PERFORM require_role('worker');
    WITH locked AS MATERIALIZED ( -- by the ids alone; see entries_in()
        SELECT id, version, cause_id, changed_at, batch_id, state >= 'resolved' AND (whole OR dropped < failures) AS ripe
        FROM entry WHERE id = ANY (ids) ORDER BY id FOR NO KEY UPDATE
    ), due AS (
        SELECT c.route_id, e.alike, e.in_batches
        FROM (SELECT cause_id, changed_at, array_agg(id) AS alike,
                     array_agg(id) FILTER (WHERE batch_id IS NOT NULL) AS in_batches FROM locked
              WHERE ripe AND (versions IS NULL OR (id, version) IN (SELECT * FROM unnest(ids, versions)))
              GROUP BY 1, 2) e
        JOIN cause c ON c.id = e.cause_id JOIN route r ON r.id = c.route_id
        WHERE (archive IS NOT NULL OR NOT (r.settings ->> 'archive')::boolean)
          AND e.changed_at <= moment
              - seconds(r.settings -> CASE WHEN whole THEN 'keep_entry' ELSE 'keep_payload' END)
    )
    SELECT ARRAY(SELECT unnest(alike) FROM due ORDER BY 1),
           ARRAY(SELECT (0, route_id, sum(cardinality(alike)))::audit_route FROM due GROUP BY route_id),
           ARRAY(SELECT unnest(in_batches) FROM due)
    INTO ids, shares, batched;
    IF cardinality(ids) = 0 THEN
        RETURN 0;
    END IF;

    record_id := write_audit(CASE WHEN whole THEN 'delete' ELSE 'drop-payload' END, 'retention',
        jsonb_build_object('archive', archive), cardinality(ids), automatic => true);
    -- Also without teams, since a scope could not place the record by entries that are gone.
    INSERT INTO audit_route SELECT record_id, route_id, entries FROM unnest(shares);
    INSERT INTO audit_entry (audit_id, ids) VALUES (record_id, ids);
    PERFORM forget_stakes(batched);
    IF whole THEN
        DELETE FROM failure WHERE entry_id = ANY (ids);
        DELETE FROM edit WHERE entry_id = ANY (ids);
        DELETE FROM attempt WHERE entry_id = ANY (ids);
        DELETE FROM entry WHERE id = ANY (ids);
    ELSE
        PERFORM drop_bytes(ids, ARRAY[record_id]);
    END IF;
    RETURN cardinality(ids);
END $$;

-- Removes what no screen reads any more: old minute flows and receipts, and frames that no failure names.
CREATE FUNCTION sweep() RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    moment timestamptz := clock();
    named bytea[];
BEGIN
    PERFORM require_role('worker');
    -- This scans the failures, so it comes before any row is locked, and frames that are still named
    -- get another week.
    IF EXISTS (SELECT FROM frames WHERE used_at < moment - interval '8 days') THEN
        named := ARRAY(SELECT DISTINCT f.frames FROM failure f WHERE f.frames IS NOT NULL);
    END IF;

    DELETE FROM receipt WHERE kept_until < moment;
    DELETE FROM flow f USING (SELECT 0 UNION ALL SELECT id FROM cause) c (id)
    WHERE (f.grain, f.cause_id) = ('minute', c.id) AND f.at < moment - interval '8 days';
    DELETE FROM route_flow f USING route r
    WHERE (f.grain, f.route_id) = ('minute', r.id) AND f.at < moment - interval '8 days';

    IF named IS NOT NULL THEN
        DELETE FROM frames WHERE used_at < moment - interval '7 days' AND hash NOT IN (SELECT unnest(named));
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
        PERFORM forget_stakes(chosen.locked);
        PERFORM drop_bytes(chosen.locked);
        UPDATE failure SET key = NULL, message = NULL, correlation_id = NULL, reference = NULL,
            context = NULL, work = NULL, value_hash = NULL
        WHERE entry_id = ANY (chosen.locked);
        UPDATE edit SET value_hash = NULL WHERE entry_id = ANY (chosen.locked);
        UPDATE attempt SET problem = NULL WHERE entry_id = ANY (chosen.locked);
    END IF;
    RETURN result;
END $$;
