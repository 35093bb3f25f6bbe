-- Replays that are dead-lettered again.

CREATE FUNCTION chunk_lock_class() RETURNS integer LANGUAGE sql STABLE AS $$
    SELECT 'ward.chunk'::regclass::oid::integer
$$;

-- A dead letter may name any lane at all, the largest integer included.
CREATE FUNCTION end_of(ends bigint[], lane integer) RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN lane < cardinality(ends) THEN ends[lane + 1] ELSE 0 END
$$;

-- For intake: which of its dead letters are replays of ours, by marker or else by position.
-- `same_route` is set for the plain returns, which name the group; is_return() judges the others.
-- A letter without a marker may belong to a chunk whose positions are not recorded yet. The lock
-- makes record_chunk() come wholly before this transaction, or after it and find the stray entry.
CREATE FUNCTION returned_attempts(
    route_ids integer[], marker_entries bigint[], marker_attempts integer[], origin_topics text[],
    origin_lanes integer[], origin_positions bigint[]
) RETURNS TABLE (i bigint, entry_id bigint, attempt_n integer, same_route boolean)
LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM target) THEN
        RETURN;
    END IF;
    PERFORM pg_advisory_xact_lock_shared(chunk_lock_class(), (c.id % 2147483647)::integer)
    FROM chunk c JOIN target t ON t.id = c.target_id
    WHERE c.open AND EXISTS (
        SELECT FROM unnest(marker_entries, origin_topics, origin_lanes, origin_positions)
            u (marker, topic, lane, position)
        WHERE u.marker IS NULL AND u.topic = t.name AND u.position >= end_of(c.ends, u.lane));

    RETURN QUERY
    WITH letter AS (
        SELECT * FROM unnest(route_ids, marker_entries, marker_attempts, origin_topics, origin_lanes,
                             origin_positions)
            WITH ORDINALITY u (route_id, marker, n, topic, lane, position, i)
    ), matched AS (
        SELECT l.i, l.route_id, a.entry_id, a.n, a.route_id AS sent_route
        FROM letter l, LATERAL (
            SELECT * FROM attempt a WHERE (a.entry_id, a.n) = (l.marker, l.n) LIMIT 1) a
        WHERE l.marker IS NOT NULL
        UNION ALL
        SELECT l.i, l.route_id, a.entry_id, a.n, a.route_id
        FROM letter l JOIN route r ON r.id = l.route_id
        JOIN target t ON (t.transport, t.cluster, t.name) = (r.transport, r.cluster, l.topic),
        LATERAL (SELECT * FROM attempt a
                 WHERE (a.target_id, a.lane, a.position) = (t.id, l.lane, l.position)
                 ORDER BY a.intended_at DESC LIMIT 1) a
        WHERE l.marker IS NULL
    )
    SELECT m.i, m.entry_id, m.n, m.route_id = m.sent_route AND failed.consumer_group IS NOT NULL
    FROM matched m JOIN route failed ON failed.id = m.route_id;
END $$;

