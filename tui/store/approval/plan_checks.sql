-- The checks that need only the hospital. A dry run and a real plan share them.

CREATE FUNCTION counted(n bigint, one text DEFAULT 'entry', many text DEFAULT 'entries')
RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT pg_catalog.to_char(n, 'FM999,999,999,990 ') || CASE WHEN n = 1 THEN one ELSE many END
$$;

CREATE FUNCTION span_words(span interval) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN s < 60 THEN s || 's'
                WHEN s < 3600 THEN s / 60 || 'm'
                WHEN s < 86400 THEN s / 3600 || 'h ' || s % 3600 / 60 || 'm'
                ELSE s / 86400 || 'd ' || s % 86400 / 3600 || 'h' END
    FROM (SELECT greatest(0, floor(date_part('epoch', span)))::bigint) whole (s)
$$;

-- The exclusions that a requester may override. The others could only fail.
CREATE FUNCTION includable_checks() RETURNS text[] LANGUAGE sql IMMUTABLE AS $$
    SELECT '{null-value,replay-cap,timeout,outcome-unknown,too-large,possible-copy}'::text[]
$$;

-- `said` is [CLUSTER:]NAME, or NULL for the origin. Without a cluster it means the route's own.
-- A cluster of another transport can be named if only one has that label; else `transport` is NULL.
CREATE FUNCTION place_of(r route, said text, OUT transport text, OUT cluster text, OUT name text)
LANGUAGE sql STABLE AS $$
    SELECT way.transport, coalesce(cluster_called(way.transport, label), label),
           coalesce(substring(said FROM '[^:]*$'), CASE WHEN r.cluster <> '' THEN r.topic END)
    FROM coalesce(substring(said FROM '^(.*):'), nullif(r.cluster, ''), 'default') label,
         coalesce(CASE WHEN r.cluster <> '' THEN r.transport END, transport_with('default')) home,
         LATERAL (SELECT CASE WHEN count(*) = 0 OR bool_or(t.name = home) THEN home
                              WHEN count(*) = 1 THEN min(t.name) END
                  FROM transport t WHERE said ~ ':' AND cluster_called(t.name, label) IS NOT NULL) way (transport)
$$;

-- No row when the route has nowhere to go. The failing group is not assumed to read a topic that
-- only the requester named. Whoever reads a queue is the reader ''.
CREATE FUNCTION target_of(r route, other_target text)
RETURNS TABLE (transport text, cluster text, name text, reader text) LANGUAGE sql STABLE AS $$
    SELECT transport_with('named'), '', r.settings ->> 'target_hook', NULL
    WHERE other_target IS NULL AND r.settings ->> 'target_hook' IS NOT NULL
    UNION ALL
    SELECT r.transport, '', r.name, NULL
    WHERE r.cluster = '' AND has_trait(r.transport, 'requeues')
      AND coalesce(other_target, r.settings ->> 'target', r.settings ->> 'target_hook') IS NULL
    UNION ALL
    SELECT t.transport, t.cluster, t.name,
           CASE WHEN 'depth' = ANY (k.traits) THEN ''
                WHEN is_origin OR r.cluster = '' AND t.name = r.topic
                  OR (t.transport, t.cluster, t.name) = (SELECT * FROM place_of(r, r.settings ->> 'target'))
                THEN r.consumer_group END
    FROM place_of(r, coalesce(other_target, r.settings ->> 'target')) t JOIN transport k ON k.name = t.transport,
         coalesce((t.transport, t.cluster, t.name) = (r.transport, r.cluster, r.topic), false) is_origin
    WHERE t.name IS NOT NULL AND (other_target IS NOT NULL OR r.settings ->> 'target_hook' IS NULL)
      AND (is_origin OR 'in-place' <> ALL (k.traits))
$$;

-- Whether a route's settings let through what may have taken effect.
CREATE FUNCTION allows_repeats(settings jsonb) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce((settings ->> 'idempotent')::boolean OR settings ->> 'verify_hook' IS NOT NULL, false)
$$;

