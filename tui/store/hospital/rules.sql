-- Applying and reading the rules.

CREATE FUNCTION rules() RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT settings FROM rule_set ORDER BY version DESC LIMIT 1
$$;

-- A duration of the rules, which are in seconds; NULL for "never".
CREATE FUNCTION seconds(value jsonb) RETURNS interval LANGUAGE sql IMMUTABLE AS $$
    SELECT (value #>> '{}')::double precision * interval '1 second'
$$;

-- Whether any glob of a JSON array matches the whole name. Only * is special.
CREATE FUNCTION matches(globs jsonb, name text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT EXISTS (
        SELECT FROM jsonb_array_elements_text(globs) glob
        WHERE name LIKE replace(regexp_replace(glob, '[\\%_]', '\\\&', 'g'), '*', '%'))
$$;

-- The twin of rules_route() in C: the defaults, then each matching section in turn.
CREATE FUNCTION route_settings(name text, settings jsonb DEFAULT rules()) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    merged jsonb := (settings -> 'replay') || (settings -> 'retention');
    section jsonb;
BEGIN
    FOR section IN SELECT jsonb_array_elements(settings -> 'routes') LOOP
        CONTINUE WHEN NOT matches(section -> 'match', name);
        merged := merged || (section - 'name' - 'match');
        IF section ? 'settle' THEN
            merged := merged || jsonb_build_object('retry_settle', section -> 'settle');
        END IF;
    END LOOP;
    RETURN merged || jsonb_strip_nulls(jsonb_build_object('reading', reading_of(merged, settings)));
END $$;

-- Any member may read them: a reporter's `ward admit` needs the limits and dialects too.
CREATE FUNCTION current_rules() RETURNS TABLE (version integer, text text)
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT r.version, r.text FROM rule_set r WHERE my_roles() <> '{}' ORDER BY r.version DESC LIMIT 1
$$;

-- `replaces` is the version that the diff was made against.
CREATE FUNCTION apply_rules(text text, settings jsonb, diff text, replaces integer) RETURNS integer
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM require_role('admin');
    LOCK TABLE rule_set IN EXCLUSIVE MODE;
    IF replaces IS DISTINCT FROM (SELECT max(version) FROM rule_set) THEN
        PERFORM refuse('the rules were changed by someone else meanwhile',
            'apply the file again to see the new diff');
    ELSIF NOT coalesce(jsonb_typeof(settings #> '{approval,threshold}') = 'number'
            AND jsonb_typeof(settings #> '{approval,window}') = 'number'
            AND settings ?& '{replay,causes,retention,routes,policies,alerts}', false) THEN
        PERFORM refuse('the settings are incomplete', 'use: ward rules apply FILE', '22023');
    END IF;
    INSERT INTO rule_set VALUES (replaces + 1, text, settings,
        write_audit('rules', detail => jsonb_build_object('version', replaces + 1, 'diff', diff)));
    UPDATE route r SET settings = route_settings(r.name);
    RETURN replaces + 1;
END $$;
