-- Changing causes, and reading one whole.

-- name: causes_mute
SELECT ward.mute_causes($1, $2, $3)

-- name: causes_unmute
SELECT ward.unmute_causes($1, $2)

-- name: causes_mark_fixed
SELECT ward.mark_fixed($1, $2)

-- name: cause_link
SELECT ward.link_cause($1, $2, $3, $4)

-- name: causes_preview_merge
SELECT ward.preview_merge($1)

-- name: causes_merge
SELECT ward.merge_causes($1, $2)

-- name: cause_newest_entry
SELECT coalesce(max(id), 0) FROM ward.entries

-- name: cause_preview_split
SELECT *, $1 AS "from" FROM ward.preview_split($1, $2, $3)

-- name: cause_split
SELECT *, $1 AS "from" FROM ward.split_cause($1, $2, $3, $4, $5)

-- name: incident_causes
SELECT ward.incident_members($1::bigint) ORDER BY 1

-- name: cause_row
SELECT r.*, m.*, NULL::integer AS incident, p.last_seen AS route_last_seen, p.lag, p.lag_words
FROM ward.cause_rows r, LATERAL (SELECT * FROM ward.route_pulses WHERE route = r.route LIMIT 1) p, LATERAL (
    SELECT coalesce(sum(entries), 0) AS backlog, coalesce(sum(entries) FILTER (WHERE owner IS NULL), 0) AS unowned,
           coalesce(sum(entries) FILTER (WHERE state = 'held'), 0) AS held,
           coalesce(sum(entries) FILTER (WHERE state = 'parked'), 0) AS parked
    FROM ward.entry_groups WHERE cause_id = r.id AND state < 'resolved') m
WHERE r.id = (SELECT coalesce(joined_to, id) FROM ward.causes WHERE id = $1::bigint)

-- name: cause_successors
SELECT DISTINCT coalesce(k.joined_to, k.id)
FROM ward.causes asked JOIN ward.causes c ON coalesce(asked.joined_to, asked.id) IN (c.id, c.joined_to)
JOIN ward.causes k ON k.id = ANY (c.regrouped_to)
WHERE asked.id = $1::bigint AND coalesce(k.joined_to, k.id) <> coalesce(c.joined_to, c.id) ORDER BY 1

-- name: cause_routes
-- Its own, and then those where the same is thrown.
SELECT r.name AS route, k.id AS cause,
       (SELECT coalesce(sum(entries), 0) FROM ward.tallies WHERE cause_id = k.id AND state < 'resolved') AS backlog
FROM ward.causes c
JOIN ward.causes k ON k.id = c.id OR (k.exception, k.title) = (c.exception, c.title) AND k.route_id <> c.route_id
JOIN ward.routes r ON r.id = k.route_id
WHERE c.id = $1 AND k.joined_to IS NULL ORDER BY k.id <> c.id, backlog DESC, k.id LIMIT 20

-- name: cause_samples
-- The newest of the backlog, and then closed entries.
SELECT e.id, e.state::text, e.last_failed_at AS failed_at, f.key, f.message
FROM ((SELECT * FROM ward.entries WHERE cause_id = $1 AND state < 'resolved' ORDER BY failed_at DESC, id DESC LIMIT $2)
      UNION ALL
      (SELECT * FROM ward.entries WHERE cause_id = $1 AND state >= 'resolved'
       ORDER BY dropped < failures DESC, changed_at DESC LIMIT $2)
      LIMIT $2) e
LEFT JOIN LATERAL (SELECT * FROM ward.failures WHERE (entry_id, n) = (e.id, e.failures) LIMIT 1) f ON true
ORDER BY e.state >= 'resolved', e.failed_at DESC, e.id DESC

