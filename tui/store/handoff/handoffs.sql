-- Drafting, giving and accepting a handoff.

CREATE VIEW handoffs AS
SELECT id, giver, recipient, message, scope, since, given_at, given_at AS until, accepted_by, accepted_at,
       (report ->> 'backlog_end')::bigint AS backlog, given_report(id) AS report
FROM handoff WHERE (SELECT may('viewer'));

-- A later handoff by the same giver, of the same scope, replaces one that no one accepted.
CREATE VIEW waiting_handoffs AS
SELECT * FROM handoffs h
WHERE accepted_by IS NULL AND NOT EXISTS (
    SELECT FROM handoff later
    WHERE later.id > h.id AND later.giver = h.giver AND later.scope IS NOT DISTINCT FROM h.scope);

-- A NULL `start` is the last handoff that covers the scope, or else a day ago. One
-- that is exactly a handoff's time carries on from that handoff; any other is rounded down.
CREATE FUNCTION report_shift(scope text, chosen integer[], start timestamptz)
RETURNS TABLE (since timestamptz, until timestamptz, backlog bigint, report jsonb)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    previous handoff;
BEGIN
    SELECT * INTO previous FROM handoff h
    WHERE (h.scope IS NULL OR h.scope = report_shift.scope) AND h.given_at = coalesce(start, h.given_at)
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
BEGIN
    PERFORM require_role('operator');
    PERFORM require_text('message', message);
    IF (scope IS NULL) <> (chosen IS NULL) OR octet_length(scope) > 8192 THEN
        PERFORM refuse('a scope needs both its filter and its causes', NULL, '22023');
    ELSIF recipient = session_user::text THEN
        PERFORM refuse('a handoff cannot go to its giver', 'name the login that takes over with --to');
    END IF;
    PERFORM require_operator(recipient);
    -- One statement, so that the report and the marks see the same moment.
    INSERT INTO handoff (giver, recipient, message, scope, cause_ids, since, given_at, report, marks)
    SELECT session_user, recipient, message, scope, chosen, d.since, d.until, d.report,
           to_jsonb(ARRAY(SELECT m FROM handoff_marks(NULL, minute_of(d.until)) m
                          WHERE m.backlog + m.reopened + m.resolved + m.discarded > 0))
    FROM report_shift(scope, chosen, start) d
    RETURNING id INTO given;
    PERFORM write_audit('handoff-give', message,
        jsonb_build_object('handoff', given, 'to', recipient, 'scope', scope));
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
    IF set_owner(ids, owned, session_user::text, 'handoff-accept', NULL, about) IS NULL THEN
        PERFORM write_audit('handoff-accept', detail => about);
    END IF;
    RETURN QUERY SELECT wanted, cardinality(ids)::bigint, cardinality(owned)::bigint;
END $$;
