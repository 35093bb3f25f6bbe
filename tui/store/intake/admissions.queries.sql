-- name: report_failures
SELECT count(ward.admit(
    convert_from(route, 'UTF8'), convert_from(key, 'UTF8'), NULL, convert_from(reference, 'UTF8'),
    convert_from(exception, 'UTF8'), convert_from(message, 'UTF8'), convert_from(trace, 'UTF8'),
    convert_from(attempts, 'UTF8')::integer, convert_from(history, 'UTF8')::jsonb,
    convert_from(failed_at, 'UTF8')::timestamptz, convert_from(correlation_id, 'UTF8'),
    convert_from(trace_id, 'UTF8'), convert_from(context, 'UTF8')::jsonb,
    convert_from(idempotency_key, 'UTF8'), convert_from(work, 'UTF8'), convert_from(marker, 'UTF8'),
    payload))
FROM unnest($1::bytea[], $2::bytea[], $3::bytea[], $4::bytea[], $5::bytea[], $6::bytea[],
            $7::bytea[], $8::bytea[], $9::bytea[], $10::bytea[], $11::bytea[], $12::bytea[],
            $13::bytea[], $14::bytea[], $15::bytea[], $16::bytea[])
    u (route, key, payload, reference, exception, message, trace, attempts, history, failed_at,
       correlation_id, trace_id, context, idempotency_key, work, marker)

-- name: read_inbox
SELECT id, route, key, payload, reference, exception, message, trace, attempts::text,
       history::text, to_json(failed_at) #>> '{}' AS failed_at, correlation_id, trace_id,
       context::text, idempotency_key, work, marker
FROM ward.read_inbox()

-- name: clear_inbox
SELECT ward.clear_inbox($1::bigint[])

-- name: unknown_receipts
SELECT * FROM ward.unknown_receipts($1, $2)

-- name: unseen_receipts
SELECT * FROM ward.unseen_receipts($1, $2)
