-- Who is in which team, and whose each route is. A role says what a login may do, and a team where.

CREATE FUNCTION team_rules(settings jsonb DEFAULT rules()) RETURNS TABLE (name text, team jsonb, place bigint)
LANGUAGE sql STABLE AS $$
    SELECT team ->> 'name', team, place FROM jsonb_array_elements(settings -> 'teams') WITH ORDINALITY t (team, place)
$$;

-- has_teams() is a constant, written anew when it changes. The planner folds it, so a hospital
-- without teams runs the very plans that it would without this folder.
CREATE FUNCTION declare_teams() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE OR REPLACE FUNCTION ward.has_teams() RETURNS boolean LANGUAGE sql IMMUTABLE AS %L',
                   'SELECT ' || EXISTS (SELECT FROM team_rules()));
    -- A change to a schema makes every session drop the plans that it kept.
    GRANT USAGE ON SCHEMA ward TO PUBLIC;
END $$;

SELECT declare_teams();

-- The first that matches.
CREATE FUNCTION team_of(route text, settings jsonb DEFAULT rules()) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT name FROM team_rules(settings) WHERE matches(team -> 'routes', route) ORDER BY place LIMIT 1
$$;

CREATE FUNCTION place_route() RETURNS trigger LANGUAGE plpgsql SET search_path = ward, pg_temp AS $$
BEGIN
    NEW.team := team_of(NEW.name);
    RETURN NEW;
END $$;

CREATE TRIGGER place_route BEFORE INSERT OR UPDATE OF settings ON route
    FOR EACH ROW EXECUTE FUNCTION place_route();

-- The locks wait for what began under the earlier rules, so that no route or record escapes the new.
CREATE FUNCTION follow_teams() RETURNS trigger LANGUAGE plpgsql SET search_path = ward, pg_temp AS $$
DECLARE
    had boolean := EXISTS (SELECT FROM rule_set r, team_rules(r.settings) WHERE r.version = NEW.version - 1);
    has boolean := EXISTS (SELECT FROM team_rules(NEW.settings));
BEGIN
    IF had OR has THEN
        LOCK TABLE route IN SHARE ROW EXCLUSIVE MODE;
    END IF;
    IF has AND NOT had THEN
        LOCK TABLE audit IN SHARE ROW EXCLUSIVE MODE;
        PERFORM trace_past_records();
    END IF;
    PERFORM declare_teams() WHERE has <> had;
    RETURN NULL;
END $$;

CREATE TRIGGER follow_teams AFTER INSERT ON rule_set FOR EACH ROW EXECUTE FUNCTION follow_teams();

-- `names` are logins and roles. PostgreSQL is asked each time, so a REVOKE holds at once.
CREATE FUNCTION is_among(login text, names jsonb) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM jsonb_array_elements_text(names) name
                   WHERE pg_has_role(to_regrole(quote_ident(login)), to_regrole(quote_ident(name)), 'MEMBER'));
END $$;

-- Every view asks, and PL/pgSQL keeps its plan between calls.
CREATE FUNCTION teams_of_login(login text) RETURNS text[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT team ->> 'name'
        FROM jsonb_array_elements((SELECT settings -> 'teams' FROM rule_set ORDER BY version DESC LIMIT 1))
             WITH ORDINALITY t (team, place)
        WHERE is_among(login, (team -> 'members') || (team -> 'approvers')) ORDER BY place);
END $$;

-- A team that names no approvers has those of its members who have the role.
CREATE FUNCTION approves_for(login text, team text) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT EXISTS (SELECT FROM member m WHERE m.login = $1 AND 'approver' = ANY (m.roles)) AND EXISTS (
        SELECT FROM team_rules() t
        WHERE t.name = $2 AND is_among($1, coalesce(nullif(t.team -> 'approvers', '[]'), t.team -> 'members')))
$$;

CREATE FUNCTION my_teams() RETURNS text[] LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT teams_of_login(session_user) WHERE may('viewer')
$$;

-- The teams whose entries the caller may read and change. A worker serves them all.
CREATE FUNCTION open_teams() RETURNS text[] LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
DECLARE
    held role[] := my_roles();
BEGIN
    RETURN CASE WHEN 'worker' = ANY (held) THEN ARRAY(SELECT name FROM team_rules())
                WHEN 'viewer' = ANY (held) THEN teams_of_login(session_user) END;