-- name: cause_story
SELECT a.at, a.actor, a.action, a.why, nullif(concat_ws('; ',
           (SELECT 'causes ' || string_agg(value, ', ') || ' became one' FROM jsonb_array_elements_text(a.detail -> 'causes')
            WHERE a.action IN ('join', 'merge') HAVING count(*) > 1),
           (SELECT (a.detail ->> 'owner') || ' became owner in place of ' || string_agg(value, ', ')
            FROM jsonb_array_elements_text(a.detail -> 'former_owners')),
           (SELECT 'the fix of cause ' || string_agg(value, ', ') || ' does not hold for the whole'
            FROM jsonb_array_elements_text(a.detail -> 'fix_ended')),
           (SELECT 'the mute of cause ' || string_agg(value, ', ') || ' ended'
            FROM jsonb_array_elements_text(a.detail -> 'mute_ended')),
           CASE WHEN a.action = 'split' THEN format('cause %s %s cause %s', a.detail ->> 'into',
               CASE WHEN a.detail ? 'reverses' THEN 'was given back by' ELSE 'came from' END, a.detail #>> '{causes,0}') END,
           (SELECT string_agg(format('%s from cause %s to cause %s', m.entries, m.from_cause, m.cause), ', ')
            FROM jsonb_to_recordset(a.detail -> 'moves') m (entries bigint, from_cause integer, cause integer)
            WHERE $1 IN (m.from_cause, m.cause))), '') AS effect
FROM ward.audits a
WHERE a.id = ANY ((SELECT story FROM ward.causes WHERE id = $1)::bigint[]) AND (a.action = 'note') = $2
ORDER BY a.id DESC LIMIT 20

-- name: cause_treatments
-- Its latest replays, those that its entries had in an earlier cause, and why entries are held or closed.
WITH ever AS (SELECT ARRAY(SELECT id FROM ward.causes WHERE $1 IN (id, joined_to)) AS ids)
(SELECT b.requested_at AS at, b.requester AS actor, 'replay' AS action, b.why, b.id AS batch, b.state::text,
        own.entries, b.entries AS batch_entries, b.sent, b.resolved, b.returned
 FROM (SELECT b.* FROM ward.batches b, ever
       WHERE b.kind = 'replay' AND NOT b.cause_ids && ever.ids AND b.cause_ids && ARRAY(
           SELECT id FROM ward.causes WHERE regrouped_to && ever.ids
           UNION SELECT split_from FROM ward.causes WHERE id = ANY (ever.ids) AND split_from IS NOT NULL)
       ORDER BY b.id DESC LIMIT 5) b,
      LATERAL (SELECT count(*) AS entries FROM ward.batch_entries m JOIN ward.entries e ON e.id = m.entry_id
               WHERE m.batch_id = b.id AND e.cause_id = $1) own
 WHERE own.entries > 0)
UNION ALL
(SELECT b.requested_at AS at, b.requester AS actor, 'replay' AS action, b.why, b.id AS batch, b.state::text,
        (SELECT sum(k.entries) FROM ward.batch_causes k WHERE k.batch_id = b.id AND k.id = ANY (ever.ids)) AS entries,
        b.entries AS batch_entries, b.sent, b.resolved, b.returned
 FROM ward.batches b, ever WHERE b.kind = 'replay' AND b.cause_ids && ever.ids ORDER BY b.id DESC LIMIT 5)
UNION ALL
SELECT a.at, a.actor, a.action, a.why, a.batch_id, NULL, e.entries, NULL, NULL, NULL, NULL
FROM (SELECT done.id, sum(alike.entries) AS entries
      FROM (SELECT story, CASE state WHEN 'held' THEN 'hold' WHEN 'discarded' THEN 'discard' ELSE 'resolve' END AS action,
                   count(*) AS entries
            FROM ward.entries
            WHERE cause_id = $1 AND (state = 'held' OR state >= 'resolved' AND coalesce(evidence, 'manual') = 'manual')
            GROUP BY 1, 2) alike,
           LATERAL (SELECT max(id) FILTER (WHERE action = alike.action) FROM ward.audits WHERE id = ANY (alike.story)) done (id)
      GROUP BY 1) e
JOIN ward.audits a ON a.id = e.id
ORDER BY at DESC LIMIT 5

-- name: incidents_of_matched
-- A cause that is in no incident has a row of its own, so that the rows add up to the backlog.
, parts AS (
    SELECT CASE WHEN i.incident IS NULL THEN 'cause:' || r.id ELSE 'incident:' || i.incident END AS term,
           i.began_at, m.entries, m.unowned, r.*
    FROM (SELECT cause_id, sum(entries) AS entries, coalesce(sum(entries) FILTER (WHERE owner IS NULL), 0) AS unowned
          FROM matched GROUP BY 1) m
    LEFT JOIN ward.incident_causes i USING (cause_id),
    LATERAL (SELECT * FROM ward.cause_rows WHERE id = m.cause_id LIMIT 1) r
)
SELECT term, term AS name, $1::text AS grouping, sum(entries) AS backlog, count(*) AS causes,
       ward.sum_trends(array_agg(trend)) AS trend,
       sum(unowned) AS unowned, count(DISTINCT route) AS routes, array_agg(id::bigint ORDER BY id) AS cause_ids,
       (array_agg(title ORDER BY entries DESC, id))[1] AS title, every(muted) AS muted, min(began_at) AS began_at,
       max(oldest_age_seconds) AS oldest_age_seconds, min(first_seen) AS first_seen, max(last_seen) AS last_seen
FROM parts GROUP BY term ORDER BY muted, backlog DESC, 1
