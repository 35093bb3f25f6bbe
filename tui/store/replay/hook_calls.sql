-- What a worker needs in order to call an attempt's hooks, and what it does with their answers.

-- The idempotency key stays the same for as long as no attempt under it is known to have ended, so
-- that a receiver can tell a repeat from a new try.
CREATE FUNCTION hook_input(entry bigint, attempt integer) RETURNS TABLE (
    entry_id bigint, n integer, route text, transport text, input text, fetch_hook text,
    verify_hook text, edited boolean, from_table boolean, key text, reference text,
    correlation_id text, context text, idempotency_key text, idempotent boolean
) LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM require_role('worker');
    RETURN QUERY
    SELECT e.id, a.n, r.name, t.transport, w.input, w.fetch_hook, w.verify_hook, e.edits > 0,
           has_trait(r.transport, 'requeues'), f.key,
           (SELECT x.reference FROM failure x WHERE x.entry_id = e.id AND x.reference IS NOT NULL
            ORDER BY x.n DESC LIMIT 1),
           f.correlation_id, f.context::text,
           concat_ws(':', (SELECT id FROM hospital), e.id, 1 + coalesce((
               SELECT max(x.n) FROM attempt x WHERE x.entry_id = e.id AND x.n < a.n
                 AND x.state IN ('sent', 'returned', 'succeeded', 'refused')), (
               -- An id that was given out again must not bring another work's key with it.
               SELECT min(x.n) - 1 FROM attempt x, incarnation i
               WHERE x.entry_id = e.id AND e.id > i.reused_after), 0)),
           (r.settings ->> 'idempotent')::boolean IS TRUE
    FROM attempt a JOIN batch_route w USING (batch_id, route_id) JOIN route r ON r.id = a.route_id
    JOIN target t ON t.id = a.target_id JOIN entry e ON e.id = a.entry_id
    JOIN failure f ON (f.entry_id, f.n) = (e.id, e.failures)
    WHERE (a.entry_id, a.n) = ($1, $2);
END $$;

-- Takes an entry out of its batch, unsent, on the word of its verify hook: resolved without a
-- `problem`, and held with one. It joins those that the checks left out, in a round of its own.
CREATE FUNCTION withdraw_attempt(chunk bigint, entry bigint, hook text, problem text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    b batch;
    queue integer;
    words text := CASE WHEN problem IS NULL THEN ' that had already taken effect: resolved, not sent'
                       ELSE ' that could not be verified: held, not sent' END;
BEGIN
    PERFORM require_role('worker');
    b := lock_batch((SELECT c.batch_id FROM chunk c WHERE c.id = withdraw_attempt.chunk));
    IF lock_members(b.id, ARRAY[entry], '{queued}') = '{}' THEN
        RETURN;
    END IF;
    DELETE FROM attempt a
    WHERE a.entry_id = entry AND a.chunk_id = withdraw_attempt.chunk AND a.state = 'intended'
    RETURNING a.target_id INTO queue;
    IF NOT FOUND THEN
        RETURN;
    END IF;

    INSERT INTO batch_check AS c
    VALUES (b.id, 3, CASE WHEN problem IS NULL THEN 'took-effect' ELSE 'unverified' END, 'out',
            counted(1) || words, 1, ARRAY[entry], '{}')
    ON CONFLICT (batch_id, round, name) DO UPDATE
    SET entries = c.entries + 1, ids = c.ids || entry, sentence = counted(c.entries + 1) || words;
    UPDATE batch SET entries = entries - 1, excluded = excluded + 1 WHERE id = b.id;
    PERFORM uncount_causes(b.id, ARRAY[entry]);
    -- Another entry takes its place in the canary.
    UPDATE batch_target q SET canary = q.canary + 1
    WHERE in_canary(b) AND q.batch_id = b.id AND q.target_id = (
        SELECT x.target_id FROM batch_target x WHERE x.batch_id = b.id AND x.canary < x.entries
        ORDER BY x.target_id <> queue LIMIT 1);

    IF problem IS NULL THEN
        PERFORM move_for(b, ARRAY[entry], 'resolved', 'resolve',
            format('hook %s says that it already took effect, so it was not sent', hook), 'confirmed');
    ELSE
        PERFORM move_for(b, ARRAY[entry], 'held', 'hold',
            format('not sent, because verify hook %s failed: %s', hook, problem));
    END IF;
END $$;

-- Attempts with no outcome that one of the caller's hooks could confirm. Each is asked about again
-- after half its age, between a second and an hour.
CREATE FUNCTION claim_verifications(hooks text[]) RETURNS TABLE (entry_id bigint, n integer)
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('worker');
    WITH open AS (
        SELECT a.entry_id, a.n, a.batch_id, a.verify_at, w.verify_hook
        FROM batch_route w JOIN attempt a USING (batch_id, route_id)
        WHERE w.watched AND w.verify_hook IS NOT NULL AND a.state = 'sent'
        UNION ALL
        SELECT a.entry_id, a.n, a.batch_id, a.verify_at, w.verify_hook
        FROM batch_route w JOIN attempt a USING (batch_id, route_id) WHERE a.state = 'unknown'
    ), due AS (
        SELECT a.entry_id, a.n FROM open o JOIN attempt a USING (entry_id, n)
        JOIN entry e ON (e.id, e.batch_id) = (o.entry_id, o.batch_id)
        WHERE lower(o.verify_hook) IN (SELECT lower(unnest(hooks))) AND e.state IN ('sent', 'parked')
          AND coalesce(a.verify_at, '-infinity') <= (SELECT clock())
        ORDER BY o.verify_at NULLS FIRST LIMIT 100 FOR NO KEY UPDATE OF a SKIP LOCKED
    )
    UPDATE attempt a
    SET verify_at = clock() + least(greatest((clock() - a.intended_at) / 2, '1 second'), '1 hour')
    FROM due WHERE (a.entry_id, a.n) = (due.entry_id, due.n) RETURNING a.entry_id, a.n;
$$;

-- As an application's confirm() does.
CREATE FUNCTION confirm_verified(entry bigint, attempt integer) RETURNS void
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('worker');
    INSERT INTO report (entry_id, n, login) VALUES ($1, $2, session_user);
$$;
