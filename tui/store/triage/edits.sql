-- Editing what a replay will send. The original and every edit are kept.

-- `replaces` is the edit that was in effect when the person began; 0 for the original. If another
-- has taken effect since, this one is kept but set aside. `frames` and `headers` are packed.
CREATE FUNCTION edit(
    entry bigint, replaces integer, key_bytes bytea, value bytea, frames bytea, headers bytea,
    size integer, why text, OUT n integer, OUT overtaken_by text
) LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    edited entry;
    record_id bigint;
BEGIN
    PERFORM require_role('operator');
    PERFORM require_text('why', why);
    SELECT * INTO edited FROM entry e WHERE e.id = edit.entry FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        PERFORM refuse(format('entry %s does not exist', entry), NULL, 'P0002');
    ELSIF edited.state > 'parked' THEN
        PERFORM refuse(format('entry %s is %s, so it cannot be edited', entry, edited.state),
            CASE WHEN edited.state = 'queued' THEN format('cancel batch %s first', edited.batch_id)
                 WHEN edited.state = 'sent' THEN 'wait for its outcome'
                 ELSE 'reopen it first' END);
    ELSIF frames IS NULL OR headers IS NULL OR NOT coalesce(size BETWEEN 0 AND 16777216, false) THEN
        PERFORM refuse('the edit is incomplete, or larger than 16 MiB', NULL, '22023');
    END IF;

    SELECT coalesce(max(d.n), 0) + 1,
           max(d.editor) FILTER (WHERE d.n = edited.edits AND edited.edits IS DISTINCT FROM replaces)
    INTO n, overtaken_by FROM edit d WHERE d.entry_id = edited.id;
    record_id := mention(ARRAY[edited.id], 'edit', why,
        jsonb_build_object('edit', n, 'overtaken_by', overtaken_by), remark => overtaken_by IS NOT NULL);
    INSERT INTO edit (entry_id, n, audit_id, editor, key_bytes, value, frames, headers)
    VALUES (edited.id, n, record_id, session_user, key_bytes, value, frames, headers);
    IF overtaken_by IS NULL THEN
        UPDATE entry e SET edits = n, size = edit.size, null_value = value IS NULL WHERE e.id = edited.id;
    END IF;
END $$;

-- A bulk edit's records arrive by COPY in this table, in the transaction of edit_entries(). Its
-- columns are in the order of drafts.c.
CREATE FUNCTION open_drafts() RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM require_role('operator');
    CREATE TEMPORARY TABLE draft (
        entry_id bigint NOT NULL,
        version bigint NOT NULL, -- of the entry that it was made from
        size bigint NOT NULL CHECK (size BETWEEN 0 AND 16777216),
        key_bytes bytea,
        value bytea,
        frames bytea NOT NULL,
        headers bytea NOT NULL
    ) ON COMMIT DROP;
    -- They are compressed once, when they are kept.
    ALTER TABLE pg_temp.draft ALTER value SET STORAGE EXTERNAL;
    GRANT INSERT ON pg_temp.draft TO SESSION_USER;
END $$;

-- Puts every draft into effect, or none. `how` names the paths or the command, for the audit.
CREATE FUNCTION edit_entries(why text, scope text, how text) RETURNS change
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    ids bigint[];
    versions bigint[];
    sizes bigint[];
    nulls boolean[];
    numbers integer[];
    chosen record;
    result change;
BEGIN
    PERFORM require_role('operator');
    PERFORM require_text('why', why);
    PERFORM require_own_staging('draft', 'open_drafts');
    SELECT array_agg(d.entry_id), array_agg(d.version), array_agg(d.size), array_agg(d.is_null)
    INTO ids, versions, sizes, nulls
    FROM (SELECT entry_id, version, size, value IS NULL AS is_null FROM pg_temp.draft ORDER BY entry_id) d;
    SELECT * INTO chosen FROM lock_entries(ids, versions, '{open,held,parked}');
    result := chosen.result;
    IF ids IS NULL THEN
        RETURN result;
    ELSIF result.changed < cardinality(ids) THEN
        PERFORM refuse(format('nothing was edited: %s changed since the preview, such as entry %s',
                counted(cardinality(ids) - result.changed),
                (SELECT min(id) FROM (SELECT unnest(ids) EXCEPT SELECT unnest(chosen.locked)) u (id))),
            'run it again, to see the entries as they are');
    END IF;

    result.audit := write_audit('edit', why, jsonb_build_object(
        'scope', left(scope, 8192), 'how', left(coalesce(how, ''), 8192)), result.changed);
    INSERT INTO audit_entry (audit_id, ids) VALUES (result.audit, chosen.locked);
    -- OFFSET, and the subqueries that hide the arrays' length, keep these lookups by key. A plain
    -- join would hash every entry of the hospital.
    WITH earlier AS MATERIALIZED (
        SELECT x.entry_id, max(x.n) AS n FROM edit x WHERE x.entry_id = ANY (ids) GROUP BY 1
    ), kept AS (
        INSERT INTO edit (entry_id, n, audit_id, editor, key_bytes, value, frames, headers,
                          earlier_n, earlier_size, earlier_null)
        SELECT d.entry_id, coalesce(x.n, 0) + 1,
               result.audit, session_user, d.key_bytes, d.value, d.frames, d.headers, e.edits, e.size, e.null_value
        FROM pg_temp.draft d LEFT JOIN earlier x USING (entry_id),
             LATERAL (SELECT edits, size, null_value FROM entry WHERE id = d.entry_id OFFSET 0) e
        RETURNING entry_id, n
    )
    SELECT array_agg(n ORDER BY entry_id) INTO numbers FROM kept;
    UPDATE entry e
    SET edits = d.n, size = d.size, null_value = d.is_null, version = result.audit, story = e.story || result.audit
    FROM unnest((SELECT ids), (SELECT numbers), (SELECT sizes), (SELECT nulls)) d (id, n, size, is_null)
    WHERE e.id = d.id;
    RETURN result;
END $$;

-- The open entries that undoing a bulk edit would leave unedited, and so within a policy's reach.
CREATE FUNCTION unedited_by_undo(record_id bigint) RETURNS bigint[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT e.id FROM audit_entry t JOIN entry e ON e.id = ANY (t.ids)
        JOIN edit x ON (x.entry_id, x.n) = (e.id, e.edits)
        WHERE has_policies() AND t.audit_id = record_id AND x.audit_id = record_id
          AND e.version = record_id AND e.state = 'open' AND x.earlier_n = 0)
$$;

-- Gives locked entries back what they would have sent before the edit in effect, which is kept.
CREATE FUNCTION unedit(ids bigint[], record_id bigint) RETURNS void LANGUAGE sql AS $$
    UPDATE entry e
    SET edits = x.earlier_n, size = x.earlier_size, null_value = x.earlier_null,
        version = record_id, story = e.story || record_id
    FROM edit x WHERE e.id = ANY (ids) AND (x.entry_id, x.n) = (e.id, e.edits)
$$;
