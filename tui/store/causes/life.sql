-- Muting causes, marking them fixed, and linking them. None of it touches an entry or a policy.

-- The causes that these ids stand for, in the order given. Refuses an id that does not exist.
CREATE FUNCTION require_causes(ids bigint[]) RETURNS integer[] LANGUAGE plpgsql AS $$
BEGIN
    PERFORM refuse('no cause is named', 'see: ward causes', '22023') WHERE coalesce(ids, '{}') = '{}';
    PERFORM refuse(format('cause %s does not exist', wanted), 'see: ward causes state:any', 'P0002')
    FROM unnest(ids) wanted WHERE NOT EXISTS (SELECT FROM cause WHERE id = wanted);
    PERFORM require_teams(ARRAY[team], 'cause ' || id) FROM causes WHERE id = ANY (ids) AND NOT shown;
    RETURN ARRAY(SELECT cause_now(id) FROM unnest(ids) WITH ORDINALITY u (id, n) GROUP BY 1 ORDER BY min(n));
END $$;

-- The same, with their routes locked, so that none joins another or gets a failure meanwhile.
CREATE FUNCTION steady_causes(ids bigint[]) RETURNS integer[] LANGUAGE sql AS $$
    SELECT lock_routes(ARRAY(SELECT route_id FROM cause WHERE id = ANY (ids)));
    SELECT require_causes(ids);
$$;

-- Audits an action on causes, and puts it in their stories.
CREATE FUNCTION tell_causes(ids integer[], action text, why text, detail jsonb DEFAULT '{}')
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    record_id bigint;
BEGIN
    PERFORM require_text('why', why) WHERE why IS NOT NULL;
    PERFORM FROM cause WHERE id = ANY (ids) ORDER BY id FOR NO KEY UPDATE;
    record_id := write_audit(action, why, detail || jsonb_build_object('causes', ids));
    UPDATE cause SET story = story || record_id WHERE id = ANY (ids);
    RETURN record_id;
END $$;

CREATE FUNCTION is_muted(c cause) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT c.muted_until IS NOT NULL AND c.muted_until > clock()
$$;

CREATE FUNCTION mute_causes(causes bigint[], until timestamptz, why text) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    ids integer[];
    record_id bigint;
BEGIN
    PERFORM require_role('operator');
    PERFORM require_text('why', why);
    IF NOT coalesce(until > clock() AND isfinite(until), false) THEN
        PERFORM refuse('a mute needs an end in the future', 'for example: --until 2h', '22023');
    END IF;
    ids := steady_causes(causes);
    record_id := tell_causes(ids, 'mute', why, jsonb_build_object('until', until));
    UPDATE cause SET muted_until = until WHERE id = ANY (ids);
    RETURN record_id;
END $$;

CREATE FUNCTION unmute_causes(causes bigint[], why text DEFAULT NULL) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    ids integer[];
    record_id bigint;
BEGIN
    PERFORM require_role('operator');
    ids := steady_causes(causes);
    ids := ARRAY(SELECT id FROM cause c WHERE id = ANY (ids) AND is_muted(c) ORDER BY id);
    IF ids = '{}' THEN
        PERFORM refuse(CASE cardinality(causes) WHEN 1 THEN format('cause %s is not muted', causes[1])
                       ELSE 'none of these causes is muted' END, 'see: ward causes is:muted');
    END IF;
    record_id := tell_causes(ids, 'unmute', why);
    UPDATE cause SET muted_until = NULL WHERE id = ANY (ids);
    RETURN record_id;
END $$;

CREATE FUNCTION mark_fixed(causes bigint[], why text) RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    ids integer[];
    record_id bigint;
BEGIN
    PERFORM require_role('operator');
    PERFORM require_text('why', why);
    ids := steady_causes(causes);
    record_id := tell_causes(ids, 'fixed', why);
    UPDATE cause SET fixed_at = greatest(clock(), last_seen), regressed_at = NULL WHERE id = ANY (ids);
    RETURN record_id;
END $$;

-- A trigger, so that nothing can bring a cause a later failure and leave it fixed.
CREATE FUNCTION see_regression() RETURNS trigger LANGUAGE plpgsql SET search_path = ward, pg_temp AS $$
BEGIN
    NEW.regressed_at := clock();
    NEW.story := NEW.story || write_audit('regress', 'it failed after it was marked fixed',
        jsonb_build_object('causes', ARRAY[NEW.id], 'failed_at', NEW.last_seen), automatic => true);
    RETURN NEW;
END $$;

CREATE TRIGGER see_regression BEFORE UPDATE OF last_seen ON cause FOR EACH ROW
    WHEN (NEW.last_seen > NEW.fixed_at AND NEW.regressed_at IS NULL) EXECUTE FUNCTION see_regression();

