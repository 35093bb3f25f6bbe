-- name: regroup_that_fit
-- How many of the first of these entries reach $2 bytes, with a usual trace for each failure.
SELECT count(*) FROM (
    SELECT sum(s.bytes) OVER (ORDER BY u.i) - s.bytes AS bytes_before
    FROM unnest($1::bigint[]) WITH ORDINALITY u (id, i), coalesce((
        SELECT (coalesce(size, 0) + 4096::bigint) * failures FROM ward.entries WHERE id = u.id), 0) s (bytes)
) running WHERE bytes_before < $2::bigint

-- name: regroup_letters
SELECT e.id AS entry_id, u.version, e.version <> u.version AS stale, e.state IN ('queued', 'sent') AS busy,
       e.failures, e.payload_n, r.name AS route, r.topic, f.n, f.source_id, s.name AS source,
       s.cluster = '' AS reported, f.lane, f.position, f.failed_at, f.dialect, f.context::text,
       p.key_bytes, p.value, p.headers, p.frames
FROM unnest($1::bigint[], $2::bigint[]) u (id, version)
CROSS JOIN LATERAL (SELECT * FROM ward.entries WHERE id = u.id OFFSET 0) e
JOIN ward.causes c ON c.id = e.cause_id JOIN ward.routes r ON r.id = c.route_id
CROSS JOIN LATERAL (SELECT * FROM ward.failures WHERE entry_id = e.id OFFSET 0) f
JOIN ward.sources s ON s.id = f.source_id
LEFT JOIN LATERAL (SELECT * FROM ward.payloads WHERE (entry_id, n) = (f.entry_id, f.n) OFFSET 0) p ON true
ORDER BY e.id, f.n

-- name: regroup_preview
SELECT ward.preview_regroup($1)::text

-- name: regroup_apply
SELECT ward.regroup($1, $2, $3, $4)::text
