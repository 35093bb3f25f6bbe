-- Each team's threshold, and each team's word on a batch.

-- Whose a named target is: the teams of the routes that fail there or replay there, and for a place
-- where nothing has failed yet, the team whose routes would.
CREATE FUNCTION target_teams(other_target text) RETURNS text[] LANGUAGE sql STABLE STRICT AS $$
    SELECT ARRAY(
        SELECT team FROM route
        WHERE team IS NOT NULL AND named IN (topic, substring(settings ->> 'target' FROM '[^:]*$'))
        UNION
        (SELECT name FROM team_rules(), jsonb_array_elements_text(team -> 'routes') glob
         WHERE matches(jsonb_build_array(glob, CASE WHEN glob NOT LIKE '*/%' THEN split_part(glob, '/', 1) END), named)
         ORDER BY place LIMIT 1))
    FROM substring(other_target FROM '[^:]*$') named
$$;

-- By today's rules. One whose every entry was left out goes by the first of those.
CREATE FUNCTION batch_teams(batch_id bigint) RETURNS text[] LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
BEGIN
    RETURN (
        SELECT ARRAY(
            SELECT r.team FROM batch_cause k JOIN cause c ON c.id = k.cause_id JOIN route r ON r.id = c.route_id
            WHERE k.batch_id = b.id AND r.team IS NOT NULL AND (k.entries > 0 OR b.entries = 0)
            UNION SELECT unnest(target_teams(b.other_target))
            UNION SELECT unnest(teams_of_entries(x.ids[:1000])) FROM batch_check x
                  WHERE b.entries = 0 AND x.batch_id = b.id
            ORDER BY 1)
        FROM batch b WHERE b.id = $1 AND may('viewer'));
END $$;

-- Any of its teams can stop a batch, but only one who is in all can send it on.
CREATE FUNCTION require_batch(b batch) RETURNS void LANGUAGE sql AS $$
    SELECT require_teams(batch_teams(b.id), 'entries of batch ' || b.id) WHERE has_teams()
$$;

-- A team with a threshold of its own is counted by itself, and all else together, as NULL.
CREATE FUNCTION counted_team(route_id integer) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT t.name FROM route r JOIN team_rules() t ON t.name = r.team
    WHERE r.id = route_id AND t.team ->> 'threshold' IS NOT NULL
$$;

-- How these entries count against the thresholds. A login has none in a team that it is not in.
-- A caller that has counted them by cause gives `counts`.
CREATE FUNCTION threshold_shares(ids bigint[], login text, counts cause_count[] DEFAULT NULL)
RETURNS TABLE (team text, entries bigint, threshold bigint) LANGUAGE plpgsql STABLE AS $$
DECLARE
    usual bigint := rules() #>> '{approval,threshold}';
BEGIN
    IF NOT has_teams() OR coalesce(cardinality(ids), 0) = 0 THEN
        RETURN QUERY SELECT NULL::text, coalesce(cardinality(ids), 0)::bigint, usual;
        RETURN;
    END IF;
    counts := coalesce(counts, ARRAY(SELECT k FROM causes_among(ids) k));
    RETURN QUERY
    SELECT CASE WHEN outside THEN r.team ELSE counted_team(r.id) END, sum(g.entries)::bigint,
           min(CASE WHEN outside THEN 0 ELSE coalesce((t.team ->> 'threshold')::bigint, usual) END)
    FROM (SELECT c.route_id, sum(k.entries) AS entries FROM unnest(counts) k JOIN cause c ON c.id = k.cause_id
          GROUP BY 1) g
    JOIN route r ON r.id = g.route_id LEFT JOIN team_rules() t ON t.name = r.team,
         coalesce(r.team <> ALL (CASE WHEN login = session_user::text THEN open_teams() ELSE teams_of_login(login) END)
                  AND r.team IS NOT NULL, false) outside
    GROUP BY 1;
END $$;

