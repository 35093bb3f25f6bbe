-- Reading causes. `matched` is a WITH clause that C builds, with the columns of ward.entry_groups.

-- name: causes_of_matched
SELECT r.*, m.*, NULL::integer AS incident, p.last_seen AS route_last_seen, p.lag, p.lag_words
FROM (
    SELECT cause_id, sum(entries) AS backlog,
           coalesce(sum(entries) FILTER (WHERE owner IS NULL), 0) AS unowned,
           coalesce(sum(entries) FILTER (WHERE state = 'held'), 0) AS held,
           coalesce(sum(entries) FILTER (WHERE state = 'parked'), 0) AS parked
    FROM matched GROUP BY 1
    ORDER BY cause_id IN (SELECT id FROM ward.causes WHERE muted_until > (SELECT ward.clock())), 2 DESC, 1 LIMIT $1
) m, LATERAL (SELECT * FROM ward.cause_rows WHERE id = m.cause_id LIMIT 1) r
LEFT JOIN (SELECT * FROM ward.route_pulses OFFSET 0) p ON p.route = r.route
ORDER BY r.muted, m.backlog DESC, m.cause_id

-- name: cause_totals_of_matched
SELECT coalesce(sum(entries), 0) AS backlog, count(DISTINCT cause_id) AS causes FROM matched LIMIT $1

-- name: causes_in_incidents
SELECT cause_id, incident FROM ward.incident_causes

-- name: cause_groups_of_matched
, parts AS (
    SELECT CASE $1::text WHEN 'reason' THEN r.reason::text WHEN 'route' THEN r.route WHEN 'team' THEN r.team
                         ELSE m.owner END AS name,
           m.entries, m.unowned, r.trend, r.oldest_age_seconds, r.first_seen, r.last_seen, r.muted
    FROM (SELECT cause_id, CASE WHEN $1 = 'owner' THEN owner END AS owner, sum(entries) AS entries,
                 coalesce(sum(entries) FILTER (WHERE owner IS NULL), 0) AS unowned
          FROM matched GROUP BY 1, 2) m,
         LATERAL (SELECT * FROM ward.cause_rows WHERE id = m.cause_id LIMIT 1) r
)
SELECT coalesce(p.name, 'none') AS name,
       $1 || ':' || replace(CASE WHEN p.name IS NULL THEN 'none'
                         WHEN p.name ~ '[\s,"]' OR lower(p.name) IN ('me', 'none')
                             THEN '"' || replace(p.name, '"', '""') || '"'
                         ELSE p.name END, '*', CASE $1 WHEN 'route' THEN '\*' ELSE '*' END) AS term,
       sum(entries) AS backlog, count(*) AS causes, sum(unowned) AS unowned,
       ward.sum_trends(array_agg(trend)) AS trend,
       max(oldest_age_seconds) AS oldest_age_seconds, min(first_seen) AS first_seen,
       greatest(max(p.last_seen), max(u.last_seen)) AS last_seen, every(muted) AS muted,
       max(u.lag) AS lag, max(u.lag_words) AS lag_words
FROM parts p LEFT JOIN ward.route_pulses u ON $1 = 'route' AND u.route = p.name GROUP BY p.name ORDER BY backlog DESC, 1

-- name: causes_to_classify
SELECT c.id, c.reason, r.name, c.exception, c.template, c.outer_exception, c.wording
FROM ward.causes c JOIN ward.routes r ON r.id = c.route_id
WHERE NOT c.corrected AND c.joined_to IS NULL AND c.shown

-- name: causes_to_mask
-- With the message of one failure.
SELECT c.id, c.exception, c.frame, c.title, f.message
FROM ward.causes c, LATERAL (
    (SELECT id, failures FROM ward.entries
     WHERE cause_id = coalesce(c.joined_to, c.id) AND state < 'resolved' LIMIT 1)
    UNION ALL
    (SELECT id, failures FROM ward.entries
     WHERE cause_id = coalesce(c.joined_to, c.id) AND state >= 'resolved' LIMIT 1)
    LIMIT 1) e
JOIN ward.failures f ON (f.entry_id, f.n) = (e.id, e.failures)
WHERE c.template <> '' AND f.message IS NOT NULL

-- name: causes_retitle
SELECT ward.retitle($1, $2, $3)

-- name: causes_reclassify
SELECT ward.reclassify($1, $2)
