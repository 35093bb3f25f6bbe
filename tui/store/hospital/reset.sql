-- The files of functions hold code and no state. `ward init` runs them all, in order, in one
-- transaction; this one first drops what the last run made.

SET LOCAL search_path = ward, pg_temp;

DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT format('DROP TRIGGER %I ON %s', t.tgname, t.tgrelid::regclass)
        FROM pg_trigger t JOIN pg_proc p ON p.oid = t.tgfoid
        WHERE p.pronamespace = 'ward'::regnamespace
        UNION ALL
        SELECT 'DROP VIEW ' || string_agg(oid::regclass::text, ', ')
        FROM pg_class WHERE relnamespace = 'ward'::regnamespace AND relkind = 'v'
        HAVING count(*) > 0
        UNION ALL
        SELECT 'DROP FUNCTION ' || string_agg(oid::regprocedure::text, ', ')
        FROM pg_proc WHERE pronamespace = 'ward'::regnamespace
        HAVING count(*) > 0
    LOOP
        EXECUTE statement;
    END LOOP;
END $$;
