-- Members, their roles, and the workers that are alive.

-- Called by `ward init`. Not SECURITY DEFINER: only who can write the tables can be the first.
CREATE FUNCTION initialised(private boolean) RETURNS void LANGUAGE plpgsql
SET search_path = ward, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM member) THEN
        UPDATE hospital SET is_private = private;
        INSERT INTO member VALUES (session_user, enum_range(NULL::role), clock());
    END IF;
    PERFORM write_audit('init',
        detail => jsonb_build_object('schema', (SELECT max(version) FROM migration)));
END $$;

-- Adds to the roles that the login already has.
CREATE FUNCTION add_user(login text, roles text[]) RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM require_role('admin');
    IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = login) THEN
        PERFORM refuse(format('login %s is not a PostgreSQL role', login),
            format('create it first: CREATE ROLE %I LOGIN', login), 'P0002');
    ELSIF login LIKE 'policy:%' THEN
        PERFORM refuse(format('login %s would pass for a policy in the audit', login),
            'use another name', '22023');
    ELSIF NOT coalesce(cardinality(roles) > 0 AND roles <@ enum_range(NULL::role)::text[], false) THEN
        PERFORM refuse(format('%s is not a list of roles', roles),
            'use any of: ' || array_to_string(enum_range(NULL::role), ', '), '22023');
    END IF;
    INSERT INTO member AS m VALUES (login, roles::role[], clock())
    ON CONFLICT ON CONSTRAINT member_pkey DO UPDATE
    SET roles = ARRAY(SELECT DISTINCT r FROM unnest(m.roles || excluded.roles) r ORDER BY r);
    PERFORM write_audit('user-add', detail => jsonb_build_object('login', login, 'roles', roles));
END $$;

CREATE FUNCTION remove_user(login text) RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM require_role('admin');
    LOCK TABLE member IN EXCLUSIVE MODE;
    DELETE FROM member m WHERE m.login = remove_user.login;
    IF NOT FOUND THEN
        PERFORM refuse(format('login %s is not a user of this hospital', login),
            'see: ward user list', 'P0002');
    ELSIF NOT EXISTS (SELECT FROM member WHERE 'admin' = ANY (roles)) THEN
        PERFORM refuse(format('login %s is the last admin', login), 'add another admin first');
    END IF;
    PERFORM write_audit('user-remove', detail => jsonb_build_object('login', login));
END $$;

-- Says that a worker is alive, and what troubles it. A NULL or forgotten id gets a new one.
CREATE FUNCTION heartbeat(
    id bigint, host text, pid integer, version text, clusters text[], problem text
) RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM require_role('worker');
    UPDATE worker w SET seen_at = statement_timestamp(), backend = pg_backend_pid(), problem = heartbeat.problem
    WHERE w.id = heartbeat.id AND w.login = session_user::text;
    IF NOT FOUND THEN
        DELETE FROM worker w WHERE w.seen_at < statement_timestamp() - interval '1 hour';
        INSERT INTO worker AS w (login, host, pid, version, clusters, started_at, seen_at, backend, problem)
        VALUES (session_user, host, pid, version, clusters, clock(), statement_timestamp(), pg_backend_pid(), problem)
        RETURNING w.id INTO id;
    END IF;
    RETURN id;
END $$;

-- Two missed heartbeats, and a second to spare.
CREATE FUNCTION silence() RETURNS interval LANGUAGE sql IMMUTABLE AS $$ SELECT interval '3 seconds' $$;

-- How long until a worker counts as silent: killed, frozen or cut off. NULL for one that is not known.
CREATE FUNCTION silent_in(worker_id bigint) RETURNS interval LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT greatest(seen_at, pg_postmaster_start_time()) + silence() - statement_timestamp()
            FROM worker WHERE id = worker_id);
END $$;

CREATE FUNCTION is_silent(worker_id bigint) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT coalesce(silent_in(worker_id) <= '0', false)
$$;

-- A killed worker's own connection goes at once. A frozen one's stays, as does a pool's.
CREATE FUNCTION has_hung_up(worker_id bigint) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT EXISTS (SELECT FROM worker w WHERE w.id = worker_id AND NOT EXISTS (SELECT FROM pg_stat_get_activity(w.backend)))
$$;

CREATE FUNCTION sign_off(id bigint) RETURNS void LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('worker');
    WITH gone AS (
        DELETE FROM worker w WHERE w.id = sign_off.id AND w.login = session_user::text RETURNING w.id)
    DELETE FROM source_reader r USING gone WHERE r.worker = gone.id;
$$;