END $$;

-- The hospital's users who are in a team, or who may approve for it.
CREATE FUNCTION team_logins(team text, approvers boolean) RETURNS text[]
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT ARRAY(SELECT login FROM member
                 WHERE CASE WHEN approvers THEN approves_for(login, team) ELSE team = ANY (teams_of_login(login)) END
                 ORDER BY 1)
    WHERE may('viewer')
$$;

CREATE FUNCTION team_hooks(teams text[]) RETURNS text[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(SELECT DISTINCT jsonb_array_elements_text(team -> 'notify') FROM team_rules() WHERE name = ANY (teams))
$$;

-- Whether something of these teams, such as a batch, concerns one who is in `own`.
CREATE FUNCTION concerns(teams text[], own text[]) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT teams && own OR teams = '{}'
$$;

-- What stands in for a text that the reader may not see.
CREATE FUNCTION only_for(teams text[]) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT '(only for ' || ward.team_words(teams) || ')'
$$;

CREATE FUNCTION team_words(teams text[]) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN cardinality(teams) = 1 THEN 'team ' ELSE 'teams ' END || array_to_string(teams, ', ')
$$;

-- NULL stands for every cause.
CREATE FUNCTION teams_of_causes(ids integer[]) RETURNS text[] LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT ARRAY(SELECT DISTINCT r.team FROM route r
                 WHERE r.team IS NOT NULL AND (ids IS NULL OR r.id IN (SELECT route_id FROM cause WHERE id = ANY (ids)))
                 ORDER BY 1)
    WHERE may('viewer')
$$;

CREATE FUNCTION teams_of_entries(ids bigint[]) RETURNS text[] LANGUAGE sql STABLE AS $$
    SELECT teams_of_causes(ARRAY(SELECT DISTINCT cause_id FROM entry WHERE id = ANY (ids)))
$$;

-- A few of them, for a hint.
CREATE FUNCTION whom_to_ask(team text, approvers boolean) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT coalesce(string_agg(login, ', ' ORDER BY n) FILTER (WHERE n <= 5)
                        || CASE WHEN count(*) > 5 THEN format(' or %s others', count(*) - 5) ELSE '' END,
                    CASE WHEN approvers THEN 'it has no approver' ELSE 'it has no operator' END)
    FROM (SELECT login, row_number() OVER (ORDER BY login) AS n FROM member
          WHERE login = ANY (team_logins(team, approvers)) AND roles && '{operator,approver}') able
$$;

-- `what` completes "team X owns ...".
CREATE FUNCTION require_teams(teams text[], what text) RETURNS void LANGUAGE sql AS $$
    SELECT refuse(format('team %s owns %s, and login %s is not in it', team, what, session_user),
                  format('ask the team (%s), or an admin to add you to [team %s]', whom_to_ask(team, false), team),
                  '42501')
    FROM (SELECT min(team) FROM unnest(teams) team WHERE team <> ALL ((SELECT coalesce(open_teams(), '{}'))::text[]))
        other (team)
    WHERE team IS NOT NULL
$$;

-- `causes` are those of the entries; NULL has them looked up.
CREATE FUNCTION require_teams_of(ids bigint[], causes integer[]) RETURNS void LANGUAGE plpgsql STABLE AS $$
BEGIN
    PERFORM require_role('viewer') WHERE NOT may('viewer');
    IF has_teams() AND NOT may('worker') THEN
        PERFORM require_teams(CASE WHEN causes IS NULL THEN teams_of_entries(ids) ELSE teams_of_causes(causes) END,
            CASE cardinality(ids) WHEN 1 THEN 'entry ' || ids[1] ELSE 'entries of this selection' END);
    END IF;
END $$;

CREATE FUNCTION require_entries(ids bigint[]) RETURNS void LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT require_teams_of(ids, NULL)
$$;

-- What is read from the broker has not been sorted by route, so it is for one who is in every team.
CREATE FUNCTION require_source(source bigint) RETURNS void LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT require_role('viewer');
    SELECT require_teams(array_agg(r.team) FILTER (WHERE r.team IS NOT NULL), 'records of ' || min(s.name))
    FROM source s JOIN route_source x ON x.source_id = s.id JOIN route r ON r.id = x.route_id WHERE s.id = $1;
$$;

-- Whether a login can still do the work that it was given. NULL is the team of a route that has none.
CREATE FUNCTION works_for(who text, team text) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT EXISTS (SELECT FROM member WHERE login = who AND roles && '{operator,approver}')
       AND (team IS NULL OR team = ANY (teams_of_login(who)))
$$;

-- For a login that is to be given work. NULL, which names no one, passes.
CREATE FUNCTION require_teammate(who text, teams text[]) RETURNS void LANGUAGE sql AS $$
    SELECT refuse(format('login %s is not in team %s, so cannot be given its work', who, team),
                  format('choose one of the team (%s)', whom_to_ask(team, false)))
    FROM unnest(teams) team
    WHERE who <> session_user::text AND team <> ALL (teams_of_login(who)) LIMIT 1
$$;

-- An application that is in no team is trusted as any writer of dead letters is, unless the team
-- names its reporters.
CREATE FUNCTION require_reporter(team text, what text) RETURNS void LANGUAGE sql AS $$
    SELECT refuse(format('team %s owns %s, and login %s does not report for it', t.name, what, session_user),
                  format('an admin can add it to the reporters of [team %s]', t.name), '42501')
    FROM team_rules() t, teams_of_login(session_user) own
    WHERE t.name = $1 AND t.name <> ALL (own) AND NOT may('worker')
      AND NOT is_among(session_user, t.team -> 'reporters')
      AND (t.team -> 'reporters' <> '[]' OR may('viewer') OR own <> '{}'
           OR EXISTS (SELECT FROM team_rules() o WHERE is_among(session_user, o.team -> 'reporters')))
$$;

-- A report with a marker changes the entry that it names.
CREATE FUNCTION require_marker(marker text) RETURNS void LANGUAGE sql AS $$
    SELECT require_reporter(r.team, 'entry ' || e.id)
    FROM regexp_match(marker, '([0-9a-f]{12}):([0-9]{1,18}):') part JOIN hospital h ON h.id = part[1]
    JOIN entry e ON e.id = part[2]::bigint JOIN cause c ON c.id = e.cause_id JOIN route r ON r.id = c.route_id
$$;

-- No index can serve the texts of `failures` once it blanks some, so these three search for it.
CREATE FUNCTION keyed_entries(keys text[]) RETURNS TABLE (key text, entry_id bigint)
LANGUAGE sql STABLE SECURITY DEFINER ROWS 10 AS $$
    SELECT DISTINCT coalesce(f.key, ''), f.entry_id FROM failure f
    WHERE coalesce(f.key, '') = ANY (keys) AND (SELECT may('viewer'))
      AND (NOT has_teams() OR (SELECT shown FROM entry_teams t WHERE t.entry_id = f.entry_id))
$$;

CREATE FUNCTION correlated_entries(id text) RETURNS SETOF bigint
LANGUAGE sql STABLE SECURITY DEFINER ROWS 10 AS $$
    SELECT f.entry_id FROM failure f
    WHERE f.correlation_id = id AND (SELECT shown FROM entry_teams t WHERE t.entry_id = f.entry_id)
$$;

CREATE FUNCTION traced_failures(ends text[]) RETURNS TABLE (entry_id bigint, trace_id text)
LANGUAGE sql STABLE SECURITY DEFINER ROWS 10 AS $$
    SELECT f.entry_id, f.trace_id FROM failure f
    WHERE f.trace_id IS NOT NULL AND right(lower(f.trace_id COLLATE "C"), 16) = ANY (ends)
      AND (SELECT shown FROM entry_teams t WHERE t.entry_id = f.entry_id)
$$;

CREATE VIEW teams AS
SELECT team ->> 'name' AS name, ARRAY(SELECT jsonb_array_elements_text(team -> 'routes')) AS routes,
       team_logins(team ->> 'name', false) AS members, team_logins(team ->> 'name', true) AS approvers,
       coalesce(team ->> 'threshold', settings #>> '{approval,threshold}')::bigint AS threshold,
       ARRAY(SELECT jsonb_array_elements_text(team -> 'notify')) AS notify,
       team ->> 'name' = ANY ((SELECT my_teams())::text[]) AS mine, place
FROM (SELECT settings FROM rule_set ORDER BY version DESC LIMIT 1) latest,
     jsonb_array_elements(settings -> 'teams') WITH ORDINALITY t (team, place)
WHERE (SELECT may('viewer'));
