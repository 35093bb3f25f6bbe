-- Reversing a person's merge, which a split does when it takes out just what one cause brought.

-- For join_causes(), before anything changes.
CREATE FUNCTION remember_merge(survivor integer, others integer[], record_id bigint) RETURNS void
LANGUAGE sql AS $$
    INSERT INTO merged_cause
    SELECT k.id, s.id, record_id, (SELECT coalesce(max(id), 0) FROM entry), k.owner,
           ARRAY(SELECT id FROM entry WHERE cause_id = k.id AND state < 'resolved'
                 UNION ALL SELECT id FROM entry WHERE cause_id = k.id AND state >= 'resolved'),
           ARRAY(SELECT id FROM cause_pattern WHERE cause_id = k.id), causes_ever(ARRAY[k.id]),
           s.owner IS NOT NULL, s.fixed_at, s.regressed_at, s.links, s.story
    FROM cause k, cause s WHERE k.id = ANY (others) AND s.id = survivor
$$;

-- The merged cause whose entries these are, or NULL. Entries that came after the merge may be among them.
CREATE FUNCTION cause_to_give_back(parent integer, moving bigint[]) RETURNS integer LANGUAGE sql STABLE AS $$
    WITH brought AS MATERIALIZED (
        SELECT m.cause_id, m.newest, e.id, u.id IS NOT NULL AS moves
        FROM merged_cause m CROSS JOIN unnest(m.entries) held (id)
        JOIN entry e ON e.id = held.id AND e.cause_id = parent
        LEFT JOIN unnest(moving) u (id) ON u.id = e.id
        WHERE m.survivor = parent
    )
    SELECT b.cause_id FROM brought b GROUP BY b.cause_id, b.newest
    HAVING every(b.moves) AND count(*) = (SELECT count(*) FROM unnest(moving) id WHERE id <= b.newest)
       AND count(*) = (SELECT count(*) FROM brought WHERE moves)
    LIMIT 1
$$;

-- Makes it a cause again, ready for its entries. A fix or note given since the merge is of both.
CREATE FUNCTION revive_cause(m merged_cause, parent cause, ids bigint[]) RETURNS void LANGUAGE sql AS $$
    UPDATE cause SET joined_to = nullif(m.cause_id, id) WHERE id = ANY (m.members);
    UPDATE cause_pattern SET cause_id = m.cause_id WHERE id = ANY (m.patterns) AND cause_id = parent.id;
    UPDATE cause c
    SET owner = m.owner, split_from = parent.id, by_hand = true, story = c.story || since.story,
        note_id = coalesce(since.note_id, c.note_id), last_seen = greatest(c.last_seen, seen.last),
        fixed_at = CASE WHEN since.fixed THEN parent.fixed_at ELSE c.fixed_at END,
        regressed_at = CASE WHEN NOT since.fixed THEN c.regressed_at END
    FROM (SELECT array_agg(id ORDER BY id), max(id) FILTER (WHERE action = 'note'), bool_or(action = 'fixed')
          FROM audit WHERE id = m.audit_id OR id = ANY (parent.story) AND id > m.audit_id
              AND action IN ('note', 'fixed') AND detail -> 'causes' @> to_jsonb(parent.id)) since (story, note_id, fixed),
         (SELECT least(max(last_failed_at), parent.last_seen) FROM entry WHERE id = ANY (ids)) seen (last)
    WHERE c.id = m.cause_id;
$$;

-- Takes from the survivor what only that cause brought, once the entries have left.
CREATE FUNCTION forget_merge(m merged_cause) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    gone cause := (SELECT c FROM cause c WHERE id = m.cause_id);
    rest integer[] := ARRAY(SELECT cause_id FROM merged_cause
                            WHERE survivor = m.survivor AND audit_id >= m.audit_id AND cause_id <> m.cause_id);
    its_links text[] := ARRAY(SELECT unnest(gone.links) EXCEPT SELECT unnest(m.had_links)
                              EXCEPT SELECT unnest(links) FROM cause WHERE id = ANY (rest));
    its_story bigint[] := ARRAY(SELECT id FROM unnest(gone.story) id WHERE id < m.audit_id
                                EXCEPT SELECT unnest(m.had_story)
                                EXCEPT SELECT unnest(story) FROM cause WHERE id = ANY (rest));
    own fix := joint_fix((m.had_fixed_at, m.had_regressed_at)::fix
                         || ARRAY(SELECT (fixed_at, regressed_at)::fix FROM cause WHERE id = ANY (rest)));
    fixed_since boolean := EXISTS (SELECT FROM cause c JOIN audit a ON a.id = ANY (c.story)
                                   WHERE c.id = m.survivor AND a.id > m.audit_id AND a.action = 'fixed');
BEGIN
    DELETE FROM merged_cause WHERE cause_id = m.cause_id;
    UPDATE merged_cause
    SET (had_fixed_at, had_regressed_at, had_links, had_story) = (m.had_fixed_at, m.had_regressed_at, m.had_links, m.had_story)
    WHERE cause_id = ANY (rest);
    UPDATE cause c
    SET links = ARRAY(SELECT url FROM unnest(c.links) url WHERE url <> ALL (its_links)),
        story = ARRAY(SELECT n FROM unnest(c.story) n WHERE n <> ALL (its_story)),
        note_id = (SELECT max(a.id) FROM audit a WHERE a.id = ANY (c.story) AND a.id <> ALL (its_story) AND a.action = 'note'),
        owner = CASE WHEN m.had_owner THEN c.owner ELSE nullif(c.owner, m.owner) END,
        by_hand = c.split_from IS NOT NULL OR EXISTS (SELECT FROM merged_cause WHERE survivor = c.id)
    WHERE c.id = m.survivor;
    IF NOT fixed_since THEN
        UPDATE cause c
        SET fixed_at = own.fixed_at,
            regressed_at = CASE WHEN c.last_seen > own.fixed_at THEN coalesce(own.regressed_at, c.regressed_at) END
        WHERE c.id = m.survivor;
        -- So that see_regression() judges it by its own failures.
        UPDATE cause SET last_seen = last_seen WHERE id = m.survivor;
    END IF;
END $$;