-- One pass over the entries, which come back in groups that have the same flags. `places` has a hash of
-- each one's place in its origin. An approver has rejected the replay of those that are `refused`.
CREATE FUNCTION flag_entries(entry_ids bigint[], other_target text) RETURNS TABLE (
    cause_id integer, source_id integer, flags text[], ids bigint[], laneless bigint,
    places bigint[], refused boolean, stake stake_part
) LANGUAGE sql STABLE AS $$
    WITH facts AS MATERIALIZED (
        SELECT e.cause_id, e.source_id, e.null_value, e.historic, e.replays, e.edits > 0 AS edited,
               e.state = 'held' AS held, e.size IS NULL AS bare, e.effect_unknown,
               e.size IS NULL AND e.origin_lane IS NOT NULL AND e.origin_position IS NOT NULL
                   AND EXISTS (SELECT FROM failure f WHERE (f.entry_id, f.n) = (e.id, e.payload_n)
                                                       AND f.dropped_at IS NULL) AS has_origin,
               e.state = 'parked' AND (SELECT a.state FROM attempt a WHERE a.entry_id = e.id
                                       ORDER BY a.n DESC LIMIT 1) IS NOT DISTINCT FROM 'unknown'
                   AS unknown,
               e.id IN (SELECT f.entry_id FROM failure f WHERE f.n = 1 AND f.context ? 'possible_copy')
                   AS copy,
               e.replay_rejection IS NOT NULL AS refused, e.reading, e.amount_per, e.amount IS NOT NULL AS summed,
               sum(e.amount) AS amount,
               array_agg(e.id) AS ids, count(*) FILTER (WHERE e.origin_lane IS NULL) AS laneless,
               array_agg(coalesce(hashint8extended(e.origin_position, coalesce(e.origin_lane, 0)), 0)) AS places
        FROM entry e WHERE e.id = ANY (entry_ids) GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16
    ), ways AS MATERIALIZED (
        SELECT r.id, r.settings, EXISTS (SELECT FROM target_of(r, other_target)) AS has_target,
               needs_payload(r, other_target) AS needs_payload, allows_repeats(r.settings) AS idempotent,
               has_trait(r.transport, 'lanes') AND r.topic IS NOT NULL AS has_lanes
        FROM route r WHERE r.id IN (SELECT c.route_id FROM facts f JOIN cause c ON c.id = f.cause_id)
    )
    SELECT f.cause_id, f.source_id, array_remove(ARRAY[
        CASE WHEN NOT r.has_target THEN 'no-target' END,
        CASE WHEN NOT r.needs_payload THEN NULL
             WHEN f.bare AND f.has_origin AND r.has_lanes THEN 'from-origin' WHEN f.bare THEN 'no-payload' END,
        CASE WHEN f.null_value AND NOT f.bare THEN 'null-value' END,
        CASE WHEN f.replays >= (r.settings ->> 'max_replays')::integer THEN 'replay-cap' END,
        CASE WHEN (f.effect_unknown OR c.reason = 'timeout') AND NOT idempotent THEN 'timeout' END,
        CASE WHEN f.unknown AND NOT idempotent THEN 'outcome-unknown' END,
        CASE WHEN (f.effect_unknown OR c.reason = 'timeout' OR f.unknown) AND idempotent
              AND r.settings ->> 'verify_hook' IS NULL THEN 'idempotent' END,
        CASE WHEN f.copy THEN 'possible-copy' END,
        CASE WHEN c.last_seen > clock() - interval '5 minutes' THEN 'arriving' END,
        CASE WHEN f.held THEN 'held' END,
        CASE WHEN c.reason IN ('invalid', 'poison') AND NOT f.edited AND r.needs_payload THEN 'bad-data' END,
        CASE WHEN c.reason = 'rejected' AND NOT f.edited THEN 'rejected' END,
        CASE WHEN f.historic THEN 'historic' END,
        CASE WHEN f.edited THEN 'edited' END], NULL), f.ids, f.laneless, f.places, f.refused,
        (r.id, f.reading, f.amount_per, f.summed, cardinality(f.ids), f.amount)::stake_part
    FROM facts f JOIN cause c ON c.id = f.cause_id JOIN ways r ON r.id = c.route_id
$$;

