-- Reading entries. A name that ends in _of_X follows a WITH clause that C builds and calls X.

-- name: entry_rows_of_page
SELECT r.*, (SELECT due_at FROM ward.retries WHERE entry_id = r.id) AS next_attempt
FROM page, unnest(page.ids) WITH ORDINALITY p (id, place),
     LATERAL (SELECT * FROM ward.entry_rows WHERE id = p.id LIMIT 1) r
ORDER BY p.place

-- name: selection_of_matched
-- In pieces, because libpq keeps a buffer as large as the largest row that it has read.
SELECT array_agg(id ORDER BY id) AS ids, array_agg(version ORDER BY id) AS versions
FROM (SELECT *, row_number() OVER (ORDER BY id) / 50000 AS piece FROM matched) m GROUP BY piece ORDER BY piece

-- name: entry_headers
SELECT p.frames, p.headers
FROM unnest($1) WITH ORDINALITY wanted (id, place)
LEFT JOIN LATERAL (
    SELECT p.* FROM ward.entries e JOIN ward.payloads p ON (p.entry_id, p.n) = (e.id, e.failures)
    WHERE e.id = wanted.id LIMIT 1
) p ON true
ORDER BY wanted.place

-- name: entry_details
SELECT d.* FROM unnest($1::bigint[]) WITH ORDINALITY wanted (id, place), LATERAL (
SELECT r.*, retry.due_at AS next_attempt, retry.policy,
       f.dialect, s.cluster,
       (SELECT k.labels FROM ward.clusters k WHERE (k.transport, k.name) = (s.transport, s.cluster))
           AS cluster_labels,
       f.lane AS source_partition, f.position AS source_offset,
       f.framework_attempts, first.made_at, first.admitted_at, f.trace_id, f.reference, f.context::text,
       f.dropped_at, encode(f.value_hash, 'hex') AS value_sha256,
       c.title, c.outer_exception, nullif(c.frame, '') AS frame,
       nullif(coalesce(c.wording, c.template), '') AS template,
       c.fingerprint_version, c.fingerprint = '' AS overflow, c.corrected,
       (SELECT why FROM ward.audits WHERE id = c.note_id) AS cause_note,
       route.settings ->> 'runbook' AS runbook,
       (SELECT e.failed_at + within FROM ward.deadlines
        WHERE route_id = route.id AND e.state < 'resolved') AS due_at,
       stopped.why, stopped.actor AS why_by,
       (SELECT actor FROM ward.audits WHERE id = e.note_id) AS note_by,
       (SELECT editor FROM ward.edits WHERE (entry_id, n) = (e.id, e.edits)) AS editor,
       e.linked_to, ward.is_loop(e.failures, e.replays) AS looped
FROM (SELECT * FROM ward.entry_rows WHERE id = wanted.id LIMIT 1) r
JOIN ward.entries e ON e.id = wanted.id
JOIN ward.causes c ON c.id = e.cause_id
JOIN ward.routes route ON route.id = c.route_id
JOIN ward.sources s ON s.id = e.source_id
LEFT JOIN ward.failures f ON (f.entry_id, f.n) = (e.id, e.failures)
LEFT JOIN ward.failures first ON (first.entry_id, first.n) = (e.id, 1)
LEFT JOIN ward.audits stopped ON stopped.id = e.why_id AND e.state IN ('held', 'parked')
LEFT JOIN LATERAL (SELECT * FROM ward.retries WHERE entry_id = wanted.id) retry ON true
LIMIT 1) d ORDER BY wanted.place

-- name: entry_reveal
SELECT ward.reveal($1, $2)

-- name: timelines
-- What was done to its cause while it was in the hospital belongs to its story, and so does what
-- was done to its batches as a whole, such as an approval. $2 keeps it to so many of the latest failures.
-- Who may read a record's why and detail is costly to tell, so that is asked once for all the entries.
WITH moment AS (
SELECT wanted.i, e.id AS entry, moments.*
FROM unnest($1::bigint[]) WITH ORDINALITY wanted (id, i), LATERAL (
    SELECT id, cause_id, story, state, failed_at, changed_at, coalesce(failures - $2::integer, 0) AS left_out
    FROM ward.entries WHERE id = wanted.id LIMIT 1
) e, LATERAL (
WITH own AS (
    SELECT id, at, action, actor, batch_id FROM ward.audits WHERE id = ANY (e.story) AND (
        action <> 'fail-again' OR e.left_out <= 0
        OR at >= (SELECT admitted_at FROM ward.failures WHERE (entry_id, n) = (e.id, e.left_out + 1)))
),
actions AS (
    SELECT 'action' AS kind, * FROM own
    UNION ALL
    SELECT 'batch', id, at, action, actor, batch_id FROM ward.audits a
    WHERE a.batch_id = ANY (ARRAY(SELECT batch_id FROM own)) AND a.action <> 'canary-failed'
      AND NOT EXISTS (SELECT FROM ward.audit_entries WHERE audit_id = a.id LIMIT 1)
    UNION ALL
    SELECT 'cause', id, at, action, actor, batch_id FROM ward.audits a
    WHERE a.id = ANY ((SELECT c.story FROM ward.causes c WHERE c.id = e.cause_id)::bigint[])
      AND a.id <> ALL (coalesce(e.story, '{}'))
      AND a.at >= e.failed_at AND (e.state < 'resolved' OR a.at <= e.changed_at)
)
    SELECT at, kind, action, actor, NULL AS why, NULL::integer AS n, id AS audit, batch_id AS batch,
           CASE WHEN kind = 'cause' THEN e.cause_id END AS cause, NULL AS place,
           NULL::integer AS returned_attempt, NULL AS value_sha256
    FROM actions
    UNION ALL
    -- A failure's own clock may be behind ours, but no return comes before its send.
    SELECT greatest(f.failed_at, (
               SELECT greatest(a.intended_at, (SELECT min(at) FROM own
                                               WHERE action = 'send' AND batch_id = a.batch_id AND at >= a.intended_at))
               FROM ward.attempts a WHERE (a.entry_id, a.n) = (f.entry_id, f.attempt_n)
           ) + interval '1 microsecond'),
           'failure', 'failed', NULL, f.message, f.n, NULL, NULL, f.cause_id,
           concat(s.name, '[' || f.lane || ']', '@' || f.position), f.attempt_n,
           encode(f.value_hash, 'hex')
    FROM ward.failures f JOIN ward.sources s ON s.id = f.source_id WHERE f.entry_id = e.id AND f.n > e.left_out
    UNION ALL
    SELECT intended_at, 'attempt', state::text, NULL, problem, n, NULL, batch_id, NULL,
           concat(target, '[' || lane || ']', '@' || position), NULL, NULL
    FROM ward.attempts WHERE entry_id = e.id
) moments
), said AS MATERIALIZED (
    SELECT id, why, detail FROM ward.audits WHERE id = ANY (ARRAY(SELECT DISTINCT audit FROM moment))
)
SELECT entry, at, kind, action, actor, coalesce(said.why, m.why) AS why, n, audit, batch, cause, place,
       returned_attempt, value_sha256, detail
-- Each row of `said` has a match. Unlike a left join, a full one is never planned as a nested loop.
FROM moment m FULL JOIN said ON said.id = m.audit
ORDER BY i, at, audit NULLS FIRST, n
