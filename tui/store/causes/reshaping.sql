-- A person's merging and splitting of causes. No entry changes its state, version or batch.

CREATE FUNCTION require_mergeable(ids integer[]) RETURNS void LANGUAGE sql AS $$
    SELECT CASE
        WHEN count(*) < 2 THEN refuse(format('these are one cause already: cause %s', ids[1]),
            'name two or more different causes', '22023')
        WHEN count(DISTINCT route_id) > 1 THEN refuse('these causes are on different routes, and a cause has one route',
            format('select them together as cause:%s, or see: ward causes --by incident', array_to_string(ids, ',')))
        WHEN bool_or(fingerprint = '') THEN refuse(
            format('cause %s is the overflow of its route, and holds unrelated failures',
                   min(id) FILTER (WHERE fingerprint = '')), 'split the entries off first')
        END
    FROM cause WHERE id = ANY (ids)
$$;

CREATE FUNCTION preview_merge(causes bigint[]) RETURNS void LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('operator');
    SELECT require_mergeable(require_causes(causes));
$$;

-- The first cause takes in the others.
CREATE FUNCTION merge_causes(causes bigint[], why text DEFAULT NULL) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    ids integer[];
BEGIN
    PERFORM require_role('operator');
    PERFORM require_text('why', why) WHERE why IS NOT NULL;
    PERFORM take_turn();
    ids := steady_causes(causes);
    PERFORM require_mergeable(ids);
    RETURN join_causes(ids[1], ids[2:], why, false);
END $$;

-- A cause, and those that it was split from as they stand today.
CREATE FUNCTION cause_lineage(cause_id integer) RETURNS integer[] LANGUAGE sql STABLE AS $$
    WITH RECURSIVE line (id) AS (
        SELECT cause_id
        UNION
        SELECT cause_now(c.split_from)::integer FROM line JOIN cause c USING (id) WHERE c.split_from IS NOT NULL)
    SELECT array_agg(id) FROM line
$$;

-- A split holds for the fingerprints that only chosen entries have, and those entries are `lasting`.
-- Entries after `newest` came too late to be chosen, so they go where their fingerprint goes.
CREATE FUNCTION plan_split(
    parent integer, ids bigint[], newest bigint,
    OUT moving bigint[], OUT pins bigint[], OUT lasting bigint
) LANGUAGE plpgsql AS $$
DECLARE
    staying bigint;
BEGIN
    WITH member AS MATERIALIZED (
        SELECT e.id, f.fingerprint, u.id IS NOT NULL AS chosen
        FROM (SELECT id, failures FROM entry WHERE cause_id = parent AND state < 'resolved'
              UNION ALL
              SELECT id, failures FROM entry WHERE cause_id = parent AND state >= 'resolved') e
        LEFT JOIN failure f ON (f.entry_id, f.n) = (e.id, e.failures)
        LEFT JOIN (SELECT DISTINCT unnest(ids)) u (id) ON u.id = e.id
    ), judged AS (
        SELECT id, fingerprint, chosen, fingerprint IS NOT NULL AND bool_or(chosen) OVER alike
                   AND every(chosen OR id > newest) OVER alike AS pinned
        FROM member WINDOW alike AS (PARTITION BY fingerprint)
    )
    SELECT array_agg(id) FILTER (WHERE chosen OR pinned), array_agg(DISTINCT fingerprint) FILTER (WHERE pinned),
           count(*) FILTER (WHERE pinned), count(*) FILTER (WHERE NOT (chosen OR pinned))
    INTO moving, pins, lasting, staying FROM judged;
    IF moving IS NULL THEN
        PERFORM refuse(format('no entry of cause %s matches', parent),
            format('try the filter with: ward list cause:%s state:any', parent), 'P0002');
    ELSIF staying = 0 THEN
        PERFORM refuse(format('every entry of cause %s matches, so there is nothing to split it from', parent),
            'narrow the filter');
    END IF;
END $$;

-- `id` is the merged cause that it would give back, if any.
CREATE FUNCTION preview_split(
    cause bigint, ids bigint[], newest bigint, OUT entries bigint, OUT lasting bigint, OUT id integer
) LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('operator');
    SELECT cardinality(p.moving), p.lasting, cause_to_give_back(c.id, p.moving)
    FROM unnest(require_causes(ARRAY[cause])) c (id), plan_split(c.id, ids, newest) p;
$$;

