-- Entries that come into a policy's care by a person's doing. The policy will send them, so they
-- count as that person's replay: past the threshold they wait in a batch of the kind `retry`.

-- The policy that would replay a cause's entries, were its reason this one.
CREATE FUNCTION sending_policy(c cause, reason reason) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT policy ->> 'name' FROM route r, first_policy(rules(), r.name, reason) policy
    WHERE r.id = c.route_id AND policy ->> 'kind' <> 'abort'
$$;

-- Those of `ids` that a policy would replay while they are open, or also once `unedited`.
CREATE FUNCTION retriable(ids bigint[], unedited boolean DEFAULT false) RETURNS bigint[]
LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT unnest(g.ids) FROM (
            SELECT cause_id, array_agg(id) AS ids FROM entry
            WHERE has_policies() AND id = ANY (retriable.ids) AND NOT historic AND (edits = 0 OR unedited)
            GROUP BY 1
        ) g WHERE (SELECT sending_policy(c, c.reason) FROM cause c WHERE c.id = g.cause_id) IS NOT NULL)
$$;

-- What another reason would give to another policy. Entries in a batch count, since it can be
-- cancelled; held and parked ones count when they are reopened.
CREATE FUNCTION retriable_as(cause_id integer, reason reason) RETURNS bigint[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT e.id FROM entry e
        WHERE e.cause_id = retriable_as.cause_id AND e.state < 'resolved'
          AND e.state IN ('open', 'queued', 'sent') AND NOT e.historic AND e.edits = 0
          AND (SELECT sending_policy(c, retriable_as.reason) <> coalesce(sending_policy(c, c.reason), '')
               FROM cause c WHERE c.id = retriable_as.cause_id))
$$;

-- What the switch holds back.
CREATE FUNCTION retriable_backlog() RETURNS bigint[] LANGUAGE sql STABLE AS $$
    SELECT retriable(ARRAY(SELECT id FROM entry WHERE has_policies() AND state < 'resolved'
                                                  AND state IN ('open', 'queued') AND NOT withheld))
$$;