-- Two readers failed on one record, and both entries would put it in the same topic. Readers that
-- no group names share a route, and a record with no position is known by its message id.
-- Only those that share one of flag_entries()' `places` are read; IS TRUE keeps that test a hashed one.
CREATE FUNCTION double_sends(entry_ids bigint[], places bigint[], cause_ids integer[], other_target text)
RETURNS bigint[] LANGUAGE sql STABLE AS $$
    WITH way AS (
        SELECT r.id AS route_id, r.topic, r.consumer_group, t.cluster, t.name
        FROM route r, target_of(r, other_target) t
        WHERE r.id IN (SELECT route_id FROM cause WHERE id = ANY (cause_ids)) AND r.topic IS NOT NULL
    ), placed AS (
        SELECT e.id, e.origin_position, e.origin_lane, w.topic, w.cluster, w.name,
               CASE WHEN e.origin_position IS NULL THEN (
                   SELECT f.context ->> 'message_id' FROM failure f
                   WHERE (f.entry_id, f.n) = (e.id, e.payload_n)) END AS message_id
        FROM entry e JOIN cause c ON c.id = e.cause_id JOIN way w USING (route_id)
        WHERE e.id = ANY (ARRAY(
                  SELECT id FROM (SELECT unnest(entry_ids), unnest(places)) u (id, place)
                  WHERE (place IN (SELECT p FROM (SELECT unnest(places)) x (p) GROUP BY 1 HAVING count(*) > 1)) IS TRUE))
          AND EXISTS (SELECT FROM way GROUP BY topic, cluster, name
                      HAVING count(DISTINCT route_id) > 1 OR bool_or(consumer_group IS NULL))
    )
    SELECT array_agg(id) FROM (
        SELECT id, count(*) OVER (
            PARTITION BY origin_position, origin_lane, message_id, topic, cluster, name) AS copies
        FROM placed WHERE origin_position IS NOT NULL OR message_id IS NOT NULL
    ) counted WHERE copies > 1
$$;

-- A target that intake reads. Work that is retried in place leaves the part that it reads.
CREATE FUNCTION source_findings(cause_ids integer[], other_target text) RETURNS finding[]
LANGUAGE sql STABLE AS $$
    SELECT array_agg(('own-source', 'warn', format(
        '%s %s of ward''s sources: what is sent there comes back as a return', array_to_string(names, ', '),
        CASE cardinality(names) WHEN 1 THEN 'is one' ELSE 'are some' END), '{}', names)::finding)
    FROM (SELECT array_agg(DISTINCT s.name) AS names
          FROM route r, target_of(r, other_target) t JOIN source s USING (transport, cluster, name)
          WHERE r.id IN (SELECT route_id FROM cause WHERE id = ANY (cause_ids))
            AND t.cluster <> '' AND NOT has_trait(t.transport, 'in-place')) hit
    WHERE names IS NOT NULL
$$;

CREATE FUNCTION describe_flag(flag text, ids bigint[], excludes boolean, included text[])
RETURNS finding LANGUAGE sql STABLE AS $$
    SELECT flag,
           CASE WHEN excludes AND flag <> ALL (included) THEN 'out' ELSE 'warn' END::verdict,
           counted(cardinality(ids)) || ' ' || CASE flag
               WHEN 'no-target' THEN CASE WHEN (
                   SELECT has_trait(s.transport, 'in-place') FROM entry e JOIN source s ON s.id = e.source_id
                   WHERE e.id = ids[1])
                   THEN 'whose work can be retried only in the queue where it failed'
                   ELSE 'with no origin, on a route that names no target: give --to' END
               WHEN 'no-payload' THEN 'with no payload, and no origin to read it from'
               WHEN 'null-value' THEN 'with a null value, which deletes its key on a compacted topic'
               WHEN 'replay-cap' THEN 'already replayed as often as the rules allow'
               WHEN 'timeout' THEN 'that got no answer and may have taken effect; the route is not idempotent'
               WHEN 'outcome-unknown' THEN 'whose last replay may have taken effect'
               WHEN 'idempotent' THEN 'that may have taken effect: let through only because the route is marked idempotent'
               WHEN 'possible-copy' THEN 'delivered again after a crash, and equal to an earlier one: a copy, or a twin'
               WHEN 'arriving' THEN 'of a cause that still failed in the last 5 minutes'
               WHEN 'held' THEN 'on hold for a fix: sending ends the hold'
               WHEN 'bad-data' THEN 'of bad data, not edited: bound to return unless the consumer was mended'
               WHEN 'rejected' THEN 'that the other side rejected: it will again, unless something changed there'
               WHEN 'historic' THEN 'older than their source: someone may have handled them long ago'
               WHEN 'edited' THEN 'with an edited payload'
               WHEN 'from-origin' THEN 'whose dead letter lacks the payload: it is read from the origin, and its size is unknown'
               WHEN 'double-send' THEN 'for records that several groups failed on: each is sent twice or more'
           END || CASE WHEN excludes AND flag = ANY (included) THEN ' (included on request)' ELSE '' END,
           ids, '{}'::text[]
