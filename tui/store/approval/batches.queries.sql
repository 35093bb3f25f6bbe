-- name: batches
-- The one batch $1, or else the live ones and the newest $2, of the routes $3 if there is a scope.
-- $4 has the actor: terms. With $5, the newest of a policy stands for its others among the last 1,000.
WITH listed AS NOT MATERIALIZED (
    SELECT id, state, policy FROM ward.batches b
    WHERE ($3::bigint[] IS NULL OR (SELECT routes && $3 FROM ward.batch_reach WHERE id = b.id) IS NOT FALSE)
      AND ($4::text = '[]' OR (
          SELECT every((term -> 'names' ? requester OR term -> 'names' ? 'policy' AND policy IS NOT NULL)
                       <> (term -> 'negated')::boolean)
          FROM jsonb_array_elements($4::jsonb) term))
), folds AS (
    SELECT max(id) AS id, nullif(count(*) - 1, 0) AS folded
    FROM listed JOIN (SELECT id FROM ward.batches WHERE $5 AND policy IS NOT NULL ORDER BY id DESC LIMIT 1000) recent USING (id)
    WHERE state NOT IN ('pending', 'paused') GROUP BY policy
), chosen AS (
    SELECT $1::bigint AS id
    UNION SELECT id FROM listed
          WHERE state < 'done' AND $1::bigint IS NULL AND (NOT $5 OR policy IS NULL OR state IN ('pending', 'paused'))
    UNION (SELECT id FROM listed WHERE $1 IS NULL AND policy IS NULL ORDER BY id DESC LIMIT $2)
    UNION (SELECT id FROM listed WHERE $1 IS NULL AND policy IS NOT NULL AND NOT $5 ORDER BY id DESC LIMIT $2)
    UNION SELECT id FROM folds
)
SELECT b.id, b.kind::text, b.state::text, b.requester, b.why, b.scope, b.requested_at, b.included,
       b.rate, b.canary, b.max_returns, b.approval_for, b.editors, b.expires_at, b.approver,
       b.approved_at, b.emergency, b.countersigner, b.awaited, b.in_canary, b.stopped, b.state_why,
       b.waiting_for, b.pace, b.started_at, b.ended_at, b.entries, b.excluded, b.sent, b.resolved,
       b.returned, b.parked, b.released, b.waiting, b.duplicates, way.targets, way.origin_lanes,
       way.unseen, b.awaits_pass, b.not_before, b.not_after, b.retry_canary AS retry_canary_seconds,
       b.when_healthy, b.scheduled_at, b.failed_canaries, b.retried, b.faltered,
       b.check_round > 0 AS checked, (SELECT folded FROM folds WHERE id = b.id), at.stake, at.amounts,
       CASE WHEN $1 IS NOT NULL THEN (
           SELECT coalesce(jsonb_agg(to_jsonb(k) - 'batch_id' ORDER BY k.entries DESC, k.id), '[]')
           FROM ward.batch_causes k WHERE k.batch_id = b.id) END AS by_cause,
       cardinality(b.cause_ids) AS causes, b.cause_ids[1] AS cause,
       (SELECT title FROM ward.causes WHERE id = b.cause_ids[1]) AS cause_title,
       CASE b.kind WHEN 'replay' THEN b.sent - b.resolved - b.returned ELSE 0 END AS unsettled,
       -- On the ramp, the pace grows by 1.44 each second.
       CASE WHEN b.state < 'done' THEN ceil(greatest(
           b.waiting / nullif(coalesce(nullif(b.rate, 0), b.pace), 0),
           CASE WHEN b.pace < b.rate THEN ln(1 + b.waiting * ln(1.44) / b.pace) / ln(1.44) END
       )) * interval '1 second' END AS time_left_seconds,
       p.id AS previous, p.sent AS previous_sent, p.resolved AS previous_resolved,
       p.returned AS previous_returned, shared.words AS previous_shared
FROM chosen, LATERAL (SELECT * FROM ward.batches WHERE id = chosen.id LIMIT 1) b
LEFT JOIN LATERAL (SELECT id, sent, resolved, returned FROM ward.batches WHERE id = b.previous_id LIMIT 1) p ON true
LEFT JOIN LATERAL ward.shared_causes(p.id, b.cause_ids) shared ON true
LEFT JOIN LATERAL (SELECT * FROM ward.stake_of_batch($1)) at ON true,
LATERAL (SELECT array_agg(DISTINCT ward.target_words(w.cluster, w.target, r.cluster)) AS targets,
                bool_and((w.cluster, w.target) IS NOT DISTINCT FROM (r.cluster, r.topic)) AS origin_lanes,
                bool_or(w.reader IS NULL AND w.transport NOT IN (
                    SELECT name FROM ward.transports WHERE 'named' = ANY (traits))) AS unseen
         FROM ward.batch_routes w JOIN ward.routes r ON r.id = w.route_id WHERE w.batch_id = b.id) way
