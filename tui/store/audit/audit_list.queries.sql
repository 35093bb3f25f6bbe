-- Reading the audit, and recording exports.

-- name: audit_ids_of_matched
-- `matched` has the entries. Their records are their own, their causes' and their batches'.
, own AS (SELECT DISTINCT unnest(story) AS id FROM matched)
SELECT id FROM own
UNION
SELECT unnest(story) FROM ward.causes WHERE id IN (SELECT cause_id FROM matched)
UNION
SELECT whole.id FROM ward.audits whole
WHERE whole.batch_id IN (SELECT batch_id FROM ward.audits JOIN own USING (id))
  AND NOT EXISTS (SELECT FROM ward.audit_entries WHERE audit_id = whole.id)

-- name: audit_export
SELECT ward.record_export($1, $2, $3, $4, $5)
