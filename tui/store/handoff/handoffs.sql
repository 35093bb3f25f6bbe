-- Drafting, giving and accepting a handoff.

-- Its words are for those who take part in it, and for whoever is in all of its teams.
CREATE VIEW handoffs AS
SELECT id, giver, recipient, CASE WHEN shown THEN message ELSE only_for(handoff_teams(id)) END AS message,
       CASE WHEN shown THEN scope WHEN scope IS NOT NULL THEN only_for(handoff_teams(id)) END AS scope,
       since, given_at, given_at AS until, accepted_by, accepted_at,
       (report ->> 'backlog_end')::bigint AS backlog, given_report(id) AS report, shown
FROM handoff, LATERAL (SELECT NOT has_teams() OR coalesce(session_user::text IN (giver, recipient, accepted_by), false)
                              OR handoff_teams(id) <@ (SELECT open_teams())) t (shown)
WHERE (SELECT may('viewer'));

-- A later handoff by the same giver, of the same scope or teams, replaces one that no one accepted.
CREATE VIEW waiting_handoffs AS
SELECT h.* FROM handoffs h JOIN handoff stored USING (id)
WHERE h.accepted_by IS NULL AND NOT EXISTS (
    SELECT FROM handoff later
    WHERE later.id > h.id AND later.giver = h.giver AND (
        later.scope IS NOT DISTINCT FROM stored.scope
        OR is_whole_shift(later.scope) AND is_whole_shift(stored.scope) AND handoff_teams(h.id) <> '{}'
           AND handoff_teams(later.id) @> handoff_teams(h.id)));

-- A NULL `start` is the last handoff that covers the scope, or else a day ago. One
-- that is exactly a handoff's time carries on from that handoff; any other is rounded down.
CREATE FUNCTION report_shift(scope text, chosen integer[], start timestamptz)
RETURNS TABLE (since timestamptz, until timestamptz, backlog bigint, report jsonb)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    previous handoff;
    covered text[] := CASE WHEN has_teams() AND chosen IS NOT NULL THEN teams_of_causes(chosen) END;
    -- Whose last handoff counts: the reader's teams within the scope, or else those of the scope.
    teams text[] := CASE WHEN has_teams() THEN coalesce(
        nullif(ARRAY(SELECT unnest(open_teams()) INTERSECT SELECT unnest(covered)), '{}'),
        nullif(covered, '{}'), open_teams()) END;
BEGIN
    scope := named_scope(scope);
    SELECT * INTO previous FROM handoff h
    WHERE h.given_at = coalesce(start, h.given_at) AND CASE
        WHEN h.scope IS NULL OR h.scope = report_shift.scope
            THEN NOT has_teams() OR start IS NOT NULL OR concerns(handoff_teams(h.id), teams)
        ELSE is_whole_shift(h.scope) AND handoff_teams(h.id) && teams END
    ORDER BY h.id DESC LIMIT 1;
    until := clock();
    since := coalesce(previous.given_at, minute_of(coalesce(start, until - interval '24 hours')));
    -- Retention has dropped the minutes of earlier days.
    IF since < until - interval '7 days' THEN
        since := hour_of(since);
        previous.marks := NULL;
    END IF;
    IF since > until THEN
        PERFORM refuse('the handoff would start in the future', 'give --since a time that has passed', '22023');
    END IF;
    report := handoff_report(chosen, since, previous.marks);
    backlog := report ->> 'backlog_end';
    RETURN NEXT;
END $$;

CREATE FUNCTION draft_handoff(scope text, chosen integer[], start timestamptz)
RETURNS TABLE (since timestamptz, until timestamptz, backlog bigint, report jsonb)
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT require_role('viewer');
    SELECT since, until, backlog, handoff_as_read(report) FROM report_shift(scope, chosen, start);
$$;

CREATE FUNCTION give_handoff(scope text, chosen integer[], start timestamptz, recipient text, message text)
RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    given bigint;
    record_id bigint := nextval('audit_ids');
BEGIN
    PERFORM require_role('operator');
    PERFORM require_text('message', message);
    IF (scope IS NULL) <> (chosen IS NULL) OR octet_length(scope) > 8192 THEN
        PERFORM refuse('a scope needs both its filter and its causes', NULL, '22023');
    ELSIF recipient = session_user::text THEN
        PERFORM refuse('a handoff cannot go to its giver', 'name the login that takes over with --to');
    END IF;
    PERFORM require_operator(recipient);
    PERFORM require_teammate(recipient, teams_of_causes(ARRAY(
        SELECT b.cause FROM handoff_backlog(chosen) b WHERE b.owner = session_user::text))) WHERE has_teams();
    -- One statement, so that the report and the marks see the same moment.
    INSERT INTO handoff (giver, recipient, message, scope, cause_ids, since, given_at, report, marks, audit_id)
    SELECT session_user, recipient, message, named_scope(scope), chosen, d.since, d.until, d.report,
           to_jsonb(ARRAY(SELECT m FROM handoff_marks(NULL, minute_of(d.until)) m
                          WHERE m.backlog + m.reopened + m.resolved + m.discarded > 0)),
           record_id
    FROM report_shift(scope, chosen, start) d
    RETURNING id INTO given;
    PERFORM write_audit('handoff-give', message,
        jsonb_build_object('handoff', given, 'to', recipient, 'scope', scope), id => record_id);
    RETURN given;
