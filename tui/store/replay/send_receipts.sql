-- A replay without a marker returns under the name that its target gave it, as its receipt.

-- For intake. The lock is that of returned_attempts(), for targets without positions.
CREATE FUNCTION follow_send_receipts(route_ids integer[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(chunk_lock_class(), (c.id % 2147483647)::integer)
    FROM chunk c JOIN target t ON t.id = c.target_id
    WHERE c.open AND c.ends IS NULL AND EXISTS (
        SELECT FROM pg_temp.letter l JOIN route r ON r.id = route_ids[l.cause]
        WHERE l.marker_entry IS NULL AND l.receipt IS NOT NULL
          AND (r.transport, r.cluster, r.topic) = (t.transport, t.cluster, t.name));
    IF (SELECT min(receipt) FROM attempt) IS NOT NULL THEN
        UPDATE pg_temp.letter l SET marker_entry = a.entry_id, marker_attempt = a.n FROM attempt a
        WHERE a.receipt = l.receipt AND l.marker_entry IS NULL;
    END IF;
END $$;

-- The arrays are parallel, and of one chunk. A return that came first was admitted as a stray.
CREATE FUNCTION note_send_receipts(entry_ids bigint[], ns integer[], names text[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    c chunk;
    b batch;
    strays record;
BEGIN
    PERFORM require_role('worker');
    SELECT * INTO c FROM chunk WHERE id = (SELECT chunk_id FROM attempt WHERE (entry_id, n) = (entry_ids[1], ns[1]));
    IF NOT FOUND THEN
        RETURN;
    END IF;
    PERFORM pg_advisory_xact_lock(chunk_lock_class(), (c.id % 2147483647)::integer);
    b := lock_batch(c.batch_id);
    SELECT array_agg(u.id) AS ids, array_agg(r.entry_id) AS stray_ids INTO strays
    FROM unnest(entry_ids, names) u (id, name) CROSS JOIN source s
    JOIN receipt r ON (r.source_id, r.name) = (s.id, u.name)
    WHERE r.entry_id > c.last_entry AND u.id = ANY (c.ids)
      AND EXISTS (SELECT FROM entry WHERE id = r.entry_id AND linked_to IS NULL);
    PERFORM FROM entry WHERE id = ANY (c.ids || strays.stray_ids) ORDER BY id FOR NO KEY UPDATE;

    UPDATE attempt a SET receipt = u.name FROM unnest(entry_ids, ns, names) u (id, n, name)
    WHERE (a.entry_id, a.n, a.chunk_id) = (u.id, u.n, c.id);
    PERFORM adopt_strays(b, strays.ids, strays.stray_ids) WHERE strays.ids IS NOT NULL;
END $$;
