-- What members read of intake.

CREATE VIEW payload_frames AS SELECT hash, data FROM frames WHERE (SELECT may('operator', 'worker'));

CREATE VIEW source_statuses AS
SELECT s.id, s.name, s.transport, s.cluster, s.dialect, s.added_at, s.admitted,
       c.lanes, c.lag, coalesce(c.drained_at, s.drained_at) AS drained_at,
       n.gaps, n.lost, n.notices,
       (SELECT coalesce(sum(f.letters), 0) FROM source_flow f
        WHERE f.source_id = s.id AND f.at > (SELECT clock()) - interval '1 minute') AS rate,
       CASE WHEN coalesce(s.problem, c.problem) IS NOT NULL THEN 'error'
            WHEN c.lanes > 0 AND NOT EXISTS (
                SELECT FROM source_reader r
                WHERE (r.transport, r.cluster) = (s.transport, s.cluster) AND s.name = ANY (r.names)
                  AND r.seen_at > statement_timestamp() - interval '6 seconds') THEN 'unread'
            WHEN c.lag > 0 THEN 'behind'
            ELSE 'ok' END AS status,
       coalesce(s.problem, c.problem) AS problem
FROM source s,
     LATERAL (SELECT count(*) AS lanes, sum(end_position - position) AS lag, min(problem) AS problem,
                     CASE WHEN every(drained_at IS NOT NULL) THEN min(drained_at) END AS drained_at
              FROM source_cursor WHERE source_id = s.id) c,
     LATERAL (SELECT count(*) AS notices, count(*) FILTER (WHERE kind = 'gap') AS gaps,
                     coalesce(sum(records) FILTER (WHERE kind = 'gap'), 0) AS lost
              FROM source_notice WHERE source_id = s.id) n
WHERE (SELECT may('viewer'));
