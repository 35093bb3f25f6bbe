-- name: payload_of_failure
SELECT entry_id, key_bytes, value, headers, frames FROM ward.payloads WHERE entry_id = $1 AND n = $2

-- name: payloads_of_entries
SELECT u.i - 1, p.dialect, p.frames_hash,
       CASE WHEN e.state = 'queued'
            THEN (SELECT rules_version FROM ward.batch_rules WHERE batch_id = e.batch_id) END,
       (SELECT name FROM ward.sources WHERE id = e.source_id),
       coalesce(p.dialect, (SELECT dialect FROM ward.failures WHERE (entry_id, n) = (e.id, e.payload_n)), ''),
       e.id AS entry_id, p.key_bytes, p.value, p.headers, p.frames
FROM unnest($1::bigint[]) WITH ORDINALITY u (id, i),
     LATERAL (SELECT * FROM ward.entries WHERE id = u.id OFFSET 0) e,
     LATERAL (
         SELECT key_bytes, value, headers, NULL::bytea AS frames, frames_hash, dialect
         FROM ward.payloads
         WHERE entry_id = e.id AND n = e.payload_n
           AND CASE WHEN e.edits > 0 THEN $2 ELSE e.size IS NOT NULL END
           AND (flaw IS NULL OR NOT $3 OR entry_id IN (
               SELECT f.entry_id FROM ward.batch_flags f WHERE f.check_name = 'flawed-copy'
                 AND f.batch_id = (SELECT batch_id FROM ward.entries WHERE id = ($1::bigint[])[1])))
         UNION ALL
         SELECT key_bytes, value, headers, frames, NULL, NULL FROM ward.edited_payloads
         WHERE entry_id = e.id AND n = e.edits AND NOT $2
     ) p

-- name: payload_frames
SELECT hash, data FROM ward.payload_frames($1::bytea[])
