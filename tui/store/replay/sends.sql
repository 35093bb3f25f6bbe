-- Recording what became of a chunk, as its sender saw it or as a search found it.

-- Any word that attempts reached their target, however late and from whomever: a delivery report, a
-- search, a return or a confirmation. The last two know no position. The batch is locked.
CREATE FUNCTION mark_sent(b batch, ids bigint[], lanes bigint[] DEFAULT NULL, positions bigint[] DEFAULT NULL)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    moment timestamptz := clock();
    unread_routes integer[] := ARRAY(
        SELECT route_id FROM batch_route WHERE batch_id = b.id AND reader IS NULL);
    tally record;
BEGIN
    WITH seen AS (
        SELECT DISTINCT ON (u.id) u.*, a.n, a.state AS was, a.sent_at IS NULL AS is_news,
               a.route_id = ANY (unread_routes) AS unread
        FROM unnest(ids, lanes, positions) u (id, lane, position)
        CROSS JOIN attempt_in(b.id, u.id) a
        WHERE a.sent_at IS NULL OR (a.position IS NULL AND u.position IS NOT NULL)
        ORDER BY u.id, u.position
    ), marked AS (
        UPDATE attempt a
        SET lane = s.lane, position = s.position, sent_at = coalesce(a.sent_at, moment),
            state = CASE WHEN s.is_news THEN 'sent' ELSE a.state END,
            problem = CASE WHEN NOT s.is_news THEN a.problem END,
            consumed_at = coalesce(a.consumed_at, CASE WHEN s.unread THEN moment END)
        FROM seen s WHERE (a.entry_id, a.n) = (s.id, s.n)
        RETURNING a.entry_id, a.chunk_id, a.route_id, s.was, s.is_news
    ), counted AS (
        UPDATE chunk c SET sent = c.sent + m.sent
        FROM (SELECT chunk_id, count(*) AS sent FROM marked WHERE is_news GROUP BY 1) m
        WHERE c.id = m.chunk_id
    ), watched AS (
        UPDATE batch_route SET watched = true
        WHERE batch_id = b.id AND NOT watched AND route_id IN (SELECT route_id FROM marked WHERE is_news)
    )
    SELECT count(*) AS placed, array_agg(entry_id) FILTER (WHERE is_news) AS news,
           count(*) FILTER (WHERE is_news AND was IN ('refused', 'unknown')) AS parked,
           count(*) FILTER (WHERE was = 'unsent' AND b.state >= 'done') AS released
    INTO tally FROM marked;

    IF tally.news IS NOT NULL THEN
        UPDATE batch SET sent = sent + cardinality(tally.news), parked = parked - tally.parked,
                         released = released - tally.released
        WHERE id = b.id;
        PERFORM move_for(b, lock_members(b.id, tally.news, '{open,held,parked,queued}'), 'sent', 'send');
    END IF;
    IF tally.placed < cardinality(positions) THEN
        PERFORM report_duplicates(b, ids, lanes, positions);
    END IF;
END $$;

CREATE FUNCTION report_duplicates(b batch, ids bigint[], lanes bigint[], positions bigint[], chunk bigint DEFAULT NULL)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    doubled bigint[];
BEGIN
    WITH added AS (
        INSERT INTO duplicate
        SELECT a.entry_id, a.n, u.lane, u.position, clock()
        FROM unnest(ids, lanes, positions) u (id, lane, position)
        CROSS JOIN attempt_of(b.id, chunk, u.id) a
        WHERE (a.lane, a.position) <> (u.lane, u.position)
        ON CONFLICT DO NOTHING RETURNING entry_id
    )
    SELECT array_agg(entry_id) INTO doubled FROM added;
    IF doubled IS NOT NULL THEN
        UPDATE batch SET duplicates = duplicates + cardinality(doubled) WHERE id = b.id;
        PERFORM mention(ARRAY(SELECT DISTINCT unnest(doubled)), 'duplicate',
            'the target holds this replay twice',
            batch => b.id, automatic => true, remark => true);
    END IF;
END $$;

