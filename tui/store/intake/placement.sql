-- Which entry each staged letter belongs to.

-- The letters that are replays of ours, dead-lettered again.
CREATE FUNCTION staged_returns(route_ids integer[])
RETURNS TABLE (i bigint, entry_id bigint, attempt_n integer, same_route boolean)
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM target) THEN
        RETURN;
    END IF;
    RETURN QUERY
    WITH matched AS MATERIALIZED (
        SELECT m.* FROM (
            SELECT array_agg(route_id) AS routes, array_agg(marker_entry) AS entries,
                   array_agg(marker_attempt::integer) AS attempts, array_agg(topic) AS topics,
                   array_agg(origin_lane::integer) AS lanes, array_agg(origin_position) AS positions
            FROM (SELECT r.id AS route_id, l.marker_entry, l.marker_attempt, r.topic, l.origin_lane,
                         l.origin_position
                  FROM pg_temp.letter l JOIN route r ON r.id = route_ids[l.cause] ORDER BY l.i) letters
        ) a, returned_attempts(a.routes, a.entries, a.attempts, a.topics, a.lanes, a.positions) m
    )
    -- A position alone is not enough, since positions repeat in a recreated target.
    SELECT m.i, m.entry_id, m.attempt_n, m.same_route OR (
        SELECT is_return(m.entry_id, m.attempt_n, r, l.source_id::integer, l.context::jsonb, l.value)
        FROM route r WHERE r.id = route_ids[l.cause])
    FROM matched m JOIN pg_temp.letter l ON l.i = m.i
    WHERE l.marker_entry IS NOT NULL OR (
        SELECT e.edits > 0 OR f.key IS NULL OR f.key = l.key
        FROM entry e JOIN failure f ON (f.entry_id, f.n) = (e.id, e.payload_n) WHERE e.id = m.entry_id);
END $$;

-- The newest entry that has a failure of this work, from one source if that is given. A loop leaves
-- any number of further failures, so only the last of each source is looked at.
CREATE FUNCTION entry_of_work(its_key text, its_work bigint, reader bigint) RETURNS TABLE (id bigint)
LANGUAGE sql STABLE AS $$
    WITH RECURSIVE further AS (
        (SELECT f.source_id, f.entry_id FROM failure f
         WHERE coalesce(f.key, '') = coalesce(its_key, '') AND f.work = its_work AND f.n > 1
           AND f.source_id <= coalesce(reader, 2147483647)
         ORDER BY f.source_id DESC, f.entry_id DESC LIMIT 1)
        UNION ALL
        SELECT next.* FROM further before, LATERAL (
            SELECT f.source_id, f.entry_id FROM failure f
            WHERE coalesce(f.key, '') = coalesce(its_key, '') AND f.work = its_work AND f.n > 1
              AND f.source_id < before.source_id
            ORDER BY f.source_id DESC, f.entry_id DESC LIMIT 1) next
    )
    SELECT max(entry_id) FILTER (WHERE source_id = coalesce(reader, source_id))
    FROM (SELECT * FROM further
          UNION ALL
          SELECT f.source_id, f.entry_id FROM failure f
          WHERE coalesce(f.key, '') = coalesce(its_key, '') AND f.work = its_work AND f.n = 1) earlier
$$;

