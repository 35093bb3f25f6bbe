-- Whether a dead letter of one of our replays is a return. It is, unless it is known to be another
-- reader's: taking a return for someone else's failure would resolve work that was not done.

-- Who failed: the group or, where a dialect has none, Watermill's handler or the group that Spring
-- Cloud Stream puts in the name of the dead-letter topic. NULL when unknown.
CREATE FUNCTION failing_reader(r route, source_id integer, context jsonb) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT coalesce(r.consumer_group, CASE WHEN r.topic IS NOT NULL THEN coalesce(context ->> 'handler', (
        SELECT substr(s.name, length(prefix) + 1) FROM source s, concat('error.', r.topic, '.') prefix
        WHERE s.id = source_id AND starts_with(s.name, prefix))) END)
$$;

-- Frameworks name a retry topic, and its group, by adding to the main one's name.
CREATE FUNCTION without_retry(name text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT pg_catalog.regexp_replace(name, '[-._]?(retry|retries|dlt|dlq).*', '', 'i')
$$;

-- `expected` is the reader that the replay was for. A retry topic's group may be working for it,
-- unless it is named after another group that is known on that topic.
CREATE FUNCTION is_other_reader(reader text, expected text, failed route, t target) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT coalesce(CASE
        WHEN without_retry(reader) = without_retry(expected) AND without_retry(reader) <> ''
             OR reader = expected OR expected IS NULL
             OR failed.retry_topics AND (starts_with(reader, expected) OR starts_with(expected, reader))
            THEN false
        WHEN without_retry(reader) = reader THEN failed.topic = t.name
        ELSE EXISTS (SELECT FROM route r WHERE (r.transport, r.cluster, r.topic, r.consumer_group)
                                             = (t.transport, t.cluster, t.name, without_retry(reader)))
    END, false)
$$;

-- For a letter of the route `failed` that has the marker or the position of this attempt.
CREATE FUNCTION is_return(
    entry_id bigint, attempt_n integer, failed route, source_id integer, context jsonb, value bytea
) RETURNS boolean LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
DECLARE
    sent record;
BEGIN
    SELECT r AS route, t AS target, w.reader, f.source_id, f.context, f.dialect,
           CASE WHEN e.edits = 0 THEN f.value ELSE (
               SELECT x.value FROM edit x WHERE (x.entry_id, x.n) = (e.id, e.edits)) END AS value
    INTO sent
    FROM attempt a JOIN route r ON r.id = a.route_id JOIN target t ON t.id = a.target_id
    JOIN batch_route w USING (batch_id, route_id) JOIN entry e ON e.id = a.entry_id
    JOIN failure f ON (f.entry_id, f.n) = (e.id, e.payload_n)
    WHERE (a.entry_id, a.n) = (is_return.entry_id, is_return.attempt_n);

    IF sent.dialect = 'ward' AND sent.source_id = source_id THEN
        -- Applications that report name their own routes.
        RETURN failed.id = (sent.route).id;
    ELSIF failed.topic <> (sent.target).name AND failed.topic IS DISTINCT FROM (sent.route).topic
          AND without_retry(failed.topic) = failed.topic AND value <> sent.value THEN
        -- Other bytes on another topic: the reader passed our header on to a record of its own.
        RETURN false;
    END IF;
    RETURN NOT is_other_reader(failing_reader(failed, source_id, context),
        coalesce(nullif(sent.reader, ''), CASE WHEN (sent.target).name = (sent.route).topic
                                   THEN failing_reader(sent.route, sent.source_id, sent.context) END),
        failed, sent.target);
END $$;

-- A return that does not name the entry's group must not take the entry off its route, which has
-- its target and its rules. It goes to that route's cause for the same failure, if there is one.
CREATE FUNCTION cause_after_return(was integer, failed integer) RETURNS integer LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN own.id = other.id OR own.consumer_group = other.consumer_group THEN f.id
                ELSE coalesce((SELECT coalesce(joined_to, id) FROM cause
                               WHERE (route_id, fingerprint) = (own.id, f.fingerprint)),
                              w.id) END
    FROM cause w JOIN route own ON own.id = w.route_id, cause f JOIN route other ON other.id = f.route_id
    WHERE w.id = was AND f.id = failed
$$;