END $$;

CREATE FUNCTION acceptable_handoff(wanted bigint) RETURNS handoff LANGUAGE plpgsql AS $$
DECLARE
    given handoff;
BEGIN
    SELECT * INTO given FROM handoff WHERE id = wanted;
    IF NOT FOUND THEN
        PERFORM refuse(format('handoff %s does not exist', wanted), 'see: ward handoff list', 'P0002');
    ELSIF given.accepted_by IS NOT NULL THEN
        PERFORM refuse(format('handoff %s was already accepted by %s', wanted, given.accepted_by));
    ELSIF given.giver = session_user::text THEN
        PERFORM refuse(format('handoff %s is your own', wanted), 'the login that takes over accepts it');
    ELSIF given.recipient <> session_user::text THEN
        PERFORM refuse(format('handoff %s is for %s', wanted, given.recipient),
            format('ask %s to give another, or take the work with: ward assign --take', given.giver));
    ELSIF NOT (SELECT shown FROM handoffs WHERE id = wanted) THEN
        PERFORM require_teams(handoff_teams(wanted), 'handoff ' || wanted);
    ELSIF NOT EXISTS (SELECT FROM waiting_handoffs WHERE id = wanted) THEN
        PERFORM refuse(format('%s has given a later handoff than %s', given.giver, wanted),
            'see: ward handoff list');
    END IF;
    RETURN given;
END $$;

CREATE FUNCTION handoff_at_stake(wanted bigint) RETURNS TABLE (handoff bigint, entries bigint, causes bigint)
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('operator');
    SELECT h.id,
           (SELECT coalesce(sum(b.entries), 0) FROM handoff_backlog(causes_now(h.cause_ids)) b
            WHERE b.owner = h.giver),
           (SELECT count(*) FROM cause c
            WHERE c.owner = h.giver AND (h.cause_ids IS NULL OR c.id = ANY (causes_now(h.cause_ids))))
    FROM acceptable_handoff(wanted) h;
$$;

CREATE FUNCTION accept_handoff(wanted bigint) RETURNS TABLE (handoff bigint, entries bigint, causes bigint)
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    given record;
    ids bigint[];
    owned integer[];
    about jsonb;
BEGIN
    PERFORM require_role('operator');
    PERFORM FROM handoff h WHERE h.id = wanted FOR NO KEY UPDATE;
    SELECT * INTO given FROM acceptable_handoff(wanted);
    given.cause_ids := causes_now(given.cause_ids);
    ids := ARRAY(SELECT e.id FROM entry e
                 WHERE e.owner = given.giver AND e.state < 'resolved'
                   AND (given.cause_ids IS NULL OR e.cause_id = ANY (given.cause_ids))
                 ORDER BY e.id FOR NO KEY UPDATE);
    owned := ARRAY(SELECT c.id FROM cause c
                   WHERE c.owner = given.giver AND (given.cause_ids IS NULL OR c.id = ANY (given.cause_ids))
                   ORDER BY c.id FOR NO KEY UPDATE);
    UPDATE handoff h SET accepted_by = session_user, accepted_at = clock() WHERE h.id = wanted;
    about := jsonb_build_object('handoff', wanted, 'from', given.giver);
    IF set_owner(ids, array_fill(given.giver, ARRAY[cardinality(ids)]), owned, session_user::text,
                 'handoff-accept', NULL, about) IS NULL THEN
        PERFORM write_audit('handoff-accept', detail => about);
    END IF;
    RETURN QUERY SELECT wanted, cardinality(ids)::bigint, cardinality(owned)::bigint;
END $$;

-- Its receiver hears of a handoff at once, and its giver if it still waits after the rule's time.
CREATE FUNCTION handoff_alert(rule jsonb) RETURNS SETOF alarm LANGUAGE sql STABLE AS $$
    SELECT told.* FROM waiting_handoffs w JOIN handoff h USING (id),
         coalesce(nullif(seconds(rule -> 'after'), '0'), '30 minutes') patience,
         coalesce(h.recipient, 'any operator') receiver,
         LATERAL (SELECT 'handoff:' || h.id,
                         format('%s hands over to %s: %s (read handoff %s with: ward handoff)',
                                h.giver, receiver, h.message, h.id)
                  UNION ALL
                  SELECT format('handoff:%s:late', h.id),
                         format('handoff %s from %s to %s was not accepted within %s, so the work stays with %s',
                                h.id, h.giver, receiver, span_words(patience), h.giver)
                  WHERE h.given_at + patience <= clock()) told
    WHERE h.cause_ids IS NULL OR rule -> 'route' ? '*' OR EXISTS (
        SELECT FROM cause c JOIN alert_routes(rule) r ON r.id = c.route_id WHERE c.id = ANY (h.cause_ids))
$$;
