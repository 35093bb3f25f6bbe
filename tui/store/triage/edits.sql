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
