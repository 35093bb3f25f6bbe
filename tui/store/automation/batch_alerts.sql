-- The alerts that tell approvers and requesters of their batches.

-- Only a replay keeps a list of them.
CREATE FUNCTION batch_causes(b batch) RETURNS integer[] LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN b.kind = 'replay' THEN b.cause_ids
                ELSE ARRAY(SELECT DISTINCT cause_id FROM entry WHERE id = ANY (planned_ids(b))) END
$$;

-- No row unless the rule covers one of the batch's routes.
CREATE FUNCTION batch_alarm(rule jsonb, b batch, wording text) RETURNS SETOF alarm LANGUAGE sql STABLE AS $$
    SELECT 'batch:' || b.id, format('batch %s by %s %s: %s', b.id, b.requester, wording, b.why)
    WHERE CASE WHEN rule -> 'route' ? '*' THEN true
        ELSE EXISTS (SELECT FROM unnest(batch_causes(b)) u (id) JOIN cause c USING (id)
                     JOIN alert_routes(rule) r ON r.id = c.route_id) END
$$;

CREATE FUNCTION paused_alert(rule jsonb) RETURNS SETOF alarm LANGUAGE sql STABLE AS $$
    SELECT f.* FROM batch b, batch_alarm(rule, b, 'is paused') f WHERE b.state < 'done' AND b.state = 'paused'
$$;

-- A stop that only an approver can undo is a new request, so the one that was granted clears first.
CREATE FUNCTION approval_alert(rule jsonb) RETURNS SETOF alarm LANGUAGE sql STABLE AS $$
    SELECT f.* FROM batch b,
         batch_alarm(rule, b, CASE WHEN b.stopped THEN 'stopped itself, and waits for an approver'
                                   ELSE 'waits for approval' END) f
    WHERE b.state < 'done' AND (b.state = 'pending' OR b.stopped AND NOT b.faltered AND NOT EXISTS (
        SELECT FROM alert a WHERE (a.name, a.subject) = (rule ->> 'name', 'batch:' || b.id)
          AND a.cleared_at IS NULL AND a.since < b.approved_at))
$$;

-- Of one that ended while it waited for approval, the clearing of that alert tells.
CREATE FUNCTION done_alert(rule jsonb, start timestamptz) RETURNS SETOF alarm LANGUAGE sql STABLE AS $$
    SELECT f.* FROM batch b, batch_alarm(rule, b, CASE
        WHEN b.state = 'expired' AND b.ended_at >= b.not_after THEN 'was cut off'
        WHEN b.state = 'expired' THEN 'has expired'
        WHEN b.state = 'done' AND b.returned + b.parked > 0
            THEN format('is done, but %s failed', counted(b.returned + b.parked))
        WHEN b.state = 'done' THEN 'is done' ELSE 'was ' || b.state END) f
    WHERE b.policy IS NULL AND b.ended_at > start
      AND (b.approval_for IS NULL OR b.approver IS NOT NULL OR b.kind = 'replay' AND b.check_round = 0)
$$;

-- The latest time, up to now, at which a request was due to be repeated: when half of its time was
-- gone, and nine tenths of that or of the wait for its window.
CREATE FUNCTION reminder_due(b batch) RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT max(due) FROM (VALUES (b.expires_at, 0.5), (b.expires_at, 0.9), (b.not_before, 0.9)) step (until, share),
         LATERAL (SELECT b.requested_at + (until - b.requested_at) * share) moment (due)
    WHERE due <= clock()
$$;

CREATE FUNCTION remind_approvers() RETURNS void LANGUAGE sql AS $$
    WITH reminded AS (
        UPDATE batch SET reminded_at = clock()
        WHERE id IN (SELECT id FROM batch b
                     WHERE state < 'done' AND state = 'pending' AND reminder_due(b) > coalesce(reminded_at, requested_at)
                     FOR NO KEY UPDATE SKIP LOCKED)
        RETURNING id
    )
    INSERT INTO notification (alert_id, hook, firing, reminder, due_at)
    SELECT a.id, unnest(a.hooks), true, true, clock()
    FROM reminded r JOIN alert a ON a.subject = 'batch:' || r.id AND a.cleared_at IS NULL
    WHERE (SELECT silenced_until FROM alerts WHERE id = a.id) IS NULL
$$;
