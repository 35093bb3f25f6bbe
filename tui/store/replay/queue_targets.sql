-- Sends to a target that has no positions, and the evidence for them. Whoever reads a queue counts
-- as one reader, whose name is ''.

-- In the order of `ids`.
CREATE FUNCTION latest_references(ids bigint[]) RETURNS SETOF text LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('worker');
    SELECT (SELECT f.reference FROM failure f WHERE f.entry_id = u.id ORDER BY f.n DESC LIMIT 1)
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

-- The target says that a reader has finished with `taken`, and has succeeded with `done`.
CREATE FUNCTION record_fates(batch bigint, taken bigint[], done bigint[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    b batch;
BEGIN
    PERFORM require_role('worker');
    b := lock_batch(batch);
    PERFORM FROM entry WHERE id = ANY (done) ORDER BY id FOR NO KEY UPDATE;
    PERFORM mark_succeeded(b, done, 'confirmed') WHERE done <> '{}';
    UPDATE attempt a SET consumed_at = clock() FROM unnest(taken) u (id), attempt_in(b.id, u.id) due
    WHERE (a.entry_id, a.n) = (due.entry_id, due.n) AND due.state = 'sent' AND due.consumed_at IS NULL;
END $$;
