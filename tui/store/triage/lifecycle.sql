-- The two steps of every change of state: lock the entries, then move them.

-- Those of `ids` that are in one of `states`. The state is kept out of the WHERE: after a large change
-- the statistics still call it rare, and its whole index would be scanned for each call.
CREATE FUNCTION entries_in(ids bigint[], states state[]) RETURNS bigint[] LANGUAGE sql STABLE AS $$
    SELECT coalesce(array_agg(id) FILTER (WHERE state = ANY (states)), '{}') FROM entry WHERE id = ANY (ids)
$$;

-- Locks, in id order, those of `ids` that are in one of `states` and still have the version that
-- was seen; NULL versions accept any. The others are counted in `result`. `owners` has one for each
-- of `locked`. Every further pass over the entries would add a twentieth to a large change.
CREATE FUNCTION lock_entries(
    ids bigint[], versions bigint[], states state[], OUT locked bigint[], OUT owners text[], OUT result change
) LANGUAGE plpgsql AS $$
DECLARE
    causes integer[];
BEGIN
    IF cardinality(ids) > 1000000 THEN
        PERFORM refuse(format('%s entries in one change; the limit is 1000000', cardinality(ids)),
            'narrow the filter, for example with until:', '54000');
    ELSIF cardinality(versions) <> cardinality(ids) THEN
        PERFORM refuse('ids and versions differ in length', 'give one version for each id, or NULL',
            '22023');
    END IF;

    WITH seen AS (
        SELECT e.id, e.cause_id, e.owner, e.state = ANY (states) AS eligible,
               coalesce(e.version <> s.version, false) AS stale
        FROM (SELECT DISTINCT ON (id) * FROM unnest(ids, versions) u (id, version) ORDER BY id) s
        JOIN entry e USING (id) ORDER BY e.id FOR NO KEY UPDATE OF e
    )
    SELECT coalesce(array_agg(id) FILTER (WHERE eligible AND NOT stale), '{}'),
           coalesce(array_agg(owner) FILTER (WHERE eligible AND NOT stale), '{}'),
           coalesce(array_agg(DISTINCT cause_id) FILTER (WHERE has_teams()), '{}'), count(*) FILTER (WHERE stale)
    INTO locked, owners, causes, result.stale FROM seen;
    PERFORM require_teams_of(ids, causes) WHERE has_teams();
    result.changed := cardinality(locked);
    result.ineligible := coalesce(cardinality(ids), 0) - result.changed - result.stale;
    result.owned := 0;
END $$;

CREATE FUNCTION flows_of(was state, became state, evidence evidence) RETURNS SETOF flow_kind
LANGUAGE sql IMMUTABLE AS $$
    SELECT kind FROM (VALUES
        ('resolved'::flow_kind, became = 'resolved' AND was < 'resolved'),
        ('discarded', became = 'discarded' AND was < 'resolved'),
        ('reopened', became < 'resolved' AND was >= 'resolved'),
        ('sent', became = 'sent'),
        ('succeeded', became = 'resolved' AND was = 'sent' AND evidence <> 'manual')
    ) f (kind, applies) WHERE applies
$$;

-- Moves locked entries to `target` (NULL: each back to its earlier state), audits it and adds the
-- flows. Returns the audit record, or NULL when there were none. The caller has checked that the
-- move is legal.
CREATE FUNCTION move(
    ids bigint[], target state, action text, why text DEFAULT NULL, detail jsonb DEFAULT '{}',
    batch bigint DEFAULT NULL, evidence evidence DEFAULT NULL, wake_at timestamptz DEFAULT NULL,
    automatic boolean DEFAULT false, actor text DEFAULT NULL
) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    moment timestamptz := clock();
    record_id bigint;
    steps flow_step[];
BEGIN
    IF coalesce(cardinality(ids), 0) = 0 THEN
        RETURN NULL;
    END IF;
    record_id := write_audit(action, why,
        coalesce(detail, '{}') || jsonb_build_object('evidence', evidence, 'wake_at', wake_at),
        cardinality(ids), batch, automatic, actor);

    WITH moved AS (
        UPDATE entry e
        SET state = coalesce(target, e.was), was = e.state, changed_at = moment,
            version = record_id, story = e.story || record_id, evidence = move.evidence,
            replays = e.replays + (target IS NOT DISTINCT FROM 'sent')::integer,
            batch_id = CASE WHEN target = 'queued' THEN batch ELSE e.batch_id END,
            wake_at = CASE WHEN target <= 'parked' THEN move.wake_at ELSE e.wake_at END,
            why_id = CASE WHEN target IN ('held', 'parked') THEN record_id ELSE e.why_id END
        WHERE e.id = ANY (ids)
        RETURNING e.id, e.cause_id, e.was, e.state, e.failed_at
    ), linked AS (
        INSERT INTO audit_entry (audit_id, ids, was, became)
        SELECT record_id, array_agg(m.id), array_agg(m.was), target FROM moved m
    )
    SELECT array_agg((g.cause_id, moment, kind, g.entries, g.seconds)::flow_step) INTO steps
    FROM (SELECT m.cause_id, m.was, m.state, count(*) AS entries,
                 sum(date_part('epoch', moment - m.failed_at)) AS seconds
          FROM moved m GROUP BY 1, 2, 3) g,
         flows_of(g.was, g.state, move.evidence) kind;
    PERFORM add_flows(steps);
    RETURN record_id;
END $$;