-- The usual chunk, which needs none of the sorting below. It stops at the first letter that is not new.
-- The order keeps the probe on its index where a loop has made one work look common.
CREATE FUNCTION is_all_new_work(route_ids integer[]) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN NOT EXISTS (
        SELECT FROM pg_temp.letter l
        WHERE l.marker_entry IS NOT NULL OR l.receipt IS NOT NULL AND (
            SELECT true FROM receipt r WHERE (r.source_id, r.name) = (l.source_id::integer, l.receipt)
        ) OR (
            SELECT true FROM failure f
            WHERE coalesce(f.key, '') = coalesce(l.key, '') AND f.work = l.work # route_ids[l.cause]
            ORDER BY f.n LIMIT 1)
    ) AND (SELECT count(work) = count(DISTINCT work # route_ids[cause])
                  AND count(receipt) = count(DISTINCT receipt) FROM pg_temp.letter)
      AND NOT EXISTS (SELECT FROM staged_returns(route_ids));
END $$;

CREATE FUNCTION place_new_work(letters integer) RETURNS placement LANGUAGE sql AS $$
    SELECT ARRAY(SELECT nextval('entry_ids') FROM generate_series(1, letters)),
           array_fill(1, ARRAY[letters]), array_fill(0, ARRAY[letters]), array_fill(0::bigint, ARRAY[letters])
$$;

-- A letter joins the entry that it is a return of, else that of an earlier failure of its work,
-- else it starts one. It is a repeat if its receipt is known, or if the very same record was
-- admitted from the same position: a lane that lost its tail is read again from its start.
-- Work is mixed with the route's id, as two clusters may have routes of one name. Where the route
-- has no group, each source stands for a reader of the origin, and each reader has its own work.
-- Leaves `ns` to number_failures().
CREATE FUNCTION place_letters(route_ids integer[]) RETURNS placement LANGUAGE plpgsql AS $$
DECLARE
    groupless integer[] := ARRAY(SELECT id FROM route WHERE id = ANY (route_ids) AND consumer_group IS NULL);
    placed placement;
BEGIN
    PERFORM follow_lost_markers();
    WITH probed AS (
        SELECT l.i, l.work # route_ids[l.cause] AS work, l.source_id, l.receipt, earlier.id AS earlier,
               own.source_id AS reader,
               earlier.id IS NOT NULL AND (
                   SELECT bool_or((coalesce(f.key, ''), f.work, f.source_id, f.lane, f.position, f.failed_at)
                                = (coalesce(l.key, ''), l.work # route_ids[l.cause], l.source_id, l.lane,
                                   l.position, l.failed_at))
                   FROM (SELECT key, work, source_id, lane, position, failed_at FROM failure
                         WHERE coalesce(key, '') = coalesce(l.key, '') AND work = l.work # route_ids[l.cause] AND n = 1
                         UNION ALL
                         SELECT key, work, source_id, lane, position, failed_at FROM failure
                         WHERE (source_id, lane, position) = (l.source_id, l.lane, l.position) AND n > 1) f
               ) IS TRUE OR l.receipt IS NOT NULL AND (
                   SELECT true FROM receipt r
                   WHERE (r.source_id, r.name) = (l.source_id::integer, l.receipt)) IS TRUE AS repeated
        FROM pg_temp.letter l, LATERAL (
            SELECT CASE WHEN l.origin_position IS NOT NULL AND route_ids[l.cause] = ANY (groupless)
                        THEN l.source_id END
        ) own (source_id), entry_of_work(l.key, l.work # route_ids[l.cause], own.source_id) earlier
    ), marked AS (
        SELECT p.i, p.work, p.reader,
               p.repeated OR p.i IN (
                   SELECT unnest((array_agg(i ORDER BY i))[2:]) FROM probed WHERE receipt IS NOT NULL
                   GROUP BY source_id, receipt) AS repeated,
               CASE WHEN r.same_route THEN r.entry_id ELSE p.earlier END AS joins,
               CASE WHEN r.same_route THEN r.attempt_n END AS attempt_n,
               CASE WHEN NOT r.same_route THEN r.entry_id END AS linked_to
        FROM probed p LEFT JOIN (SELECT * FROM staged_returns(route_ids)
                                 UNION ALL SELECT * FROM reported_returns(route_ids)) r USING (i)
    ), led AS (
        SELECT *, CASE WHEN work IS NULL OR joins IS NOT NULL OR repeated THEN i
                       ELSE min(i) FILTER (WHERE joins IS NULL AND NOT repeated) OVER (PARTITION BY work, reader)
                  END AS leader
        FROM marked ORDER BY i
    ), numbered AS MATERIALIZED (
        SELECT *, CASE WHEN repeated THEN 0 WHEN joins IS NOT NULL THEN joins
                       WHEN leader = i THEN nextval('entry_ids') END AS entry_id
        FROM led
    )
    SELECT array_agg(entry_id ORDER BY i), NULL, array_agg(coalesce(attempt_n, 0) ORDER BY i),
           array_agg(coalesce(linked_to, 0) ORDER BY i)
    INTO placed
    FROM (SELECT i, attempt_n, linked_to, max(entry_id) OVER (PARTITION BY leader) AS entry_id
          FROM numbered) settled;
    RETURN placed;
END $$;

-- Records the returns and locks the entries that exist, then gives each letter its place among its
-- entry's failures. Entries from `first_new` on are this chunk's own.
CREATE FUNCTION number_failures(placed placement, first_new bigint) RETURNS integer[]
LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    returned_ids bigint[];
    returned_ns integer[];
BEGIN
    SELECT array_agg(id), array_agg(n) INTO returned_ids, returned_ns
    FROM (SELECT DISTINCT * FROM unnest(placed.entry_ids, placed.attempt_ns) u (id, n)
          WHERE id > 0 AND n > 0) returned;
    IF returned_ids IS NOT NULL THEN
        PERFORM record_returns(returned_ids, returned_ns);
    END IF;
    PERFORM lock_entries(
        ARRAY(SELECT id FROM unnest(placed.entry_ids) id WHERE id > 0 AND id < first_new),
        NULL, enum_range(NULL::state));

    RETURN ARRAY(
        SELECT CASE WHEN u.id = 0 THEN 0
                    ELSE row_number() OVER (PARTITION BY u.id ORDER BY u.i) + coalesce(
                        (SELECT e.failures FROM entry e WHERE u.id < first_new AND e.id = u.id), 0) END
        FROM unnest(placed.entry_ids) WITH ORDINALITY u (id, i) ORDER BY u.i);
END $$;