CREATE FUNCTION threshold_words(team text, threshold bigint, within boolean) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT 'more than ' || counted(threshold) || coalesce(' of team ' || team, '')
        || CASE WHEN within THEN ' within ' || span_words(seconds(rules() #> '{approval,window}')) ELSE '' END
$$;

-- Why sending these needs a second login, or NULL. What the login sent alone within the window
-- counts too, so that splitting a change does not evade the threshold.
CREATE FUNCTION past_threshold(ids bigint[], login text, counts cause_count[] DEFAULT NULL) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT string_agg(threshold_words(team, threshold, entries <= threshold), ', ' ORDER BY team)
    FROM threshold_shares(ids, login, counts) WHERE entries + sent_alone(login, team) > threshold
$$;

-- The teams that have yet to say `verb`. The word of one who has ceased to be their approver lapses.
CREATE FUNCTION missing_teams(batch bigint, verb text) RETURNS text[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(SELECT name FROM unnest(batch_teams(batch)) name WHERE NOT EXISTS (
        SELECT FROM batch_signature s WHERE (s.batch_id, s.verb, s.team) = ($1, $2, name)
                                        AND approves_for(s.login, name)) ORDER BY 1)
$$;

-- "team shop (ana, bo); team payments has agreed (cy)". NULL when no team's word is missing.
CREATE FUNCTION awaited_teams(batch bigint, verb text) RETURNS text LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT string_agg(format('team %s (%s)', team, whom_to_ask(team, true)), ' and ' ORDER BY team) || coalesce((
        SELECT string_agg(format('; team %s has agreed (%s)', s.team, s.login), '' ORDER BY s.team)
        FROM batch_signature s WHERE (s.batch_id, s.verb) = ($1, $2) AND approves_for(s.login, s.team)), '')
    FROM unnest(missing_teams(batch, verb)) team
$$;

-- Whether the caller's approval could bring a pending batch on, as far as teams go.
CREATE FUNCTION awaits_my_team(batch bigint) RETURNS boolean LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT bool_or(approves_for(session_user, team)) IS NOT FALSE FROM unnest(missing_teams(batch, 'approve')) team
    HAVING may('viewer')
$$;

CREATE FUNCTION require_team_approver(batch bigint, teams text[], verb text) RETURNS void LANGUAGE sql AS $$
    SELECT refuse(format('login %s is no approver of %s, so cannot %s batch %s', session_user, team_words(teams),
                         verb, batch),
                  'ask ' || string_agg(format('team %s (%s)', team, whom_to_ask(team, true)), ' and '), '42501')
    FROM unnest(teams) team HAVING NOT bool_or(approves_for(session_user, team))
$$;

CREATE FUNCTION require_signer(batch bigint, verb text) RETURNS void LANGUAGE plpgsql STABLE AS $$
DECLARE
    missing text[] := missing_teams(batch, verb);
    agreed text := (SELECT min(team) FROM unnest(batch_teams(batch)) team
                    WHERE team <> ALL (missing) AND approves_for(session_user, team));
BEGIN
    PERFORM refuse(format('team %s has already agreed to %s batch %s', agreed, verb, batch),
                   'it waits for ' || awaited_teams(batch, verb), '42501')
    FROM unnest(missing) team HAVING agreed IS NOT NULL AND NOT bool_or(approves_for(session_user, team));
    PERFORM require_team_approver(batch, coalesce(nullif(missing, '{}'), batch_teams(batch)), verb);
END $$;

-- Refuses ahead of a dialog what is sure to be refused after it. `verb` is NULL where any member may.
CREATE FUNCTION require_say(batch bigint, verb text) RETURNS void LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
BEGIN
    PERFORM require_role('viewer');
    IF verb = 'reject' THEN
        PERFORM require_team_approver(batch, batch_teams(batch), verb);
    ELSIF verb IS NOT NULL THEN
        PERFORM require_signer(batch, verb);
    ELSE
        PERFORM require_teams(teams, 'batch ' || batch) FROM batch_teams(batch) teams
        WHERE NOT concerns(teams, open_teams());
    END IF;
END $$;

-- Gives the caller's word for each team that they approve for. True once every team has given its
-- own, and the caller then does what `verb` says. The batch is locked.
CREATE FUNCTION sign_batch(b batch, verb text, why text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    teams text[] := CASE WHEN has_teams() THEN batch_teams(b.id) ELSE '{}' END;
    missing text[];
    signed text[];
BEGIN
    IF teams = '{}' THEN
        RETURN true;
    END IF;
    missing := missing_teams(b.id, verb);
    PERFORM require_signer(b.id, verb);
    signed := ARRAY(SELECT team FROM unnest(missing) team WHERE approves_for(session_user, team));
    INSERT INTO batch_signature SELECT b.id, sign_batch.verb, unnest(signed), session_user
    ON CONFLICT ON CONSTRAINT batch_signature_pkey DO UPDATE SET login = excluded.login;
    IF signed <> missing THEN
        PERFORM write_audit('agree', optional_why(why),
            checks_seen(b) || jsonb_build_object('to', verb, 'teams', signed), b.entries, b.id);
        RETURN false;
    END IF;

    INSERT INTO batch_check
    SELECT b.id, 0, 'teams', 'ok', 'approved by ' || string_agg(format('%s for team %s', s.login, s.team), ', '
                                                                ORDER BY s.team), 0, '{}', '{}'
    FROM batch_signature s WHERE (s.batch_id, s.verb) = (b.id, 'approve') AND s.team = ANY (teams)
    HAVING count(*) > 1
    ON CONFLICT ON CONSTRAINT batch_check_pkey DO UPDATE SET sentence = excluded.sentence;
    DELETE FROM batch_signature s WHERE (s.batch_id, s.verb) = (b.id, sign_batch.verb);
    RETURN true;
END $$;

-- What a team said holds for the state in which it said it.
CREATE FUNCTION forget_signatures() RETURNS trigger LANGUAGE plpgsql SET search_path = ward, pg_temp AS $$
BEGIN
    DELETE FROM batch_signature WHERE batch_id = NEW.id AND verb <> 'countersign';
    RETURN NULL;
END $$;

CREATE TRIGGER forget_signatures AFTER UPDATE OF state ON batch FOR EACH ROW
    WHEN (has_teams() AND OLD.state <> NEW.state) EXECUTE FUNCTION forget_signatures();
