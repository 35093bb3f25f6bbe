-- Evidence that a replay worked: from an application, or from its reader and the dead-letter topic.

-- The batch and the entries are locked.
CREATE FUNCTION mark_succeeded(b batch, ids bigint[], evidence evidence, actor text DEFAULT NULL)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    done bigint[];
BEGIN
    WITH marked AS (
        UPDATE attempt a SET state = 'succeeded', problem = NULL
        FROM unnest(ids) u (id), attempt_in(b.id, u.id) due
        WHERE (a.entry_id, a.n) = (due.entry_id, due.n) AND due.state IN ('sent', 'unknown')
        RETURNING a.entry_id
    )
    SELECT coalesce(array_agg(entry_id), '{}') INTO done FROM marked;
    UPDATE batch SET resolved = resolved + cardinality(done) WHERE id = b.id;
    PERFORM move(members_in(b.id, done, '{sent,parked}'), 'resolved', 'resolve', batch => b.id,
        evidence => evidence, automatic => true, actor => coalesce(actor, 'policy:' || b.policy));
END $$;

-- No require_role(), which insists on READ COMMITTED: the transaction is the application's.
CREATE FUNCTION add_report(marker text, failure text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    part text[] := regexp_match(marker, '^([0-9a-f]{12}):([1-9][0-9]{0,17}):([1-9][0-9]{0,8})$');
BEGIN
    IF NOT may('reporter') THEN
        PERFORM require_role('reporter');
    ELSIF marker IS NOT NULL AND part IS NULL THEN
        PERFORM refuse(format('%L is not a marker', left(marker, 60)),
            'pass the value of the header ward-replay, or NULL if the record has none', '22023');
    END IF;
    PERFORM require_marker(marker) WHERE has_teams();
    INSERT INTO report (entry_id, n, login, failure)
    SELECT part[2]::bigint, part[3]::integer, session_user, failure FROM hospital h WHERE h.id = part[1];
    RETURN FOUND;
END $$;

-- These two return false, and do nothing, for NULL and for another hospital's marker.
CREATE FUNCTION confirm(marker text) RETURNS boolean LANGUAGE sql SECURITY DEFINER AS $$
    SELECT add_report(marker, NULL)
$$;

CREATE FUNCTION fail(marker text, why text) RETURNS boolean LANGUAGE sql SECURITY DEFINER AS $$
    SELECT add_report(marker, left(coalesce(nullif(why, ''), 'no reason given'), 65536))
$$;

-- These attempts failed, but may have taken effect. Their entries are locked.
CREATE FUNCTION doubt_effects(entry_ids bigint[], attempt_ns integer[]) RETURNS void LANGUAGE sql AS $$
    WITH doubted AS (
        UPDATE attempt a SET effect_unknown = true FROM unnest(entry_ids, attempt_ns) u (entry_id, n)
        WHERE (a.entry_id, a.n) = (u.entry_id, u.n) RETURNING a.entry_id
    )
    UPDATE entry SET effect_unknown = true WHERE id = ANY (ARRAY(SELECT entry_id FROM doubted)) AND NOT effect_unknown
$$;

-- The oldest, up to about 8 MiB, for a worker to read.
CREATE FUNCTION next_reports() RETURNS TABLE (id bigint, failure text) LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('worker');
    SELECT id, failure FROM (
        SELECT id, failure, sum(coalesce(octet_length(failure), 0)) OVER (ORDER BY id) AS bytes
        FROM (SELECT * FROM report ORDER BY id LIMIT 2000) oldest) r
    WHERE bytes < 8 << 20;
$$;

-- Takes these reports, of which the `unanswered` tell of a call that may have taken effect, and returns
-- how many it took. Failures go first: an attempt with both reports has not succeeded.
CREATE FUNCTION apply_reports(ids bigint[], unanswered bigint[]) RETURNS integer LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    taken report[];
    alike record;
    b batch;
BEGIN
    PERFORM require_role('worker');
    WITH gone AS (
        DELETE FROM report WHERE id IN (SELECT id FROM report WHERE id = ANY (ids) FOR UPDATE SKIP LOCKED)
        RETURNING report
    )
    SELECT array_agg(report) INTO taken FROM gone;
    IF taken IS NULL THEN
        RETURN 0;
    END IF;

    PERFORM lock_attempts(array_agg(entry_id), array_agg(n)) FROM unnest(taken);
    -- Also of an attempt that was taken back: the checks before the next try then leave its entry out.
    PERFORM doubt_effects(array_agg(entry_id), array_agg(n)) FROM unnest(taken) WHERE id = ANY (unanswered);
    FOR alike IN
        SELECT a.batch_id, r.login, left(r.failure, 1000) AS failure, array_agg(DISTINCT entry_id) AS ids
        FROM unnest(taken) r JOIN attempt a USING (entry_id, n) WHERE NOT a.retried
        GROUP BY 1, 2, 3 ORDER BY left(r.failure, 1000) IS NULL
    LOOP
        b := lock_batch(alike.batch_id);
        IF alike.failure IS NULL THEN
            PERFORM mark_sent(b, alike.ids);
            PERFORM mark_succeeded(b, alike.ids, 'confirmed', alike.login);
            PERFORM finish_if_sent(b.id);
        ELSE
            PERFORM mark_returned(b, alike.ids, alike.failure, alike.login);
        END IF;
    END LOOP;
    RETURN cardinality(taken);
END $$;

CREATE FUNCTION settle_time(r route) RETURNS interval LANGUAGE sql IMMUTABLE AS $$
    SELECT ward.seconds(r.settings -> CASE WHEN r.retry_topics THEN 'retry_settle' ELSE 'settle' END)
$$;

-- Every return that was written before this time has been admitted, or lost in a gap. A source says
-- so of each lane, or of itself if it has none. One that has not said so is not drained.
CREATE FUNCTION drained_at(w batch_route) RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT coalesce(min(coalesce(c.drained_at, s.drained_at, '-infinity')), '-infinity')
    FROM source s LEFT JOIN source_cursor c ON c.source_id = s.id WHERE s.id = ANY (w.source_ids)
$$;

CREATE FUNCTION last_gap_at(w batch_route) RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT max(n.at) FROM source_notice n
    WHERE n.source_id = ANY (w.source_ids) AND n.kind IN ('gap', 'recreated')
$$;

-- A failure is dead-lettered within moments unless it goes through retry topics, so only then does a
-- canary sit out the whole settle time.
CREATE FUNCTION has_stayed_away(a attempt, w batch_route, r route) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT coalesce(w.reader IS NOT NULL AND drained_at(w) >= a.consumed_at
        + least(settle_time(r), CASE WHEN NOT r.retry_topics THEN interval '5 seconds' END), false)
$$;

-- Where no reader is known, a person passes the canary, unless the plan was to need no one.
CREATE FUNCTION passes_on_silence(b batch) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT ward.retries_itself(b) AND NOT b.emergency
$$;

-- Passes a canary once all of it is accounted for, and some of it was seen to work. Too many
-- returns have stopped the batch before this.
CREATE FUNCTION judge_canary(batch_id bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    b batch;
    canary record;
BEGIN
    SELECT * INTO b FROM batch WHERE id = batch_id FOR NO KEY UPDATE SKIP LOCKED;
    IF NOT FOUND OR b.state <> 'running' OR NOT canary_is_sent(b) THEN
        RETURN;
    END IF;
    SELECT count(*) FILTER (WHERE good) AS good,
           count(*) FILTER (WHERE NOT good AND a.state IN ('sent', 'succeeded')) AS awaited
    INTO canary
    FROM chunk c JOIN attempt a ON a.entry_id = ANY (c.ids) AND a.chunk_id = c.id
    JOIN entry e ON e.id = a.entry_id JOIN route r ON r.id = a.route_id
    JOIN batch_route w ON (w.batch_id, w.route_id) = (b.id, r.id),
    coalesce(CASE a.state
        WHEN 'succeeded' THEN w.reader IS NOT NULL OR e.evidence = 'confirmed' OR passes_on_silence(b)
        WHEN 'sent' THEN has_stayed_away(a, w, r)
    END, false) good
    WHERE c.batch_id = b.id AND c.id > b.judged_after;

    IF canary.awaited = 0 AND canary.good = 0 THEN
        PERFORM falter(b.id, 'no entry of the canary got through');
    ELSIF canary.awaited = 0 THEN
        PERFORM write_audit('pass', 'the canary was consumed', entries => canary.good, batch => b.id,
            automatic => true);
        PERFORM leave_canary(b);
    END IF;
END $$;

CREATE FUNCTION next_watches() RETURNS TABLE (
    batch bigint, route_id integer, transport text, cluster text, target text, reader text
) LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('worker');
    -- A reader's positions are wanted only while some replay is still ahead of it.
    SELECT w.batch_id, w.route_id, t.transport, t.cluster, t.name,
           (SELECT w.reader FROM attempt a WHERE (a.batch_id, a.route_id) = (w.batch_id, w.route_id)
              AND a.state = 'sent' AND a.consumed_at IS NULL LIMIT 1)
    FROM batch_route w JOIN target t ON t.id = w.target_id WHERE w.watched ORDER BY t.id, w.reader;
$$;

CREATE FUNCTION mark_consumed(w batch_route, committed bigint[], most integer) RETURNS bigint
LANGUAGE sql AS $$
    WITH marked AS (
        UPDATE attempt a SET consumed_at = clock()
        FROM (SELECT x.entry_id, x.n FROM unnest(committed) WITH ORDINALITY c (position, i), LATERAL (
                  SELECT entry_id, n FROM attempt
                  WHERE (batch_id, route_id) = (w.batch_id, w.route_id) AND state = 'sent'
                    AND consumed_at IS NULL AND lane = c.i::integer - 1 AND position < c.position
                  LIMIT most) x
              LIMIT most) passed
        WHERE (a.entry_id, a.n) = (passed.entry_id, passed.n) RETURNING 1
    )
    SELECT count(*) FROM marked
$$;

-- A share group has no positions to watch.
CREATE FUNCTION freeze_reader() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM source s WHERE s.id = ANY (NEW.source_ids) AND s.dialect = 'share-group') THEN
        NEW.reader := NULL;
    END IF;
    RETURN NEW;
END $$;

CREATE TRIGGER freeze_reader BEFORE INSERT ON batch_route FOR EACH ROW EXECUTE FUNCTION freeze_reader();

-- A reader that has no position at all in the target, though a replay has waited there for the settle
-- time and two automatic commits, does not commit. The route goes on as one whose group is unknown.
CREATE FUNCTION forget_silent_reader(w batch_route, committed bigint[]) RETURNS batch_route
LANGUAGE plpgsql AS $$
DECLARE
    patience interval := greatest(
        (SELECT seconds(settings -> 'settle') FROM route WHERE id = w.route_id), '10 seconds');
    silent text;
BEGIN
    IF w.reader IS NULL OR committed IS NULL OR (0 <= ANY (committed)) IS TRUE
       OR NOT EXISTS (SELECT FROM chunk WHERE batch_id = w.batch_id AND at <= (SELECT clock()) - patience) OR NOT EXISTS (
        SELECT FROM attempt WHERE (batch_id, route_id) = (w.batch_id, w.route_id) AND state = 'sent'
                              AND consumed_at IS NULL AND sent_at <= (SELECT clock()) - patience)
    THEN
        RETURN w;
    END IF;
    silent := format('group %s commits nothing in %s, so ward cannot see it consume', w.reader,
        (SELECT name FROM target WHERE id = w.target_id));
    INSERT INTO batch_check AS c VALUES (w.batch_id, 0, 'silent-reader', 'warn', silent, 0, '{}', '{}')
    ON CONFLICT (batch_id, round, name) DO UPDATE SET sentence = c.sentence || '; ' || silent;
    UPDATE attempt SET consumed_at = clock()
    WHERE (batch_id, route_id) = (w.batch_id, w.route_id) AND state = 'sent' AND consumed_at IS NULL;
    UPDATE batch_route SET reader = NULL WHERE (batch_id, route_id) = (w.batch_id, w.route_id)
    RETURNING * INTO w;
    RETURN w;
END $$;

-- A person is closing these entries, which are locked, as are their batches. Those that are `sent`
-- wait no longer. They are parked first, so that an undo or a rejection leaves them in sight.
CREATE FUNCTION give_up_evidence(ids bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    why constant text := 'a person did not wait for evidence';
    sent bigint[];
BEGIN
    sent := (SELECT array_agg(id) FILTER (WHERE state = 'sent') FROM entry WHERE id = ANY (ids));
    UPDATE attempt a SET state = 'unknown', problem = why FROM entry e
    WHERE e.id = ANY (sent) AND (a.entry_id, a.batch_id) = (e.id, e.batch_id) AND a.state = 'sent';
    PERFORM move(sent, 'parked', 'park', 'outcome unknown: ' || why);
END $$;

-- A gap since the send may have swallowed the return, so silence proves nothing.
CREATE FUNCTION settle_consumed(b batch, w batch_route, settle interval, most integer) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    settled_before timestamptz := drained_at(w) - settle;
    gap_at timestamptz := coalesce(last_gap_at(w), '-infinity');
    why constant text := format('its dead-letter %s lost records that were not read, perhaps its return', (
        SELECT min(t.noun) FROM source s JOIN transport t ON t.name = s.transport WHERE s.id = ANY (w.source_ids)));
    clear bigint[];
    clouded bigint[];
BEGIN
    SELECT array_agg(entry_id) FILTER (WHERE intended_at > gap_at),
           array_agg(entry_id) FILTER (WHERE intended_at <= gap_at)
    INTO clear, clouded
    FROM (SELECT entry_id, intended_at FROM attempt
          WHERE (batch_id, route_id) = (b.id, w.route_id) AND state = 'sent'
            AND consumed_at <= settled_before ORDER BY consumed_at LIMIT most) due;
    PERFORM FROM entry WHERE id = ANY (clear || clouded) ORDER BY id FOR NO KEY UPDATE;

    IF clear IS NOT NULL THEN
        PERFORM mark_succeeded(b, clear, CASE WHEN w.reader <> '' THEN 'consumed' ELSE 'quiet' END::evidence);
    END IF;
    IF clouded IS NOT NULL THEN
        UPDATE attempt SET state = 'unknown', problem = why
        WHERE entry_id = ANY (clouded) AND batch_id = b.id AND NOT retried;
        PERFORM move_for(b, lock_members(b.id, clouded, '{sent}'), 'parked', 'park', 'outcome unknown: ' || why);
    END IF;
    RETURN coalesce(cardinality(clear || clouded), 0);
END $$;

-- NULL when every attempt of the route has its outcome.
CREATE FUNCTION awaited_evidence(w batch_route, settle interval, problem text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE
        WHEN w.reader = '' AND problem IS NOT NULL THEN format('a look at %s: %s', t.name, problem)
        WHEN w.reader = '' AND a.consumed_at IS NULL
            THEN format('the readers of %s to take the replays, and be seen to', t.name)
        WHEN a.consumed_at IS NULL AND problem IS NOT NULL
            THEN format('the positions of group %s: %s', w.reader, problem)
        WHEN a.consumed_at IS NULL THEN format('group %s to consume the replays in %s', w.reader, t.name)
        WHEN a.consumed_at + settle + interval '5 seconds' > clock()
            THEN format('the settle time of %s, in case a replay returns', span_words(settle))
        ELSE format('intake to reach the end of %s',
            (SELECT string_agg(name, ', ') FROM source WHERE id = ANY (w.source_ids)))
    END || CASE WHEN coalesce(a.consumed_at + settle, a.sent_at) > clock() - interval '1 minute' THEN ''
        ELSE format('; if that never comes: %sward resolve batch:%s state:sent', (
            SELECT format('ward batch pass %s, or ', b.id) FROM batch b
            WHERE b.id = w.batch_id AND b.state = 'running' AND in_canary(b)), w.batch_id) END
    FROM target t, (SELECT consumed_at, sent_at FROM attempt
                    WHERE (batch_id, route_id) = (w.batch_id, w.route_id) AND state = 'sent'
                    ORDER BY consumed_at DESC LIMIT 1) a
    WHERE t.id = w.target_id
$$;

-- `committed` holds the reader's next position in each lane, or `problem` says why it is not known.
-- `least_settle` is the target's own, or NULL if it did not say. Returns whether there is more to do.
CREATE FUNCTION watch_route(
    batch bigint, route_id integer, committed bigint[], problem text, least_settle interval DEFAULT '0'
) RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    most constant integer := 5000;
    b batch;
    w batch_route;
    settle interval := (SELECT greatest(settle_time(r), least_settle) FROM route r WHERE r.id = route_id);
    consumed bigint;
    settled bigint;
    awaited text;
BEGIN
    PERFORM require_role('worker');
    b := lock_batch(batch);
    SELECT * INTO STRICT w FROM batch_route x WHERE (x.batch_id, x.route_id) = (b.id, watch_route.route_id);
    w := forget_silent_reader(w, committed);
    consumed := mark_consumed(w, committed, most);
    -- A restore may have forgotten a return that its queue no longer has.
    settled := CASE WHEN least_settle IS NULL OR w.reader = '' AND NOT may_send(w.target_id) THEN 0
                    ELSE settle_consumed(b, w, settle, most) END;
    awaited := awaited_evidence(w, settle, problem);
    UPDATE batch_route x SET waiting_for = awaited, watched = awaited IS NOT NULL
    WHERE (x.batch_id, x.route_id) = (b.id, w.route_id)
      AND (awaited IS NULL OR x.waiting_for IS DISTINCT FROM awaited);
    RETURN most IN (consumed, settled);
END $$;