ORDER BY b.state >= 'done', b.id IN (SELECT id FROM folds), b.id DESC LIMIT $2

-- name: batch_checks
SELECT name, verdict::text, entries, sentence FROM ward.batch_checks c
WHERE batch_id = $1 ORDER BY c.verdict DESC, name

-- name: batch_edited
SELECT entry_id FROM ward.batch_flags WHERE batch_id = $1 AND check_name = 'edited'
EXCEPT SELECT entry_id FROM ward.batch_flags WHERE batch_id = $1 AND verdict = 'out' ORDER BY 1

-- name: batch_draft_edited
SELECT id FROM ward.entries WHERE id = ANY ($1::bigint[]) AND edits > 0 ORDER BY 1

-- name: batch_draft_causes
SELECT ward.preview_causes($1, $2) AS by_cause, s.* FROM (SELECT) one LEFT JOIN ward.stake_of_entries($1) s ON true

-- name: batch_draft
SELECT d.name, d.verdict, d.sentence, d.entries, d.includable, d.going, d.excluded, d.by_cause, at.*,
       d.cause_ids::bigint[], d.approval_for, p.id AS previous, p.sent AS previous_sent,
       p.resolved AS previous_resolved, p.returned AS previous_returned, shared.words AS previous_shared,
       cardinality(d.cause_ids) AS causes, d.cause_ids[1] AS cause,
       (SELECT title FROM ward.causes WHERE id = d.cause_ids[1]) AS cause_title
FROM ward.preview_replay($1, $2, coalesce($3::text[], '{}')) d
LEFT JOIN LATERAL (SELECT id, sent, resolved, returned FROM ward.batches WHERE id = d.previous_id LIMIT 1) p ON true
LEFT JOIN LATERAL ward.shared_causes(p.id, d.cause_ids) shared ON true
LEFT JOIN LATERAL ward.stake_of_entries(d.going) at ON true
ORDER BY d.name NULLS FIRST

-- name: batch_draft_routes
SELECT r.id AS route, w.transport, w.cluster, w.target, w.reader, r.consumer_group AS "group",
       r.transport AS origin_transport, r.cluster AS origin_cluster, r.topic AS origin,
       w.reader IS NULL AND w.transport NOT IN (
           SELECT name FROM ward.transports WHERE 'named' = ANY (traits)) AS unseen,
       ward.target_words(w.cluster, w.target, r.cluster) AS target_words
FROM ward.preview_routes($1, $2) w JOIN ward.routes r ON r.id = w.route_id ORDER BY target_words, r.id

-- name: batch_request
SELECT * FROM ward.replay($1, $2, $3, $4, $5, coalesce($6::text[], '{}'), $7, $8, $9, $10, $11, $12)

-- name: batch_timed_canary
SELECT ward.timed_canary($1, $2, $3, $4, $5)

-- name: batch_approve
SELECT ward.approve_batch($1, $2)

-- name: batch_self_approve
SELECT ward.approve_batch($1, $2, emergency => true)

-- name: batch_reject
SELECT ward.reject_batch($1, $2)

-- name: batch_pause
SELECT ward.pause_batch($1, $2)

-- name: batch_resume
SELECT ward.resume_batch($1, $2)

-- name: batch_retry
SELECT ward.retry_batch($1, $2)

-- name: batch_retry_preview
SELECT * FROM ward.preview_batch_retry($1)

-- name: batch_pass
SELECT ward.pass_canary($1, $2)

-- name: batch_cancel
SELECT ward.cancel_batch($1, $2)

-- name: batch_countersign
SELECT ward.countersign_batch($1, $2)

-- name: batch_slow
SELECT ward.slow_batch($1, $2, $3)

-- name: batch_evidence
-- From the audit, because an entry only knows how it was last resolved, perhaps by a later batch.
SELECT coalesce(sum(entries) FILTER (WHERE detail ->> 'evidence' = 'confirmed'), 0) AS confirmed,
       coalesce(sum(entries) FILTER (WHERE detail ->> 'evidence' = 'consumed'), 0) AS consumed,
       coalesce(sum(entries) FILTER (WHERE detail ->> 'evidence' = 'quiet'), 0) AS quiet
FROM ward.audits WHERE batch_id = $1 AND action = 'resolve'
