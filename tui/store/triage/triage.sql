-- The changes of state that a person makes directly, and undoing them.

CREATE FUNCTION triage(
    ids bigint[], versions bigint[], states state[], target state, action text, why text, scope text,
    wake_at timestamptz DEFAULT NULL
) RETURNS change LANGUAGE plpgsql AS $$
DECLARE
    chosen record;
    result change;
BEGIN
    PERFORM require_text('why', why);
    SELECT * INTO chosen FROM lock_entries(ids, versions, states);
    result := chosen.result;
    PERFORM give_up_evidence(chosen.locked) WHERE 'sent' = ANY (states);
    IF target >= 'resolved' AND result.changed > closings_left(chosen.locked) THEN
        result.batch := plan_closing(chosen.locked, action::batch_kind, why, scope);
        result.audit := (SELECT min(id) FROM audit WHERE batch_id = result.batch);
    ELSE
        result.audit := move(chosen.locked, target, action, why, jsonb_build_object('scope', scope),
            evidence => CASE WHEN target = 'resolved' THEN 'manual'::evidence END, wake_at => wake_at);
    END IF;
    IF target = 'open' THEN
        result.batch := ask_retry(retriable(chosen.locked), session_user, action, why);
    END IF;
    RETURN result;
END $$;

-- How these count against each threshold, and what the caller has left of it. Counted over the
-- window, so that splitting a change does not evade the threshold.
CREATE FUNCTION closing_shares(ids bigint[]) RETURNS TABLE (team text, entries bigint, threshold bigint, room bigint)
LANGUAGE sql STABLE AS $$
    SELECT s.*, greatest(0, s.threshold - (
        SELECT coalesce(sum(CASE WHEN has_teams() THEN (
                   SELECT sum(t.entries) FROM audit_route t
                   WHERE t.audit_id = a.id AND counted_team(t.route_id) IS NOT DISTINCT FROM s.team)
               ELSE a.entries END), 0)
        FROM audit a
        WHERE a.login = session_user::text AND NOT a.automatic AND a.batch_id IS NULL
          AND a.action IN ('discard', 'resolve') AND a.at > clock() - seconds(rules() #> '{approval,window}')))::bigint
    FROM threshold_shares(ids, session_user) s
$$;

-- How many more entries the caller may close without approval: fewer than `ids`, if they pass any
-- threshold. None, if an approver refused to close one of them.
CREATE FUNCTION closings_left(ids bigint[] DEFAULT '{}') RETURNS bigint LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT CASE WHEN EXISTS (SELECT FROM entry WHERE id = ANY (ids) AND closing_rejection IS NOT NULL) THEN 0
           ELSE coalesce(min(room) FILTER (WHERE entries > room), sum(room)::bigint, 0) END
    FROM closing_shares(ids) HAVING may('operator')
$$;

CREATE FUNCTION close_entries(
    ids bigint[], versions bigint[], target state, action text, why text, scope text
) RETURNS change LANGUAGE plpgsql AS $$
BEGIN
    PERFORM take_turn();
    PERFORM FROM batch WHERE id IN (SELECT batch_id FROM entry WHERE id = ANY ((SELECT entries_in(ids, '{sent}'))::bigint[]))
    ORDER BY id FOR NO KEY UPDATE;
    RETURN triage(ids, versions, '{open,held,parked,sent}', target, action, why, scope);
END $$;

CREATE FUNCTION discard(ids bigint[], versions bigint[], why text, scope text DEFAULT NULL)
RETURNS change LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('operator');
    SELECT close_entries(ids, versions, 'discarded', 'discard', why, scope);
$$;

CREATE FUNCTION resolve(ids bigint[], versions bigint[], why text, scope text DEFAULT NULL)
RETURNS change LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('operator');
    SELECT close_entries(ids, versions, 'resolved', 'resolve', why, scope);
$$;

CREATE FUNCTION hold(
    ids bigint[], versions bigint[], why text, wake_at timestamptz DEFAULT NULL, scope text DEFAULT NULL
) RETURNS change LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('operator');
    SELECT triage(ids, versions, '{open,parked}', 'held', 'hold', why, scope, wake_at);
$$;

CREATE FUNCTION reopen(ids bigint[], versions bigint[], why text, scope text DEFAULT NULL)
RETURNS change LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('operator');
    SELECT take_turn();
    SELECT triage(ids, versions, '{held,parked,resolved,discarded}', 'open', 'reopen', why, scope);
$$;

-- The caller's last assign, hold, discard, resolve or bulk edit, unless it has been undone or waits
-- as a batch. A batch's closing is both its requester's and its approver's.
CREATE VIEW undoable AS
SELECT * FROM (
    (SELECT id, at, action, why, entries FROM audit
     WHERE login = session_user::text AND NOT automatic
       AND (action IN ('assign', 'take', 'hold', 'discard', 'resolve', 'ask-discard', 'ask-resolve', 'undo')
            OR action = 'edit' AND detail ? 'how')
     ORDER BY id DESC LIMIT 1)
    UNION ALL
    SELECT a.id, a.at, a.action, a.why, a.entries FROM batch b JOIN audit a ON a.batch_id = b.id
    WHERE b.requester = session_user::text AND b.kind IN ('discard', 'resolve') AND a.action = b.kind::text
    ORDER BY id DESC LIMIT 1
) latest WHERE action NOT IN ('undo', 'ask-discard', 'ask-resolve') AND (SELECT may('operator'));

-- Where undoing a record puts its entries. Those of a batch go to where they were before it.
CREATE FUNCTION states_before(record_id bigint) RETURNS TABLE (id bigint, was state)
LANGUAGE sql STABLE AS $$
    SELECT u.* FROM audit a LEFT JOIN batch b ON b.id = a.batch_id
    JOIN audit_entry t ON t.audit_id = coalesce(b.request_id, a.id), unnest(t.ids, t.was) u
    WHERE a.id = record_id
$$;

-- Reverses that action for the entries that nothing has changed since, as a new audited action.
CREATE FUNCTION undo(audit bigint) RETURNS change LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    done audit;
    touched audit_entry;
    chosen record;
    result change;
    about jsonb;
    unedited bigint[];
BEGIN
    PERFORM require_role('operator');
    PERFORM take_turn();
    SELECT a.* INTO done FROM audit a JOIN undoable u USING (id) WHERE a.id = undo.audit;
    IF NOT FOUND THEN
        PERFORM refuse(format('audit record %s is not your last assign, hold, discard, resolve or bulk edit', audit));
    END IF;
    SELECT * INTO touched FROM audit_entry WHERE audit_id = done.id;
    SELECT * INTO chosen FROM lock_entries(touched.ids,
        array_fill(done.id, ARRAY[cardinality(touched.ids)]), enum_range(NULL::state));
    result := chosen.result;
    about := jsonb_build_object('undoes', done.id, 'action', done.action, 'causes', done.detail -> 'causes');

    IF done.batch_id IS NOT NULL THEN
        UPDATE entry e SET was = earlier.was FROM states_before(done.id) earlier
        WHERE e.id = earlier.id AND e.version = done.id;
    END IF;
    IF touched.was IS NOT NULL THEN
        result.audit := move(chosen.locked, NULL, 'undo', 'undo ' || done.action, about, done.batch_id);
        result.batch := ask_retry(
            retriable(entries_in(chosen.locked, '{open}')),
            session_user, 'undo ' || done.action, NULL);
        RETURN result;
    END IF;
    result.audit := write_audit('undo', 'undo ' || done.action, about, result.changed);
    INSERT INTO audit_entry (audit_id, ids) VALUES (result.audit, chosen.locked);
    IF done.action = 'edit' THEN
        unedited := unedited_by_undo(done.id);
        PERFORM unedit(chosen.locked, result.audit);
        result.batch := ask_retry(retriable(unedited), session_user, 'undo edit', NULL);
        RETURN result;
    END IF;
    UPDATE cause c SET owner = nullif(earlier.value, ''), story = c.story || result.audit
    FROM jsonb_each_text(done.detail -> 'cause_owners') earlier
    WHERE c.id = earlier.key::integer AND c.owner IS NOT DISTINCT FROM done.detail ->> 'owner';
    UPDATE entry e SET owner = earlier.owner, version = result.audit, story = e.story || result.audit
    FROM unnest(touched.ids, touched.owners) earlier (id, owner)
    WHERE e.id = earlier.id AND e.version = done.id;
    RETURN result;
END $$;

-- Reopens held entries whose time has come, a bounded number at a call. Returns how many.
CREATE FUNCTION wake() RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    moment timestamptz := clock();
    due bigint[];
BEGIN
    PERFORM require_role('worker');
    due := ARRAY(SELECT id FROM entry WHERE state = 'held' AND wake_at <= moment
                 LIMIT 10000 FOR NO KEY UPDATE SKIP LOCKED);
    PERFORM move(due, 'open', 'wake', 'the hold has run out', automatic => true);
    PERFORM ask_retry(retriable(array_agg(e.id)), a.login, 'the hold has run out', NULL)
    FROM entry e JOIN audit a ON a.id = e.why_id WHERE e.id = ANY (due) GROUP BY a.login;
    RETURN cardinality(due);
END $$;
