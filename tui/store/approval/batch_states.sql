-- What every change to a batch shares. Its row is locked first, then its entries.

CREATE FUNCTION lock_batch(batch_id bigint, states batch_state[] DEFAULT NULL, verb text DEFAULT NULL)
RETURNS batch LANGUAGE plpgsql AS $$
DECLARE
    b batch;
BEGIN
    SELECT * INTO b FROM batch WHERE id = batch_id FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        PERFORM refuse(format('there is no batch %s', batch_id), 'see: ward batch list', 'P0002');
    ELSIF b.state <> ALL (states) THEN
        PERFORM refuse(format('batch %s is %s, so it cannot be %s', b.id, b.state, verb),
            CASE b.state WHEN 'checking' THEN 'a worker checks it first; see: ' ELSE 'see: ' END
                || 'ward batch show ' || b.id);
    END IF;
    RETURN b;
END $$;

CREATE FUNCTION planned_ids(b batch) RETURNS bigint[] LANGUAGE sql STABLE AS $$
    SELECT ids FROM audit_entry WHERE audit_id = b.request_id
$$;

-- OFFSET keeps it a lookup by key. The statistics call a new batch rare, so a plain join would
-- compare each of its attempts with each entry.
CREATE FUNCTION attempt_in(batch bigint, entry bigint) RETURNS SETOF attempt LANGUAGE sql STABLE AS $$
    SELECT * FROM attempt WHERE entry_id = entry AND batch_id = batch AND NOT retried OFFSET 0
$$;

-- The attempt that a chunk carried, even if its entry has been tried again since.
CREATE FUNCTION attempt_of(batch bigint, chunk bigint, entry bigint) RETURNS SETOF attempt
LANGUAGE sql STABLE AS $$
    SELECT * FROM attempt WHERE entry_id = entry AND batch_id = batch AND (NOT retried OR chunk_id >= chunk)
    ORDER BY n LIMIT 1
$$;

-- Those of `ids` that are in one of `states` and were last in this batch; see entries_in().
CREATE FUNCTION members_in(batch bigint, ids bigint[], states state[]) RETURNS bigint[]
LANGUAGE sql STABLE AS $$
    SELECT coalesce(array_agg(id) FILTER (WHERE batch_id = batch AND state = ANY (states)), '{}')
    FROM entry WHERE id = ANY (ids)
$$;

-- The same, and locks all of `ids`.
CREATE FUNCTION lock_members(batch bigint, ids bigint[], states state[]) RETURNS bigint[]
LANGUAGE sql AS $$
    SELECT coalesce(array_agg(id) FILTER (WHERE batch_id = batch AND state = ANY (states)), '{}')
    FROM (SELECT id, batch_id, state FROM entry WHERE id = ANY (ids) ORDER BY id FOR NO KEY UPDATE) e
$$;

-- An action that no person took is audited under the batch's policy, if it has one.
CREATE FUNCTION move_for(
    b batch, ids bigint[], target state, action text, why text DEFAULT NULL,
    evidence evidence DEFAULT NULL
) RETURNS bigint LANGUAGE sql AS $$
    SELECT move(ids, target, action, why, batch => b.id, evidence => evidence, automatic => true,
                actor => 'policy:' || b.policy)
$$;

-- Gives back every entry but those in flight, which follow when their chunk is settled. With an
-- action, that is audited as the caller's doing.
CREATE FUNCTION end_batch(
    b batch, ending batch_state, why text, action text DEFAULT NULL, automatic boolean DEFAULT false
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    freed bigint[] := '{}';
BEGIN
    IF action IS NOT NULL THEN
        freed := lock_members(b.id, ARRAY(
            SELECT unnest(planned_ids(b))
            EXCEPT
            SELECT a.entry_id FROM chunk c, unnest(c.ids) u (id), attempt_in(b.id, u.id) a
            WHERE c.batch_id = b.id AND c.open AND a.chunk_id = c.id AND a.state = 'intended'
        ), '{queued}');
        IF move(freed, NULL, action, why, batch => b.id, automatic => automatic) IS NULL THEN
            PERFORM write_audit(action, why, batch => b.id, automatic => automatic);
        END IF;
    END IF;
    DELETE FROM batch_page WHERE batch_id = b.id;
    UPDATE batch
    SET state = ending, ended_at = clock(), stopped = false, faltered = false, waiting_for = NULL,
        next_try_at = NULL,
        state_why = nullif(concat_ws(': ', CASE WHEN action IS NOT NULL AND NOT automatic
                                           THEN ending || ' by ' || session_user END, end_batch.why), ''),
        released = released + cardinality(freed)
    WHERE id = b.id;
END $$;

-- One that retries itself is not done before its canary is judged.
CREATE FUNCTION finish_if_sent(batch_id bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM end_batch(b, 'done', NULL) FROM batch b
    WHERE b.id = batch_id AND b.state IN ('running', 'paused')
      AND b.sent + b.parked + b.released >= b.entries
      AND b.next_try_at IS NULL AND NOT (retries_itself(b) AND in_canary(b));
END $$;

-- Only an approver can undo this. If it has merely `faltered`, an operator can also try it again.
CREATE FUNCTION stop_batch(batch_id bigint, why text, faltered boolean DEFAULT false) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE batch b SET state = 'paused', stopped = true, faltered = stop_batch.faltered, state_why = stop_batch.why
    WHERE id = batch_id AND state IN ('approved', 'running', 'paused')
      AND (NOT stopped OR b.faltered AND NOT stop_batch.faltered);
    IF FOUND THEN
        PERFORM write_audit('stop', why, batch => batch_id, automatic => true);
    END IF;
END $$;

-- Expires one, so that no batch or entry is locked after the counts. False when none was due.
CREATE FUNCTION expire_batch() RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    b batch;
BEGIN
    PERFORM require_role('worker');
    SELECT * INTO b FROM batch
    WHERE state < 'done' AND (state <= 'pending' AND expires_at <= clock() OR not_after <= clock())
    ORDER BY id LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED;
    IF NOT in_window(b) THEN
        PERFORM cut_off(b);
    ELSIF FOUND THEN
        PERFORM end_batch(b, 'expired', CASE b.state WHEN 'pending' THEN 'no one approved it in time'
                                        ELSE 'no worker checked it in time' END, 'expire', true);
    END IF;
    RETURN b.id IS NOT NULL;
END $$;
