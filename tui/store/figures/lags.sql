-- What waits for the reader that a route's replays would go to: a group's lag, or a queue's depth.

CREATE FUNCTION lags_due()
RETURNS TABLE (route integer, transport text, cluster text, target text, reader text)
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('worker');
    SELECT r.id, t.transport, t.cluster, t.name, t.reader
    FROM route r LEFT JOIN route_lag l ON l.route_id = r.id, target_of(r, NULL) t
    WHERE t.reader IS NOT NULL AND EXISTS (SELECT FROM age_bucket WHERE route_id = r.id)
      AND (l.measured_at > statement_timestamp() - interval '8 seconds') IS NOT TRUE
    ORDER BY l.measured_at NULLS FIRST;
$$;

CREATE FUNCTION record_lag(route bigint, lag bigint, is_depth boolean) RETURNS void
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('worker');
    INSERT INTO route_lag SELECT r.id, lag, is_depth, statement_timestamp() FROM route r WHERE r.id = record_lag.route
    ON CONFLICT (route_id) DO UPDATE
    SET lag = excluded.lag, is_depth = excluded.is_depth, measured_at = excluded.measured_at;
$$;

-- Where clusters have a route of one name, its lag is known only if it is for each.
CREATE VIEW route_pulses AS
SELECT name AS route, last_seen, CASE WHEN known AND fresh THEN lag END AS lag,
       noun || CASE WHEN NOT known THEN ' unknown' WHEN NOT fresh THEN ' stale'
                    ELSE to_char(lag, 'FM" "999,999,999,999,999,990') END AS lag_words
FROM (SELECT r.name, max((SELECT max(last_seen) FROM cause WHERE route_id = r.id)) AS last_seen,
             sum(l.lag)::bigint AS lag, every(l.lag IS NOT NULL) AS known,
             every(l.measured_at > statement_timestamp() - interval '1 minute') AS fresh,
             CASE WHEN every(l.is_depth) THEN 'depth' ELSE 'lag' END AS noun
      FROM route r LEFT JOIN route_lag l ON l.route_id = r.id GROUP BY r.name) measured
WHERE (SELECT may('viewer'));
