-- A batch's entries, cause by cause.

CREATE FUNCTION causes_among(ids bigint[]) RETURNS SETOF cause_count LANGUAGE sql STABLE AS $$
    SELECT e.cause_id, count(*), count(*) FILTER (WHERE e.origin_lane IS NULL)
    FROM entry e WHERE e.id = ANY (ids) GROUP BY 1
$$;

CREATE FUNCTION count_causes(batch bigint, ids bigint[]) RETURNS void LANGUAGE sql AS $$
    INSERT INTO batch_cause SELECT batch, * FROM causes_among(ids);
    SELECT keep_stake(batch, stake_parts(ids));
$$;

-- Where causes have joined or split since the plan, an entry is taken from the one that it was admitted to.
CREATE FUNCTION uncount_causes(batch bigint, left_out bigint[]) RETURNS void LANGUAGE sql AS $$
    SELECT reduce_stake(batch, left_out);
    UPDATE batch_cause k SET entries = k.entries - o.entries, laneless = k.laneless - o.laneless
    FROM (SELECT (SELECT p.cause_id FROM batch_cause p
                  WHERE p.batch_id = batch AND p.cause_id = ANY (causes_ever(cause_lineage(g.cause_id)))
                  ORDER BY p.cause_id = g.admitted_to DESC, p.entries DESC LIMIT 1) AS cause_id,
                 sum(g.entries) AS entries, sum(g.laneless) AS laneless
          FROM (SELECT e.cause_id, f.cause_id AS admitted_to, count(*) AS entries,
                       count(*) FILTER (WHERE e.origin_lane IS NULL) AS laneless
                FROM entry e LEFT JOIN failure f ON (f.entry_id, f.n) = (e.id, e.failures)
                WHERE e.id = ANY (left_out) GROUP BY 1, 2) g
          GROUP BY 1) o
    WHERE (k.batch_id, k.cause_id) = (batch, o.cause_id)
$$;

-- A topic on another cluster than its route's is named with that cluster.
CREATE FUNCTION target_words(cluster text, name text, route_cluster text)
RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN cluster <> '' AND cluster <> coalesce(nullif(route_cluster, ''), 'default')
                THEN cluster || ':' || name ELSE name END
$$;

-- `by_key` counts the entries whose key decides their partition. `target` is NULL unless it is a replay.
CREATE VIEW batch_causes AS
SELECT k.batch_id, c.id, c.reason::text, k.entries, c.title, t.transport,
       target_words(t.cluster, t.name, r.cluster) AS target,
       CASE WHEN NOT EXISTS (SELECT FROM transport x WHERE x.name = t.transport AND 'lanes' = ANY (x.traits)) THEN 0
            WHEN target_words(t.cluster, t.name, r.cluster) = lanes_topic(r.topic, r.settings) THEN k.laneless
            ELSE k.entries END AS by_key
FROM batch_cause k JOIN causes c ON c.id = k.cause_id JOIN route r ON r.id = c.route_id
LEFT JOIN batch_route w ON (w.batch_id, w.route_id) = (k.batch_id, r.id)
LEFT JOIN target t ON t.id = w.target_id
WHERE k.entries > 0 AND (SELECT may('viewer'));

-- The same rows for a dry run, as JSON.
CREATE FUNCTION describe_causes(counts cause_count[], other_target text) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT coalesce(jsonb_agg(to_jsonb(line) ORDER BY line.entries DESC, line.id), '[]') FROM (
        SELECT c.id, c.reason, k.entries, c.title, t.transport, named.target,
               CASE WHEN NOT has_trait(t.transport, 'lanes') THEN 0
                    WHEN named.target = lanes_topic(r.topic, r.settings) THEN k.laneless
                    ELSE k.entries END AS by_key
        FROM unnest(counts) k JOIN cause c ON c.id = k.cause_id JOIN route r ON r.id = c.route_id,
             target_of(r, other_target) t, target_words(t.cluster, t.name, r.cluster) named (target)
    ) line
$$;

CREATE FUNCTION preview_causes(ids bigint[], other_target text) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('operator');
    SELECT require_entries(ids);
    SELECT describe_causes(ARRAY(SELECT k FROM causes_among(ids) k), other_target);
$$;

-- What an earlier batch had of some causes, as "30 of its 45 entries had cause 3". No row when it had
-- just those causes, since only then does its outcome speak for them.
CREATE FUNCTION shared_causes(earlier bigint, cause_ids integer[]) RETURNS TABLE (words text)
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT format('%s of its %s had %s', count_text(coalesce(sum(entries) FILTER (WHERE shared), 0)),
               counted(sum(entries)::bigint),
               CASE WHEN count(DISTINCT id) FILTER (WHERE shared) = 1 THEN 'cause ' || min(id) FILTER (WHERE shared)
                    ELSE count(DISTINCT id) FILTER (WHERE shared) || ' of these causes' END)
    FROM (SELECT ARRAY(SELECT DISTINCT cause_now(unnest(cause_ids)))) wanted (ids), LATERAL (
        SELECT id, k.entries, id = ANY (wanted.ids) AS shared FROM batch_cause k, cause_now(k.cause_id) id
        WHERE k.batch_id = earlier AND k.entries > 0) had
    WHERE may('viewer')
    HAVING NOT every(shared) OR count(DISTINCT id) < max(cardinality(wanted.ids))
$$;
