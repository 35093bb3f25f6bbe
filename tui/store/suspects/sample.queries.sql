-- name: sample_of_matched
, counted AS (
    SELECT c.route_id, sum(m.entries)::bigint AS entries, array_agg(c.id) AS causes
    FROM (SELECT cause_id, count(*) AS entries FROM matched GROUP BY 1) m
    JOIN ward.causes c ON c.id = m.cause_id GROUP BY 1
)
SELECT r.id AS route_id, r.name AS route, r.transport, r.cluster, r.topic,
       r.consumer_group AS "group", top.entries,
       (SELECT sum(entries) FROM counted)::bigint - top.entries AS elsewhere,
       ARRAY(SELECT id FROM matched WHERE cause_id = ANY (top.causes)
             ORDER BY hashint8(id) LIMIT ?) AS ids
FROM (SELECT n.* FROM counted n JOIN ward.routes r ON r.id = n.route_id
      ORDER BY r.shown DESC, n.entries DESC, r.id LIMIT 1) top
JOIN ward.routes r ON r.id = top.route_id

-- name: sample_of_route
-- In two halves, since each has an index of its own.
SELECT e.* FROM ward.entries e
WHERE e.state < 'resolved' AND e.cause_id = ANY (ARRAY(SELECT id FROM ward.causes WHERE route_id = ?))
UNION ALL
SELECT e.* FROM ward.entries e
WHERE e.state >= 'resolved' AND e.cause_id = ANY (ARRAY(SELECT id FROM ward.causes WHERE route_id = ?))

-- name: sample_by_chance
-- Follows `wanted`. The route's entries among ids that are spread evenly over the hospital:
-- about four times as many as are wanted. None where reading the whole route costs as little.
, own AS MATERIALIZED (SELECT id FROM ward.causes WHERE route_id = (SELECT route FROM wanted)),
spread AS MATERIALIZED (
    SELECT first, last, stride FROM
        (SELECT min(id) AS first, max(id) AS last FROM ward.entries) ends,
        (SELECT sum(entries)::bigint AS entries FROM ward.tallies WHERE cause_id IN (TABLE own)) route,
        LATERAL (SELECT entries / (4 * (SELECT most FROM wanted)) AS stride) s
    WHERE (last - first) / nullif(stride, 0) < entries / 4
)
SELECT e.* FROM ward.entries e
WHERE e.id = ANY (ARRAY(SELECT n + abs(hashint8(n)::bigint) % stride FROM spread, generate_series(first, last, stride) n))
  AND (SELECT e.cause_id IN (TABLE own))