-- What a login has replayed, or given to policies, without approval within the window.
-- `team` is as counted_team() gives it.
CREATE FUNCTION sent_alone(login text, team text) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT coalesce(sum(alone.entries), 0)::bigint
    FROM (SELECT clock() - seconds(rules() #> '{approval,window}')) w (start), LATERAL (
        SELECT least(b.entries - b.released, CASE WHEN has_teams() THEN (
            SELECT coalesce(sum(k.entries), 0) FROM batch_cause k JOIN cause c ON c.id = k.cause_id
            WHERE k.batch_id = b.id AND counted_team(c.route_id) IS NOT DISTINCT FROM sent_alone.team) END)
        FROM batch b
        WHERE b.requester = sent_alone.login AND b.requested_at > start AND b.kind = 'replay'
          AND b.approval_for IS NULL
        UNION ALL
        SELECT r.entries FROM lone_retry r WHERE r.login = sent_alone.login AND r.at > start
          AND r.team IS NOT DISTINCT FROM sent_alone.team
    ) alone (entries)
$$;

-- Why giving these to a policy needs a second login, or NULL.
CREATE FUNCTION retry_approval_for(login text, ids bigint[]) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT nullif(concat_ws(', ', overruling(rejection_findings(ids, 'retry')),
           CASE WHEN ids <> '{}' THEN coalesce(past_threshold(ids, login), (
               SELECT 'an entry that was not approved before' FROM entry
               WHERE id = ANY (ids) AND withheld AND replay_rejection IS NULL LIMIT 1)) END), '')
$$;

-- One login's requests take turns, or two at once could both pass the threshold.
CREATE FUNCTION take_turn() RETURNS void LANGUAGE sql AS $$
    SELECT FROM member WHERE login = session_user::text FOR NO KEY UPDATE
$$;

-- `ids` are locked and retriable. Returns the batch, if one was needed and any of them was open.
-- They stay withheld unless a batch of theirs is approved, so cancelling it sends nothing.
CREATE FUNCTION ask_retry(ids bigint[], login text, action text, why text) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    needs text := retry_approval_for(login, ids);
    waiting bigint[];
    made bigint;
    request bigint;
BEGIN
    IF ids = '{}' THEN
        RETURN NULL;
    ELSIF needs IS NULL THEN
        DELETE FROM lone_retry r WHERE r.login = ask_retry.login
            AND r.at <= clock() - seconds(rules() #> '{approval,window}');
        INSERT INTO lone_retry SELECT login, clock(), s.entries, s.team FROM threshold_shares(ids, login) s;
        RETURN NULL;
    END IF;
    waiting := entries_in(ids, '{open}');
    IF waiting <> '{}' THEN
        why := concat_ws(': ', action, why);
        INSERT INTO batch (
            kind, state, requester, why, requested_at, expires_at, approval_for, entries, cause_ids
        ) VALUES (
            'retry', 'pending', login, why, clock(), clock() + seconds(rules() #> '{approval,expires}'),
            needs, cardinality(waiting), ARRAY(SELECT DISTINCT cause_id FROM entry WHERE id = ANY (waiting))
        ) RETURNING id INTO made;
        request := move(waiting, 'queued', 'ask-retry', why, batch => made,
            automatic => login <> session_user::text, actor => login);
        UPDATE batch SET request_id = request WHERE id = made;
        PERFORM count_causes(made, waiting);
        PERFORM keep_findings(made, 0, rejection_findings(waiting, 'retry') || ARRAY(
            SELECT ('policy', 'warn', format('%s will be replayed by policy %s, with no canary',
                        counted(count(*)), p.name), array_agg(id), '{}')::finding
            FROM unnest(waiting) id, (SELECT string_agg(DISTINCT sending_policy(c, c.reason), ', ')
                                      FROM batch b JOIN cause c ON c.id = ANY (b.cause_ids)
                                      WHERE b.id = made) p (name)
            GROUP BY p.name));
    END IF;
    UPDATE entry SET withheld = true WHERE id = ANY (ids) AND NOT withheld;
    RETURN made;
END $$;

-- An approver's word on a batch that would send. It is set while the entries are queued, and the
-- schedule follows when they move.
CREATE FUNCTION withhold_members(b batch, withheld boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    members bigint[];
BEGIN
    IF b.kind IN ('replay', 'retry') AND EXISTS (
        SELECT FROM entry e WHERE e.id = ANY (planned_ids(b)) AND e.withheld <> withhold_members.withheld)
    THEN
        members := lock_members(b.id, planned_ids(b), '{queued}');
        UPDATE entry e SET withheld = withhold_members.withheld
        WHERE e.id = ANY (members) AND e.withheld <> withhold_members.withheld;
    END IF;
END $$;

-- The policies' own batches give their entries back when these need approval.
CREATE FUNCTION ask_retry_of_backlog(why text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    live bigint[] := ARRAY(SELECT id FROM batch WHERE state < 'done' AND policy IS NOT NULL
                           ORDER BY id FOR NO KEY UPDATE);
    ids bigint[] := retriable_backlog();
BEGIN
    PERFORM require_teams(teams_of_entries(ids), 'entries that policies would send') WHERE has_teams() AND NOT may('admin');
    PERFORM FROM entry WHERE id = ANY (ids) ORDER BY id FOR NO KEY UPDATE;
    IF retry_approval_for(session_user, ids) IS NOT NULL THEN
        PERFORM end_batch(lock_batch(id), 'cancelled', 'its entries wait for approval', 'cancel', true)
        FROM unnest(live) id;
    END IF;
    PERFORM ask_retry(ids, session_user, 'automatic on', why);
END $$;

-- How many of `ids` a policy's checks would leave out, which parks them. `reason` is their new one.
CREATE FUNCTION unsendable(entry_ids bigint[], reason reason) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT count(*)
    FROM flag_entries(entry_ids, NULL) g JOIN cause c ON c.id = g.cause_id JOIN route r ON r.id = c.route_id,
         unnest(g.ids) u (id) JOIN entry e USING (id)
    WHERE g.flags && '{no-target,no-payload,null-value,replay-cap}'
       OR (e.effect_unknown OR coalesce(unsendable.reason, c.reason) = 'timeout') AND NOT allows_repeats(r.settings)
$$;

-- How many entries an action would give to policies, and how many of those would be `parked`.
-- `ids` are entries for reopen, one cause for
-- classify, and one audit record for undo.
CREATE FUNCTION preview_retry(
    action text, ids bigint[], reason reason DEFAULT NULL,
    OUT entries bigint, OUT approval_for text, OUT parked bigint
) LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM require_role('operator', 'admin');
    ids := CASE action
        WHEN 'classify' THEN retriable_as(cause_now(ids[1])::integer, reason)
        WHEN 'automatic' THEN retriable_backlog()
        WHEN 'undo' THEN retriable(ARRAY(SELECT id FROM states_before(ids[1]) WHERE was = 'open'))
            || retriable(unedited_by_undo(ids[1]), unedited => true)
        ELSE retriable(ARRAY(SELECT id FROM entry WHERE id = ANY (ids)
                                                    AND state IN ('held', 'parked', 'resolved', 'discarded')))
        END;
    entries := cardinality(ids);
    parked := unsendable(ids, reason);
    approval_for := retry_approval_for(session_user, ids);
END $$;
