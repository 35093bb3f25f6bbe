-- Whose an alert is, splitting one by team or route, and what a team hears without asking.

-- The rules' own, then one for each thing that a team with hooks hears of in any case.
CREATE FUNCTION alert_rules() RETURNS SETOF jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_array_elements(rules() -> 'alerts')
    UNION ALL
    SELECT jsonb_build_object('name', 'team-' || kind, 'when', kind, 'route', '["*"]'::jsonb, 'above', 0, 'after', 0,
                              'window', 300, 'notify', '[]'::jsonb, 'for_teams', true)
    FROM unnest('{approval,paused,batch-done,handoff}'::text[]) kind
    WHERE EXISTS (SELECT FROM team_rules() WHERE team -> 'notify' <> '[]')
      AND NOT rules() -> 'alerts' @> jsonb_build_array(jsonb_build_object('name', 'team-' || kind))
$$;

-- The rule itself, or with `by` a copy for each team or route, which has the `ids` of its routes.
CREATE FUNCTION alert_parts(rule jsonb) RETURNS SETOF jsonb LANGUAGE sql STABLE AS $$
    SELECT rule WHERE rule ->> 'by' IS NULL
    UNION ALL
    SELECT rule || jsonb_build_object('part', part, 'ids', array_agg(r.id))
    FROM route r, concat(rule ->> 'by', ':', CASE rule ->> 'by' WHEN 'team' THEN coalesce(r.team, 'none') ELSE r.name END) part
    WHERE rule ->> 'by' IS NOT NULL AND matches(rule -> 'route', r.name) GROUP BY part
$$;

-- One that counts several routes together is a team's only if all of them are.
CREATE FUNCTION alert_teams(name text, subject text) RETURNS text[] LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
DECLARE
    kind text := split_part(subject, ':', 1);
    which text := substr(subject, length(kind) + 2);
    number bigint := substring(which FROM '^[0-9]{1,18}');
BEGIN
    IF NOT may('viewer') THEN
        RETURN NULL;
    ELSIF kind = 'cause' AND number IS NOT NULL THEN
        RETURN teams_of_causes(ARRAY[number::integer]);
    ELSIF kind = 'batch' AND number IS NOT NULL THEN
        RETURN batch_teams(number);
    ELSIF kind = 'handoff' AND number IS NOT NULL THEN
        RETURN handoff_teams(number);
    ELSIF kind = 'team' THEN
        RETURN ARRAY(SELECT t.name FROM team_rules() t WHERE t.name = which);
    ELSIF kind = 'route' THEN
        RETURN array_remove(ARRAY[team_of(which)], NULL);
    ELSIF kind = 'source' THEN
        RETURN ARRAY(SELECT DISTINCT r.team FROM source s JOIN route_source x ON x.source_id = s.id
                     JOIN route r ON r.id = x.route_id WHERE s.name = which AND r.team IS NOT NULL ORDER BY 1);
    END IF;
    RETURN ARRAY(SELECT min(r.team) FROM alert_rules() rule, alert_routes(rule) r WHERE rule ->> 'name' = $1
                 HAVING count(DISTINCT r.team) = 1 AND every(r.team IS NOT NULL));
END $$;

-- Whether a team's hook may hear more than an alert's line, which it may not of other teams too.
CREATE FUNCTION hears_details(hook text, a alert) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT NOT has_teams()
        OR EXISTS (SELECT FROM alert_rules() rule WHERE rule ->> 'name' = a.name AND rule -> 'notify' ? hook)
        OR NOT EXISTS (SELECT FROM unnest(alert_teams(a.name, a.subject)) team
                       WHERE hook <> ALL (team_hooks(ARRAY[team])))
$$;

-- A team that takes over a route hears what already fires for it, such as a request that it must now
-- approve. The minute is for rules that were committed some time after their audit record.
CREATE FUNCTION tell_new_teams(evaluated_at timestamptz) RETURNS void LANGUAGE sql AS $$
    WITH untold AS MATERIALIZED (
        SELECT a.id, ARRAY(SELECT unnest(team_hooks(v.teams)) EXCEPT SELECT unnest(a.hooks)) AS hooks
        FROM alert a JOIN alerts v USING (id)
        WHERE a.cleared_at IS NULL AND a.hooks IS NOT NULL AND v.silenced_until IS NULL
          AND (SELECT at FROM audit WHERE id = (SELECT audit_id FROM rule_set ORDER BY version DESC LIMIT 1))
              > evaluated_at - interval '1 minute'
    ), noted AS (
        UPDATE alert a SET hooks = a.hooks || u.hooks FROM untold u WHERE a.id = u.id AND u.hooks <> '{}'
    )
    INSERT INTO notification (alert_id, hook, firing, due_at)
    SELECT id, unnest(hooks), true, clock() FROM untold ORDER BY id
$$;

-- These are a team's messages about its batches. A report that tells of the batches needs none.
CREATE FUNCTION is_batch_news(name text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT name IN ('team-approval', 'team-paused', 'team-batch-done')
$$;
