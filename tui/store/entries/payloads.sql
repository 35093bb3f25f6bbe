-- Reading the records of many entries.

-- A function, so that its plan is kept: making one costs more than reading a small chunk. It reads
-- through the views, which test the caller. `i` is the index in `ids`, from 0.
CREATE FUNCTION payloads_of_entries(ids bigint[], unedited boolean, outgoing boolean) RETURNS TABLE (
    i bigint, dialect text, frames_hash bytea, rules_version integer, source text, written_in text,
    entry_id bigint, key_bytes bytea, value bytea, headers bytea, frames bytea
) LANGUAGE plpgsql STABLE SECURITY DEFINER SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT u.i - 1, p.dialect, p.frames_hash,
           CASE WHEN e.state = 'queued'
                THEN (SELECT rules_version FROM batch_rules WHERE batch_id = e.batch_id) END,
           (SELECT name FROM sources WHERE id = e.source_id),
           coalesce(p.dialect, (SELECT dialect FROM failures WHERE (entry_id, n) = (e.id, e.payload_n)), ''),
           e.id, p.key_bytes, p.value, p.headers, p.frames
    FROM unnest(ids) WITH ORDINALITY u (id, i),
         LATERAL (SELECT * FROM entries WHERE id = u.id OFFSET 0) e,
         LATERAL (
             SELECT key_bytes, value, headers, NULL::bytea AS frames, frames_hash, dialect
             FROM payloads
             WHERE entry_id = e.id AND n = e.payload_n
               AND CASE WHEN e.edits > 0 THEN unedited ELSE e.size IS NOT NULL END
               AND (flaw IS NULL OR NOT outgoing OR entry_id IN (
                   SELECT f.entry_id FROM batch_flags f WHERE f.check_name = 'flawed-copy'
                     AND f.batch_id = (SELECT batch_id FROM entries WHERE id = $1[1])))
             UNION ALL
             SELECT key_bytes, value, headers, frames, NULL, NULL FROM edited_payloads
             WHERE entry_id = e.id AND n = e.edits AND NOT unedited
             OFFSET 0
         ) p;
END $$;
