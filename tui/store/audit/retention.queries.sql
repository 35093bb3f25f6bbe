-- name: expiring
SELECT * FROM ward.expiring($1, $2);

-- name: expire
SELECT ward.expire($1, $2, $3, $4);

-- name: sweep
SELECT ward.sweep();

-- name: erase
SELECT * FROM ward.erase($1, $2, $3);

-- name: archive_entries
-- Entries that closed together share their audit records, so each of those is read once.
WITH said (records) AS MATERIALIZED (
    SELECT jsonb_object_agg(a.id, to_jsonb(a)) FROM ward.audits a
    WHERE a.id = ANY (ARRAY(
        SELECT DISTINCT unnest(e.story || c.story)
        FROM ward.entries e JOIN ward.causes c ON c.id = e.cause_id WHERE e.id = ANY ($1::bigint[])))
)
SELECT e.id, jsonb_build_object(
    'id', e.id, 'state', e.state, 'evidence', e.evidence, 'owner', e.owner, 'route', r.name,
    'cause', c.id, 'title', c.title, 'reason', c.reason, 'failed_at', e.failed_at, 'closed_at', e.changed_at,
    'failures', (SELECT jsonb_agg(to_jsonb(f) - '{entry_id,source_id,context}'::text[]
                         || jsonb_build_object('source', s.name, 'context', f.context::text) ORDER BY f.n)
                 FROM ward.failures f JOIN ward.sources s ON s.id = f.source_id WHERE f.entry_id = e.id),
    'edits', (SELECT coalesce(jsonb_agg(to_jsonb(d) - 'entry_id' ORDER BY d.n), '[]')
              FROM ward.edits d WHERE d.entry_id = e.id),
    'attempts', (SELECT coalesce(jsonb_agg(to_jsonb(t) - 'entry_id' ORDER BY t.n), '[]')
                 FROM ward.attempts t WHERE t.entry_id = e.id),
    'story', (SELECT coalesce(jsonb_agg(record ORDER BY a.id), '[]')
              FROM (SELECT DISTINCT unnest(e.story || c.story)) a (id),
                   LATERAL (SELECT (SELECT records FROM said) -> a.id::text) found (record)
              WHERE record IS NOT NULL)) AS story
FROM ward.entries e
JOIN ward.causes c ON c.id = e.cause_id
JOIN ward.routes r ON r.id = c.route_id
WHERE e.id = ANY ($1::bigint[]) ORDER BY e.id;

-- name: archive_records
SELECT entry_id, 'failures' AS list, n, key_bytes, value, frames, headers
FROM ward.payloads WHERE entry_id = ANY ($1::bigint[])
UNION ALL
SELECT entry_id, 'edits', n, key_bytes, value, frames, headers
FROM ward.edited_payloads WHERE entry_id = ANY ($1::bigint[])
ORDER BY 1;

-- name: chain_audit
SELECT ward.chain_audit();

-- name: verify_audit
SELECT *, problem IS NULL AS intact FROM ward.verify_audit($1);
