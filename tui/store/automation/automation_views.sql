-- What members read of policies and alerts.

-- The next automatic attempt of each entry that has one.
CREATE VIEW retries AS
SELECT r.entry_id, greatest(r.due_at, c.cool_until) AS due_at, r.policy
FROM retry r LEFT JOIN retry_cause c USING (cause_id)
WHERE r.due_at IS NOT NULL AND (SELECT may('viewer'));

CREATE VIEW alerts AS
SELECT a.id, a.name, a.subject, a.message, a.since,
       (SELECT s.until FROM silence s WHERE s.name = a.name AND s.until > clock()) AS silenced_until,
       a.cleared_at IS NULL AS firing, a.cleared_at,
       (SELECT string_agg(DISTINCT n.hook || ': ' || n.problem, '; ')
        FROM notification n WHERE n.alert_id = a.id) AS undelivered
FROM alert a WHERE (SELECT may('viewer'));

CREATE VIEW policy_counts AS SELECT * FROM policy_count WHERE (SELECT may('viewer'));
