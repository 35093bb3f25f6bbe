-- What members read of intake.

-- The sources that a loop has fed lately.
CREATE VIEW source_loops AS
SELECT source_id, min(detail) AS detail FROM source_notices
WHERE kind = 'loop' AND at > (SELECT clock()) - interval '15 minutes' GROUP BY 1;

-- `stale` says that the lag is not known to be current. A direct source has no lanes; what waits
-- for it is in the inbox.
CREATE VIEW source_statuses AS
SELECT s.id, s.name, s.transport, s.cluster, s.dialect, s.added_at, s.admitted,
       c.lanes, c.lag, coalesce(c.drained_at, s.drained_at) AS drained_at,
       n.gaps, n.lost, n.notices,
       (SELECT coalesce(sum(f.letters), 0) FROM source_flow f
        WHERE f.source_id = s.id AND f.at > (SELECT clock()) - interval '1 minute') AS rate,
       CASE WHEN s.left_out THEN 'copy'
            WHEN gone.retired THEN 'retired'
            WHEN coalesce(s.problem, c.problem) IS NOT NULL THEN 'error'
            WHEN (c.lanes > 0 OR reports.waiting) AND r.readers = 0 THEN 'unread'
            WHEN NOT c.fresh THEN 'stale'
            WHEN c.lag > 0 OR reports.waiting THEN 'behind'
            WHEN coalesce(looping.detail, s.warning) IS NOT NULL THEN 'warn'
            ELSE 'ok' END AS status,
       coalesce(CASE WHEN s.left_out THEN s.warning END, s.problem, c.problem,
                CASE WHEN NOT c.fresh OR c.lag > 0 OR reports.waiting THEN r.problem END,
                looping.detail, s.warning) AS problem,
       c.lanes > 0 AND NOT s.left_out AND NOT gone.retired
           AND (r.readers = 0 OR NOT c.fresh OR coalesce(s.problem, c.problem) IS NOT NULL) AS stale
FROM source s LEFT JOIN source_loops looping ON looping.source_id = s.id,
     LATERAL (SELECT EXISTS (SELECT FROM cluster k WHERE (k.transport, k.name) = (s.transport, s.cluster)
                                                     AND is_retired(k))) gone (retired),
     LATERAL (SELECT EXISTS (SELECT FROM transport t WHERE t.name = s.transport AND 'inbox' = ANY (t.traits))) kind (inbox),
     LATERAL (SELECT count(*) AS lanes, sum(end_position - position) AS lag, min(problem) AS problem,
                     CASE WHEN every(drained_at IS NOT NULL) THEN min(drained_at) END AS drained_at,
                     every((fresh_until > statement_timestamp()) IS TRUE) AS fresh
              FROM source_cursor WHERE source_id = s.id) c,
     LATERAL (SELECT kind.inbox AND EXISTS (SELECT FROM inbox)) reports (waiting),
     -- A worker's problem starts with the name of the job that has it.
     LATERAL (SELECT count(*) AS readers,
                     min(format('the worker on %s fails at %s', w.host, w.problem))
                         FILTER (WHERE w.problem ~ '^intake') AS problem
              FROM (SELECT worker, seen_at FROM source_reader
                    WHERE (transport, cluster) = (s.transport, s.cluster) AND s.name = ANY (names)
                    UNION ALL
                    SELECT id, seen_at FROM worker WHERE kind.inbox) reader
              LEFT JOIN worker w ON w.id = reader.worker
              WHERE reader.seen_at > statement_timestamp() - interval '6 seconds') r,
     LATERAL (SELECT count(*) AS notices, count(*) FILTER (WHERE kind = 'gap') AS gaps,
                     coalesce(sum(records) FILTER (WHERE kind = 'gap'), 0) AS lost
              FROM source_notice WHERE source_id = s.id) n
WHERE (SELECT may('viewer'));
