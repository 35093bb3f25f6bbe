-- Muting causes, marking them fixed, and linking them. None of it touches an entry or a policy.

-- The causes that these ids stand for, in the order given. Refuses an id that does not exist.
CREATE FUNCTION require_causes(ids bigint[]) RETURNS integer[] LANGUAGE plpgsql AS $$
BEGIN
    PERFORM refuse('no cause is named', 'see: ward causes', '22023') WHERE coalesce(ids, '{}') = '{}';
    PERFORM refuse(format('cause %s does not exist', wanted), 'see: ward causes state:any', 'P0002')
    FROM unnest(ids) wanted WHERE NOT EXISTS (SELECT FROM cause WHERE id = wanted);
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

-- For join_causes(), before it sets last_seen. A mute hides things, so evidence alone never spreads
-- one. A fix hides nothing, and the latest holds.
CREATE FUNCTION join_lives(survivor integer, everyone integer[], automatic boolean) RETURNS void
LANGUAGE sql AS $$
    UPDATE cause c
    SET (muted_until, fixed_at, regressed_at) = (
            SELECT CASE WHEN NOT automatic THEN c.muted_until WHEN every(is_muted(k)) THEN min(k.muted_until) END,
                   max(k.fixed_at), CASE WHEN max(k.last_seen) > max(k.fixed_at) THEN min(k.regressed_at) END
            FROM cause k WHERE k.id = ANY (everyone)),
        links = c.links || ARRAY(SELECT DISTINCT url FROM cause k, unnest(k.links) url
                                 WHERE k.id = ANY (everyone) AND url <> ALL (c.links) ORDER BY 1)
    WHERE c.id = survivor
$$;
