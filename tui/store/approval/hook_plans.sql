-- What a plan says of routes that replay through hooks.

-- A requeue acts on a row, and the other inputs do without a stored payload.
CREATE FUNCTION needs_payload(r route, other_target text) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT coalesce(r.settings ->> 'input', 'stored') = 'stored'
       AND NOT EXISTS (SELECT FROM target_of(r, other_target) t WHERE has_trait(t.transport, 'requeues'))
$$;

CREATE FUNCTION unmet_hook_words() RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT '; unknown: no worker has shown that it has the hook'
$$;

-- Routes that send their stored payloads to a topic, unverified, need no mention. A finding's items
-- are the hooks that it promises, and it warns until hold_destination() has met them all.
CREATE FUNCTION input_findings(cause_ids integer[], other_target text) RETURNS finding[]
LANGUAGE sql STABLE AS $$
    WITH said AS (
        SELECT r.name, CASE input
                   WHEN 'reference' THEN 'sends the stored reference'
                   WHEN 'fetch' THEN format('sends the record as hook %s fetches it', fetcher)
                   WHEN 'fetch-or-stored' THEN format(
                       'sends the record as hook %s fetches it, or the stored payload if it is gone',
                       fetcher)
                   ELSE CASE WHEN has_trait(t.transport, 'requeues') THEN 'requeues the row in its table'
                             WHEN has_trait(t.transport, 'named') THEN 'sends the stored payload' END
               END AS input,
               'first asks hook ' || (r.settings ->> 'verify_hook')
                   || ' whether the work already took effect' AS verify,
               CASE WHEN input LIKE 'fetch%' THEN fetcher END AS fetcher, r.settings ->> 'verify_hook' AS verifier
        FROM route r, target_of(r, other_target) t,
             LATERAL (VALUES (r.settings ->> 'input', r.settings ->> 'fetch_hook')) s (input, fetcher)
        WHERE r.id IN (SELECT c.route_id FROM cause c WHERE c.id = ANY (cause_ids))
    )
    SELECT ARRAY(
        SELECT (c.name, CASE WHEN count(c.hook) > 0 THEN 'warn' ELSE 'ok' END::verdict,
                string_agg(said.name || ' ' || c.words, '; ' ORDER BY said.name)
                    || CASE WHEN count(c.hook) > 0 THEN unmet_hook_words() ELSE '' END,
                '{}', array_remove(array_agg(DISTINCT c.hook), NULL))::finding
        FROM said, LATERAL (VALUES ('input', input, fetcher), ('verify', verify, verifier)) c (name, words, hook)
        WHERE c.words IS NOT NULL GROUP BY c.name)
$$;

CREATE FUNCTION freeze_input() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    SELECT coalesce(r.settings ->> 'input', 'stored'), r.settings ->> 'fetch_hook',
           r.settings ->> 'verify_hook'
    INTO NEW.input, NEW.fetch_hook, NEW.verify_hook FROM route r WHERE r.id = NEW.route_id;
    RETURN NEW;
END $$;

CREATE TRIGGER freeze_input BEFORE INSERT ON batch_route
    FOR EACH ROW EXECUTE FUNCTION freeze_input();

CREATE FUNCTION calls_hooks(batch bigint, target integer) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM batch_route w JOIN target t ON t.id = w.target_id
        WHERE (w.batch_id, w.target_id) = (calls_hooks.batch, calls_hooks.target)
          AND (w.input <> 'stored' OR w.verify_hook IS NOT NULL
               OR t.transport IN (SELECT k.name FROM transport k WHERE 'calls' = ANY (k.traits))));
END $$;

-- Such a queue sends one entry a chunk, so that each answer is fresh when it is acted on.
CREATE FUNCTION asks_hooks(batch bigint, target integer) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM batch_route w WHERE (w.batch_id, w.target_id) = (asks_hooks.batch, asks_hooks.target)
          AND (w.input LIKE 'fetch%' OR w.verify_hook IS NOT NULL));
END $$;
