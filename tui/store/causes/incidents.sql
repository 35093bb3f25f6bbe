-- Causes that began together across routes. It is worked out from the flows and nothing is stored,
-- so it does not depend on the order in which failures were read.

-- The minute at which a current cause began, or began again after a clock hour without arrivals.
-- One that has gone on for two days counts from its first failure, which bounds the search.
CREATE VIEW cause_onsets AS
SELECT c.id AS cause_id, c.route_id, coalesce(
           (SELECT m.at FROM flow m
            WHERE (m.grain, m.cause_id) = ('minute', c.id) AND m.at >= spell.hour
              AND m.at < spell.hour + interval '1 hour' AND m.arrived > 0 ORDER BY m.at LIMIT 1),
           CASE WHEN spell.hour IS NULL OR spell.hour <= c.first_seen THEN minute_of(c.first_seen) END) AS began_at
FROM causes c LEFT JOIN LATERAL (
    SELECT at AS hour FROM (
        SELECT h.at, lead(h.at) OVER (ORDER BY h.at DESC) AS before FROM flow h
        WHERE (h.grain, h.cause_id) = ('hour', c.id) AND h.arrived > 0
          AND h.at BETWEEN c.last_seen - interval '49 hours' AND c.last_seen) hours
    WHERE at > c.last_seen - interval '48 hours' AND (before IS NULL OR before < at - interval '1 hour')
    ORDER BY at DESC LIMIT 1
) spell ON true
WHERE c.joined_to IS NULL AND (
    c.last_seen > (SELECT clock()) - interval '1 day'
    OR c.id IN (SELECT cause_id FROM tally WHERE state < 'resolved' AND entries > 0));

-- Each began within two minutes of the one before, and within a quarter of an hour of the first.
-- An incident goes by the cause that ward saw begin first, even once that has joined another, so that
-- no newcomer renames it.
CREATE VIEW incident_causes AS
WITH onset AS MATERIALIZED (
    SELECT * FROM cause_onsets
), stepped AS (
    SELECT *, began_at - lag(began_at) OVER (ORDER BY began_at) > interval '2 minutes' AS apart
    FROM onset WHERE began_at IS NOT NULL
), chained AS (
    SELECT *, count(*) FILTER (WHERE apart) OVER (ORDER BY began_at) AS chain FROM stepped
), cut AS (
    SELECT *, date_bin('15 minutes', began_at, min(began_at) OVER (PARTITION BY chain)) AS quarter FROM chained
), noticed AS MATERIALIZED (
    SELECT DISTINCT ON (o.cause_id) o.cause_id, k.id AS name, k.noticed_at
    FROM onset o JOIN cause k ON coalesce(k.joined_to, k.id) = o.cause_id AND k.noticed_at >= o.began_at
    ORDER BY o.cause_id, k.noticed_at, k.id
)
SELECT cause_id, incident, began_at FROM (
    SELECT cause_id, min(began_at) OVER together AS began_at,
           first_value(coalesce(name, cause_id)) OVER (together ORDER BY noticed_at, name, cause_id) AS incident,
           min(route_id) OVER together <> max(route_id) OVER together AS across_routes
    FROM cut LEFT JOIN noticed USING (cause_id) WINDOW together AS (PARTITION BY chain, quarter)
) grouped WHERE across_routes;

-- For each cause `named`, the causes of its incident, itself included.
CREATE VIEW incident_members AS
WITH member AS MATERIALIZED (SELECT * FROM incident_causes)
SELECT a.cause_id AS named, b.cause_id FROM member a JOIN member b USING (incident);
