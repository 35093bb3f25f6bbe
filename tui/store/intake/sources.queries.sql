-- name: sources_list
SELECT t.*, coalesce(t.problem IN (s.warning, l.detail), false) AS is_warning
FROM ward.source_statuses t JOIN ward.sources s USING (id) LEFT JOIN ward.source_loops l ON l.source_id = id
WHERE $1::bigint[] IS NULL OR id = ANY ($1) ORDER BY t.name, t.cluster

-- name: sources_notices
SELECT n.*, s.name AS source
FROM ward.source_notices n JOIN ward.sources s ON s.id = n.source_id
WHERE s.id = coalesce($1::bigint, s.id) AND ($3::bigint[] IS NULL OR s.id = ANY ($3)) ORDER BY n.id DESC LIMIT $2

-- name: sources_workers
SELECT * FROM ward.workers WHERE alive ORDER BY id
