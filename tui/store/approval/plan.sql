-- Asking for a batch: freezing its entries, targets and pace.

CREATE FUNCTION require_plan(other_target text, included text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    known record;
BEGIN
    SELECT bool_or(other_target ~ ('^(.+:)?(' || t.name_pattern || ')$')) AS fits,
           string_agg(DISTINCT t.noun, ' or ') AS nouns, string_agg(t.name_hint, '; ') AS hints
    INTO known FROM transport t
    WHERE other_target IS NOT NULL
      AND ('default' = ANY (t.traits) OR EXISTS (SELECT FROM cluster c WHERE c.transport = t.name));
    IF NOT known.fits THEN
        PERFORM refuse(format('%L is not the name of a %s', left(other_target, 260), known.nouns),
            known.hints, '22023');
    ELSIF other_target ~ ':' AND NOT EXISTS (
        SELECT FROM transport t WHERE cluster_called(t.name, substring(other_target FROM '^(.*):')) IS NOT NULL)
    THEN
        PERFORM refuse(format('there is no cluster %s', left(substring(other_target FROM '^(.*):'), 260)),
            'a worker must have met it; see: ward cluster list', 'P0002');
    ELSIF NOT coalesce(included <@ includable_checks(), false) THEN
        PERFORM refuse(format('%s names a check that cannot be overridden', included),
            'use any of: ' || array_to_string(includable_checks(), ', '), '22023');
    END IF;
    PERFORM require_teams(target_teams(other_target), 'the target ' || other_target) WHERE has_teams();
END $$;

-- Why a replay needs a second login, or NULL.
CREATE FUNCTION approval_for(ids bigint[], counts cause_count[], findings finding[], other_target text, included text[])
RETURNS text LANGUAGE sql STABLE AS $$
    SELECT nullif(concat_ws(', ', overruling(findings), past_threshold(ids, session_user, counts),
        (SELECT 'an edited payload' FROM unnest(findings) f WHERE f.name = 'edited'),
        CASE WHEN other_target IS NOT NULL THEN 'another target' END,
        CASE WHEN included <> '{}' THEN 'an overridden check' END), '')
$$;

-- Only recent batches are searched, because policies make very many. One that sent edits says
-- nothing of how the cause's other entries will fare.
CREATE FUNCTION previous_batch(causes integer[]) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT max(id) FROM batch
    WHERE id > (SELECT max(id) - 1000 FROM batch) AND sent > 0 AND editors = '{}'
      AND cause_ids && (SELECT causes_ever(causes))
$$;

-- A dry run. The first row has the last six columns, and each further row is a finding.
CREATE FUNCTION preview_replay(ids bigint[], other_target text DEFAULT NULL, included text[] DEFAULT '{}')
RETURNS TABLE (
    name text, verdict text, sentence text, entries integer, includable boolean,
    going bigint[], cause_ids integer[], approval_for text, previous_id bigint, excluded integer,
    by_cause jsonb
) LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    draft record;
BEGIN
    PERFORM require_role('operator');
    PERFORM require_plan(other_target, included);
    PERFORM require_entries(ids);
    ids := entries_in(ids, '{open,held,parked}');
    SELECT * INTO draft FROM draft_plan(ids, other_target, included);
    excluded := cardinality(ids) - cardinality(draft.going);
    going := draft.going;
    cause_ids := draft.cause_ids;
    approval_for := approval_for(going, draft.counts, draft.findings, other_target, included) || coalesce((
        SELECT ', by ' || string_agg(DISTINCT format('team %s (%s)', team, whom_to_ask(team, true)), ' and ')
        FROM unnest(teams_of_causes(cause_ids) || target_teams(other_target)) team WHERE has_teams()), '');
    previous_id := previous_batch(cause_ids);
    by_cause := describe_causes(draft.counts, other_target);
    RETURN NEXT;
    RETURN QUERY
    SELECT f.name, f.verdict::text, f.sentence, cardinality(f.ids),
           f.verdict = 'out' AND f.name = ANY (includable_checks()),
           NULL::bigint[], NULL::integer[], NULL, NULL::bigint, NULL::integer, NULL::jsonb
    FROM unnest(draft.findings) f;
END $$;

-- Where the routes of some causes would go.
CREATE FUNCTION preview_routes(cause_ids bigint[], other_target text)
RETURNS TABLE (route_id integer, transport text, cluster text, target text, reader text)
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT r.id, t.* FROM route r, target_of(r, other_target) t
    WHERE r.id IN (SELECT c.route_id FROM cause c WHERE c.id = ANY (cause_ids)) AND may('operator')
$$;

CREATE FUNCTION freeze_targets(b batch, origins jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO target (transport, cluster, name)
    SELECT DISTINCT t.transport, t.cluster, t.name
    FROM jsonb_to_recordset(origins) o (route_id integer)
    JOIN route r ON r.id = o.route_id, target_of(r, b.other_target) t
    EXCEPT SELECT transport, cluster, name FROM target
    ORDER BY 1, 2, 3 ON CONFLICT DO NOTHING;

    -- A target other than the origin may have a dead-letter topic of its own, named after it.
    INSERT INTO batch_route (batch_id, route_id, target_id, reader, source_ids)
    SELECT b.id, r.id, known.id, t.reader, o.source_ids || ARRAY(
        SELECT s.id FROM source s
        WHERE (t.transport, t.cluster, t.name) IS DISTINCT FROM (r.transport, r.cluster, r.topic)
          AND (s.transport, s.cluster) = (t.transport, t.cluster)
          AND starts_with(s.name, t.name))
    FROM (SELECT route_id, array_agg(source_id) AS source_ids
          FROM jsonb_to_recordset(origins) pair (route_id integer, source_id integer) GROUP BY 1) o
    JOIN route r ON r.id = o.route_id, target_of(r, b.other_target) t
    JOIN target known USING (transport, cluster, name);

    INSERT INTO batch_target (batch_id, target_id)
    SELECT DISTINCT b.id, target_id FROM batch_route WHERE batch_id = b.id;
END $$;

CREATE FUNCTION keep_findings(batch bigint, round integer, findings finding[])
RETURNS void LANGUAGE sql AS $$
    INSERT INTO batch_check
    SELECT batch, round, f.name, f.verdict, f.sentence, cardinality(f.ids), f.ids, f.items
    FROM unnest(findings) f
$$;

CREATE FUNCTION plan_replay(
    locked bigint[], policy text, why text, scope text, other_target text, included text[],
    rate integer, canary integer, timing timing DEFAULT NULL
) RETURNS batch LANGUAGE plpgsql AS $$
DECLARE
    draft record;
    b batch;
    detail jsonb;
    request bigint;
    actor text := coalesce('policy:' || policy, session_user);
BEGIN
    SELECT * INTO draft FROM draft_plan(locked, other_target, included);
    INSERT INTO batch (
        kind, state, requester, policy, why, scope, requested_at, expires_at, cause_ids, previous_id,
        other_target, included, rate, canary, max_returns, approval_for, editors, entries, excluded,
        not_before, not_after, retry_canary, when_healthy
    ) VALUES (
        'replay', 'checking', actor, policy, why, scope, clock(),
        least(clock() + seconds(rules() #> '{approval,expires}'), timing.not_after), draft.cause_ids,
        previous_batch(draft.cause_ids), other_target, included, rate, canary,
        (rules() #>> '{replay,max_returns}')::double precision,
        CASE WHEN policy IS NULL
             THEN approval_for(draft.going, draft.counts, draft.findings, other_target, included) END,
        ARRAY(SELECT DISTINCT x.editor FROM unnest(draft.findings) f
              JOIN edit x ON x.entry_id = ANY (f.ids) WHERE f.name = 'edited'),
        cardinality(draft.going), cardinality(locked) - cardinality(draft.going),
        timing.not_before, timing.not_after, timing.retry_canary, timing.when_healthy
    ) RETURNING * INTO b;
    -- A policy's batch is not held to its hooks, so nothing would ever confirm them.
    PERFORM keep_findings(b.id, 0, ARRAY(
        SELECT f FROM unnest(draft.findings) f
        WHERE policy IS NULL OR f.name NOT IN ('input', 'verify') OR f.verdict = 'ok') || timing_findings(timing));
    PERFORM freeze_targets(b, draft.origins);
    INSERT INTO batch_cause SELECT b.id, * FROM unnest(draft.counts);
    PERFORM keep_stake(b.id, draft.stake);

    detail := jsonb_build_object('scope', scope, 'to', other_target, 'rate', rate, 'canary', canary,
        'include', nullif(included, '{}'), 'excluded', nullif(b.excluded, 0)) || coalesce(to_jsonb(timing), '{}');
    IF b.entries = 0 THEN
        PERFORM write_audit('replay', why, detail, 0, b.id, policy IS NOT NULL, actor);
        PERFORM end_batch(b, 'cancelled', 'every entry is left out');
    ELSE
        request := move(draft.going, 'queued', 'replay', why, detail, b.id,
            automatic => policy IS NOT NULL, actor => actor);
        UPDATE batch SET request_id = request WHERE id = b.id RETURNING * INTO b;
    END IF;
    RETURN b;
END $$;

-- A NULL rate or canary takes the rules' own. `changed` counts the entries that were queued.
CREATE FUNCTION replay(
    ids bigint[], versions bigint[], why text, scope text DEFAULT NULL,
    other_target text DEFAULT NULL, included text[] DEFAULT '{}',
    rate integer DEFAULT NULL, canary integer DEFAULT NULL,
    not_before timestamptz DEFAULT NULL, not_after timestamptz DEFAULT NULL,
    retry_canary interval DEFAULT NULL, when_healthy text DEFAULT NULL
) RETURNS change LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    timing timing := (not_before, not_after, retry_canary, when_healthy);
    chosen record;
    result change;
    b batch;
BEGIN
    PERFORM require_role('operator');
    PERFORM require_text('why', why);
    PERFORM require_plan(other_target, included);
    IF rate < 0 OR canary < 0 THEN
        PERFORM refuse('a rate or a canary is negative', 'use 0 for no limit, or none', '22023');
    END IF;
    canary := timed_canary(canary, not_before, not_after, retry_canary, when_healthy);
    PERFORM take_turn();
    SELECT * INTO chosen FROM lock_entries(ids, versions, '{open,held,parked}');
    result := chosen.result;
    IF result.changed > 0 THEN
        b := plan_replay(chosen.locked, NULL, why, scope, other_target, included,
            coalesce(rate, (rules() #>> '{replay,rate}')::integer), canary, timing);
        result.batch := b.id;
        result.audit := b.request_id;
        result.changed := b.entries;
    END IF;
    RETURN result;
END $$;

-- NULL when none of the entries is open. A policy probes by itself, so its batch has no canary.
CREATE FUNCTION plan_for_policy(ids bigint[], policy text, why text) RETURNS bigint
LANGUAGE sql AS $$
    SELECT (plan_replay(locked, policy, why, NULL, NULL, '{}',
                        (rules() #>> '{replay,automatic_rate}')::integer, 0)).id
    FROM lock_entries(ids, NULL, '{open}') WHERE locked <> '{}'
$$;

-- A discard or resolve that is too large for one person.
CREATE FUNCTION plan_closing(locked_ids bigint[], kind batch_kind, why text, scope text)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    made bigint;
    request bigint;
    findings finding[] := rejection_findings(locked_ids, kind);
BEGIN
    INSERT INTO batch (
        kind, state, requester, why, scope, requested_at, expires_at, approval_for, entries
    ) VALUES (
        kind, 'pending', session_user, why, scope, clock(),
        clock() + seconds(rules() #> '{approval,expires}'),
        concat_ws(', ', overruling(findings), (
            SELECT string_agg(threshold_words(s.team, s.threshold, true), ', ' ORDER BY s.team)
            FROM closing_shares(locked_ids) s WHERE s.entries > s.room)),
        cardinality(locked_ids)
    ) RETURNING id INTO made;
    request := move(locked_ids, 'queued', 'ask-' || kind, why, jsonb_build_object('scope', scope), made);
    UPDATE batch SET request_id = request WHERE id = made;
    PERFORM count_causes(made, locked_ids);
    PERFORM keep_findings(made, 0, findings);
    RETURN made;
END $$;
