-- A scheduler or an HTTP service seldom keeps the marker, so its returns are known by their work.

-- The staged letters, from tables and reports, whose work has a replay out. Unless that replay is
-- being watched, the failure must not be clearly older than it; the minute allows for two clocks.
CREATE FUNCTION reported_returns(route_ids integer[])
RETURNS TABLE (i bigint, entry_id bigint, attempt_n integer, same_route boolean)
LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY
    SELECT l.i, a.entry_id, a.n, true
    FROM pg_temp.letter l,
    entry_of_work(l.key, l.work # route_ids[l.cause], NULL) earlier,
    LATERAL (SELECT * FROM attempt x WHERE x.entry_id = earlier.id AND x.state <> 'unsent'
             ORDER BY x.n DESC LIMIT 1) a
    WHERE l.receipt IS NOT NULL AND l.marker_entry IS NULL
      AND (a.state = 'sent' OR a.state IN ('intended', 'unknown', 'succeeded')
           AND coalesce(l.failed_at, clock()) > a.intended_at - interval '1 minute');
END $$;
