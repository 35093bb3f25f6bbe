-- A report as its reader gets it. It is stored whole, and what is another team's is taken out here.

-- Those that its message may speak of: the teams within its scope that its giver was in.
CREATE FUNCTION handoff_teams(wanted bigint) RETURNS text[] LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
BEGIN
    RETURN (SELECT ARRAY(SELECT unnest(audit_teams(audit_id, NULL))
                         INTERSECT SELECT unnest(teams_of_causes(cause_ids)) ORDER BY 1)
            FROM handoff WHERE id = wanted AND may('viewer'));
END $$;

-- With `team:me` spelled out, so that it means the same to the giver and to every reader.
CREATE FUNCTION named_scope(scope text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN own = '{}' THEN scope ELSE regexp_replace(
        scope, '((?:^| |not:)team:(?:[^ ]*,)?)me(?=,| |$)', '\1' || array_to_string(own, ','), 'g') END
    FROM my_teams() own
$$;

-- The console narrows a handoff to one's teams and the shell does not, but both pass on a whole shift.
CREATE FUNCTION is_whole_shift(scope text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT scope IS NULL OR scope ~ '^team:[^ ]+$'
$$;

-- One row of any of a report's lists. Another team's keeps its counts, and gets `teams`.
CREATE FUNCTION handoff_row_as_read(item jsonb, own text[]) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
DECLARE
    teams text[];
BEGIN
    IF item ? 'audit' THEN
        RETURN item || (SELECT jsonb_build_object('why', why)
                               || CASE WHEN item ? 'detail' THEN jsonb_build_object('detail', detail) ELSE '{}' END
                        FROM audits WHERE id = (item ->> 'audit')::bigint);
    ELSIF item ? 'message' THEN
        -- Once an alert is gone, nothing says whose it was.
        RETURN item || jsonb_build_object('message', CASE
            WHEN teams_of_causes(NULL) <@ own THEN item ->> 'message'
            ELSE (SELECT message FROM alerts WHERE id = (item ->> 'id')::bigint) END);
    END IF;
    teams := CASE WHEN item ? 'cause' THEN teams_of_causes(ARRAY[(item ->> 'cause')::integer])
                  WHEN item ? 'batch' THEN batch_teams((item ->> 'batch')::bigint) END;
    IF teams IS NULL OR teams <@ own THEN
        RETURN item;
    END IF;
    RETURN item || coalesce((
        SELECT jsonb_object_agg(field, CASE WHEN field IN ('title', 'why') THEN only_for(teams) END)
        FROM unnest(CASE WHEN teams && own THEN '{stake}'
                         ELSE '{stake,title,why,note,state_why,waiting_for}' END::text[]) field
        WHERE item ? field), '{}')
        || CASE WHEN teams && own THEN '{}' ELSE jsonb_build_object('teams', team_words(teams)) END;
END $$;

CREATE FUNCTION handoff_for_teams(report jsonb, own text[]) RETURNS jsonb LANGUAGE sql STABLE AS $$
    WITH lists AS (
        -- Most rows are about one of the reader's own causes, and one test passes them all.
        SELECT key, to_jsonb(ARRAY(
            SELECT CASE WHEN NOT item ?| '{audit,message}' AND item ->> 'cause' IN (
                            SELECT c.id::text FROM cause c JOIN route r ON r.id = c.route_id WHERE r.team = ANY (own))
                        THEN item ELSE handoff_row_as_read(item, own) END
            FROM jsonb_array_elements(value) item)) AS items
        FROM jsonb_each(report) WHERE jsonb_typeof(value) = 'array'
    )
    SELECT report || (SELECT jsonb_object_agg(key, items) FROM lists) || jsonb_build_object('other_teams', to_jsonb(ARRAY(
        SELECT s FROM (
            SELECT w.teams AS name, count(DISTINCT w.cause) AS causes, sum(w.entries) AS entries
            FROM lists, jsonb_to_recordset(items) w (teams text, cause integer, entries bigint)
            WHERE key IN ('owners', 'unowned') AND w.teams IS NOT NULL GROUP BY 1
        ) s ORDER BY entries DESC, name)))
$$;

-- A report's alerts, rule by rule. The message is that of the latest, or of one that still fires.
CREATE FUNCTION handoff_alert_rules(alerts jsonb) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT to_jsonb(ARRAY(
        SELECT s FROM (
            SELECT name, count(*) AS fired, count(*) FILTER (WHERE firing) AS firing,
                   count(*) FILTER (WHERE state = 'silenced') AS silenced,
                   count(*) FILTER (WHERE earlier) AS earlier, min(since) AS first_at, max(since) AS last_at,
                   (array_agg(message ORDER BY firing DESC, since DESC))[1] AS message
            FROM jsonb_to_recordset(alerts)
                a (name text, since timestamptz, message text, firing boolean, state text, earlier boolean)
            GROUP BY name
        ) s ORDER BY firing = 0, fired DESC, name))
$$;

CREATE FUNCTION handoff_as_read(report jsonb) RETURNS jsonb LANGUAGE sql STABLE SET TimeZone = 'UTC' AS $$
    SELECT seen || jsonb_build_object('alert_rules', handoff_alert_rules(seen -> 'alerts'))
    FROM (SELECT CASE WHEN has_teams() THEN handoff_for_teams(report, open_teams()) ELSE report END OFFSET 0) r (seen)
$$;

-- An earlier release stored no discards, but the audit has them. The whole backlog's sum spans the
-- giver's teams.
CREATE FUNCTION given_report(wanted bigint) RETURNS jsonb
LANGUAGE sql STABLE SECURITY DEFINER SET TimeZone = 'UTC' AS $$
    SELECT handoff_as_read(CASE WHEN report ? 'discards' THEN report
                                ELSE report || handoff_discards(causes_now(cause_ids), since, given_at) END)
           || CASE WHEN NOT has_teams() OR handoff_teams(id) <@ open_teams() THEN '{}' ELSE '{"stake": null}' END::jsonb
    FROM handoff WHERE id = wanted AND may('viewer')
$$;
