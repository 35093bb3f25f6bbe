-- A chunk's letters arrive by COPY in pg_temp.letter, which belongs to the hospital's owner. A view
-- or trigger of the caller's under that name would run the caller's code with the owner's rights.

CREATE FUNCTION require_own_staging(staging text DEFAULT 'letter', maker text DEFAULT 'open_staging')
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (
        SELECT FROM pg_class c JOIN pg_roles r ON r.oid = c.relowner
        WHERE c.oid = to_regclass('pg_temp.' || staging) AND c.relkind = 'r' AND r.rolname = current_user)
    THEN
        PERFORM refuse(format('pg_temp.%s was not made by ward.%s()', staging, maker),
            'drop it', '42501');
    END IF;
END $$;

-- Leaves the table there and empty, for this transaction's rows alone. It is kept only to spare the
-- catalog, and is made again after an upgrade, which a pool's session outlives. Its columns are in
-- the order of intake_chunk.c.
CREATE FUNCTION open_staging() RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    code text := (SELECT code_hash FROM hospital);
BEGIN
    PERFORM require_role('worker');
    IF to_regclass('pg_temp.letter') IS NOT NULL THEN
        PERFORM require_own_staging();
        IF obj_description(to_regclass('pg_temp.letter'), 'pg_class') = code THEN
            -- This has the plans made again, for the size of this chunk.
            TRUNCATE pg_temp.letter;
            RETURN;
        END IF;
        DROP TABLE pg_temp.letter;
    END IF;
    -- Room for a whole chunk, unless the session has sized its buffers already.
    BEGIN
        SET LOCAL temp_buffers = '32MB';
    EXCEPTION WHEN invalid_parameter_value THEN
    END;
    CREATE TEMPORARY TABLE letter (
        i bigint NOT NULL,     -- from 1, in the order of arrival
        cause bigint NOT NULL, -- an index into the chunk's causes
        frames bigint,         -- and into its frames; NULL when no payload is kept
        source_id bigint NOT NULL,
        lane bigint,
        position bigint,
        origin_lane bigint,
        origin_position bigint,
        work bigint,
        marker_entry bigint,
        marker_attempt bigint,
        framework_attempts bigint,
        size bigint,
        failed_at timestamptz,
        made_at timestamptz,
        historic boolean NOT NULL,
        null_value boolean NOT NULL,
        foreign_hospital text,
        receipt text COLLATE "C",
        key text COLLATE "C",
        dialect text NOT NULL,
        message text,
        correlation_id text,
        trace_id text,
        reference text,
        context text,
        value_hash bytea,
        key_bytes bytea,
        value bytea,
        headers bytea,
        effect_unknown boolean NOT NULL,
        rules_version bigint, -- under which the next three were read
        fields text,
        amount text,
        amount_per text
    ) ON COMMIT DELETE ROWS;
    EXECUTE format('COMMENT ON TABLE pg_temp.letter IS %L', code);
    GRANT INSERT ON pg_temp.letter TO SESSION_USER;
END $$;
