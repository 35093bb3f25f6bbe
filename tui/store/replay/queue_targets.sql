-- Sends to a target that has no positions, and the evidence for them. Whoever reads a queue counts
-- as one reader, whose name is ''.

-- In the order of `ids`.
CREATE FUNCTION latest_references(ids bigint[]) RETURNS TABLE (reference text, edited boolean)
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('worker');
    SELECT (SELECT f.reference FROM failure f WHERE f.entry_id = u.id ORDER BY f.n DESC LIMIT 1),
           (SELECT e.edits > 0 FROM entry e WHERE e.id = u.id)
    FROM unnest(ids) WITH ORDINALITY u (id, i) ORDER BY u.i;
$$;

-- The target has been empty at some time since `sent_by`.
CREATE FUNCTION record_empty(batch bigint, route integer, sent_by timestamptz) RETURNS void
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('worker');
    SELECT lock_batch(batch);
    UPDATE attempt SET consumed_at = clock()
    WHERE (batch_id, route_id) = (batch, route) AND state = 'sent' AND consumed_at IS NULL
      AND sent_at <= sent_by;
$$;

CREATE FUNCTION untaken_attempts(batch bigint, route integer, most integer)
RETURNS TABLE (entry bigint, attempt integer) LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('worker');
    SELECT a.entry_id, a.n FROM attempt a
    WHERE (a.batch_id, a.route_id) = (batch, route) AND a.state = 'sent' AND a.consumed_at IS NULL
    LIMIT most;
$$;

-- What the target says of attempts that were sent. The arrays are parallel. One that is `absent` may
-- have been acted on before the target forgot it.
CREATE FUNCTION record_fates(batch bigint, ids bigint[], fates text[], whys text[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    forgotten constant text := 'its target no longer knows of the send, as after a failover';
    b batch;
    alike record;
BEGIN
    PERFORM require_role('worker');
    b := lock_batch(batch);
    PERFORM FROM entry WHERE id = ANY (ids) ORDER BY id FOR NO KEY UPDATE;
    FOR alike IN
        SELECT u.fate, u.why, array_agg(u.id) AS ids, array_agg(a.n) AS ns
        FROM unnest(ids, fates, whys) u (id, fate, why), attempt_in(b.id, u.id) a
        WHERE a.state = 'sent' GROUP BY 1, 2
    LOOP
        CASE alike.fate
        WHEN 'done' THEN
            PERFORM mark_succeeded(b, alike.ids, 'confirmed');
        WHEN 'failed' THEN
            PERFORM mark_returned(b, alike.ids, alike.why);
        WHEN 'unexplained' THEN
            PERFORM doubt_effects(alike.ids, alike.ns);
            PERFORM mark_returned(b, alike.ids, alike.why);
        WHEN 'taken' THEN
            UPDATE attempt SET consumed_at = clock()
            WHERE entry_id = ANY (alike.ids) AND batch_id = b.id AND consumed_at IS NULL;
        WHEN 'absent' THEN
            UPDATE attempt SET state = 'unknown', problem = forgotten
            WHERE entry_id = ANY (alike.ids) AND batch_id = b.id AND NOT retried;
            PERFORM move_for(b, lock_members(b.id, alike.ids, '{sent}'), 'parked', 'park',
                'outcome unknown: ' || forgotten);
        END CASE;
    END LOOP;
END $$;
