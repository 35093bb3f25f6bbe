-- What a worker does for the policies. Each step is one transaction about one cause, and finds its
-- work through an index or a small table.

CREATE FUNCTION set_automatic(enabled boolean, why text DEFAULT NULL) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM require_role('operator', 'admin');
    IF why IS NOT NULL THEN
        PERFORM require_text('why', why);
    END IF;
    PERFORM take_turn();
    UPDATE hospital SET automatic = enabled WHERE automatic <> enabled;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    PERFORM write_audit(CASE WHEN enabled THEN 'automatic-on' ELSE 'automatic-off' END, why);
    IF enabled THEN
        PERFORM ask_retry_of_backlog(why);
    END IF;
    RETURN true;
END $$;

-- Lists the causes whose policy differs under any version of the rules since the last time.
CREATE FUNCTION follow_rules() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    followed integer := (SELECT scheduled_rules FROM automation);
    latest integer := (SELECT max(version) FROM rule_set);
BEGIN
    IF followed = latest THEN
        RETURN false;
    END IF;
    -- Waits for any change that scheduled its entries by the earlier rules.
    PERFORM lock_counts();
    INSERT INTO reschedule (cause_id)
    SELECT c.id FROM cause c JOIN (
        SELECT r.id, u.reason
        FROM (SELECT DISTINCT route_id, reason FROM cause) u JOIN route r ON r.id = u.route_id,
             rule_set s
        WHERE s.version BETWEEN followed AND latest GROUP BY 1, 2
        HAVING count(DISTINCT coalesce(first_policy(s.settings, r.name, u.reason), 'null')) > 1
    ) changed ON (changed.id, changed.reason) = (c.route_id, c.reason);
    UPDATE automation SET scheduled_rules = latest;
    RETURN true;
END $$;

CREATE FUNCTION reschedule_some() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    task reschedule;
    ids bigint[];
BEGIN
    SELECT * INTO task FROM reschedule ORDER BY id LIMIT 1;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    ids := ARRAY(
        SELECT e.id FROM entry e
        WHERE e.cause_id = task.cause_id AND e.state < 'resolved'
          AND (e.failed_at, e.id) > (task.after_failed_at, task.after_id)
        ORDER BY e.failed_at, e.id LIMIT 2000);
    IF ids = '{}' THEN
        DELETE FROM reschedule WHERE id = task.id;
    ELSE
        PERFORM schedule(locked) FROM lock_entries(ids, NULL, '{open,queued,sent}');
        UPDATE reschedule s SET after_failed_at = e.failed_at, after_id = e.id
        FROM entry e WHERE s.id = task.id AND e.id = ids[cardinality(ids)];
    END IF;
    RETURN true;
END $$;

CREATE FUNCTION park_for_policy(ids bigint[], policy text, why text) RETURNS void LANGUAGE sql AS $$
    SELECT move(ids, 'parked', 'park', format('policy %s %s', policy, why),
                automatic => true, actor => 'policy:' || policy)
$$;

CREATE FUNCTION exhaustion(policy jsonb, attempts integer) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN policy ->> 'kind' = 'abort' THEN 'allows no replay'
                WHEN policy_delay(policy, attempts + 1, 0) IS NULL
                THEN format('gave up after %s attempt%s', attempts, CASE WHEN attempts <> 1 THEN 's' END)
                ELSE 'gave up at the age of ' || span_words(seconds(policy -> 'max_age')) END
$$;

CREATE FUNCTION park_exhausted() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    moment timestamptz := clock();
    ids bigint[] := ARRAY(SELECT entry_id FROM retry WHERE park_at <= moment ORDER BY park_at LIMIT 1000);
    spent record;
BEGIN
    IF ids = '{}' THEN
        RETURN false;
    END IF;
    -- Scheduled afresh under their locks, so that each is judged by the rules of this moment.
    PERFORM schedule(locked) FROM lock_entries(ids, NULL, '{open}');
    FOR spent IN
        SELECT policy, exhaustion(cause_policy(cause_id), attempts) AS why, members
        FROM (SELECT r.policy, r.cause_id, e.replays - r.earlier_replays AS attempts,
                     array_agg(e.id) AS members
              FROM retry r JOIN entry e ON e.id = r.entry_id
              WHERE r.entry_id = ANY (ids) AND r.park_at <= moment GROUP BY 1, 2, 3) alike
    LOOP
        PERFORM park_for_policy(spent.members, spent.policy, spent.why);
    END LOOP;
    RETURN true;
END $$;

