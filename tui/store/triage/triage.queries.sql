-- name: assign
SELECT * FROM ward.assign($1, $2, $3, $4::bigint[]::integer[], $5, $6, $7);

-- name: note
SELECT * FROM ward.note($1, $2, $3::bigint[]::integer[], $4);

-- name: classify
SELECT ward.classify($1, $2, $3) AS audit, 0 AS changed, 0 AS stale, 0 AS ineligible, 0 AS owned;

-- name: hold
SELECT * FROM ward.hold($1, $2, $3, scope => $4, wake_at => $5);

-- name: discard
SELECT * FROM ward.discard($1, $2, $3, $4);

-- name: resolve
SELECT * FROM ward.resolve($1, $2, $3, $4);

-- name: reopen
SELECT * FROM ward.reopen($1, $2, $3, $4);

-- name: closings_left
SELECT ward.closings_left($1);

-- name: undoable
SELECT * FROM ward.undoable;

-- name: undo
SELECT * FROM ward.undo($1);

-- name: wake
SELECT ward.wake();

-- name: triage_parts
SELECT p.cause_id AS cause, c.title, r.name AS route, p.state, p.owner, p.entries
FROM (SELECT cause_id, state, owner, count(*) AS entries
      FROM ward.entries WHERE id = ANY ($1::bigint[]) GROUP BY 1, 2, 3) p
JOIN ward.causes c ON c.id = p.cause_id
JOIN ward.routes r ON r.id = c.route_id
ORDER BY sum(p.entries) OVER (PARTITION BY p.cause_id) DESC, p.cause_id;

-- name: triage_causes
SELECT c.id AS cause, c.title, r.name AS route, c.owner,
       a.why AS note, a.actor AS note_by, ward.clock() - a.at AS note_age
FROM ward.causes c
JOIN ward.routes r ON r.id = c.route_id
LEFT JOIN ward.audits a ON a.id = c.note_id
WHERE c.id IN (SELECT coalesce(joined_to, id) FROM ward.causes WHERE id = ANY ($1::bigint[])) ORDER BY c.id;

-- name: edit_in_effect
SELECT edits FROM ward.entries WHERE id = $1;

-- name: edit_transport
SELECT coalesce(max(r.transport), '')
FROM ward.entries e JOIN ward.causes c ON c.id = e.cause_id JOIN ward.routes r ON r.id = c.route_id
WHERE e.id = $1 AND r.settings ->> 'target_hook' IS NULL
  AND coalesce(r.settings ->> 'target', '') NOT LIKE '%:%';

-- name: edit_record
SELECT * FROM ward.edited_payloads WHERE entry_id = $1 AND n = $2;

-- name: edit
SELECT n AS edit, overtaken_by FROM ward.edit($1, $2, $3, $4, $5, $6, $7, $8);

-- name: edit_candidates
-- Grouped by the transport of edit_transport.
SELECT CASE WHEN r.settings ->> 'target_hook' IS NULL AND coalesce(r.settings ->> 'target', '') NOT LIKE '%:%'
            THEN r.transport END AS transport, g.ids, g.versions, g.sizes
FROM (SELECT c.route_id, array_agg(e.id ORDER BY e.id) AS ids, array_agg(e.version ORDER BY e.id) AS versions,
             array_agg(coalesce(e.size, 0)::bigint + coalesce((
                 SELECT octet_length(value) FROM ward.payloads
                 WHERE $2 AND (entry_id, n) = (e.id, e.payload_n)), 0) ORDER BY e.id) AS sizes
      FROM ward.entries e JOIN ward.causes c ON c.id = e.cause_id
      WHERE e.id = ANY ($1::bigint[]) AND e.state <= 'parked' GROUP BY 1) g
JOIN ward.routes r ON r.id = g.route_id ORDER BY g.ids[1];

-- name: edits_that_fit
-- How many of the first of these entries, with their originals, reach $2 bytes.
SELECT count(*) FROM (
    SELECT sum(s.bytes) OVER (ORDER BY u.i) - s.bytes AS bytes_before
    FROM unnest($1::bigint[]) WITH ORDINALITY u (id, i), LATERAL (
        SELECT coalesce((SELECT e.size::bigint + coalesce((
                             SELECT octet_length(value) FROM ward.payloads
                             WHERE (entry_id, n) = (e.id, e.payload_n)), 0)
                         FROM ward.entries e WHERE e.id = u.id), 0) AS bytes OFFSET 0) s
) running WHERE bytes_before < $2::bigint;

-- name: reveal_entries
SELECT ward.reveal_entries($1, $2);

-- name: open_drafts
SELECT ward.open_drafts();

-- name: stage_drafts
COPY pg_temp.draft FROM STDIN (FORMAT binary)

-- name: edit_entries
SELECT * FROM ward.edit_entries($1, $2, $3);