-- Ends the attempts that a chunk still intends as refused, unknown or unsent.
CREATE FUNCTION mark_unsent(b batch, chunk bigint, ids bigint[], ending attempt_state, why text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    ended bigint[];
BEGIN
    WITH marked AS (
        UPDATE attempt SET state = ending, problem = why
        WHERE entry_id = ANY (ids) AND chunk_id = chunk AND state = 'intended' RETURNING entry_id
    )
    SELECT coalesce(array_agg(entry_id), '{}') INTO ended FROM marked;
    IF ending <> 'unsent' THEN
        UPDATE batch SET parked = parked + cardinality(ended) WHERE id = b.id;
        PERFORM move_for(b, ended, 'parked', 'park',
            CASE ending WHEN 'refused' THEN 'send refused: ' ELSE 'outcome unknown: ' END || why);
    ELSIF b.state >= 'done' THEN
        UPDATE batch SET released = released + cardinality(ended) WHERE id = b.id;
        PERFORM move_for(b, ended, NULL, 'release', format('batch %s was %s', b.id, b.state));
    END IF;
END $$;

-- A chunk stays open, and holds up its queue, while any of its attempts is in doubt. It is searched
-- later if it may have been doubled: by a late sender, or by a retry that crossed a refusal, after
-- which a Kafka producer starts a new epoch and the broker no longer knows a repeat.
CREATE FUNCTION close_chunk(c chunk, searched boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    doubted boolean;
    mixed boolean;
    unsent bigint[];
BEGIN
    SELECT coalesce(bool_or(a.state = 'intended'), false),
           bool_or(a.state = 'refused') AND bool_or(a.sent_at IS NOT NULL),
           array_agg(u.id ORDER BY u.i) FILTER (WHERE a.state = 'unsent')
    INTO doubted, mixed, unsent
    FROM unnest(c.ids) WITH ORDINALITY u (id, i), attempt_in(c.batch_id, u.id) a
    WHERE a.chunk_id = c.id AND (SELECT sent FROM chunk WHERE id = c.id) < cardinality(c.ids);

    UPDATE chunk
    SET open = doubted, in_doubt = in_doubt OR doubted,
        lease_until = greatest(clock(), CASE WHEN doubted AND searched THEN lease_until END),
        look_again_at = CASE WHEN NOT doubted AND (searched OR mixed) AND ends IS NOT NULL
                             THEN clock() + interval '1 minute' END
    WHERE id = c.id;
    UPDATE batch_target SET again = unsent || again
    WHERE (batch_id, target_id) = (c.batch_id, c.target_id) AND NOT doubted AND unsent IS NOT NULL
      AND c.doubted_lanes IS NULL;
    -- Its queue has gone on, and has set aside later entries for the same lanes.
    UPDATE batch_target SET aside = unsent || aside, aside_lanes = lanes_with(aside_lanes, c.doubted_lanes)
    WHERE (batch_id, target_id) = (c.batch_id, c.target_id) AND NOT doubted AND unsent IS NOT NULL
      AND c.doubted_lanes IS NOT NULL;
END $$;

-- The arrays are parallel, and an entry may be in them more than once. Whatever is known to have
-- been delivered is recorded even if the chunk was taken over meanwhile.
CREATE FUNCTION record_chunk(
    chunk_id bigint, searched boolean, ids bigint[], deliveries text[], lanes bigint[],
    positions bigint[], problems text[]
) RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    c chunk;
    b batch;
    arrived record;
    strays record;
BEGIN
    PERFORM require_role('worker');
    PERFORM pg_advisory_xact_lock(chunk_lock_class(), (chunk_id % 2147483647)::integer);
    b := lock_batch((SELECT batch_id FROM chunk WHERE id = chunk_id));
    SELECT * INTO c FROM chunk WHERE id = chunk_id;

    SELECT array_agg(u.id) AS ids, array_agg(u.lane) AS lanes, array_agg(u.position) AS positions,
           array_agg(u.id) FILTER (WHERE u.delivery = 'confirmed') AS confirmed
    INTO arrived FROM unnest(ids, deliveries, lanes, positions) u (id, delivery, lane, position)
    WHERE u.delivery IN ('delivered', 'confirmed')
      AND (b.retried = 0 OR NOT EXISTS (SELECT FROM attempt_of(b.id, c.id, u.id) a WHERE a.retried));
    -- Late word of an attempt that failed says nothing of its entry's next.
    PERFORM report_duplicates(b, ids, lanes, positions, c.id) WHERE b.retried > 0 AND NOT c.open;
    SELECT * INTO strays FROM find_strays(c, arrived.ids, arrived.lanes, arrived.positions)
    WHERE array_remove(arrived.positions, NULL) <> '{}' AND (SELECT max(id) FROM entry) > c.last_entry;

    -- When a chunk simply arrived, mark_sent() takes the same locks.
    IF searched OR NOT c.open OR c.sent > 0 OR strays.stray_ids IS NOT NULL
       OR cardinality(arrived.ids) IS DISTINCT FROM cardinality(c.ids) THEN
        PERFORM FROM entry WHERE id = ANY (c.ids || strays.stray_ids) ORDER BY id FOR NO KEY UPDATE;
    END IF;
    PERFORM mark_sent(b, arrived.ids, arrived.lanes, arrived.positions);
    PERFORM mark_succeeded(b, arrived.confirmed, 'confirmed') WHERE arrived.confirmed IS NOT NULL;
    PERFORM adopt_strays(b, strays.entry_ids, strays.stray_ids) WHERE strays.entry_ids IS NOT NULL;
    PERFORM mark_unsent(b, c.id, array_agg(u.id),
        CASE u.delivery WHEN 'later' THEN 'unsent' ELSE u.delivery END::attempt_state, nullif(u.problem, ''))
    FROM unnest(ids, deliveries, problems) u (id, delivery, problem)
    WHERE u.delivery IN ('refused', 'unknown', 'later') GROUP BY u.delivery, u.problem;

    IF c.open THEN
        PERFORM close_chunk(c, searched);
    ELSIF searched THEN
        UPDATE chunk SET look_again_at = NULL WHERE id = c.id AND look_again_at <= clock() + send_timeout();
    END IF;
    PERFORM finish_if_sent(b.id);
    PERFORM judge_returns(b, c.id) WHERE c.open AND c.returned > 0;
    PERFORM judge_doubts(b, c.target_id) WHERE 'unknown' = ANY (deliveries);
END $$;
