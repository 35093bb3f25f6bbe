-- Trying again under one approval. A batch takes back the entries that failed, and waits as
-- `approved` for its next try, which starts as the first did: with the checks, then a canary.

CREATE FUNCTION usual_canary() RETURNS integer LANGUAGE sql STABLE AS $$
    SELECT coalesce(nullif((rules() #>> '{replay,canary}')::integer, 0), 10)
$$;

-- What was sent so far is not held against the next try. The batch is locked.
CREATE FUNCTION await_try(batch_id bigint, due timestamptz) RETURNS void LANGUAGE sql AS $$
    UPDATE batch b
    SET next_try_at = due, canary_passed_at = NULL, ramp = NULL, left_behind = NULL,
        checking_until = NULL, waiting_for = NULL,
        judged_after = coalesce((SELECT max(c.id) FROM chunk c WHERE c.batch_id = b.id), 0)
    WHERE b.id = await_try.batch_id
$$;

-- Its replays are failing. Without a window, a batch that retries itself does so for a day.
CREATE FUNCTION falter(batch_id bigint, why text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    b batch;
BEGIN
    UPDATE batch x
    SET failed_canaries = x.failed_canaries + in_canary(x)::integer, trying_since = coalesce(x.trying_since, clock())
    WHERE x.id = batch_id AND x.state IN ('running', 'paused') AND NOT x.stopped AND x.next_try_at IS NULL
    RETURNING * INTO b;
    IF NOT FOUND THEN
        RETURN;
    ELSIF NOT retries_itself(b) THEN
        PERFORM stop_batch(b.id, why, true);
        RETURN;
    END IF;
    PERFORM await_try(b.id, clock() + coalesce(b.retry_canary, '1 minute'));
    UPDATE batch SET state = 'approved', state_why = 'the last try failed: ' || falter.why
    WHERE id = b.id AND state = 'running';
    PERFORM write_audit(CASE WHEN in_canary(b) THEN 'canary-failed' ELSE 'back-off' END, why,
        batch => b.id, automatic => true);
    IF b.not_after IS NULL AND b.trying_since <= clock() - interval '1 day' THEN
        PERFORM stop_batch(b.id, 'it has been trying for a day; the last time, ' || why, true);
    END IF;
END $$;

-- Takes the canary's attempts among these locked entries out of their replays.
CREATE FUNCTION forgive(b batch, ids bigint[]) RETURNS void LANGUAGE sql AS $$
    WITH excused AS (
        UPDATE attempt a SET forgiven = true
        FROM unnest(ids) u (id), attempt_in(b.id, u.id) due JOIN chunk c ON c.id = due.chunk_id
        WHERE (a.entry_id, a.n) = (due.entry_id, due.n) AND c.is_canary AND due.sent_at IS NOT NULL
          AND NOT due.forgiven
        RETURNING a.entry_id
    )
    UPDATE entry SET replays = replays - 1 WHERE id = ANY (ARRAY(SELECT entry_id FROM excused))
$$;

-- The entries whose attempt failed or is in doubt. One that anyone has since edited, held, closed or
-- asked for in another batch is no longer what was approved, and is not among them. `--include`
-- speaks for the doubt that its approver saw, and not for a later one.
CREATE FUNCTION failed_members(b batch)
RETURNS TABLE (id bigint, was attempt_state, in_doubt boolean, is_capped boolean) LANGUAGE sql STABLE AS $$
    SELECT e.id, a.state,
           a.state = 'unknown' OR w.verify_hook IS NULL AND (r.settings ->> 'idempotent')::boolean IS NOT TRUE AND (
               'timeout' <> ALL (b.included) AND e.effect_unknown OR a.effect_unknown OR EXISTS (
                   SELECT FROM failure f JOIN cause k ON k.id = f.cause_id
                   WHERE f.entry_id = e.id AND f.attempt_n = a.n AND (f.effect_unknown OR k.reason = 'timeout'))),
           a.state = 'returned' AND NOT (c.is_canary AND (a.forgiven OR b.failed_canaries > 0))
               AND e.replays >= (r.settings ->> 'max_replays')::integer
    FROM chunk c CROSS JOIN unnest(c.ids) u (id) CROSS JOIN attempt_in(b.id, u.id) a
    CROSS JOIN LATERAL (SELECT * FROM entry x WHERE x.id = a.entry_id LIMIT 1) e
    JOIN route r ON r.id = a.route_id JOIN batch_route w ON (w.batch_id, w.route_id) = (b.id, a.route_id)
    WHERE c.batch_id = b.id AND NOT c.open AND (c.returned > 0 OR c.sent < cardinality(c.ids))
      AND a.chunk_id = c.id AND a.state IN ('returned', 'refused', 'unknown')
      AND e.batch_id = b.id AND e.state IN ('open', 'parked')
      AND NOT EXISTS (
          SELECT FROM audit s WHERE s.id = ANY (e.story) AND s.id > b.request_id
            AND (s.batch_id IS DISTINCT FROM b.id AND s.action NOT IN ('assign', 'take', 'note')
                 OR s.action = 'park' AND a.state = 'returned' AND s.at > a.intended_at))
$$;

-- Queues them again, save those that may have taken effect, which the check `in-doubt` names.
-- Returns them. The batch is locked.
CREATE FUNCTION take_back(b batch, why text DEFAULT NULL, automatic boolean DEFAULT true) RETURNS bigint[]
LANGUAGE plpgsql AS $$
DECLARE
    back bigint[];
    doubted bigint[];
    refused bigint;
BEGIN
    PERFORM FROM entry WHERE id = ANY (ARRAY(SELECT id FROM failed_members(b))) ORDER BY id FOR NO KEY UPDATE;
    SELECT coalesce(array_agg(id) FILTER (WHERE NOT in_doubt AND NOT is_capped), '{}'),
           count(*) FILTER (WHERE NOT in_doubt AND was = 'refused'), array_agg(id) FILTER (WHERE in_doubt)
    INTO back, refused, doubted FROM failed_members(b);

    PERFORM forgive(b, back) WHERE b.failed_canaries > 0;
    UPDATE attempt SET retried = true WHERE entry_id = ANY (back) AND batch_id = b.id AND NOT retried;
    UPDATE batch
    SET sent = sent - (cardinality(back) - refused), returned = returned - (cardinality(back) - refused),
        parked = parked - refused, retried = retried + cardinality(back),
        left_behind = returned + parked - cardinality(back)
    WHERE id = b.id;
    PERFORM move(back, 'queued', 'try-again', why, batch => b.id, automatic => automatic);

    INSERT INTO batch_check
    SELECT b.id, 0, 'in-doubt', 'warn',
           counted(cardinality(doubted)) || ' whose replay may have taken effect: not sent again without a person',
           cardinality(doubted), doubted, '{}'
    WHERE doubted IS NOT NULL
    ON CONFLICT (batch_id, round, name) DO UPDATE
    SET sentence = excluded.sentence, entries = excluded.entries, ids = excluded.ids;
    RETURN back;
END $$;

-- For a batch between two tries. Each canary that gets no answer costs a person's time, so it stops
-- before it has left the whole batch in doubt.
CREATE FUNCTION gather_failures(b batch) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    before bigint := (SELECT entries FROM batch_check WHERE (batch_id, round, name) = (b.id, 0, 'in-doubt'));
BEGIN
    PERFORM take_back(b);
    PERFORM end_batch(x, 'done', NULL) FROM batch x WHERE x.id = b.id AND x.sent + x.parked + x.released >= x.entries
        AND NOT EXISTS (SELECT FROM attempt a WHERE a.batch_id = b.id AND a.state = 'sent');
    PERFORM stop_batch(b.id, format('its tries have left %s in doubt', counted(entries)), true)
    FROM batch_check WHERE (batch_id, round, name) = (b.id, 0, 'in-doubt') AND retries_itself(b)
      AND entries > coalesce(before, 0) AND entries >= 3 * greatest(b.canary, 1);
END $$;

-- Does that for one batch, before a policy comes for its entries. False when none had any.
CREATE FUNCTION gather_batch() RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    b batch;
BEGIN
    PERFORM require_role('worker');
    SELECT * INTO b FROM batch x
    WHERE state < 'done' AND next_try_at IS NOT NULL AND left_behind IS DISTINCT FROM returned + parked
      AND NOT EXISTS (SELECT FROM chunk c WHERE c.open AND c.batch_id = x.id)
    ORDER BY id LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED;
    IF FOUND THEN
        PERFORM gather_failures(b);
    END IF;
    RETURN b.id IS NOT NULL;
END $$;

-- The canary has passed. What failed in it, or late from an earlier one, goes first.
CREATE FUNCTION leave_canary(b batch) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    back bigint[] := CASE WHEN retries_itself(b) THEN take_back(b) END;
BEGIN
    UPDATE batch_target q SET again = g.ids || q.again
    FROM (SELECT w.target_id, array_agg(e.id ORDER BY e.origin_position, e.id) AS ids
          FROM entry e JOIN batch_route w ON (w.batch_id, w.route_id) = (b.id, tried_route(b.id, e.id))
          WHERE e.id = ANY (back) GROUP BY 1) g
    WHERE (q.batch_id, q.target_id) = (b.id, g.target_id);
    UPDATE batch SET canary_passed_at = clock(), ramp = first_pace() WHERE id = b.id;
    PERFORM finish_if_sent(b.id);
END $$;

CREATE FUNCTION tried_route(batch bigint, entry bigint) RETURNS integer LANGUAGE sql STABLE AS $$
    SELECT route_id FROM attempt WHERE entry_id = entry AND batch_id = batch LIMIT 1
$$;

-- A return can move an entry to another route, but it goes again the way that was planned.
CREATE FUNCTION planned_route(b batch, entry bigint, present integer) RETURNS integer LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN b.retried = 0 THEN present ELSE coalesce(tried_route(b.id, entry), present) END
$$;

-- Refuses unless the batch's approval still covers another try.
CREATE FUNCTION require_retriable(b batch) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    anew constant text := format('ask for it anew: ward replay batch:%s', b.id);
BEGIN
    PERFORM require_batch(b);
    IF b.kind <> 'replay' OR b.policy IS NOT NULL OR b.check_round = 0 THEN
        PERFORM refuse(format('batch %s is not a replay that a person asked for', b.id), anew);
    ELSIF b.state = 'paused' AND NOT b.faltered THEN
        PERFORM refuse(format('batch %s was not stopped by its returns: %s', b.id, b.state_why),
            format('%s can run: ward batch resume %s', CASE WHEN b.stopped THEN 'an approver' ELSE 'an operator' END, b.id));
    ELSIF NOT in_window(b) THEN
        PERFORM refuse(format('the window of batch %s has closed', b.id), anew);
    ELSIF b.ended_at + seconds(rules() #> '{approval,expires}') <= clock() THEN
        PERFORM refuse(format('batch %s ended too long ago for its approval to hold', b.id), anew);
    ELSIF EXISTS (SELECT FROM batch_target q JOIN target t ON t.id = q.target_id
                  JOIN cluster c ON (c.transport, c.name) = (t.transport, t.cluster)
                  WHERE q.batch_id = b.id AND (c.moved_at > b.ended_at OR is_retired(c))) THEN
        PERFORM refuse(format('the cluster of batch %s has moved, or is retired', b.id), anew);
    ELSIF b.state = 'done' AND NOT EXISTS (SELECT FROM failed_members(b) WHERE NOT in_doubt AND NOT is_capped) THEN
        PERFORM refuse(format('batch %s has nothing to try again', b.id),
            format('what may have taken effect, has used up its replays or was changed since needs a new plan; see: ward list batch:%s', b.id));
    END IF;
END $$;

CREATE FUNCTION preview_batch_retry(batch_id bigint, OUT again bigint, OUT in_doubt bigint, OUT canary integer)
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    b batch;
BEGIN
    PERFORM require_role('operator');
    b := lock_batch(batch_id, '{paused,done}', 'tried again');
    PERFORM require_retriable(b);
    SELECT count(*) FILTER (WHERE NOT f.in_doubt AND NOT f.is_capped), count(*) FILTER (WHERE f.in_doubt)
    INTO again, in_doubt FROM failed_members(b) f;
    canary := CASE WHEN b.canary = 0 AND b.stopped THEN usual_canary() ELSE b.canary END;
END $$;

-- An operator may do this, because a batch that stopped goes on only behind a new canary.
CREATE FUNCTION retry_batch(batch_id bigint, why text DEFAULT NULL) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    b batch;
BEGIN
    PERFORM require_role('operator');
    b := lock_batch(batch_id, '{paused,done}', 'tried again');
    PERFORM require_retriable(b);
    IF take_back(b, optional_why(why), false) = '{}' THEN
        PERFORM write_audit('try-again', why, batch => b.id);
    END IF;
    PERFORM await_try(b.id, clock());
    UPDATE batch
    SET state = 'approved', stopped = false, faltered = false, state_why = NULL, ended_at = NULL,
        trying_since = NULL, canary = CASE WHEN canary = 0 AND stopped THEN usual_canary() ELSE canary END
    WHERE id = b.id;
END $$;
