-- When each entry's next automatic attempt is due. Triggers keep that up to date in the
-- transaction that changes the entry, so a worker never has to search the backlog.

-- The wait before an attempt, counted from 1, or NULL when the policy is exhausted. Every kind is
-- (first + step * n) * factor^n for the n attempts before. `chance` is between 0 and 1.
CREATE FUNCTION policy_delay(policy jsonb, attempt integer, chance double precision)
RETURNS interval LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    kind text := policy ->> 'kind';
    n integer := attempt - 1;
    -- A century, so that the time it is added to stays in range.
    cap double precision := coalesce((policy ->> 'max_delay')::double precision, 3155760000);
    shortest double precision := policy ->> 'min_delay';
    step double precision := coalesce(policy ->> 'step', '0');
    factor double precision := CASE kind WHEN 'exponential' THEN policy ->> 'factor' ELSE '1' END;
    first double precision := CASE kind
        WHEN 'delays' THEN (policy -> 'delays' ->> n)::double precision
        WHEN 'random' THEN shortest + chance * (cap - shortest)
        ELSE (policy ->> 'delay')::double precision END;
BEGIN
    IF kind = 'abort' OR first IS NULL OR attempt > (policy ->> 'max_attempts')::bigint THEN
        RETURN NULL;
    END IF;
    -- Jitter comes after the cap, so that entries which reached it stay spread out.
    RETURN least((first + step * n) * exp(least(n * ln(factor), 100)), cap)
        * (1 - chance * (policy ->> 'jitter')::double precision / 100) * interval '1 second';
END $$;

-- Drawn from the entry and its replays, so that scheduling it again gives the same time.
CREATE FUNCTION chance_of(entry_id bigint, replays integer) RETURNS double precision
LANGUAGE sql IMMUTABLE AS $$
    SELECT (hashint8extended(entry_id, replays) & 65535) / 65535::double precision
$$;

CREATE FUNCTION first_policy(settings jsonb, route text, reason reason) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT policy FROM jsonb_array_elements(settings -> 'policies') WITH ORDINALITY p (policy, place)
    WHERE policy -> 'reason' ? reason::text AND matches(policy -> 'route', route)
    ORDER BY place LIMIT 1
$$;

CREATE FUNCTION cause_policy(cause_id integer) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT first_policy(rules(), r.name, c.reason)
    FROM cause c JOIN route r ON r.id = c.route_id WHERE c.id = cause_id
$$;

CREATE FUNCTION has_policies() RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT rules() -> 'policies' <> '[]'
$$;

-- Whether its last move gave it a fresh start. A late return is no reopening.
CREATE FUNCTION was_reopened(e entry) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN e.was >= 'resolved' THEN e.changed_at > (
                    SELECT f.admitted_at FROM failure f WHERE (f.entry_id, f.n) = (e.id, e.failures))
                ELSE e.was IN ('held', 'parked') END
$$;

