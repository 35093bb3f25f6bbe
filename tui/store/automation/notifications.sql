-- The outbox of alerts. A worker claims a row, calls its hook outside any transaction, and then
-- records the result. If it dies between, the row is due again when the lease ends.

-- The wait after so many failed tries; NULL once ward gives up.
CREATE FUNCTION notification_delay(tries integer) RETURNS interval LANGUAGE sql IMMUTABLE AS $$
    SELECT ('{5s, 30s, 2m, 10m, 30m}'::interval[])[tries]
$$;

-- `hooks` are those in the caller's config, in lower case. Any other is left for half a minute to a
-- worker that has it. A hook hears of one subject in order: fired, cleared, fired again.
CREATE FUNCTION claim_notification(hooks text[], lease interval) RETURNS TABLE (
    id bigint, hook text, firing boolean, tries integer,
    alert_id bigint, name text, subject text, message text, since timestamptz, reminder boolean, detailed boolean,
    kind text
) LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('worker');
    UPDATE notification n
    SET tries = n.tries + 1, problem = coalesce(n.problem, 'no answer yet'),
        due_at = CASE WHEN notification_delay(n.tries + 1) IS NOT NULL THEN clock() + lease END
    FROM alert a
    WHERE a.id = n.alert_id AND n.id = (
        SELECT d.id FROM notification d JOIN alert da ON da.id = d.alert_id
        WHERE d.due_at <= (SELECT clock())
          AND (lower(d.hook) = ANY ($1) OR d.due_at <= (SELECT clock()) - interval '30 seconds')
          AND NOT EXISTS (
              SELECT FROM notification e JOIN alert ea ON ea.id = e.alert_id
              WHERE e.due_at IS NOT NULL AND e.id < d.id AND e.hook = d.hook
                AND (ea.name, ea.subject) = (da.name, da.subject))
        ORDER BY d.due_at, d.id LIMIT 1 FOR UPDATE OF d SKIP LOCKED)
    RETURNING n.id, n.hook, n.firing, n.tries, a.id, a.name, a.subject, a.message, a.since, n.reminder,
              hears_details(n.hook, a), (SELECT rule ->> 'when' FROM alert_rules() rule WHERE rule ->> 'name' = a.name);
$$;

-- A NULL problem means that the hook took it. `retry_after` is what the hook asked for, if anything.
CREATE FUNCTION finish_notification(id bigint, problem text, retry_after interval) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    failed_hook text;
BEGIN
    PERFORM require_role('worker');
    IF problem IS NULL THEN
        DELETE FROM notification n WHERE n.id = finish_notification.id;
        RETURN;
    END IF;
    UPDATE notification n
    SET problem = left(finish_notification.problem, 500),
        due_at = CASE WHEN notification_delay(n.tries) IS NOT NULL
                      THEN clock() + greatest(notification_delay(n.tries), retry_after) END
    WHERE n.id = finish_notification.id RETURNING n.hook INTO failed_hook;

    -- The hook's other rows step back, so that one which times out cannot keep the rest waiting.
    UPDATE notification n SET due_at = clock() + greatest(notification_delay(1), retry_after)
    WHERE n.id IN (SELECT d.id FROM notification d WHERE d.hook = failed_hook AND d.due_at <= clock()
                   FOR UPDATE SKIP LOCKED);
END $$;
