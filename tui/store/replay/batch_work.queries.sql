-- name: batch_expire
SELECT CASE WHEN ward.expire_batch() THEN 1 ELSE ward.gather_batch()::integer END

-- name: batches_to_check
SELECT * FROM ward.due_checks()

-- name: batch_routes
SELECT w.batch_id AS batch, r.id AS route, w.transport, w.cluster, w.target, w.reader,
       r.consumer_group AS "group", r.transport AS origin_transport, r.cluster AS origin_cluster,
       r.topic AS origin
FROM ward.batch_routes w JOIN ward.routes r ON r.id = w.route_id
WHERE w.batch_id = $1 ORDER BY w.target, r.id

-- name: batch_claim_checks
SELECT ward.claim_checks($1, $2, $3) AS ids

-- name: batch_postpone_checks
SELECT ward.postpone_checks($1, $2, $3)

-- name: batch_claim_health
SELECT ward.claim_health($1, $2, $3)::integer

-- name: batch_candidates
SELECT e.id, coalesce(CASE WHEN e.failures > 1 AND e.state = 'queued' THEN (
           SELECT a.route_id FROM ward.attempts a WHERE (a.entry_id, a.batch_id) = (e.id, e.batch_id) LIMIT 1) END,
           c.route_id),
       e.origin_lane,
       CASE WHEN (e.failed_at <= m.moved_at) IS NOT TRUE THEN e.origin_position END, e.size, e.edits > 0,
       p.key, p.flaw
FROM ward.entries e JOIN ward.causes c ON c.id = e.cause_id JOIN ward.route_moves m USING (route_id)
LEFT JOIN LATERAL (SELECT substr(key_bytes, 1, $2) AS key, flaw FROM ward.payloads
                   WHERE (entry_id, n) = (e.id, e.payload_n) LIMIT 1) p ON true
WHERE e.id = ANY ($1::bigint[])

-- name: batch_record_checks
SELECT ward.record_checks($1, $2, $3, $4, $5, $6, $7, $8, $9)

-- name: batch_next_sends
SELECT * FROM ward.next_sends()

-- name: batch_postpone_sends
SELECT ward.postpone_sends($1, $2, $3, $4)

-- name: batch_begin_chunk
SELECT * FROM ward.begin_chunk($1, $2, $3, $4, $5)

-- name: batch_set_aside
SELECT ward.set_aside($1, $2)

-- name: batch_narrow_doubt
SELECT ward.narrow_doubt($1, $2)

-- name: batch_hold_up_chunk
SELECT ward.hold_up_chunk($1, $2)

-- name: batch_hold_chunk
SELECT ward.hold_chunk($1, $2, $3)::integer

-- name: batch_pass_chunk
SELECT ward.pass_chunk($1)::integer

-- name: batch_record_chunk
SELECT ward.record_chunk($1, $2, $3, $4, $5, $6, $7)

-- name: batch_origin
SELECT r.transport, r.cluster, r.topic, e.origin_lane AS lane, e.origin_position AS position,
       f.admitted_at, 'null-value' = ANY (b.included) AS null_allowed
FROM ward.entries e JOIN ward.causes c ON c.id = e.cause_id JOIN ward.routes r ON r.id = c.route_id
JOIN ward.failures f ON (f.entry_id, f.n) = (e.id, e.payload_n) JOIN ward.batches b ON b.id = e.batch_id
WHERE e.id = $1 AND (e.size IS NULL OR f.context ? 'dead_letter') AND f.dropped_at IS NULL AND r.topic IS NOT NULL
  AND e.origin_lane IS NOT NULL AND e.origin_position IS NOT NULL
  AND NOT EXISTS (SELECT FROM ward.route_moves m WHERE m.route_id = r.id AND e.failed_at <= m.moved_at)

-- name: batch_next_searches
SELECT * FROM ward.next_searches()

-- name: batch_begin_search
SELECT * FROM ward.begin_search($1)

-- name: batch_next_reports
SELECT * FROM ward.next_reports()

-- name: batch_apply_reports
SELECT ward.apply_reports($1, $2)

-- name: batch_next_watches
SELECT batch, route_id AS route, transport, cluster, target, reader FROM ward.next_watches()

-- name: batch_watch_route
SELECT ward.watch_route($1, $2, $3, $4, $5)::integer
