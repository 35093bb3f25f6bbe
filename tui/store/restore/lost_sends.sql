-- Settling a review: recording the replays that the database had forgotten, and parking the entries
-- of which that cannot be known.

-- As marker_bare_value() in C: without the headers that Spring Cloud Stream embeds.
CREATE FUNCTION bare_value(value bytea) RETURNS bytea LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
    at bigint := 2;
BEGIN
    IF length(value) < 2 OR substr(value, 1, 1) <> decode('ff', 'hex') THEN
        RETURN value;
    END IF;
    FOR i IN 1 .. get_byte(value, 1) LOOP
        IF at >= length(value) THEN
            RETURN value;
        END IF;
        at := at + 1 + get_byte(value, at::integer);
        at := at + 4 + ('x' || lpad(encode(substr(value, at::integer + 1, 4), 'hex'), 16, '0'))::bit(64)::bigint;
    END LOOP;
    RETURN CASE WHEN at > length(value) THEN value ELSE substr(value, at::integer + 1) END;
END $$;

-- Its twin in C is in restores.c.
CREATE FUNCTION content_digest(key bytea, value bytea) RETURNS bytea LANGUAGE sql IMMUTABLE AS $$
    SELECT sha256(sha256(coalesce(key, '')) || coalesce(ward.bare_value(value), ''))
$$;

-- The backlog that could have gone to a target. A letter that is newer than the review could not.
CREATE FUNCTION bound_for(i incarnation, r review) RETURNS SETOF entry LANGUAGE sql STABLE AS $$
    SELECT e.* FROM entry e
    WHERE e.state < 'resolved' AND e.state <= 'queued'
      AND (e.id <= r.last_entry OR e.failed_at <= i.noticed_at)
      AND (e.cause_id IN (
               SELECT c.id FROM route o JOIN cause c ON c.route_id = o.id, target_of(o, NULL) way, target t
               WHERE t.id = r.target_id AND (t.transport, t.cluster, t.name) = (way.transport, way.cluster, way.name))
           OR e.state = 'queued' AND (e.batch_id, e.cause_id) IN (
               SELECT w.batch_id, c.id FROM batch_route w JOIN cause c USING (route_id)
               WHERE w.target_id = r.target_id))
$$;

-- The letters that may have been admitted before, under other ids. A forgotten `--to`, or forgotten
-- rules, could have sent them to any target.
CREATE FUNCTION admitted_again(i incarnation, r review) RETURNS SETOF entry LANGUAGE sql STABLE AS $$
    SELECT e.* FROM entry e WHERE e.state < 'resolved' AND e.id > r.last_entry AND e.failed_at <= i.noticed_at
$$;

