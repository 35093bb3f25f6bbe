-- Who is asking, and whether they may. A SECURITY DEFINER function is the public interface: it
-- starts with require_role(). Any other function is internal. grants.sql acts on that.

CREATE FUNCTION clock() RETURNS timestamptz LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
BEGIN
    RETURN statement_timestamp() + (SELECT clock_offset FROM hospital);
END $$;

-- session_user, because SET ROLE changes current_user. A role brings those that it implies.
CREATE FUNCTION my_roles() RETURNS role[] LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
DECLARE
    held role[] := coalesce((SELECT roles FROM member WHERE login = session_user::text), '{}');
BEGIN
    IF 'approver' = ANY (held) THEN
        held := held || 'operator'::role;
    END IF;
    IF held && '{operator,admin,worker}' THEN
        held := held || 'viewer'::role;
    END IF;
    RETURN held;
END $$;

CREATE FUNCTION may(VARIADIC any_of role[]) RETURNS boolean
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT my_roles() && any_of
$$;

CREATE FUNCTION refuse(message text, hint text DEFAULT NULL, code text DEFAULT '55000')
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF hint IS NULL THEN
        RAISE USING MESSAGE = message, ERRCODE = code;
    END IF;
    RAISE USING MESSAGE = message, HINT = hint, ERRCODE = code;
END $$;

-- Under an older snapshot, a limit that is counted from other rows could be passed twice.
CREATE FUNCTION require_role(VARIADIC any_of role[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF NOT my_roles() && any_of THEN
        PERFORM refuse(
            format('login %s lacks the role %s', session_user, array_to_string(any_of, ' or ')),
            format('an admin can run: ward user add %s %s', session_user, any_of[1]), '42501');
    END IF;
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        PERFORM refuse('the hospital can be changed only at READ COMMITTED',
            'begin the transaction with: BEGIN ISOLATION LEVEL READ COMMITTED');
    END IF;
END $$;

-- For a login that is to be given work. NULL, which names no one, passes.
CREATE FUNCTION require_operator(who text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF who IS NOT NULL AND NOT EXISTS (
        SELECT FROM member WHERE login = who AND roles && '{operator,approver}') THEN
        PERFORM refuse(format('login %s is not an operator of this hospital', who),
            'see: ward user list', 'P0002');
    END IF;
END $$;

CREATE FUNCTION require_text(what text, value text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF value IS NULL OR value !~ '\S' THEN
        PERFORM refuse(format('the %s is empty', what), 'write a few words for the audit', '22023');
    ELSIF octet_length(value) > 4096 THEN
        PERFORM refuse(format('the %s has %s bytes; the limit is 4096', what, octet_length(value)),
            'shorten it, or link to the rest', '54000');
    END IF;
END $$;

CREATE FUNCTION whoami() RETURNS TABLE (
    id text, login text, roles text[], is_private boolean, automatic boolean,
    schema_version integer, rules_version integer, now timestamptz, code_hash text
) LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
BEGIN
    RETURN QUERY
    SELECT h.id, session_user::text,
           ARRAY(SELECT DISTINCT r FROM unnest(my_roles()) r ORDER BY r)::text[],
           h.is_private, h.automatic, (SELECT max(version) FROM migration),
           (SELECT max(version) FROM rule_set), clock(), h.code_hash
    FROM hospital h;
END $$;
