-- name: home_of_entry
SELECT s.cluster,
       (SELECT k.labels FROM ward.clusters k WHERE (k.transport, k.name) = (s.transport, s.cluster)) AS labels,
       s.id IS NULL OR EXISTS (SELECT FROM ward.sources o WHERE o.name = s.name AND o.id <> s.id) AS namesake
FROM (SELECT) one LEFT JOIN ward.sources s ON s.id = (SELECT source_id FROM ward.entries WHERE id = $1)

-- name: kept_fields
-- Each datum's place is counted from 0, entry by entry and then path by path.
SELECT (u.i - 1) * cardinality($2::text[]) + p.i - 1, f.fields ->> p.path
FROM unnest($1::bigint[]) WITH ORDINALITY u (id, i),
     LATERAL (SELECT fields FROM ward.entry_fields WHERE id = u.id OFFSET 0) f,
     unnest($2::text[]) WITH ORDINALITY p (path, i)
WHERE f.fields ->> p.path IS NOT NULL

-- name: fields_due
SELECT ward.fields_due($1, $2) AS ids

-- name: keep_fields
SELECT ward.keep_fields($1, $2)

-- name: renew_stakes
SELECT ward.renew_stakes()

-- name: routes_of_matched
SELECT r.name, sum(m.entries) FROM matched m
JOIN ward.causes c ON c.id = m.cause_id JOIN ward.routes r ON r.id = c.route_id GROUP BY 1

-- name: breakdown_of_matched
-- The entries that lack a kept field come first, as one group. The limits are those of breakdown.c.
SELECT CASE WHEN whole THEN route END AS route, CASE WHEN whole THEN kept END AS kept, count(*) AS entries,
       coalesce('n' || sum(CASE WHEN left(amount, 1) IN ('n', 'd') THEN substr(amount, 2)::numeric END),
                min(amount COLLATE "C")) AS amount,
       (array_agg(id) FILTER (WHERE NOT whole))[:100000] AS stragglers
FROM (SELECT *, array_position(kept, NULL) IS NULL AS whole FROM (SELECT * FROM matched OFFSET 0) once) m
GROUP BY 1, 2, whole ORDER BY whole LIMIT 50001

-- name: stakes_of_kept
SELECT s.lot AS id, s.stake, s.amounts
FROM (SELECT array_agg(cause_id) AS lots, array_agg(part) AS parts FROM kept WHERE cause_id = ANY ($1::bigint[])) p,
     ward.stakes_of(p.lots, p.parts) s

-- name: stakes_of_listed
SELECT p.cause_id AS id, s.*
FROM (SELECT cause_id, array_agg(id) AS ids FROM listed WHERE cause_id = ANY ($1::bigint[]) GROUP BY 1) p,
     ward.stake_of_entries(p.ids) s