-- It has the parent's reason, so no entry changes policy. If the entries came from a cause that was
-- merged in, it has that one's name; otherwise the filter tells it from its parent.
CREATE FUNCTION add_split_cause(parent cause, ids bigint[], scope text) RETURNS integer LANGUAGE sql AS $$
    INSERT INTO cause (route_id, fingerprint, fingerprint_version, exception, outer_exception, frame, template,
                       wording, title, reason, corrected, owner, created_at, first_seen, last_seen, note_id,
                       story, split_from, by_hand)
    SELECT parent.route_id, uuid_send(gen_random_uuid()), 2, k.exception, k.outer_exception, k.frame, k.template,
           k.wording, k.title || CASE WHEN k.title = parent.title THEN coalesce(' [' || left(scope, 60) || ']', '')
                                      ELSE '' END,
           parent.reason, parent.corrected OR k.reason <> parent.reason, parent.owner, parent.created_at,
           least(seen.first, clock()), least(seen.last, parent.last_seen), parent.note_id,
           story_without(parent.story, '{link,unlink,fixed,regress,mute,unmute,join,merge}'), parent.id, true
    FROM (SELECT mode() WITHIN GROUP (ORDER BY f.cause_id), min(e.failed_at), max(e.last_failed_at)
          FROM entry e LEFT JOIN failure f ON (f.entry_id, f.n) = (e.id, e.failures)
          WHERE e.id = ANY (ids)) seen (cause_id, first, last)
    JOIN cause k ON k.id = coalesce(seen.cause_id, parent.id)
    RETURNING id
$$;

-- Gives entries of a cause a new one, or the one that they had before a merge. `newest` is the last
-- entry that the caller could have seen.
CREATE FUNCTION split_cause(
    cause bigint, ids bigint[], newest bigint DEFAULT NULL, why text DEFAULT NULL, scope text DEFAULT NULL,
    OUT id integer, OUT audit bigint, OUT entries bigint, OUT lasting bigint
) LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    parent cause;
    child cause;
    plan record;
    merged merged_cause;
    given bigint[];
BEGIN
    PERFORM require_role('operator');
    PERFORM require_text('why', why) WHERE why IS NOT NULL;
    cause := (steady_causes(ARRAY[cause]))[1];
    SELECT * INTO plan FROM plan_split(cause::integer, ids, coalesce(newest, 9223372036854775807));
    PERFORM lock_entries(plan.moving, NULL, enum_range(NULL::state));
    SELECT * INTO parent FROM cause c WHERE c.id = split_cause.cause FOR NO KEY UPDATE;
    id := cause_to_give_back(parent.id, plan.moving);
    SELECT * INTO merged FROM merged_cause m WHERE m.cause_id = split_cause.id;
    IF FOUND THEN
        PERFORM revive_cause(merged, parent, plan.moving);
    ELSE
        id := add_split_cause(parent, plan.moving, scope);
    END IF;
    entries := cardinality(plan.moving);
    lasting := plan.lasting;
    audit := mention(plan.moving, 'split', why, remark => true,
        detail => jsonb_build_object('causes', ARRAY[parent.id, id], 'into', id, 'scope', left(scope, 8192),
                                     'reverses', merged.audit_id));
    UPDATE cause c SET story = c.story || split_cause.audit WHERE c.id IN (parent.id, split_cause.id);

    INSERT INTO retry_cause (cause_id, returned_at, cool_until)
    SELECT split_cause.id, r.returned_at, r.cool_until FROM retry_cause r WHERE r.cause_id = parent.id
    ON CONFLICT (cause_id) DO UPDATE SET returned_at = excluded.returned_at, cool_until = excluded.cool_until;
    PERFORM move_to_cause(plan.moving, id);
    PERFORM pin_fingerprints(ARRAY(SELECT unnest(plan.pins) EXCEPT
        SELECT p.fingerprint FROM cause_pattern p WHERE p.cause_id = split_cause.id), id);
    -- The arrivals of the backlog go with it. A closed entry's stays beside the flow that closed it.
    PERFORM move_arrivals(ARRAY(SELECT (e.id, parent.id, e.cause_id)::cause_move FROM entry e
                                WHERE e.cause_id = split_cause.id AND e.state < 'resolved'));

    -- What looked like a regression may have been the other bug.
    SELECT * INTO child FROM cause c WHERE c.id = split_cause.id;
    UPDATE cause c
    SET first_seen = CASE WHEN child.first_seen <= c.first_seen THEN rest.first ELSE c.first_seen END,
        last_seen = CASE WHEN child.last_seen >= c.last_seen THEN rest.last ELSE c.last_seen END,
        regressed_at = CASE WHEN child.last_seen < c.last_seen OR rest.last > c.fixed_at THEN c.regressed_at END
    FROM (SELECT least(min(e.failed_at), parent.last_seen), least(max(e.last_failed_at), parent.last_seen)
          FROM entry e WHERE e.cause_id = parent.id AND (e.state < 'resolved' OR e.state >= 'resolved')) rest (first, last)
    WHERE c.id = parent.id;
    IF merged.cause_id IS NULL THEN
        RETURN;
    END IF;

    PERFORM forget_merge(merged);
    -- Its entries go from the parent's reason to its own, which asks for approval as `classify` does.
    UPDATE cause c SET reason = parent.reason WHERE c.id = child.id;
    given := retriable_as(child.id, child.reason);
    UPDATE cause c SET reason = child.reason WHERE c.id = child.id;
    PERFORM ask_retry(given, session_user, format('given back to cause %s', child.id), why) WHERE given <> '{}';
END $$;
