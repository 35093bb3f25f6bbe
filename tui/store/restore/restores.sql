-- Noticing a restore. Every way back in time changes one of the database's signs, and so does a
-- restart. Any change starts a review: the broker is asked what happened since `whole_at`, and
-- nothing goes to a target until it has answered. The incarnation is locked before any batch.

-- pg_upgrade keeps the tables' oids, and gives them another server and timeline.
CREATE FUNCTION database_signs() RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN jsonb_build_object(
        'tables', ARRAY['ward.hospital', 'ward.entry', 'ward.chunk']::regclass[]::oid[],
        'major', current_setting('server_version_num')::integer / 10000,
        'server', ARRAY[(pg_control_system()).system_identifier::text,
                        (SELECT oid::text FROM pg_database WHERE datname = current_database())],
        'timeline', CASE WHEN NOT pg_is_in_recovery() THEN left(pg_walfile_name(pg_current_wal_lsn()), 8) END,
        'run', ARRAY[extract(epoch FROM pg_postmaster_start_time()), pg_relation_filenode('ward.hospital')::bigint]);
END $$;

-- A new hospital has nothing to review. One from before the signs were kept is taken as restarted.
UPDATE incarnation SET signs = database_signs() WHERE NOT EXISTS (SELECT FROM member);

-- NULL for a restart, an upgrade, or files that were copied back, which all look alike.
CREATE FUNCTION sign_of_loss(was jsonb, now jsonb) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN was -> 'tables' <> now -> 'tables' THEN 'the database was loaded from a dump'
                WHEN was -> 'major' <> now -> 'major' THEN NULL
                WHEN was -> 'server' <> now -> 'server' THEN 'the database is a copy'
                WHEN was -> 'timeline' <> now -> 'timeline'
                THEN 'the database was recovered from a backup, or a standby was promoted' END
$$;

CREATE FUNCTION may_send(target integer) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT i.signs IS NOT DISTINCT FROM database_signs()
               AND coalesce((SELECT r.settled FROM review r WHERE r.target_id = target), NOT i.reviewing)
            FROM incarnation i);
END $$;

-- A policy leaves entries alone while it is not known which of them were sent.
CREATE FUNCTION is_memory_doubted() RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT signs IS DISTINCT FROM database_signs() OR reviewing AND loss > 'possible' FROM incarnation
$$;

-- A review that is not settled keeps its own earlier start.
CREATE FUNCTION begin_review() RETURNS void LANGUAGE sql AS $$
    UPDATE incarnation
    SET loss = CASE WHEN reviewing OR EXISTS (SELECT FROM review WHERE NOT settled) THEN loss ELSE 'possible' END,
        reviewing = true, noticed_at = clock(), search_at = greatest(search_at, clock()), compared = '{}';
    DELETE FROM review_lane;
    DELETE FROM review WHERE settled;
    UPDATE review SET searched = false, blind = NULL;
$$;