-- Judges the 500 or so sends that led up to a return, so that a long good run cannot hide a new
-- fault. The canary is judged as a whole. After it, two returns are too few to judge by.
-- Returns can outrun the record of their chunk, so all that may have left an open one counts as sent.
CREATE FUNCTION judge_returns(b batch, latest_chunk bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    recent record;
BEGIN
    SELECT sum(sent) AS sent, sum(returned) AS returned INTO recent FROM (
        SELECT sent, returned, sum(sent) OVER (ORDER BY id DESC) - sent AS newer
        FROM (SELECT id, batch_id, returned, CASE WHEN open THEN least(cleared, cardinality(ids)) ELSE sent END AS sent
              FROM chunk) c
        WHERE batch_id = b.id AND id > b.judged_after AND (id <= latest_chunk OR in_canary(b))
        ORDER BY id DESC LIMIT 500
    ) span WHERE newer < 500;
    IF recent.returned * 100 > b.max_returns * greatest(recent.sent,
            CASE WHEN in_canary(b) THEN least(b.canary, b.entries - b.canary_after) ELSE 10 END) THEN
        PERFORM falter(b.id, format('%s of %s returned; the limit is %s%%', recent.returned,
            counted(recent.sent::bigint, 'replay', 'replays'), b.max_returns));
    END IF;
END $$;

-- A target that keeps answering "perhaps" would leave every entry of the batch in doubt. Calls are
-- answered one by one. Other sends share the fate of their chunk, as all do in a crash, so only its
-- last one counts.
CREATE FUNCTION judge_doubts(b batch, target integer) RETURNS void LANGUAGE sql AS $$
    SELECT stop_batch(b.id, 'the outcome of 5 sends in a row is unknown: ' || min(problem))
    FROM (SELECT tried.state, tried.problem
          FROM (SELECT id, ids, in_doubt FROM chunk
                WHERE (batch_id, target_id) = (b.id, $2) AND id > b.judged_after ORDER BY id DESC LIMIT 5) c
          JOIN target t ON t.id = $2,
          LATERAL (SELECT u.i, a.state, a.problem
                   FROM unnest(c.ids) WITH ORDINALITY u (id, i), attempt_in(b.id, u.id) a
                   WHERE a.chunk_id = c.id AND a.state <> 'unsent' ORDER BY u.i DESC
                   LIMIT CASE WHEN has_trait(t.transport, 'calls') AND NOT c.in_doubt THEN 5 ELSE 1 END) tried
          ORDER BY c.id DESC, tried.i DESC LIMIT 5) latest
    WHERE state = 'unknown' HAVING count(*) = 5
$$;

-- Only an entry's latest attempt moves it, and not out of a later batch or a person's hold.
CREATE FUNCTION return_entries(b batch, ids bigint[], why text, actor text) RETURNS void
LANGUAGE sql AS $$
    SELECT move(array_agg(id), CASE WHEN capped THEN 'parked' ELSE 'open' END::state, 'return',
        nullif(concat_ws('; ', why, CASE WHEN capped THEN 'replay cap reached' END), ''),
        batch => b.id, automatic => true, actor => coalesce(actor, 'policy:' || b.policy))
    FROM (SELECT e.id, e.replays >= (r.settings ->> 'max_replays')::integer AS capped
          FROM entry e JOIN cause c ON c.id = e.cause_id JOIN route r ON r.id = c.route_id,
          LATERAL (SELECT a.batch_id, a.state FROM attempt a
                   WHERE a.entry_id = e.id AND a.sent_at IS NOT NULL ORDER BY a.n DESC LIMIT 1) latest
          WHERE e.id = ANY (ids) AND latest.batch_id = b.id
            AND (e.state >= 'sent' OR (e.state = 'parked' AND latest.state = 'unknown'))) due
    GROUP BY capped
$$;

-- The batch and the entries are locked. `why` and `actor` are set when an application reported it.
CREATE FUNCTION mark_returned(b batch, ids bigint[], why text DEFAULT NULL, actor text DEFAULT NULL)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    tally record;
BEGIN
    PERFORM mark_sent(b, ids);
    PERFORM forgive(b, ids) WHERE retries_itself(b) AND (in_canary(b) OR b.state >= 'done' AND b.failed_canaries > 0);
    PERFORM return_entries(b, ids, why, actor);
    WITH due AS (
        SELECT entry_id, n, state AS was FROM attempt
        WHERE entry_id = ANY (ids) AND batch_id = b.id AND state <> 'returned' AND NOT retried
    ), marked AS (
        UPDATE attempt a SET state = 'returned', problem = why FROM due d
        WHERE (a.entry_id, a.n) = (d.entry_id, d.n) RETURNING a.entry_id, a.chunk_id, d.was
    ), counted AS (
        UPDATE chunk c SET returned = c.returned + m.returned
        FROM (SELECT chunk_id, count(*) AS returned FROM marked GROUP BY 1) m WHERE c.id = m.chunk_id
    )
    SELECT array_agg(entry_id) AS ids, count(*) FILTER (WHERE was = 'succeeded') AS late,
           max(chunk_id) AS latest_chunk
    INTO tally FROM marked;
    IF tally.ids IS NULL THEN
        RETURN;
    END IF;

    UPDATE batch SET returned = returned + cardinality(tally.ids), resolved = resolved - tally.late
    WHERE id = b.id;
    PERFORM add_flows(ARRAY(SELECT (cause_id, clock(), 'returned', count(*), 0)::flow_step
                            FROM entry WHERE id = ANY (tally.ids) GROUP BY cause_id));
    PERFORM finish_if_sent(b.id);
    PERFORM judge_returns(b, tally.latest_chunk);
END $$;

-- Locks the batches of some attempts and then their entries, and groups the entries by batch.
CREATE FUNCTION lock_attempts(entry_ids bigint[], attempt_ns integer[])
RETURNS TABLE (batch bigint, ids bigint[]) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM batch b WHERE b.id IN (
        SELECT a.batch_id FROM unnest(entry_ids, attempt_ns) u (entry_id, n) JOIN attempt a USING (entry_id, n))
    ORDER BY b.id FOR NO KEY UPDATE;
    PERFORM FROM entry e WHERE e.id = ANY (entry_ids) ORDER BY e.id FOR NO KEY UPDATE;
    RETURN QUERY
    SELECT a.batch_id, array_agg(DISTINCT a.entry_id)
    FROM unnest(entry_ids, attempt_ns) u (entry_id, n) JOIN attempt a USING (entry_id, n)
    WHERE NOT a.retried GROUP BY 1 ORDER BY 1;
END $$;

-- For intake, which then adds the failures.
CREATE FUNCTION record_returns(entry_ids bigint[], attempt_ns integer[]) RETURNS void LANGUAGE sql AS $$
    SELECT mark_returned(lock_batch(batch), ids) FROM lock_attempts(entry_ids, attempt_ns)
    WHERE cardinality(entry_ids) > 0
$$;

-- A return that had lost its marker, and came before its position was recorded, was admitted as a
-- new entry: a stray.
CREATE FUNCTION find_strays(
    c chunk, ids bigint[], lanes bigint[], positions bigint[],
    OUT entry_ids bigint[], OUT stray_ids bigint[]
) LANGUAGE sql STABLE AS $$
    WITH newer AS MATERIALIZED (
        SELECT id, cause_id, source_id, origin_lane, origin_position FROM entry
        WHERE id > c.last_entry AND linked_to IS NULL
          AND origin_position >= end_of(c.ends, origin_lane)
    )
    SELECT array_agg(u.id), array_agg(s.id)
    FROM newer s JOIN unnest(ids, lanes, positions) u (id, lane, position)
        ON (u.lane, u.position) = (s.origin_lane, s.origin_position)
    JOIN cause ON cause.id = s.cause_id JOIN route failed ON failed.id = cause.route_id
    CROSS JOIN attempt_in(c.batch_id, u.id) a
    JOIN target t ON t.id = c.target_id
    WHERE (failed.transport, failed.cluster, failed.topic) = (t.transport, t.cluster, t.name)
      AND is_return(u.id, a.n, failed, s.source_id, NULL, NULL)
$$;

-- A stray that no one has touched becomes a further failure of its entry. One that someone has
-- carries the work on, and the entry is parked so that the two are not both replayed. What was done
-- to the `excused` does not count.
CREATE FUNCTION adopt_strays(b batch, entry_ids bigint[], stray_ids bigint[], excused bigint[] DEFAULT '{}')
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    untouched bigint[] := ARRAY(
        SELECT min(s.id) FROM unnest(entry_ids, stray_ids) u (id, stray) JOIN entry s ON s.id = u.stray
        WHERE s.state = 'open' AND (coalesce(s.story, '{}') = '{}' OR s.id IN (SELECT unnest(excused)))
        GROUP BY u.id);
BEGIN
    PERFORM mark_returned(b, entry_ids);
    WITH pair AS (
        SELECT u.id, e.failures AS earlier, a.n AS attempt_n, s.id AS stray, s.failures,
               s.cause_id, s.last_failed_at, s.effect_unknown
        FROM unnest(entry_ids, stray_ids) u (id, stray) JOIN entry e USING (id)
        JOIN entry s ON s.id = u.stray CROSS JOIN attempt_in(b.id, u.id) a
        WHERE u.stray = ANY (untouched)
    ), adopted AS (
        UPDATE failure f SET entry_id = p.id, n = p.earlier + f.n, attempt_n = p.attempt_n
        FROM pair p WHERE f.entry_id = p.stray
    )
    UPDATE entry e
    SET failures = e.failures + p.failures, cause_id = cause_after_return(e.cause_id, p.cause_id),
        effect_unknown = e.effect_unknown OR p.effect_unknown,
        last_failed_at = greatest(e.last_failed_at, p.last_failed_at)
    FROM pair p WHERE e.id = p.id;
    PERFORM add_flows(ARRAY(SELECT (cause_id, failed_at, 'arrived', -1, 0)::flow_step
                            FROM entry WHERE id = ANY (untouched)));
    DELETE FROM entry WHERE id = ANY (untouched);

    UPDATE entry s SET linked_to = u.id FROM unnest(entry_ids, stray_ids) u (id, stray) WHERE s.id = u.stray;
    PERFORM move_for(b, ARRAY[e.id], 'parked', 'park', format('its replay failed again as entry %s', u.stray))
    FROM unnest(entry_ids, stray_ids) u (id, stray) JOIN entry e USING (id)
    WHERE u.stray <> ALL (untouched) AND e.state = 'open';
END $$;