-- An entry that a check left out would be left out again, so it goes to a person instead.
CREATE FUNCTION park_excluded(b batch) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    failed batch_check;
BEGIN
    PERFORM lock_entries(ARRAY(SELECT unnest(ids) FROM batch_check
                               WHERE batch_id = b.id AND verdict = 'out'), NULL, '{open}');
    FOR failed IN SELECT * FROM batch_check WHERE batch_id = b.id AND verdict = 'out' LOOP
        PERFORM park_for_policy(
            ARRAY(SELECT entry_id FROM retry
                  WHERE entry_id = ANY (failed.ids) AND due_at IS NOT NULL AND since <= b.requested_at),
            b.policy, format('cannot replay it: batch %s failed the check %s', b.id, failed.name));
    END LOOP;
END $$;

-- Finishes with a cause's batch: one that has ended, or one whose replays are returning, where
-- probes should take over.
CREATE FUNCTION close_policy_batch() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    b batch;
BEGIN
    SELECT * INTO b FROM batch WHERE id = (
        SELECT c.batch_id FROM retry_cause c
        WHERE c.batch_id IS NOT NULL AND (
            SELECT x.state >= 'done'
                OR x.returned > 0 AND c.returned_at IS NOT NULL AND (x.state = 'running' OR x.stopped)
            FROM batch x WHERE x.id = c.batch_id)
        LIMIT 1) FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RETURN false;
    ELSIF b.state < 'done' THEN
        PERFORM end_batch(b, 'cancelled', 'its cause is still failing, so the policy probes instead',
                          'cancel', automatic => true);
    ELSE
        PERFORM park_excluded(b);
        PERFORM lock_counts();
        UPDATE retry_cause SET batch_id = NULL WHERE batch_id = b.id;
    END IF;
    RETURN true;
END $$;

-- The cause that has waited longest, among those that may send now. One index probe for each cause
-- with a schedule, however many entries wait.
CREATE FUNCTION due_cause(moment timestamptz) RETURNS integer LANGUAGE sql STABLE AS $$
    WITH RECURSIVE head (cause_id, due_at) AS (
        SELECT 0, NULL::timestamptz
        UNION ALL
        SELECT next.* FROM head, LATERAL (
            SELECT r.cause_id, r.due_at FROM retry r
            WHERE r.cause_id > head.cause_id AND r.due_at IS NOT NULL
            ORDER BY r.cause_id, r.due_at LIMIT 1) next
    )
    SELECT h.cause_id FROM head h LEFT JOIN retry_cause c USING (cause_id)
    WHERE h.due_at <= moment AND c.batch_id IS NULL AND coalesce(c.cool_until <= moment, true)
      AND NOT (c.returned_at IS NOT NULL AND coalesce(
          (SELECT e.state IN ('queued', 'sent') FROM entry e WHERE e.id = c.probe_id), false))
      AND NOT EXISTS (SELECT FROM reschedule s WHERE s.cause_id = h.cause_id)
    ORDER BY h.due_at LIMIT 1
$$;

CREATE FUNCTION plan_due() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    moment timestamptz := clock();
    chosen integer := CASE WHEN (SELECT automatic FROM hospital) AND NOT is_memory_doubted() THEN due_cause(moment) END;
    probing boolean;
    ids bigint[];
    made bigint;
BEGIN
    IF chosen IS NULL THEN
        RETURN false;
    END IF;
    probing := EXISTS (SELECT FROM retry_cause WHERE cause_id = chosen AND returned_at IS NOT NULL);
    ids := ARRAY(SELECT entry_id FROM retry WHERE cause_id = chosen AND due_at <= moment
                 ORDER BY due_at, entry_id LIMIT CASE WHEN probing THEN 1 ELSE 500 END);
    PERFORM schedule(locked) FROM lock_entries(ids, NULL, '{open}');
    ids := ARRAY(SELECT entry_id FROM retry
                 WHERE entry_id = ANY (ids) AND cause_id = chosen AND due_at <= moment);
    made := plan_for_policy(ids, cause_policy(chosen) ->> 'name',
        format(CASE WHEN probing THEN 'probe of cause %s' ELSE 'retry of cause %s' END, chosen));

    PERFORM lock_counts();
    INSERT INTO retry_cause (cause_id, batch_id, probe_id)
    VALUES (chosen, made, CASE WHEN probing THEN ids[1] END)
    ON CONFLICT (cause_id) DO UPDATE SET batch_id = excluded.batch_id, probe_id = excluded.probe_id;
    RETURN true;
END $$;

-- Whether it did anything. Workers take turns, so that a cause has one probe and one live batch.
CREATE FUNCTION policy_step() RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM require_role('worker');
    IF NOT pg_try_advisory_xact_lock('ward.retry'::regclass::oid::integer, 0) THEN
        RETURN false;
    END IF;
    RETURN CASE WHEN follow_rules() THEN true
                WHEN close_policy_batch() THEN true
                WHEN park_exhausted() THEN true
                WHEN plan_due() THEN true
                ELSE reschedule_some() END;
END $$;
