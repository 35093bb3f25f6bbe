-- A rejection stands until an approver overrules it. Sending and closing are refused separately.

CREATE FUNCTION is_closing(kind batch_kind) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT kind IN ('discard', 'resolve')
$$;

-- Marks the queued entries of a batch as rejected in `rejection`, or with NULL as approved.
CREATE FUNCTION note_rejection(b batch, rejection bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    closes boolean := is_closing(b.kind);
    members bigint[] := ARRAY(
        SELECT id FROM entry WHERE id = ANY (planned_ids(b))
          AND CASE WHEN closes THEN closing_rejection ELSE replay_rejection END IS DISTINCT FROM rejection);
BEGIN
    IF members <> '{}' THEN
        PERFORM FROM entry WHERE id = ANY (planned_ids(b)) ORDER BY id FOR NO KEY UPDATE;
        members := members_in(b.id, members, '{queued}');
        UPDATE entry SET replay_rejection = CASE WHEN closes THEN replay_rejection ELSE rejection END,
                         closing_rejection = CASE WHEN closes THEN rejection ELSE closing_rejection END
        WHERE id = ANY (members);
    END IF;
END $$;

-- The check `overrules`, for a batch of this kind. Its items are the rejected batches, newest first.
CREATE FUNCTION rejection_findings(entry_ids bigint[], kind batch_kind) RETURNS finding[]
LANGUAGE sql STABLE AS $$
    WITH refused AS (
        SELECT e.id, j.batch_id
        FROM entry e, LATERAL (SELECT CASE WHEN is_closing(kind) THEN e.closing_rejection
                                           ELSE e.replay_rejection END) j (batch_id)
        WHERE e.id = ANY (entry_ids) AND j.batch_id IS NOT NULL
    ), quoted AS (
        SELECT b.id, format('%s of batch %s, %s', counted(g.entries), b.id, b.state_why) AS words
        FROM (SELECT batch_id, count(*) AS entries FROM refused GROUP BY 1) g JOIN batch b ON b.id = g.batch_id
    )
    SELECT ARRAY(
        SELECT ('overrules', 'warn', string_agg(words, '; ' ORDER BY id DESC), ARRAY(SELECT id FROM refused),
                array_agg(id::text ORDER BY id DESC))::finding
        FROM quoted HAVING count(*) > 0)
$$;

-- Why a batch with these findings needs a second login, or NULL.
CREATE FUNCTION overruling(findings finding[]) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT format('it overrules the rejection of %s %s',
                  CASE cardinality(f.items) WHEN 1 THEN 'batch' ELSE 'batches' END, array_to_string(f.items, ', '))
    FROM unnest(findings) f WHERE f.name = 'overrules'
$$;
