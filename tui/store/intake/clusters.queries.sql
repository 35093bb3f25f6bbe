-- name: clusters_list
SELECT * FROM ward.clusters ORDER BY transport, name

-- name: clusters_witnesses
SELECT s.name, c.lane, c.position, c.last_position, c.last_hash
FROM ward.sources s JOIN ward.source_cursors c ON c.source_id = s.id
WHERE (s.transport, s.cluster) = ($1, $2) AND c.last_hash IS NOT NULL
ORDER BY c.drained_at DESC NULLS LAST, s.id, c.lane

-- name: clusters_identify
SELECT ward.identify_cluster($1, $2, $3, $4)

-- name: clusters_meet
SELECT * FROM ward.meet_cluster($1, $2, $3)

-- name: clusters_stranger_words
SELECT ward.stranger_words($1, $2, $3)

-- name: clusters_accept
SELECT ward.accept_cluster($1, $2, $3, $4)

-- name: clusters_review_source
SELECT ward.review_source($1, $2, $3, $4, $5)

-- name: clusters_retire
SELECT ward.retire_cluster($1, $2, $3)
