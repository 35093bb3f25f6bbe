-- name: home_of_entry
SELECT s.cluster,
       (SELECT k.labels FROM ward.clusters k WHERE (k.transport, k.name) = (s.transport, s.cluster)) AS labels,
       s.id IS NULL OR EXISTS (SELECT FROM ward.sources o WHERE o.name = s.name AND o.id <> s.id) AS namesake
FROM (SELECT) one LEFT JOIN ward.sources s ON s.id = (SELECT source_id FROM ward.entries WHERE id = $1)
