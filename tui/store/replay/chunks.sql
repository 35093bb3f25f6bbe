-- Deciding what may be sent now, and committing the intent to send it. Pace and lease live here,
-- so any worker can send a batch's next chunk.

-- How long a sender may go on starting sends, and how long one may then stay in flight. Their
-- twins in C are SEND_WINDOW and TARGET_SEND_TIMEOUT, which must not be longer.
CREATE FUNCTION chunk_lease() RETURNS interval LANGUAGE sql IMMUTABLE AS $$ SELECT interval '5 seconds' $$;
CREATE FUNCTION send_timeout() RETURNS interval LANGUAGE sql IMMUTABLE AS $$ SELECT interval '10 seconds' $$;

CREATE FUNCTION first_pace() RETURNS double precision LANGUAGE sql IMMUTABLE AS $$ SELECT 10.0::float8 $$;

CREATE FUNCTION in_canary(b batch) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT b.canary > 0 AND b.canary_passed_at IS NULL
$$;

CREATE FUNCTION canary_is_sent(b batch) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT ward.in_canary(b) AND b.sent + b.parked >= least(b.canary_after + b.canary, b.entries - b.released)
$$;

-- Entries a second; NULL is unlimited.
CREATE FUNCTION pace_of(b batch) RETURNS double precision LANGUAGE sql STABLE AS $$
    SELECT least(nullif(b.rate, 0), b.ramp,
        CASE WHEN b.policy IS NOT NULL THEN nullif((rules() #>> '{replay,automatic_rate}')::integer, 0) END)
$$;

-- How many more a canary needs. Others stand in for those whose lanes are closed.
CREATE FUNCTION canary_room(q batch_target) RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT q.canary - q.taken + cardinality(q.again) + cardinality(q.aside)
$$;

-- The queues that have something to send, and when each may.
CREATE FUNCTION ready_queues(only_batch bigint DEFAULT NULL)
RETURNS TABLE (batch_id bigint, target_id integer, due_at timestamptz) LANGUAGE sql STABLE AS $$
    SELECT q.batch_id, q.target_id, greatest(b.next_send_at, q.retry_at, b.started_at,
                                             CASE WHEN b.policy IS NOT NULL THEN t.next_automatic_at END)
    FROM batch b JOIN batch_target q ON q.batch_id = b.id JOIN target t ON t.id = q.target_id
    WHERE b.state < 'done' AND b.state = 'running' AND (only_batch IS NULL OR b.id = only_batch)
      AND (b.policy IS NULL OR (SELECT automatic FROM hospital)) AND may_send(t.id) AND in_window(b)
      AND (q.taken < q.entries OR q.again <> '{}' OR q.aside <> '{}')
      AND (NOT in_canary(b) OR canary_room(q) > 0)
      AND NOT EXISTS (SELECT FROM chunk c WHERE c.open AND c.doubted_lanes IS NULL
                        AND (c.batch_id, c.target_id) = (b.id, t.id))
$$;

-- The queue that sent longest ago comes first.
CREATE FUNCTION next_sends() RETURNS TABLE (
    batch bigint, target_id integer, transport text, cluster text, target text, wait interval,
    waiting_for text, readers text[], max_lag bigint, doubted_lanes bigint[], has_hooks boolean
) LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM require_role('worker');
    PERFORM judge_canary(b.id) FROM batch b
    WHERE b.state < 'done' AND b.state = 'running' AND in_canary(b) ORDER BY b.id;
    RETURN QUERY
    SELECT ready.batch_id, t.id, t.transport, t.cluster, t.name, greatest(ready.due_at - clock(), '0'),
           q.waiting_for, gate.readers, gate.max_lag, doubted_lanes(q.batch_id, t.id),
           EXISTS (SELECT FROM batch_hooks h WHERE h.batch_id = q.batch_id)
    FROM ready_queues() ready JOIN batch_target q USING (batch_id, target_id)
    JOIN target t ON t.id = ready.target_id,
    LATERAL (SELECT array_agg(DISTINCT w.reader) AS readers, min(most) AS max_lag
             FROM batch_route w JOIN route r ON r.id = w.route_id,
                  CAST(r.settings ->> 'max_lag' AS bigint) most
             WHERE (w.batch_id, w.target_id) = (q.batch_id, q.target_id)
               AND w.reader IS NOT NULL AND most > 0) gate
    ORDER BY ready.due_at, q.taken, ready.batch_id;
END $$;

CREATE FUNCTION postpone_sends(batch bigint, target integer, waiting_for text, delay interval)
RETURNS void LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('worker');
    UPDATE batch_target
    SET waiting_for = postpone_sends.waiting_for, retry_at = clock() + delay
    WHERE (batch_id, target_id) = (batch, target);
$$;

-- Takes up to `most` entries, and about 16 MiB, off the head of a queue.
CREATE FUNCTION take_entries(b batch, target integer, most integer) RETURNS bigint[]
LANGUAGE plpgsql AS $$
DECLARE
    most_bytes constant integer := 16 << 20;
    most_aside constant integer := 100000;
    q batch_target;
    head bigint[];
    fitting integer;
BEGIN
    SELECT * INTO q FROM batch_target WHERE (batch_id, target_id) = (b.id, target);
    most := least(most, CASE WHEN in_canary(b) THEN canary_room(q) END);
    IF q.again <> '{}' THEN
        head := q.again[:most];
    ELSIF q.taken >= q.entries OR cardinality(q.aside) >= most_aside THEN
        RETURN '{}';
    ELSE
        most := least(most, q.entries - q.taken);
        head := (ARRAY(
            SELECT unnest(ids) FROM (
                SELECT ids FROM batch_page WHERE (batch_id, target_id) = (b.id, target)
                  AND page BETWEEN q.taken / 1000 AND (q.taken + most) / 1000 ORDER BY page) pages
        ))[q.taken % 1000 + 1 : q.taken % 1000 + most];
    END IF;

    fitting := greatest(1, cardinality(head));
    IF fitting::bigint * q.largest > most_bytes THEN
        SELECT greatest(1, count(*)) INTO fitting FROM (
            SELECT sum(likely_size((SELECT size FROM entry WHERE id = u.id))) OVER (ORDER BY u.i) AS bytes
            FROM unnest(head) WITH ORDINALITY u (id, i)
        ) running WHERE bytes <= most_bytes;
    END IF;

    UPDATE batch_target
    SET again = again[fitting + 1:], taken = taken + CASE WHEN again = '{}' THEN fitting ELSE 0 END,
        retry_at = NULL, waiting_for = NULL
    WHERE (batch_id, target_id) = (b.id, target);
    RETURN head[:fitting];
END $$;

-- A chunk is half a second's worth, so the ramp doubles about every two seconds. A late chunk
-- earns back a tenth of a second at most, which keeps the rate without allowing a burst.
CREATE FUNCTION charge_pace(b batch, target_id integer, entries integer) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    cost interval := coalesce(entries / pace_of(b), 0) * interval '1 second';
    earliest timestamptz := clock() - interval '0.1 seconds';
BEGIN
    UPDATE batch
    SET next_send_at = greatest(next_send_at, earliest) + cost,
        ramp = CASE WHEN ramp < coalesce(nullif(rate, 0), 10000) THEN ramp * 1.2 ^ least(1, charge_pace.entries * 2 / ramp) END
    WHERE id = b.id;
    UPDATE target SET next_automatic_at = greatest(next_automatic_at, earliest) + cost
    WHERE id = target_id AND b.policy IS NOT NULL;
END $$;

-- No rows when the queue may not send now. `ends` were read from the target before this call.
-- `most` is the sender's own limit. `lane` is the origin's, where the target is the origin.
CREATE FUNCTION begin_chunk(
    batch bigint, target integer, ends bigint[], most integer DEFAULT NULL, worker bigint DEFAULT NULL
) RETURNS TABLE (chunk bigint, entry bigint, attempt integer, lane integer, hooked boolean)
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    b batch;
    t target;
    taken bigint[];
    made bigint;
    first_n integer := (SELECT first_attempt FROM incarnation);
    moment timestamptz := clock();
BEGIN
    PERFORM require_role('worker');
    b := lock_batch(batch);
    SELECT * INTO t FROM target x WHERE x.id = begin_chunk.target;
    PERFORM FROM target x WHERE x.id = t.id AND b.policy IS NOT NULL FOR NO KEY UPDATE;
    IF NOT EXISTS (SELECT FROM ready_queues(b.id) WHERE target_id = t.id AND due_at <= moment) THEN
        RETURN;
    END IF;
    IF NOT follow_lanes(b.id, t.id, ends) THEN
        RETURN;
    END IF;
    taken := take_entries(b, t.id, CASE WHEN asks_hooks(b.id, t.id) THEN 1
                                        ELSE least(5000, ceil(pace_of(b) / 2), most)::integer END);
    IF taken = '{}' THEN
        RETURN;
    END IF;
    PERFORM charge_pace(b, t.id, cardinality(taken));
    INSERT INTO chunk (batch_id, target_id, at, ids, ends, last_entry, lease_until, is_canary, sender, cleared_once, cleared)
    VALUES (b.id, t.id, moment, taken, ends, (SELECT max(e.id) FROM entry e), moment + chunk_lease(), in_canary(b),
            worker, false, (SELECT k.most_unconfirmed FROM transport k WHERE k.name = t.transport))
    RETURNING id INTO made;
    hooked := calls_hooks(b.id, t.id);

    RETURN QUERY
    WITH due AS (
        SELECT u.i, e.id, r.id AS route_id,
               CASE WHEN (r.transport, r.cluster, lanes_topic(r.topic, r.settings)) = (t.transport, t.cluster, t.name)
                    THEN e.origin_lane END AS lane,
               latest.goes_again, CASE WHEN latest.goes_again THEN latest.n ELSE greatest(latest.n + 1, first_n) END AS n
        FROM unnest(taken) WITH ORDINALITY u (id, i)
        CROSS JOIN LATERAL (SELECT * FROM entry x WHERE x.id = u.id LIMIT 1) e -- by its key; see members_in()
        JOIN cause c ON c.id = e.cause_id JOIN route r ON r.id = planned_route(b, e.id, c.route_id)
        LEFT JOIN LATERAL (SELECT a.n, a.batch_id = b.id AND NOT a.retried AS goes_again
                           FROM attempt a WHERE a.entry_id = e.id ORDER BY a.n DESC LIMIT 1) latest ON true
        WHERE e.state = 'queued' AND e.batch_id = b.id
    ), intended AS ( -- apart from the next, since ON CONFLICT costs a second search and a second WAL record
        INSERT INTO attempt (entry_id, n, batch_id, chunk_id, intended_at, route_id, target_id, state)
        SELECT id, n, b.id, made, moment, route_id, t.id, 'intended' FROM due WHERE goes_again IS NOT TRUE
    ), intended_again AS (
        INSERT INTO attempt (entry_id, n, batch_id, chunk_id, intended_at, route_id, target_id, state)
        SELECT id, n, b.id, made, moment, route_id, t.id, 'intended' FROM due WHERE goes_again
        ON CONFLICT (entry_id, n) DO UPDATE SET state = 'intended', chunk_id = made, problem = NULL
    )
    SELECT made, due.id, due.n, due.lane, hooked FROM due ORDER BY due.i;
    IF NOT FOUND THEN
        DELETE FROM chunk c WHERE c.id = made;
    END IF;
END $$;

-- The last word before a send: renews the lease, unless the chunk was taken over or its batch may
-- no longer send. A sender that names a window's first and last entry says that all before it were
-- delivered, and will send none after it without asking again.
CREATE FUNCTION hold_chunk(chunk_id bigint, opening bigint DEFAULT NULL, closing bigint DEFAULT NULL)
RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM require_role('worker');
    UPDATE chunk c
    SET lease_until = clock() + chunk_lease(), cleared_once = true, cleared = array_position(c.ids, closing),
        delivered = coalesce(array_position(c.ids, opening) - 1, 0)
    FROM batch b, hospital h
    WHERE c.id = chunk_id AND c.open AND NOT c.in_doubt AND may_send(c.target_id)
      AND b.id = c.batch_id AND b.state = 'running' AND (b.policy IS NULL OR h.automatic) AND in_window(b);
    RETURN FOUND;
END $$;

-- Its sender says that the whole chunk was delivered, so nothing of it is ever sent again, and it holds
-- up no lane while it waits for its record. False, with no change, unless its queue could go on at once.
CREATE FUNCTION pass_chunk(chunk_id bigint) RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM require_role('worker');
    UPDATE chunk c SET delivered = cardinality(c.ids), doubted_lanes = '{}'
    FROM batch b JOIN batch_target q ON q.batch_id = b.id
    WHERE c.id = chunk_id AND c.open AND NOT c.in_doubt AND NOT c.is_canary
      AND (q.batch_id, q.target_id) = (c.batch_id, c.target_id) AND (q.taken < q.entries OR q.again <> '{}')
      AND b.state = 'running' AND b.next_send_at <= clock();
    RETURN FOUND;
END $$;
