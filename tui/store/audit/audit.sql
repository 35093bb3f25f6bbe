-- Writing the audit. Every change calls one of these in its own transaction.

-- A change to entries draws its id first, with nextval('audit_ids'), to put it in their stories.
CREATE FUNCTION write_audit(
    action text, why text DEFAULT NULL, detail jsonb DEFAULT '{}', entries bigint DEFAULT 0,
    batch bigint DEFAULT NULL, automatic boolean DEFAULT false, actor text DEFAULT NULL,
    id bigint DEFAULT NULL
) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    id := coalesce(id, nextval('audit_ids'));
    INSERT INTO audit
    VALUES (id, clock(), coalesce(actor, session_user), session_user,
            action, automatic, why, entries, batch, jsonb_strip_nulls(coalesce(detail, '{}')));
    RETURN id;
END $$;

-- Puts an action on the timeline of locked entries, without changing their state. Unless it is
-- only a remark, it gives them a new version.
CREATE FUNCTION mention(
    ids bigint[], action text, why text DEFAULT NULL, detail jsonb DEFAULT '{}',
    batch bigint DEFAULT NULL, automatic boolean DEFAULT false, remark boolean DEFAULT false
) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    record_id bigint := write_audit(action, why, detail, cardinality(ids), batch, automatic);
BEGIN
    INSERT INTO audit_entry (audit_id, ids) VALUES (record_id, ids);
    UPDATE entry e
    SET story = e.story || record_id,
        version = CASE WHEN remark THEN e.version ELSE record_id END,
        note_id = CASE WHEN action = 'note' THEN record_id ELSE e.note_id END
    WHERE e.id = ANY (ids);
    RETURN record_id;
END $$;

CREATE FUNCTION refuse_rewrite() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'ward.% is append-only', TG_TABLE_NAME USING ERRCODE = '42501';
END $$;

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_rewrite();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_entry
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_rewrite();