-- Takes those of some locked entries that are queued out of their batches.
CREATE FUNCTION release_queued(ids bigint[], why text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    holder record;
BEGIN
    FOR holder IN SELECT batch_id, array_agg(id) AS ids FROM entry
                  WHERE id = ANY ((SELECT entries_in(ids, '{queued}'))::bigint[]) GROUP BY 1 LOOP
        PERFORM move_for(lock_batch(holder.batch_id), holder.ids, NULL, 'release', why);
        UPDATE batch SET released = released + cardinality(holder.ids) WHERE id = holder.batch_id;
    END LOOP;
END $$;

-- A batch, already ended, for entries that were sent by one that is forgotten.
CREATE FUNCTION add_lost_batch(ids bigint[], t target, why text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    made bigint;
    request bigint;
BEGIN
    PERFORM release_queued(ids, why);
    INSERT INTO batch (kind, state, requester, why, requested_at, started_at, ended_at, entries, cause_ids)
    VALUES ('replay', 'done', 'ward:restore', why, clock(), clock(), clock(), cardinality(ids),
            ARRAY(SELECT DISTINCT cause_id FROM entry WHERE id = ANY (ids)))
    RETURNING id INTO made;
    INSERT INTO batch_target (batch_id, target_id, entries, taken)
    VALUES (made, t.id, cardinality(ids), cardinality(ids));
    INSERT INTO batch_route (batch_id, route_id, target_id, reader, source_ids)
    SELECT made, o.id, t.id, (SELECT reader FROM target_of(o, t.name) WHERE t.cluster <> ''), g.source_ids
    FROM (SELECT c.route_id, array_agg(DISTINCT e.source_id) AS source_ids
          FROM entry e JOIN cause c ON c.id = e.cause_id WHERE e.id = ANY (ids) GROUP BY 1) g
    JOIN route o ON o.id = g.route_id;
    request := move(ids, 'queued', 'replay', why, batch => made, automatic => true);
    UPDATE batch SET request_id = request WHERE id = made;
    PERFORM count_causes(made, ids);
    RETURN made;
END $$;

-- Writes the intents that were forgotten, one for each locked entry: in the batch that has it queued
-- for this target, or else in a new one.
CREATE FUNCTION intend_again(r review, entry_ids bigint[], ns integer[], why text)
RETURNS TABLE (batch bigint, chunk bigint, ids bigint[]) LANGUAGE plpgsql AS $$
BEGIN
    FOR batch, ids IN
        SELECT w.batch_id, array_agg(e.id) FROM unnest(entry_ids, ns) u (id, n) JOIN entry e USING (id)
        JOIN cause c ON c.id = e.cause_id
        LEFT JOIN batch_route w ON (w.batch_id, w.route_id, w.target_id) = (e.batch_id, c.route_id, r.target_id)
            AND e.state = 'queued' AND NOT EXISTS (SELECT FROM attempt_in(e.batch_id, e.id) a WHERE a.n <> u.n)
        GROUP BY 1
    LOOP
        IF batch IS NULL THEN
            SELECT add_lost_batch(intend_again.ids, t, why) INTO batch FROM target t WHERE t.id = r.target_id;
        END IF;
        INSERT INTO chunk (batch_id, target_id, at, ids, last_entry, open, lease_until)
        VALUES (batch, r.target_id, clock(), ids, r.last_entry, false, clock()) RETURNING id INTO chunk;
        INSERT INTO attempt (entry_id, n, batch_id, chunk_id, intended_at, route_id, target_id, state)
        SELECT e.id, u.n, batch, chunk, r.since, c.route_id, r.target_id, 'intended'
        FROM unnest(entry_ids, ns) u (id, n) JOIN unnest(ids) mine (id) USING (id)
        JOIN entry e USING (id) JOIN cause c ON c.id = e.cause_id
        ON CONFLICT (entry_id, n) DO UPDATE SET state = 'intended', chunk_id = excluded.chunk_id;
        RETURN NEXT;
    END LOOP;
END $$;

-- The returns of forgotten replays, which intake could only admit as new entries.
CREATE FUNCTION lost_returns(r review) RETURNS TABLE (marker_entry bigint, marker_attempt integer, stray bigint)
LANGUAGE sql STABLE AS $$
    SELECT l.marker_entry, l.marker_attempt, e.id
    FROM entry e JOIN cause c ON c.id = e.cause_id JOIN route o ON o.id = c.route_id
    JOIN target t ON (t.transport, t.cluster, t.name) = (o.transport, o.cluster, o.topic)
    JOIN lost_send l ON (l.target_id, l.lane, l.position) = (t.id, e.origin_lane, e.origin_position)
    WHERE t.id = r.target_id AND e.id > r.last_entry AND NOT l.settled
$$;

-- Which entry each lost send was. An id up to last_entry means what it meant. A later one may have
-- been given out again, so the content must agree too, or else be that of one entry alone.
CREATE FUNCTION match_lost_sends(i incarnation, r review) RETURNS void LANGUAGE sql AS $$
    UPDATE lost_send l SET entry_id = marker_entry, n = marker_attempt
    WHERE l.target_id = r.target_id AND NOT l.settled AND (
        l.marker_entry <= r.last_entry
        OR EXISTS (SELECT FROM attempt a WHERE (a.entry_id, a.n) = (l.marker_entry, l.marker_attempt)));

    WITH sent AS MATERIALIZED (
        SELECT DISTINCT marker_entry, content FROM lost_send
        WHERE target_id = r.target_id AND NOT settled AND entry_id IS NULL
    ), waiting AS MATERIALIZED (
        SELECT e.id, content_digest(f.key_bytes, f.value) AS content
        FROM (SELECT id, payload_n FROM admitted_again(i, r)
              UNION SELECT id, payload_n FROM bound_for(i, r) WHERE id > r.last_entry) e
        JOIN failure f ON (f.entry_id, f.n) = (e.id, e.payload_n)
        LEFT JOIN (SELECT stray FROM review x, lost_returns(x)) back ON back.stray = e.id
        WHERE back.stray IS NULL AND EXISTS (SELECT FROM sent)
    ), same AS MATERIALIZED (
        SELECT w.id, w.content FROM waiting w JOIN sent s ON (s.marker_entry, s.content) = (w.id, w.content)
    ), pair AS (
        SELECT id AS marker_entry, content, id FROM same
        UNION ALL
        SELECT min(s.marker_entry), content, min(w.id)
        FROM (SELECT * FROM sent EXCEPT SELECT * FROM same) s
        JOIN (SELECT * FROM waiting EXCEPT SELECT * FROM same) w USING (content)
        GROUP BY content HAVING count(*) = 1
    ), numbered AS (
        -- Under another id, the marker's own number could be that of another work's marker.
        SELECT l.marker_entry, l.marker_attempt, p.id,
               CASE WHEN p.id = l.marker_entry THEN l.marker_attempt
                    ELSE greatest(i.first_attempt - 1, (SELECT max(a.n) FROM attempt a WHERE a.entry_id = p.id))
                         + row_number() OVER (PARTITION BY p.id ORDER BY l.marker_attempt)
               END AS n
        FROM pair p JOIN lost_send l USING (marker_entry, content)
        WHERE l.target_id = r.target_id AND NOT l.settled AND l.entry_id IS NULL
    )
    UPDATE lost_send l SET entry_id = m.id, n = m.n FROM numbered m
    WHERE (l.marker_entry, l.marker_attempt) = (m.marker_entry, m.marker_attempt);
$$;

-- A stray that was only put in a batch, which the review held back, is still the return of its entry.
CREATE FUNCTION adopt_lost_returns(b batch, ids bigint[], strays bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    unsent bigint[] := ARRAY(
        SELECT s.id FROM entry s
        WHERE s.id = ANY (strays) AND NOT EXISTS (SELECT FROM attempt a WHERE a.entry_id = s.id));
BEGIN
    PERFORM release_queued(unsent, 'it is the return of a replay from before a restore');
    PERFORM adopt_strays(b, ids, strays, ARRAY(
        SELECT s.id FROM entry s WHERE s.id = ANY (unsent) AND NOT s.withheld
          AND NOT EXISTS (SELECT FROM audit a WHERE a.id = ANY (s.story) AND a.batch_id IS NULL)));
END $$;

-- Each entry's first lost send, then its return, then its second, and so on. Returns how many.
CREATE FUNCTION record_lost_sends(r review) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    due lost_send[];
    part record;
    recorded bigint := 0;
BEGIN
    LOOP
        due := ARRAY(SELECT DISTINCT ON (entry_id) l FROM lost_send l
                     WHERE target_id = r.target_id AND NOT settled AND entry_id IS NOT NULL ORDER BY entry_id, n);
        EXIT WHEN due = '{}';
        PERFORM intend_again(r, u.ids, u.ns, 'found in its target after a restore') FROM (
            SELECT array_agg(e.id), array_agg(d.n) FROM unnest(due) d JOIN entry e ON e.id = d.entry_id
            WHERE e.state <= 'queued' AND NOT EXISTS (SELECT FROM attempt a WHERE (a.entry_id, a.n) = (e.id, d.n))
        ) u (ids, ns);
        FOR part IN
            SELECT a.batch_id, array_agg(d.entry_id) AS ids, array_agg(d.lane::bigint) AS lanes,
                   array_agg(d.position) AS positions
            FROM unnest(due) d JOIN attempt a USING (entry_id, n) GROUP BY 1 ORDER BY 1
        LOOP
            PERFORM mark_sent(lock_batch(part.batch_id), part.ids, part.lanes, part.positions);
            recorded := recorded + cardinality(part.ids);
        END LOOP;
        PERFORM adopt_lost_returns(lock_batch(batch_id), ids, strays) FROM (
            SELECT a.batch_id, array_agg(d.entry_id) AS ids, array_agg(back.stray) AS strays
            FROM unnest(due) d JOIN attempt a USING (entry_id, n)
            JOIN lost_returns(r) back USING (marker_entry, marker_attempt)
            JOIN entry s ON s.id = back.stray JOIN cause c ON c.id = s.cause_id
            JOIN route failed ON failed.id = c.route_id
            WHERE is_return(a.entry_id, a.n, failed, s.source_id, NULL, NULL) GROUP BY 1) returned;
        UPDATE lost_send l SET settled = true FROM unnest(due) d
        WHERE (l.marker_entry, l.marker_attempt) = (d.marker_entry, d.marker_attempt);
    END LOOP;
    RETURN recorded;
END $$;

-- Parks them as any send in doubt is, under the number that the forgotten attempt would have had
-- where that names no other work. A route on which a repeat is harmless, or is verified first, goes
-- on; so does an open chunk, which has a search of its own. Returns how many.
CREATE FUNCTION park_doubtful(i incarnation, r review, doubtful bigint[], why text) RETURNS bigint
LANGUAGE sql AS $$
    WITH due AS (
        SELECT array_agg(e.id) AS ids,
               array_agg(CASE WHEN latest.state = 'unsent' AND e.state = 'queued' AND latest.batch_id = e.batch_id
                              THEN latest.n
                              ELSE greatest(coalesce(latest.n, 0) + 1,
                                            CASE WHEN e.id > i.reused_after THEN i.first_attempt END) END) AS ns
        FROM unnest(doubtful) u (id) JOIN entry e USING (id) JOIN cause c ON c.id = e.cause_id
        JOIN route o ON o.id = c.route_id JOIN target t ON t.id = r.target_id
        LEFT JOIN LATERAL (SELECT * FROM attempt WHERE entry_id = e.id ORDER BY n DESC LIMIT 1) latest ON true
        WHERE o.settings ->> 'verify_hook' IS NULL
          AND ((o.settings ->> 'idempotent')::boolean AND (NOT has_trait(t.transport, 'calls') OR e.id <= i.reused_after)
               OR latest.state = 'intended' OR latest.state = 'unknown' AND e.state = 'parked') IS NOT TRUE
    ), parked AS MATERIALIZED (
        SELECT cardinality(made.ids) AS entries, mark_unsent(lock_batch(made.batch), made.chunk, made.ids, 'unknown', why)
        FROM due, intend_again(r, due.ids, due.ns, 'in doubt after a restore') made
    )
    SELECT coalesce(sum(entries), 0)::bigint FROM parked
$$;

-- Returns what it did, or NULL when the database is not thought to have lost anything.
CREATE FUNCTION settle_review(i incarnation, r review) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    name text := (SELECT t.name FROM target t WHERE t.id = r.target_id);
    live bigint[] := ARRAY(SELECT b.id FROM batch b WHERE b.state < 'done' ORDER BY b.id FOR NO KEY UPDATE);
    contents bytea[];
    strays bigint[];
    markers bigint;
    unmatched bigint;
    recorded bigint;
    parked bigint := 0;
    outcome text;
BEGIN
    UPDATE review SET settled = true WHERE target_id = r.target_id;
    IF i.loss = 'possible' THEN
        -- All that it found are sends in doubt, which their own chunks will look for.
        DELETE FROM lost_send WHERE target_id = r.target_id AND NOT settled;
        RETURN NULL;
    END IF;
    -- An open chunk may have gone on to windows that the database has forgotten.
    UPDATE chunk SET cleared = NULL WHERE open AND target_id = r.target_id;
    PERFORM FROM entry WHERE id IN (
        SELECT id FROM bound_for(i, r)
        UNION SELECT marker_entry FROM lost_send WHERE target_id = r.target_id AND NOT settled
        UNION SELECT id FROM admitted_again(i, r)
              WHERE EXISTS (SELECT FROM lost_send WHERE target_id = r.target_id AND NOT settled))
    ORDER BY id FOR NO KEY UPDATE;

    PERFORM match_lost_sends(i, r);
    SELECT array_agg(content), count(*), count(*) FILTER (WHERE entry_id IS NULL) INTO contents, markers, unmatched
    FROM lost_send WHERE target_id = r.target_id AND NOT settled;
    strays := ARRAY(SELECT stray FROM lost_returns(r));
    recorded := record_lost_sends(r);
    IF r.blind IS NOT NULL THEN
        parked := park_doubtful(i, r, ARRAY(SELECT id FROM bound_for(i, r)),
            format('it may have gone to %s before a restore, and %s', name, r.blind));
    END IF;
    -- A replay that fits no entry may have been an edit of any, save one that another target's review
    -- has yet to judge. A return that names no origin is known only by its content, and one that
    -- stayed an entry of its own may have been replayed since as its first.
    parked := parked + park_doubtful(i, r, ARRAY(
        SELECT e.id FROM admitted_again(i, r) e JOIN failure f ON (f.entry_id, f.n) = (e.id, e.payload_n),
             content_digest(f.key_bytes, f.value) digest
        WHERE markers > 0 AND e.state <= 'queued' AND e.replays = 0 AND (
            unmatched > 0 AND digest NOT IN (SELECT content FROM lost_send WHERE target_id <> r.target_id AND NOT settled)
            OR e.origin_position IS NULL AND digest IN (SELECT unnest(contents))
            OR e.id IN (SELECT unnest(strays))
               AND coalesce((SELECT o.state >= 'sent' FROM entry o WHERE o.id = e.linked_to), recorded < markers))),
        format('%s holds a replay from before a restore that may be of this entry', name));
    UPDATE lost_send SET settled = true WHERE target_id = r.target_id AND NOT settled;

    PERFORM end_batch(b, 'done', NULL) FROM batch b
    WHERE b.id = ANY (live) AND b.state < 'done' AND b.sent + b.parked + b.released >= b.entries;
    PERFORM stop_batch(b.id, 'the database was restored, and would not know if this batch was cancelled since')
    FROM batch b JOIN batch_target q ON q.batch_id = b.id
    WHERE b.id = ANY (live) AND q.target_id = r.target_id AND b.policy IS NULL AND i.loss = 'certain'
      AND b.requested_at < i.noticed_at;
    outcome := format('%s: %s found and recorded as sent, %s parked', name,
                      counted(recorded, 'replay', 'replays'), counted(parked))
        || concat(', ' || nullif(unmatched, 0) || ' more found and matched to no entry',
                  ', ' || nullif(markers - unmatched - recorded, 0) || ' more found of entries already sent or closed',
                  ' (' || r.blind || ')');
    PERFORM write_audit('reconcile', outcome,
        jsonb_build_object('found', recorded, 'parked', parked, 'unmatched', unmatched), automatic => true);
    RETURN outcome;
END $$;

-- A marker from before a restore, whose letter has another id since, stands for that entry's attempt.
CREATE FUNCTION follow_lost_marker() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    SELECT coalesce(max(l.entry_id), NEW.entry_id), coalesce(max(l.n), NEW.n) INTO NEW.entry_id, NEW.n
    FROM lost_send l WHERE (l.marker_entry, l.marker_attempt) = (NEW.entry_id, NEW.n);
    RETURN NEW;
END $$;

CREATE TRIGGER follow_lost_marker BEFORE INSERT ON report
    FOR EACH ROW EXECUTE FUNCTION follow_lost_marker();

-- The same for the staged letters.
CREATE FUNCTION follow_lost_markers() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT reused_after FROM incarnation) IS NOT NULL THEN
        UPDATE pg_temp.letter l SET marker_entry = s.entry_id, marker_attempt = s.n FROM lost_send s
        WHERE (s.marker_entry, s.marker_attempt) = (l.marker_entry, l.marker_attempt)
          AND s.entry_id <> s.marker_entry;
    END IF;
END $$;