-- Makes `retry` right for these entries, which the caller has locked.
CREATE FUNCTION schedule(ids bigint[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    WITH eligible AS MATERIALIZED (
        SELECT e.*, CASE WHEN e.was IS NOT NULL THEN was_reopened(e) END AS reopened,
               CASE WHEN e.was = 'queued' THEN (SELECT b.kind = 'retry' FROM batch b WHERE b.id = e.batch_id)
               END AS approved -- it has waited already
        FROM entry e
        WHERE e.id = ANY (ids) AND NOT e.historic AND e.edits = 0 -- no index fits a CASE; see entries_in()
          AND CASE WHEN e.state = 'open' THEN NOT e.withheld ELSE e.state IN ('queued', 'sent') END
    ), ruled AS MATERIALIZED (
        SELECT cause_id, cause_policy(cause_id) AS policy FROM eligible GROUP BY cause_id
    ), cared AS MATERIALIZED (
        SELECT e.id, e.cause_id, e.state, e.changed_at, e.replays, e.approved, p.policy,
               coalesce(r.since, CASE WHEN reopened THEN e.changed_at ELSE e.failed_at END) AS since,
               coalesce(r.earlier_replays, CASE WHEN reopened THEN e.replays ELSE 0 END) AS earlier
        FROM eligible e JOIN ruled p USING (cause_id) LEFT JOIN retry r ON r.entry_id = e.id
        WHERE p.policy IS NOT NULL
    ), timed AS MATERIALIZED (
        SELECT *, since + seconds(policy -> 'max_age') AS deadline,
               changed_at + policy_delay(policy, replays - earlier + 1, chance_of(id, replays))
                   * (approved IS NOT TRUE)::integer AS next
        FROM cared
    ), dropped AS (
        DELETE FROM retry
        WHERE entry_id = ANY (ARRAY(SELECT unnest(ids) EXCEPT SELECT id FROM cared))
    )
    INSERT INTO retry AS r
    SELECT id, since,
           CASE WHEN state = 'open' AND next < coalesce(deadline, 'infinity') THEN next END,
           CASE WHEN state <> 'open' THEN NULL WHEN next IS NULL THEN changed_at ELSE deadline END,
           cause_id, earlier, policy ->> 'name'
    FROM timed
    ON CONFLICT (entry_id) DO UPDATE
    SET (due_at, park_at, cause_id, policy)
        = (excluded.due_at, excluded.park_at, excluded.cause_id, excluded.policy)
    WHERE r IS DISTINCT FROM excluded;
END $$;

CREATE FUNCTION schedule_arrivals() RETURNS trigger LANGUAGE plpgsql
SET search_path = ward, pg_temp AS $$
BEGIN
    IF has_policies() THEN
        PERFORM schedule(ARRAY(
            WITH ruled AS MATERIALIZED (
                SELECT cause_id, cause_policy(cause_id) AS policy FROM came GROUP BY cause_id)
            SELECT id FROM came JOIN ruled USING (cause_id)
            WHERE policy IS NOT NULL AND NOT historic));
    END IF;
    RETURN NULL;
END $$;

-- A cause is failing from a return until a replay that was sent after it succeeds. An entry that
-- waits alone cannot storm, so it keeps its own delays.
CREATE FUNCTION note_returns(cause_ids integer[]) RETURNS void LANGUAGE sql AS $$
    INSERT INTO retry_cause (cause_id, returned_at, cool_until)
    SELECT id, clock(),
           CASE WHEN (SELECT sum(t.entries) FROM tally t
                      WHERE t.cause_id = id AND t.state IN ('open', 'queued', 'sent')) > 1
                THEN clock() + seconds(policy -> 'cooldown') END
    FROM unnest(cause_ids) id, cause_policy(id) policy WHERE policy IS NOT NULL
    ON CONFLICT (cause_id) DO UPDATE
    SET returned_at = excluded.returned_at, cool_until = excluded.cool_until
$$;

CREATE FUNCTION schedule_changes() RETURNS trigger LANGUAGE plpgsql
SET search_path = ward, pg_temp AS $$
DECLARE
    moves entry_move[];
BEGIN
    -- Rows outlast the last policy until a worker has cleared them away.
    IF NOT has_policies() AND (SELECT min(entry_id) FROM retry) IS NULL THEN
        RETURN NULL;
    END IF;
    -- EXECUTE, because a plan kept from a small statement would be quadratic for a large one.
    EXECUTE $query$
        SELECT array_agg((n.id, n.batch_id, o.cause_id, n.cause_id, o.state, n.state, o.changed_at,
                          n.failures > o.failures AND o.state BETWEEN 'queued' AND 'resolved'
                              AND n.batch_id IS NOT NULL)::entry_move)
        FROM went o JOIN came n USING (id)
        WHERE (o.state, o.cause_id, o.failures, o.edits, o.replays)
           <> (n.state, n.cause_id, n.failures, n.edits, n.replays)
    $query$ INTO moves;
    IF moves IS NOT NULL THEN
        PERFORM follow_moves(moves);
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION follow_moves(moves entry_move[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE retry_cause c SET returned_at = NULL, cool_until = NULL
    FROM unnest(moves) m
    WHERE (m.was, m.state) = ('sent', 'resolved') AND c.cause_id = m.cause_id
      AND m.was_since >= c.returned_at;
    PERFORM note_returns(ARRAY(
        SELECT DISTINCT unnest(ARRAY[was_cause_id, cause_id]) FROM unnest(moves)
        WHERE returned OR (was = 'sent' AND state IN ('open', 'parked'))));

    INSERT INTO policy_count AS p
    SELECT r.policy,
           count(*) FILTER (WHERE m.state = 'sent' AND b.policy IS NOT NULL),
           count(*) FILTER (WHERE (m.was, m.state) = ('sent', 'resolved') AND b.policy IS NOT NULL),
           count(*) FILTER (WHERE m.state = 'parked')
    FROM unnest(moves) m JOIN retry r USING (entry_id) LEFT JOIN batch b ON b.id = m.batch_id
    WHERE m.state <> m.was AND m.state IN ('sent', 'resolved', 'parked') GROUP BY 1
    ON CONFLICT (policy) DO UPDATE
    SET sent = p.sent + excluded.sent, succeeded = p.succeeded + excluded.succeeded,
        exhausted = p.exhausted + excluded.exhausted;

    PERFORM schedule(ARRAY(SELECT entry_id FROM unnest(moves)));
END $$;

-- Triggers fire in the order of their names, so these follow count_*, which lock the counts.
CREATE TRIGGER schedule_inserts AFTER INSERT ON entry REFERENCING NEW TABLE AS came
    FOR EACH STATEMENT EXECUTE FUNCTION schedule_arrivals();
CREATE TRIGGER schedule_updates AFTER UPDATE ON entry
    REFERENCING OLD TABLE AS went NEW TABLE AS came
    FOR EACH STATEMENT EXECUTE FUNCTION schedule_changes();

CREATE FUNCTION reschedule_cause() RETURNS trigger LANGUAGE plpgsql
SET search_path = ward, pg_temp AS $$
BEGIN
    IF has_policies() THEN
        INSERT INTO reschedule (cause_id) VALUES (NEW.id);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER reschedule AFTER UPDATE OF reason ON cause
    FOR EACH ROW WHEN (OLD.reason <> NEW.reason) EXECUTE FUNCTION reschedule_cause();
