-- Causes that began together across routes. It is worked out from the flows and nothing is stored,
-- so it does not depend on the order in which failures were read.

-- The minute at which a cause last began, or began again after a clock hour without arrivals.
-- One that has gone on for two days counts from its first failure, which bounds the search.
CREATE FUNCTION cause_onsets(ids integer[]) RETURNS TABLE (cause_id integer, route_id integer, began_at timestamptz)
LANGUAGE sql STABLE AS $$
SELECT c.id AS cause_id, c.route_id, coalesce(
           (SELECT m.at FROM flow m
            WHERE (m.grain, m.cause_id) = ('minute', c.id) AND m.at >= spell.hour
              AND m.at < spell.hour + interval '1 hour' AND m.arrived > 0 ORDER BY m.at LIMIT 1),
           CASE WHEN spell.hour IS NULL OR spell.hour <= c.first_seen THEN minute_of(c.first_seen)
                -- Retention has dropped the minutes.
                WHEN spell.hour = hour_of(c.noticed_at) THEN minute_of(c.noticed_at) END) AS began_at
FROM cause c LEFT JOIN LATERAL (
    SELECT at AS hour FROM (
        SELECT h.at, lead(h.at) OVER (ORDER BY h.at DESC) AS before FROM flow h
        WHERE (h.grain, h.cause_id) = ('hour', c.id) AND h.arrived > 0
          AND h.at BETWEEN c.last_seen - interval '49 hours' AND c.last_seen) hours
    WHERE at > c.last_seen - interval '48 hours' AND (before IS NULL OR before < at - interval '1 hour')
    ORDER BY at DESC LIMIT 1
) spell ON true
WHERE c.joined_to IS NULL AND c.id = ANY (ids)
$$;

-- Each began within two minutes of the one before, and within a quarter of an hour of the first.
-- An incident goes by the cause that ward saw begin first, even once that has joined another, so that
-- no newcomer renames it.
CREATE FUNCTION incidents_among(ids integer[]) RETURNS TABLE (cause_id integer, incident integer, began_at timestamptz)
LANGUAGE sql STABLE SECURITY DEFINER ROWS 100 AS $$
WITH onset AS MATERIALIZED (
    SELECT * FROM cause_onsets(ids) WHERE (SELECT may('viewer'))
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
) grouped WHERE across_routes
$$;

CREATE VIEW current_causes AS
SELECT id FROM causes
WHERE last_seen > (SELECT clock()) - interval '1 day'
   OR id IN (SELECT cause_id FROM tally WHERE state < 'resolved' AND entries > 0);

CREATE VIEW incident_causes AS SELECT * FROM incidents_among(ARRAY(SELECT id FROM current_causes));

-- The causes of the incident of `named`, itself included, also those that are over. The current ones
-- of a current cause are just those that the list of incidents shows, since a change takes these.
CREATE FUNCTION incident_members(named bigint) RETURNS SETOF integer LANGUAGE sql STABLE SECURITY DEFINER AS $$
    WITH onset AS MATERIALIZED (
        SELECT * FROM cause_onsets(ARRAY(SELECT coalesce(joined_to, id) FROM causes WHERE id = named))
    ), present AS MATERIALIZED (
        SELECT * FROM incident_causes
    ), past AS MATERIALIZED (
        SELECT * FROM incidents_among(ARRAY(
            SELECT c.id FROM cause c, onset o
            WHERE c.last_seen > o.began_at - interval '1 hour' AND c.first_seen < o.began_at + interval '1 hour'))
    )
    SELECT b.cause_id FROM onset JOIN present a USING (cause_id) JOIN present b USING (incident)
    UNION
    SELECT b.cause_id FROM onset o JOIN past a USING (cause_id) JOIN past b USING (incident)
    WHERE b.cause_id = o.cause_id OR b.cause_id NOT IN (TABLE current_causes) OR o.cause_id NOT IN (TABLE current_causes)
$$;
