-- A worker's checks of a batch against its targets, and the order in which it will be sent.

CREATE FUNCTION is_unclaimed(b batch) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT coalesce(b.checking_until <= clock(), true) OR is_silent(b.checker)
$$;

-- Takes the lease on a batch's next round of checks. Two workers checking at once is only a waste,
-- so one that cannot wait may insist.
CREATE FUNCTION claim_checks(batch_id bigint, insist boolean, worker bigint DEFAULT NULL) RETURNS bigint[]
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    b batch;
BEGIN
    PERFORM require_role('worker');
    UPDATE batch x SET checking_until = clock() + interval '20 seconds', checker = worker
    WHERE x.id = batch_id AND is_due(x) AND (insist OR is_unclaimed(x))
    RETURNING * INTO b;
    IF b.next_try_at IS NOT NULL THEN
        PERFORM gather_failures(b);
    END IF;
    RETURN members_in(b.id, planned_ids(b), '{queued}');
END $$;

CREATE FUNCTION postpone_checks(batch_id bigint, waiting_for text, delay interval) RETURNS void
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('worker');
    UPDATE batch
    SET checking_until = clock() + delay, checker = NULL, waiting_for = postpone_checks.waiting_for
    WHERE id = batch_id AND state IN ('checking', 'approved');
$$;

-- The first of each cause and each lane, then the second of each, and so on. An entry never goes
-- ahead of an earlier one with its key. Those tried least come first, so that a few bad records
-- cannot fail every canary.
CREATE FUNCTION choose_canary(b batch, queued bigint[]) RETURNS bigint[] LANGUAGE sql STABLE AS $$
    WITH keyed AS (
        SELECT e.id, e.cause_id, c.route_id, e.origin_lane, e.origin_position,
               CASE WHEN b.retried > 0 THEN (
                   SELECT count(*) FROM attempt a WHERE a.entry_id = e.id AND a.batch_id = b.id) END AS tries,
               CASE WHEN f.key IS NULL THEN 1 ELSE row_number() OVER (
                   PARTITION BY f.key ORDER BY e.origin_position, e.id) END AS of_key
        FROM entry e JOIN cause c ON c.id = e.cause_id
        LEFT JOIN LATERAL (SELECT key FROM failure WHERE (entry_id, n) = (e.id, e.payload_n) LIMIT 1) f ON true
        WHERE e.id = ANY (queued)
    ), ranked AS (
        SELECT id, of_key, tries,
               row_number() OVER (PARTITION BY cause_id ORDER BY of_key, tries, origin_position, id) AS of_cause,
               row_number() OVER (
                   PARTITION BY route_id, origin_lane ORDER BY of_key, tries, origin_position, id) AS of_lane
        FROM keyed
    )
    SELECT ARRAY(SELECT id FROM ranked ORDER BY of_key, tries, least(of_cause, of_lane), of_cause, id
                 LIMIT b.canary)
$$;

-- A record that is fetched only when it is sent has no size yet.
CREATE FUNCTION likely_size(size integer) RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(size, 256 << 10)
$$;

CREATE FUNCTION order_batch(b batch) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    queued bigint[] := members_in(b.id, planned_ids(b), '{queued}');
    first bigint[] := CASE WHEN b.canary > 0 THEN choose_canary(b, queued) ELSE '{}' END;
BEGIN
    DELETE FROM batch_page WHERE batch_id = b.id;
    UPDATE batch_target SET entries = 0, canary = 0, taken = 0, again = '{}', aside = '{}', aside_lanes = '{}'
    WHERE batch_id = b.id;
    WITH placed AS (
        SELECT e.id, e.size, r.target_id, e.id = ANY (first) AS is_canary, row_number() OVER (
            PARTITION BY r.target_id ORDER BY e.id <> ALL (first), e.origin_position, e.id) - 1 AS place
        FROM entry e JOIN cause c ON c.id = e.cause_id
        JOIN batch_route r ON (r.batch_id, r.route_id) = (b.id, planned_route(b, e.id, c.route_id))
        WHERE e.id = ANY (queued)
    ), paged AS (
        INSERT INTO batch_page
        SELECT b.id, target_id, place / 1000, array_agg(id ORDER BY place) FROM placed GROUP BY 2, 3
    )
    UPDATE batch_target t SET entries = p.entries, canary = p.canary, largest = p.largest
    FROM (SELECT target_id, count(*) AS entries, count(*) FILTER (WHERE is_canary) AS canary,
                 max(likely_size(size)) AS largest
          FROM placed GROUP BY 1) p
    WHERE (t.batch_id, t.target_id) = (b.id, p.target_id);
END $$;

-- What the checks at the start say that those before approval did not; NULL when nothing. Readers
-- come and go in an outage, and the canary of a batch that retries itself waits for them.
CREATE FUNCTION worse_checks(b batch) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT string_agg(now.sentence, '; ' ORDER BY now.name)
    FROM batch_check now
    LEFT JOIN batch_check was ON (was.batch_id, was.round, was.name) = (b.id, 1, now.name)
    WHERE now.batch_id = b.id AND now.round = 2 AND now.verdict > 'ok'
      AND NOT (now.name = 'no-reader' AND retries_itself(b) AND b.canary > 0)
      AND (now.verdict > coalesce(was.verdict, 'ok') OR NOT now.items <@ was.items
           OR EXISTS (SELECT unnest(now.ids) EXCEPT SELECT unnest(was.ids)))