-- Attempts go on from the seconds since 2026. No entry is sent once a second, so that is above
-- every number that was given out and forgotten, even after an earlier restore of the same backup.
CREATE FUNCTION suspect_loss(level loss, why text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE incarnation
    SET reused_after = least(reused_after, last_entry),
        first_attempt = greatest(first_attempt + 1, extract(epoch FROM clock() - '2026-01-01Z'::timestamptz));
    UPDATE incarnation i SET loss = level, why = suspect_loss.why, reviewing = true WHERE i.loss < level;
    IF FOUND THEN
        UPDATE review SET settled = false;
        PERFORM write_audit('restore', why, jsonb_build_object('loss', level), automatic => true);
        INSERT INTO source_notice (source_id, at, kind, detail)
        SELECT s.id, clock(), 'gap', 'the database may have gone back in time, and letters that it forgot '
                                     'are no longer on the broker'
        FROM source s WHERE has_trait(s.transport, 'only-copy');
    END IF;
END $$;

-- Whether a review is under way. A private hospital's server restarts with every use.
CREATE FUNCTION notice_signs() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    seen jsonb := database_signs();
    was jsonb;
    sign text;
BEGIN
    SELECT signs INTO was FROM incarnation WHERE signs IS DISTINCT FROM seen FOR UPDATE;
    IF FOUND THEN
        sign := sign_of_loss(was, seen);
        UPDATE incarnation
        SET signs = seen, search_at = CASE WHEN sign IS NOT NULL AND was -> 'tables' = seen -> 'tables'
                                           THEN clock() + chunk_lease() + send_timeout() ELSE search_at END;
        PERFORM begin_review() FROM hospital WHERE sign IS NOT NULL OR NOT is_private;
        PERFORM suspect_loss('likely', sign) WHERE sign IS NOT NULL;
    END IF;
    RETURN (SELECT reviewing FROM incarnation);
END $$;

-- An admin's word, where the signs mislead. It does not outweigh what the broker shows.
CREATE FUNCTION declare_database(restored boolean, why text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM require_role('admin');
    PERFORM require_text('why', why);
    PERFORM FROM incarnation FOR UPDATE;
    IF NOT notice_signs() AND NOT restored THEN
        PERFORM refuse('no move of the database waits for a review',
            'this is for the time between a move and the start of the workers');
    ELSIF restored THEN
        PERFORM begin_review();
        PERFORM suspect_loss('certain', format('%s says that the database was restored', session_user));
    ELSIF (SELECT loss FROM incarnation) = 'certain' THEN
        PERFORM refuse('the database has forgotten something: ' || (SELECT i.why FROM incarnation i),
            'let the workers finish their review; if it waits for a cluster that is gone, run: ward cluster retire NAME');
    ELSE
        UPDATE incarnation SET loss = 'possible', search_at = clock();
    END IF;
    PERFORM write_audit(CASE WHEN restored THEN 'database-restored' ELSE 'database-moved' END, why);
END $$;

-- Intake asks before it commits any offset, which would wipe out the evidence.
CREATE FUNCTION wants_comparison(cluster text) RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM require_role('worker');
    IF NOT notice_signs() THEN
        RETURN EXISTS (SELECT FROM cluster c WHERE c.name = $1 AND c.unreviewed_since IS NOT NULL);
    END IF;
    RETURN (SELECT $1 <> ALL (compared) FROM incarnation);
END $$;

-- A cluster that a review went on without is back. If it was read after the backup, its letters may
-- have been replayed, so the review is done again from that time.
CREATE FUNCTION review_again(c cluster) RETURNS void LANGUAGE sql AS $$
    UPDATE incarnation
    SET whole_at = least(whole_at, c.unreviewed_since), last_entry = least(last_entry, c.unreviewed_after);
    SELECT begin_review();
    DELETE FROM review WHERE since > c.unreviewed_since;
    UPDATE lost_send SET settled = false WHERE entry_id IS NULL;
$$;

-- An offset is committed only after its cursor has moved, so the group is never ahead by itself.
CREATE FUNCTION compare_group(cluster text, names text[], lanes bigint[], committed bigint[], ends bigint[])
RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    ahead text;
BEGIN
    PERFORM require_role('worker');
    PERFORM FROM incarnation FOR UPDATE;
    SELECT min(s.name) INTO ahead
    FROM unnest(names, lanes, committed) u (name, lane, position)
    JOIN source s ON (s.cluster, s.name) = (compare_group.cluster, u.name)
    JOIN source_cursor c ON (c.source_id, c.lane) = (s.id, u.lane) WHERE u.position > c.position;
    PERFORM review_again(c) FROM cluster c WHERE c.name = $1 AND c.unreviewed_since IS NOT NULL AND ahead IS NOT NULL;
    UPDATE cluster c SET unreviewed_since = NULL, unreviewed_after = NULL
    WHERE c.name = $1 AND c.unreviewed_since IS NOT NULL;
    UPDATE incarnation SET compared = compared || cluster WHERE reviewing AND cluster <> ALL (compared);
    IF NOT FOUND THEN
        RETURN;
    END IF;
    INSERT INTO review_lane SELECT cluster, u.* FROM unnest(names, lanes, ends) u;
    PERFORM suspect_loss('certain', format('ward has read more of %s than the database remembers', ahead))
    WHERE ahead IS NOT NULL;
END $$;

-- Whether a review needs a worker for a cluster: it has a backlog, or something was planned to go there.
CREATE FUNCTION is_at_stake(transport text, cluster text) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT NOT EXISTS (SELECT FROM cluster c WHERE (c.transport, c.name) = ($1, $2) AND is_retired(c))
       AND (EXISTS (SELECT FROM target t WHERE (t.transport, t.cluster) = ($1, $2))
            OR EXISTS (SELECT FROM route r JOIN cause c ON c.route_id = r.id JOIN tally y ON y.cause_id = c.id
                       WHERE (r.transport, r.cluster) = ($1, $2) AND y.state < 'resolved' AND y.entries > 0))
$$;

-- Completes "waits for ...", while letters that may have been replayed are still to be admitted
-- from that cluster, or with NULL from any that was in use.
CREATE FUNCTION awaited_intake(i incarnation, only_cluster text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT coalesce(
        (SELECT 'a worker that reads cluster ' || min(s.cluster)
         FROM source s JOIN source_cursor c ON c.source_id = s.id
         WHERE has_trait(s.transport, 'lanes') AND s.cluster <> ALL (i.compared)
           AND s.cluster = coalesce(only_cluster, s.cluster)
           AND c.drained_at > i.whole_at - interval '1 day' AND is_at_stake(s.transport, s.cluster)
           AND (i.loss > 'possible' OR only_cluster IS NOT NULL OR clock() < i.noticed_at + send_timeout())),
        (SELECT min('intake to start') FROM worker w
         WHERE i.loss > 'possible' AND w.seen_at > statement_timestamp() - interval '10 seconds'
           AND EXISTS (SELECT FROM unnest(w.clusters) label
                       WHERE split_part(label, ' ', 1) NOT IN (SELECT name FROM transport WHERE label <> name)
                         AND coalesce(cluster_called(transport_with('default'), label), label) <> ALL (i.compared))
           AND coalesce(only_cluster <> ALL (i.compared), true)),
        (SELECT 'intake to reach the end of ' || min(l.name) FROM review_lane l
         WHERE i.loss > 'possible' AND l.cluster = coalesce(only_cluster, l.cluster)
           AND l.cluster NOT IN (SELECT c.name FROM cluster c WHERE is_retired(c)) AND NOT EXISTS (
             SELECT FROM source s LEFT JOIN source_cursor c ON (c.source_id, c.lane) = (s.id, l.lane)
             WHERE (s.cluster, s.name) = (l.cluster, l.name)
               AND coalesce(c.position >= l.until, c.drained_at >= i.noticed_at))))
    WHERE i.reviewing
$$;

-- The targets and origins of the backlog, and the targets of live batches. After a loss, also any
-- that was ever used.
CREATE FUNCTION add_reviews(i incarnation) RETURNS void LANGUAGE sql AS $$
    WITH wanted AS (
        SELECT DISTINCT t.* FROM route r, LATERAL (
            SELECT transport, cluster, name FROM target_of(r, NULL)
            UNION ALL
            SELECT r.transport, r.cluster, r.topic WHERE r.topic IS NOT NULL AND has_trait(r.transport, 'lanes')) t
        WHERE r.id IN (SELECT c.route_id FROM cause c JOIN tally y ON y.cause_id = c.id
                       WHERE y.state < 'resolved' AND y.entries > 0)
    ), added AS (
        INSERT INTO target (transport, cluster, name)
        SELECT * FROM wanted EXCEPT SELECT transport, cluster, name FROM target
        ORDER BY 1, 2, 3 ON CONFLICT DO NOTHING RETURNING id
    )
    INSERT INTO review (target_id, since, last_entry)
    SELECT id, i.whole_at, i.last_entry FROM (
        SELECT id FROM added UNION
        SELECT id FROM target
        WHERE i.loss > 'possible' OR (transport, cluster, name) IN (SELECT * FROM wanted)
           OR id IN (SELECT q.target_id FROM batch b JOIN batch_target q ON q.batch_id = b.id
                     WHERE b.state < 'done')) t
    ON CONFLICT DO NOTHING;
    UPDATE review r SET searched = true, blind = 'it cannot be searched' FROM target t
    WHERE t.id = r.target_id AND NOT has_trait(t.transport, 'lanes') AND NOT r.searched;
$$;

-- The minute allows for the clocks of the workers that dated the replays.
CREATE FUNCTION next_reviews() RETURNS TABLE (
    target_id integer, transport text, cluster text, target text, since timestamptz, noticed_at timestamptz
) LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('worker');
    SELECT t.id, t.transport, t.cluster, t.name, r.since - interval '1 minute', i.noticed_at
    FROM review r JOIN target t ON t.id = r.target_id, incarnation i
    WHERE NOT r.searched AND i.search_at <= clock() ORDER BY t.id;
$$;

-- Some of the markers that a search found. One that was never intended here proves a loss, unless
-- retention has deleted its entry.
CREATE FUNCTION record_markers(
    target integer, entries bigint[], attempts bigint[], lanes bigint[], positions bigint[], contents bytea[]
) RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    proved boolean;
BEGIN
    PERFORM require_role('worker');
    PERFORM FROM incarnation FOR UPDATE;
    WITH seen AS (
        SELECT u.*, a.n IS NULL AS unintended
        FROM unnest(entries, attempts, lanes, positions, contents) u (id, n, lane, position, content)
        JOIN review r ON r.target_id = target AND NOT r.searched
        LEFT JOIN attempt a ON (a.entry_id, a.n) = (u.id, u.n)
        WHERE a.sent_at IS NULL AND (u.id > r.last_entry OR EXISTS (SELECT FROM entry e WHERE e.id = u.id))
    ), added AS (
        INSERT INTO lost_send SELECT id, n, target, lane, position, content FROM seen
        ON CONFLICT DO NOTHING RETURNING marker_entry AS id, marker_attempt AS n
    )
    SELECT bool_or(unintended) INTO proved FROM added JOIN seen USING (id, n);
    UPDATE incarnation SET first_attempt = greatest(first_attempt, (
        SELECT max(n) + 1 FROM unnest(attempts) n WHERE n < 900000000)) WHERE proved;
    PERFORM suspect_loss('certain', format('%s holds replays that the database does not remember', name))
    FROM target t WHERE t.id = record_markers.target AND proved;
END $$;

-- Ignored if another review has begun since `noticed`.
CREATE FUNCTION record_search(target integer, noticed timestamptz, blind text) RETURNS void
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('worker');
    SELECT FROM incarnation FOR UPDATE;
    UPDATE review r SET searched = true, blind = record_search.blind FROM incarnation i
    WHERE r.target_id = target AND NOT r.searched AND i.noticed_at = noticed;
$$;

-- What one target's review waits for, or NULL. Its entries may have gone to any other target, and a
-- replay in it may be of a letter from any cluster. While a loss is only possible, one that found
-- nothing to go by gives the others a while to find something.
CREATE FUNCTION awaited_for_review(i incarnation, r review) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN NOT r.searched
        THEN CASE WHEN t.cluster <> ALL (i.compared) THEN format('a search of %s on cluster %s', t.name, t.cluster)
                  ELSE 'a search of ' || t.name END
        ELSE coalesce(
        awaited_intake(i, CASE WHEN NOT EXISTS (
            SELECT FROM lost_send l WHERE l.target_id = t.id AND NOT l.settled AND l.marker_entry > r.last_entry)
            THEN nullif(t.cluster, '') END),
        (SELECT 'a search of ' || min(o.name) FROM review x JOIN target o ON o.id = x.target_id
         WHERE NOT x.searched AND i.reviewing AND i.loss > 'possible' AND o.cluster = ANY (i.compared)),
        CASE WHEN r.blind IS NOT NULL AND i.loss = 'possible' AND clock() < i.noticed_at + send_timeout()
              AND EXISTS (SELECT FROM review WHERE NOT searched) THEN 'a search of the other targets' END) END
    FROM target t WHERE t.id = r.target_id
$$;

-- What a review holds up and, if no worker reads one of its clusters, the way out.
CREATE FUNCTION review_trouble(i incarnation, awaited text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT 'sending has stopped' || CASE WHEN EXISTS (SELECT FROM review WHERE settled) OR NOT i.reviewing
        THEN coalesce(' for ' || nullif(concat_ws(', ', CASE WHEN i.reviewing THEN 'policies' END, (
            SELECT array_to_string((array_agg(t.name ORDER BY t.name))[:3], ', ')
                   || CASE WHEN count(*) > 3 THEN format(' and %s more', count(*) - 3) ELSE '' END
            FROM review r JOIN target t ON t.id = r.target_id WHERE NOT r.settled HAVING count(*) > 0)), ''), '')
        ELSE '' END
        || ', because ' || i.why || '; it waits for ' || awaited || coalesce((
            SELECT E'\nhint: start a worker for cluster ' || min(c.name)
                   || '; if it is gone for good, an admin can run: ward cluster retire ' || min(c.name)
            FROM cluster c WHERE right(awaited, length(c.name) + 8) = 'cluster ' || c.name), '')
$$;

-- One round of the review, if there is one. `trouble` says why sending has stopped, once a loss is
-- likely. `outcome` says what this round settled.
CREATE FUNCTION review_step(OUT trouble text, OUT outcome text, OUT wait interval)
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    i incarnation;
    r review;
    awaited text;
    first_awaited text;
BEGIN
    PERFORM require_role('worker');
    IF NOT notice_signs() THEN
        UPDATE incarnation SET whole_at = statement_timestamp(), last_entry = newest
        FROM (SELECT coalesce(max(id), 0) FROM entry) e (newest)
        WHERE NOT reviewing AND signs = database_signs()
          AND (last_entry <> newest OR whole_at < statement_timestamp() - interval '10 seconds');
        IF NOT EXISTS (SELECT FROM review WHERE NOT settled) THEN
            RETURN;
        END IF;
    END IF;

    SELECT * INTO i FROM incarnation FOR UPDATE;
    -- Judged before the targets are listed, so that the list has those of every letter.
    first_awaited := awaited_intake(i, NULL);
    PERFORM add_reviews(i) WHERE i.reviewing;
    UPDATE review x SET searched = true, blind = 'its cluster is retired'
    FROM target t JOIN cluster c ON (c.transport, c.name) = (t.transport, t.cluster)
    WHERE t.id = x.target_id AND NOT x.searched AND is_retired(c);
    FOR r IN SELECT * FROM review WHERE NOT settled ORDER BY blind IS NOT NULL, target_id LOOP
        awaited := awaited_for_review(i, r);
        first_awaited := coalesce(first_awaited, awaited);
        IF awaited IS NULL THEN
            outcome := nullif(concat_ws('; ', outcome, settle_review(i, r)), '');
        END IF;
        UPDATE batch_target q SET waiting_for = words
        FROM batch b, LATERAL (SELECT awaited || ', because ' || CASE i.loss
            WHEN 'possible' THEN 'the database was restarted or moved' ELSE i.why END) w (words)
        WHERE b.state < 'done' AND (q.batch_id, q.target_id) = (b.id, r.target_id)
          AND q.waiting_for IS DISTINCT FROM words;
    END LOOP;

    -- A target that no worker reaches keeps its own review, and holds up nothing else.
    UPDATE incarnation SET reviewing = false
    WHERE reviewing AND (first_awaited IS NULL OR clock() > i.search_at + interval '10 minutes'
                                                  AND awaited_intake(i, NULL) IS NULL);
    IF FOUND THEN
        i.reviewing := false;
        UPDATE cluster c SET unreviewed_since = least(unreviewed_since, i.whole_at),
                             unreviewed_after = least(unreviewed_after, i.last_entry)
        WHERE i.loss > 'possible' AND c.name <> ALL (i.compared) AND has_trait(c.transport, 'lanes');
    END IF;
    IF i.loss > 'possible' THEN
        trouble := review_trouble(i, first_awaited);
    END IF;
    wait := CASE WHEN i.search_at > clock() THEN i.search_at - clock() END;
END $$;
