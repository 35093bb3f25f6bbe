-- What members read of policies and alerts.

-- The next automatic attempt of each entry that has one.
CREATE VIEW retries AS
SELECT r.entry_id, greatest(r.due_at, c.cool_until) AS due_at, r.policy
FROM retry r LEFT JOIN retry_cause c USING (cause_id)
WHERE r.due_at IS NOT NULL AND (SELECT may('viewer'));

CREATE VIEW alerts AS
SELECT a.id, a.name, a.subject,
       CASE WHEN shown THEN a.message ELSE a.subject || ' ' || only_for(teams) END AS message,
       a.since,
       (SELECT min(s.until) FROM silence s
        WHERE s.name = a.name AND s.until > clock() AND s.team = ANY (coalesce(nullif(teams, '{}'), '{""}'))
        HAVING count(*) >= cardinality(teams)) AS silenced_until,
       a.cleared_at IS NULL AS firing, a.cleared_at,
       (SELECT string_agg(DISTINCT n.hook || ': ' || n.problem, '; ')
        FROM notification n WHERE n.alert_id = a.id AND shown) AS undelivered, teams,
       CASE WHEN shown THEN a.first_message END AS first_message
FROM alert a, LATERAL (
    SELECT CASE WHEN has_teams() THEN alert_teams(a.name, a.subject) ELSE '{}' END, (SELECT open_teams())) t (teams, own),
     LATERAL (SELECT NOT has_teams() OR CASE split_part(a.subject, ':', 1)
         WHEN 'cause' THEN teams <@ own WHEN 'handoff' THEN teams <@ own
         WHEN 'batch' THEN concerns(teams, own) ELSE true END) v (shown)
WHERE (SELECT may('viewer'));

CREATE VIEW policy_counts AS SELECT * FROM policy_count WHERE (SELECT may('viewer'));
