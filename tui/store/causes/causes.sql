-- What the letters of a chunk share: routes, causes (see grouping.sql) and frames. Each is found or
-- added, and a function returns their keys in the order that it was given them.

CREATE FUNCTION admit_routes(causes chunk_cause[]) RETURNS integer[] LANGUAGE plpgsql AS $$
DECLARE
    ids integer[];
BEGIN
    INSERT INTO route (transport, cluster, name, topic, consumer_group, settings)
    SELECT n.*, route_settings(n.route) FROM (
        SELECT DISTINCT ON (1, 2, 3) s.transport, s.cluster, c.route, c.topic, c.consumer_group
        FROM unnest(causes) c JOIN source s ON s.id = c.source_id
        WHERE NOT EXISTS (SELECT FROM route r
                          WHERE (r.transport, r.cluster, r.name) = (s.transport, s.cluster, c.route))
        ORDER BY 1, 2, 3) n
    ON CONFLICT DO NOTHING;

    SELECT array_agg(r.id ORDER BY c.ordinality) INTO ids
    FROM unnest(causes) WITH ORDINALITY c JOIN source s ON s.id = c.source_id
    JOIN route r ON (r.transport, r.cluster, r.name) = (s.transport, s.cluster, c.route);

    INSERT INTO route_source SELECT DISTINCT ids[c.ordinality], c.source_id FROM unnest(causes) WITH ORDINALITY c
    WHERE ids[c.ordinality] IS NOT NULL ORDER BY 1, 2 ON CONFLICT DO NOTHING;
    UPDATE route r SET retry_topics = true FROM unnest(causes) WITH ORDINALITY c
    WHERE r.id = ids[c.ordinality] AND c.retry_topics AND NOT r.retry_topics;
    RETURN ids;
END $$;

-- Locks the causes. The arrays are parallel: each cause's earliest and latest failure of a chunk.
CREATE FUNCTION see_causes(ids integer[], firsts timestamptz[], lasts timestamptz[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    moment timestamptz := clock();
BEGIN
    PERFORM FROM cause WHERE id = ANY (ids) ORDER BY id FOR NO KEY UPDATE;
    UPDATE cause c
    SET first_seen = least(c.first_seen, seen.first), last_seen = greatest(c.last_seen, seen.last),
        noticed_at = CASE WHEN c.last_seen < hour_of(seen.last) - interval '1 hour' THEN moment ELSE c.noticed_at END
    FROM unnest(ids, firsts, lasts) seen (id, first, last)
    WHERE c.id = seen.id AND (seen.first < c.first_seen OR seen.last > c.last_seen);
END $$;

-- Who gets the new entries of each. In JSON, since an array of text is slow to index.
CREATE FUNCTION cause_owners(ids integer[]) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN to_jsonb(ARRAY(SELECT (SELECT coalesce(c.owner, r.settings ->> 'owner')
                                  FROM cause c JOIN route r ON r.id = c.route_id WHERE c.id = u.id)
                          FROM unnest(ids) WITH ORDINALITY u (id, i) ORDER BY u.i));
END $$;

-- The keys are 16 bytes each, joined into one string, which is quick to index. used_at may be up
-- to an hour older than the latest use.
CREATE FUNCTION admit_frames(data bytea[]) RETURNS bytea LANGUAGE plpgsql AS $$
DECLARE
    moment timestamptz := clock();
    hashes bytea[] := ARRAY(SELECT substr(sha256(d), 1, 16) FROM unnest(data) d);
BEGIN
    INSERT INTO frames
    SELECT u.hash, u.data, moment FROM unnest(hashes, data) u (hash, data)
    WHERE coalesce((SELECT f.used_at FROM frames f WHERE f.hash = u.hash), '-infinity')
        < moment - interval '1 hour'
    ORDER BY u.hash
    ON CONFLICT (hash) DO UPDATE SET used_at = excluded.used_at;
    RETURN (SELECT string_agg(h, '' ORDER BY i) FROM unnest(hashes) WITH ORDINALITY u (h, i));
END $$;
