-- Joining causes, and moving entries between them. Callers hold the route's lock. Entries keep their
-- state, version and batch, and a failure keeps the cause that it was admitted to.

-- Routes share 64 locks, because the server's table of locks is small. `shared` only keeps their
-- causes as they are.
CREATE FUNCTION lock_routes(ids integer[], shared boolean DEFAULT false) RETURNS void LANGUAGE sql AS $$
    SELECT CASE WHEN shared THEN pg_advisory_xact_lock_shared('ward.route'::regclass::oid::integer, stripe)
                ELSE pg_advisory_xact_lock('ward.route'::regclass::oid::integer, stripe) END
    FROM (SELECT DISTINCT id % 64 AS stripe FROM unnest(ids) id ORDER BY 1) stripes
$$;

-- The cause that an id stands for today. An unknown id stands for itself.
CREATE FUNCTION cause_now(id bigint) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((SELECT c.joined_to FROM cause c WHERE c.id = cause_now.id), id);
END $$;

CREATE FUNCTION causes_now(ids integer[]) RETURNS integer[] LANGUAGE sql STABLE STRICT AS $$
    SELECT ARRAY(SELECT DISTINCT cause_now(id)::integer FROM unnest(ids) id ORDER BY 1)
$$;

-- With those that joined them, for searching what recorded an id: batches, handoffs and the audit.
CREATE FUNCTION causes_ever(ids integer[]) RETURNS integer[] LANGUAGE sql STABLE STRICT AS $$
    SELECT ids || ARRAY(SELECT id FROM cause WHERE joined_to = ANY (ids))
$$;

-- Whether an entry can go from one reason to the other without changing policy.
CREATE FUNCTION is_same_policy(route_id integer, one reason, other reason) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT one = other OR first_policy(rules(), r.name, one) IS NOT DISTINCT FROM first_policy(rules(), r.name, other)
    FROM route r WHERE r.id = route_id
$$;

-- The entries are locked. Those that no one has touched get the cause's owner, as arrivals do.
CREATE FUNCTION move_to_cause(ids bigint[], target integer) RETURNS void LANGUAGE sql AS $$
    UPDATE entry e
    SET cause_id = c.id,
        owner = coalesce(e.owner, CASE WHEN e.version = 0 AND e.state < 'resolved' THEN c.owner END)
    FROM cause c WHERE c.id = target AND e.id = ANY (ids)
$$;

-- Later failures with these fine fingerprints go to this cause, whatever the evidence says.
CREATE FUNCTION pin_fingerprints(fingerprints bigint[], target integer) RETURNS void LANGUAGE sql AS $$
    INSERT INTO cause_pattern (route_id, cause_id, fingerprint)
    SELECT DISTINCT c.route_id, c.id, f FROM cause c, unnest(fingerprints) f WHERE c.id = target AND f IS NOT NULL
    ON CONFLICT (route_id, fingerprint) DO UPDATE
    SET (cause_id, shape, frame, words, reason, wrapper, cut) = (excluded.cause_id, NULL, NULL, NULL, NULL, NULL, NULL)
$$;

CREATE FUNCTION join_flows(survivor integer, others integer[]) RETURNS void LANGUAGE sql AS $$
    SELECT lock_counts();
    WITH gone AS (DELETE FROM flow WHERE grain = ANY ('{minute,hour}') AND cause_id = ANY (others) RETURNING *)
    INSERT INTO flow AS f
    SELECT grain, survivor, at, sum(arrived), sum(resolved), sum(discarded), sum(reopened), sum(sent),
           sum(succeeded), sum(returned), sum(resolve_seconds), sum(adopted)
    FROM gone GROUP BY grain, at
    ON CONFLICT (grain, cause_id, at) DO UPDATE
    SET arrived = f.arrived + excluded.arrived, resolved = f.resolved + excluded.resolved,
        discarded = f.discarded + excluded.discarded, reopened = f.reopened + excluded.reopened,
        sent = f.sent + excluded.sent, succeeded = f.succeeded + excluded.succeeded,
        returned = f.returned + excluded.returned, adopted = f.adopted + excluded.adopted,
        resolve_seconds = f.resolve_seconds + excluded.resolve_seconds;
$$;

-- Makes `others` part of `survivor`: all of one route, and none joined already. The survivor's reason
-- holds. An automatic join is only made under one policy; a person's asks for approval as `classify`
-- does. Returns the audit record.
CREATE FUNCTION join_causes(survivor integer, others integer[], why text, automatic boolean)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    everyone integer[] := survivor || others;
    owned boolean := (SELECT owner IS NOT NULL FROM cause WHERE id = survivor);
    gains_owner boolean := NOT owned AND EXISTS (SELECT FROM cause WHERE id = ANY (others) AND owner IS NOT NULL);
    ids bigint[];
    given bigint[];
    record_id bigint;
BEGIN
    ids := ARRAY(
        SELECT id FROM entry WHERE id = ANY (ARRAY(
            SELECT id FROM entry
            WHERE cause_id = ANY (CASE WHEN gains_owner THEN everyone ELSE others END) AND state < 'resolved'
            UNION ALL
            SELECT id FROM entry WHERE cause_id = ANY (others) AND state >= 'resolved'))
        ORDER BY id FOR NO KEY UPDATE);
    PERFORM FROM cause WHERE id = ANY (causes_ever(everyone)) ORDER BY id FOR NO KEY UPDATE;
    given := ARRAY(SELECT unnest(retriable_as(other, c.reason))
                   FROM unnest(others) other, cause c WHERE c.id = survivor AND NOT automatic);
    record_id := nextval('audit_ids');
    PERFORM remember_merge(survivor, others, record_id) WHERE NOT automatic;
    PERFORM write_audit(CASE WHEN automatic THEN 'join' ELSE 'merge' END, why,
        jsonb_build_object('causes', everyone, 'into', survivor) || join_lives(survivor, everyone, automatic),
        automatic => automatic, id => record_id);

    UPDATE cause c
    SET (owner, note_id, created_at, first_seen, last_seen) = (
            SELECT coalesce(c.owner, (array_agg(k.owner ORDER BY k.id) FILTER (WHERE k.owner IS NOT NULL))[1]),
                   max(k.note_id), min(k.created_at), min(k.first_seen), max(k.last_seen)
            FROM cause k WHERE k.id = ANY (everyone)),
        story = ARRAY(SELECT DISTINCT unnest(k.story) FROM cause k WHERE k.id = ANY (everyone) ORDER BY 1)
            || record_id
    WHERE c.id = survivor;
    UPDATE cause SET joined_to = survivor, owner = NULL WHERE id = ANY (causes_ever(others));
    UPDATE cause_pattern SET cause_id = survivor WHERE cause_id = ANY (others);

    PERFORM move_to_cause(ids, survivor);
    PERFORM join_flows(survivor, others);
    -- If any of them was failing, the policy goes on probing.
    INSERT INTO retry_cause AS r (cause_id, returned_at, cool_until)
    SELECT survivor, max(returned_at), max(cool_until) FROM retry_cause WHERE cause_id = ANY (everyone)
    HAVING max(returned_at) IS NOT NULL
    ON CONFLICT (cause_id) DO UPDATE SET returned_at = excluded.returned_at, cool_until = excluded.cool_until;
    IF given <> '{}' THEN
        PERFORM ask_retry(given, session_user, format('merged into cause %s', survivor), why);
    END IF;
    RETURN record_id;
END $$;