CREATE FUNCTION link_cause(cause bigint, url text, remove boolean DEFAULT false, why text DEFAULT NULL)
RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    c cause;
    record_id bigint;
BEGIN
    PERFORM require_role('operator');
    PERFORM require_text('link', url);
    IF url !~* '^https?://[^[:space:][:cntrl:]/][^[:space:][:cntrl:]]*$' THEN
        PERFORM refuse('a link is an http or https URL, without spaces', 'put other text in a note', '22023');
    END IF;
    cause := (steady_causes(ARRAY[cause]))[1];
    SELECT * INTO c FROM cause k WHERE k.id = link_cause.cause;
    IF remove AND url <> ALL (c.links) THEN
        PERFORM refuse(format('cause %s has no such link', c.id), format('see: ward cause show %s', c.id), 'P0002');
    ELSIF NOT remove AND url = ANY (c.links) THEN
        RETURN NULL;
    ELSIF NOT remove AND cardinality(c.links) >= 20 THEN
        PERFORM refuse(format('cause %s has 20 links, which is the limit', c.id), 'take one off with --remove', '54000');
    END IF;
    record_id := tell_causes(ARRAY[c.id], CASE WHEN remove THEN 'unlink' ELSE 'link' END, why,
        jsonb_build_object('url', url));
    UPDATE cause SET links = CASE WHEN remove THEN array_remove(links, url) ELSE links || url END WHERE id = c.id;
    RETURN record_id;
END $$;

-- Of a cause made of these parts. It is fixed only if all were, or the failures of the others would
-- pass for a regression. One that has regressed stays so.
CREATE FUNCTION joint_fix(parts fix[]) RETURNS fix LANGUAGE sql IMMUTABLE AS $$
    SELECT (coalesce(max(fixed_at) FILTER (WHERE regressed_at IS NOT NULL),
                     CASE WHEN every(fixed_at IS NOT NULL) THEN max(fixed_at) END), min(regressed_at))::fix
    FROM unnest(parts)
$$;

-- For join_causes(), before it sets last_seen and the owner. A mute hides things, so evidence alone
-- never spreads one. Returns what some part had and the whole has not, for the audit.
CREATE FUNCTION join_lives(survivor integer, everyone integer[], automatic boolean) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    parts cause[] := ARRAY(SELECT k FROM cause k WHERE k.id = ANY (everyone) ORDER BY k.id <> survivor, k.id);
    joint fix := joint_fix(ARRAY(SELECT (fixed_at, regressed_at)::fix FROM unnest(parts)));
    until timestamptz := (SELECT CASE WHEN NOT automatic THEN (parts[1]).muted_until
                                      WHEN every(coalesce(muted_until > clock(), false)) THEN min(muted_until) END
                          FROM unnest(parts));
    heir text := (SELECT owner FROM unnest(parts) WITH ORDINALITY WHERE owner IS NOT NULL ORDER BY ordinality LIMIT 1);
BEGIN
    UPDATE cause c
    SET muted_until = until, fixed_at = joint.fixed_at, regressed_at = joint.regressed_at,
        by_hand = NOT automatic OR (SELECT bool_or(k.by_hand) FROM unnest(parts) k),
        links = c.links || ARRAY(SELECT DISTINCT url FROM unnest(parts) k, unnest(k.links) url
                                 WHERE url <> ALL (c.links) ORDER BY 1)
    WHERE c.id = survivor;
    RETURN (SELECT jsonb_build_object(
        'fix_ended', array_agg(id) FILTER (WHERE fixed_at IS NOT NULL AND joint.fixed_at IS NULL),
        'mute_ended', array_agg(id) FILTER (WHERE muted_until > clock() AND NOT coalesce(until > clock(), false)),
        'owner', heir, 'former_owners', array_agg(DISTINCT owner) FILTER (WHERE owner <> heir)) FROM unnest(parts));
END $$;

-- When evidence gives a cause messages that it did not take before. No one marked those fixed.
CREATE FUNCTION outgrow_fix(wanted integer) RETURNS void LANGUAGE sql AS $$
    UPDATE cause
    SET fixed_at = NULL, story = story || write_audit('join', 'other messages differ from its own only in data',
        jsonb_build_object('causes', ARRAY[id], 'into', id, 'fix_ended', ARRAY[id]), automatic => true)
    WHERE id = wanted AND fixed_at IS NOT NULL AND regressed_at IS NULL
$$;

-- A story without these actions, for a cause that does not inherit what they did.
CREATE FUNCTION story_without(story bigint[], actions text[]) RETURNS bigint[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(SELECT id FROM audit WHERE id = ANY (story) AND action <> ALL (actions) ORDER BY id)
$$;
