-- Any login may call the SECURITY DEFINER functions and read the views, since each tests the
-- caller's role itself, and may call the IMMUTABLE functions, which views use. Nothing else.

REVOKE ALL ON ALL TABLES IN SCHEMA ward FROM PUBLIC;
REVOKE ALL ON ALL FUNCTIONS IN SCHEMA ward FROM PUBLIC;
GRANT USAGE ON SCHEMA ward TO PUBLIC;

DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        -- pg_temp comes last, or a caller's temporary table could stand in for one of ours.
        -- work_mem keeps a large change's transition tables off the disk.
        SELECT format('ALTER FUNCTION %s SET search_path = ward, pg_temp SET jit = off SET work_mem = %L',
                      oid::regprocedure, '32MB')
        FROM pg_proc WHERE pronamespace = 'ward'::regnamespace AND prosecdef
        UNION ALL
        -- They find rows by key, and a scan planned while a table was small would outlive that.
        -- admit_chunk() must scan its staged letters, so its parts choose for themselves.
        SELECT format('ALTER FUNCTION %s SET enable_seqscan = off', oid::regprocedure)
        FROM pg_proc WHERE pronamespace = 'ward'::regnamespace AND prosecdef AND proname <> 'admit_chunk'
        UNION ALL
        -- A body is parsed under its caller's settings, which decide what a backslash means.
        SELECT format('ALTER FUNCTION %s SET standard_conforming_strings = on', oid::regprocedure)
        FROM pg_proc WHERE pronamespace = 'ward'::regnamespace AND strpos(prosrc, chr(92)) > 0
        UNION ALL
        SELECT format('GRANT EXECUTE ON FUNCTION %s TO PUBLIC', oid::regprocedure)
        FROM pg_proc WHERE pronamespace = 'ward'::regnamespace AND (prosecdef OR provolatile = 'i')
        UNION ALL
        SELECT format('GRANT SELECT ON %s TO PUBLIC', oid::regclass)
        FROM pg_class WHERE relnamespace = 'ward'::regnamespace AND relkind = 'v'
    LOOP
        EXECUTE statement;
    END LOOP;
END $$;
