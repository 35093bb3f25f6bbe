-- name: batch_evidence
-- From the audit, because an entry only knows how it was last resolved, perhaps by a later batch.
SELECT coalesce(sum(entries) FILTER (WHERE detail ->> 'evidence' = 'confirmed'), 0) AS confirmed,
       coalesce(sum(entries) FILTER (WHERE detail ->> 'evidence' = 'consumed'), 0) AS consumed,
       coalesce(sum(entries) FILTER (WHERE detail ->> 'evidence' = 'quiet'), 0) AS quiet
FROM ward.audits WHERE batch_id = $1 AND action = 'resolve'