$$;

-- Silence says that a cause has stopped only if its sources were being read.
CREATE FUNCTION quiet_finding(cause_ids integer[], origins jsonb) RETURNS finding LANGUAGE sql STABLE AS $$
    SELECT 'arriving', CASE WHEN unread IS NULL THEN 'ok' ELSE 'warn' END::verdict,
           CASE WHEN unread IS NULL THEN format('no new failure of %s for %s', these,
                    span_words(clock() - (SELECT max(last_seen) FROM cause WHERE id = ANY (cause_ids))))
                ELSE format('unknown: there may be new failures of %s; not read to the end in the last 5 minutes: %s',
                    these, unread) END, '{}'::bigint[], '{}'::text[]
    FROM (VALUES (CASE cardinality(cause_ids) WHEN 1 THEN 'this cause' ELSE 'these causes' END)) t (these),
         (SELECT string_agg(DISTINCT s.name, ', ')
          FROM jsonb_to_recordset(origins) o (source_id integer)
          JOIN source s ON s.id = o.source_id JOIN source_cursor c ON c.source_id = s.id
          WHERE coalesce(c.drained_at, '-infinity') < clock() - interval '5 minutes') u (unread)
$$;

-- Sorts entries into those that go and those left out. `origins` pairs each route with a source.
CREATE FUNCTION draft_plan(
    entry_ids bigint[], other_target text, included text[],
    OUT going bigint[], OUT findings finding[], OUT cause_ids integer[], OUT origins jsonb,
    OUT counts cause_count[], OUT stake stake_part[]
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    excluding constant text[] := '{no-target,no-payload,null-value,replay-cap,timeout,outcome-unknown,possible-copy}';
    stopping text[] := ARRAY(SELECT unnest(excluding) EXCEPT SELECT unnest(included));
    going_places bigint[];
    once_refused bigint[];
    doubled bigint[];
BEGIN
    WITH grouped AS (
        SELECT g.*, NOT g.flags && stopping AS goes FROM flag_entries(entry_ids, other_target) g
    )
    SELECT ARRAY(SELECT unnest(ids) FROM grouped WHERE goes), ARRAY(SELECT unnest(places) FROM grouped WHERE goes),
           ARRAY(SELECT unnest(ids) FROM grouped WHERE goes AND refused),
           -- Flag by flag, because grouping by flag would sort every id.
           ARRAY(SELECT describe_flag(flag, flagged.ids, flag = ANY (excluding), included)
                 FROM (SELECT DISTINCT unnest(flags) FROM grouped) raised (flag), LATERAL (
                     SELECT array_agg(id) FROM (
                         SELECT unnest(ids) FROM grouped
                         WHERE flag = ANY (flags) AND (goes OR flag = ANY (stopping))) hit (id)
                 ) flagged (ids) WHERE flagged.ids IS NOT NULL),
           ARRAY(SELECT DISTINCT cause_id FROM grouped WHERE goes),
           (SELECT jsonb_agg(DISTINCT jsonb_build_object('route_id', c.route_id, 'source_id', source_id))
            FROM grouped JOIN cause c ON c.id = cause_id WHERE goes),
           ARRAY(SELECT (cause_id, sum(cardinality(ids)), sum(laneless))::cause_count
                 FROM grouped WHERE goes GROUP BY cause_id),
           sum_stakes(ARRAY(SELECT g.stake FROM grouped g WHERE goes))
    INTO going, going_places, once_refused, findings, cause_ids, origins, counts, stake;

    findings := findings || recut_findings(going) || input_findings(cause_ids, other_target) || moved_findings(going, cause_ids)
        || source_findings(cause_ids, other_target) || rejection_findings(once_refused, 'replay');
    doubled := double_sends(going, going_places, cause_ids, other_target);
    IF doubled IS NOT NULL THEN
        findings := findings || describe_flag('double-send', doubled, false, included);
    END IF;
    IF going <> '{}' AND NOT EXISTS (SELECT FROM unnest(findings) f WHERE f.name = 'arriving') THEN
        findings := findings || quiet_finding(cause_ids, origins);
    END IF;
END $$;