$$;

-- An approver has seen them, so a later try is compared with these.
CREATE FUNCTION accept_checks(batch bigint) RETURNS void LANGUAGE sql AS $$
    INSERT INTO batch_check AS was
    SELECT batch, 1, name, verdict, sentence, entries, ids, items FROM batch_check
    WHERE batch_id = batch AND round = 2 AND verdict = 'warn'
    ON CONFLICT (batch_id, round, name) DO UPDATE
    SET verdict = excluded.verdict, ids = was.ids || excluded.ids, items = was.items || excluded.items
    WHERE was.verdict <> 'out'
$$;

-- Makes room for another try's checks. What left entries out is kept, in a round of its own.
CREATE FUNCTION shelve_checks(batch bigint) RETURNS void LANGUAGE sql AS $$
    UPDATE batch_check SET round = (SELECT greatest(max(round), 3) + 1 FROM batch_check WHERE batch_id = batch)
    WHERE batch_id = batch AND round = 2 AND verdict = 'out';
    DELETE FROM batch_check WHERE batch_id = batch AND round = 2;
$$;

-- Entries whose call came to be in doubt after they were planned.
CREATE FUNCTION new_effect_findings(b batch) RETURNS finding[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT describe_flag('timeout', array_agg(id), true, '{}')
        FROM flag_entries(members_in(b.id, ARRAY(
                 SELECT id FROM entry WHERE id = ANY (planned_ids(b)) AND effect_unknown), '{queued}'),
             b.other_target) g, unnest(g.ids) id
        WHERE 'timeout' = ANY (g.flags) AND 'timeout' <> ALL (b.included) HAVING count(*) > 0)
$$;

-- The findings come as parallel arrays. Each takes the next `sizes` of `ids`, and its items are
-- lines. `readers` names the routes whose failing group turned out to read another target.
CREATE FUNCTION record_checks(
    batch_id bigint, round integer, names text[], verdicts text[], sentences text[], items text[],
    sizes bigint[], ids bigint[], readers bigint[]
) RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    b batch;
    left_out bigint[];
    worse text;
    starts boolean;
    is_retry boolean;
BEGIN
    PERFORM require_role('worker');
    b := lock_batch(batch_id);
    IF (b.state, round) NOT IN (('checking', 1), ('approved', 2)) IS NOT FALSE OR NOT is_due(b) THEN
        RETURN;
    END IF;
    starts := round = 2 OR b.approval_for IS NULL AND b.not_before IS NULL AND b.when_healthy IS NULL;
    is_retry := b.next_try_at IS NOT NULL;
    PERFORM shelve_checks(b.id) WHERE is_retry;
    PERFORM keep_findings(b.id, round, ARRAY(
        SELECT (f.name, f.verdict::verdict, f.sentence,
                ids[sum(f.size) OVER earlier - f.size + 1 : sum(f.size) OVER earlier],
                string_to_array(f.lines, E'\n'))::finding
        FROM unnest(names, verdicts, sentences, items, sizes::integer[])
            WITH ORDINALITY f (name, verdict, sentence, lines, size, i)
        WINDOW earlier AS (ORDER BY f.i)) || new_effect_findings(b) || relapse_findings(b));
    UPDATE batch_route w SET reader = r.consumer_group FROM route r
    WHERE w.batch_id = b.id AND w.route_id = r.id AND r.id = ANY (readers);

    left_out := lock_members(b.id, ARRAY(
        SELECT unnest(c.ids) FROM batch_check c
        WHERE c.batch_id = b.id AND c.round = record_checks.round AND c.verdict = 'out'), '{queued}');
    UPDATE batch
    SET entries = entries - cardinality(left_out), excluded = excluded + cardinality(left_out),
        check_round = round, checking_until = NULL, waiting_for = NULL,
        state = CASE WHEN starts THEN 'running' WHEN approval_for IS NULL THEN 'approved' ELSE 'pending' END::batch_state,
        started_at = coalesce(started_at, CASE WHEN starts THEN clock() END),
        next_try_at = NULL, next_send_at = CASE WHEN is_retry THEN clock() END, state_why = NULL,
        canary_after = sent + parked
    WHERE id = b.id RETURNING * INTO b;
    PERFORM uncount_causes(b.id, left_out);
    PERFORM move_for(b, left_out, NULL, 'exclude', (
        SELECT string_agg(c.sentence, '; ') FROM batch_check c
        WHERE c.batch_id = b.id AND c.round = b.check_round AND c.verdict = 'out'));

    IF b.entries = 0 THEN
        PERFORM end_batch(b, 'cancelled', 'every entry is left out');
        RETURN;
    ELSIF round = 1 OR left_out <> '{}' OR b.emergency OR is_retry THEN
        PERFORM order_batch(b);
    END IF;
    worse := worse_checks(b);
    IF worse IS NOT NULL THEN
        PERFORM stop_batch(b.id, 'the checks are worse than at approval: ' || worse);
    END IF;
END $$;
