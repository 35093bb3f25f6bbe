-- Sources, their cursors, and which worker reads which lane.

CREATE FUNCTION add_source(transport text, cluster text, name text) RETURNS integer
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    known integer;
BEGIN
    PERFORM require_role('worker');
    LOOP
        SELECT s.id INTO known FROM source s
        WHERE (s.transport, s.cluster, s.name)
            = (add_source.transport, add_source.cluster, add_source.name);
        EXIT WHEN FOUND;
        INSERT INTO source (transport, cluster, name, added_at)
        VALUES (transport, cluster, name, clock()) ON CONFLICT DO NOTHING;
    END LOOP;
    RETURN known;
END $$;

-- A lane that already has a cursor keeps it.
CREATE FUNCTION add_lanes(
    transport text, cluster text, name text,
    lanes bigint[], positions bigint[], historic_until bigint[], ends bigint[]
) RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    added integer := add_source(transport, cluster, name);
BEGIN
    INSERT INTO source_cursor (source_id, lane, position, historic_until, end_position)
    SELECT added, u.* FROM unnest(lanes, positions, historic_until, ends) u ORDER BY 2
    ON CONFLICT DO NOTHING;
END $$;

-- Sets or clears the problem of the named source, or of all the cluster's when name is NULL.
CREATE FUNCTION report_source(transport text, cluster text, name text, problem text) RETURNS void
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('worker');
    UPDATE source s SET problem = $4
    WHERE (s.transport, s.cluster, s.name) = ($1, $2, coalesce($3, s.name))
      AND s.problem IS DISTINCT FROM $4;
$$;

-- For a source without lanes: everything that it held at this time has been admitted.
CREATE FUNCTION report_drained(source_id integer, at timestamptz) RETURNS void
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('worker');
    UPDATE source s SET drained_at = $2 WHERE s.id = $1 AND $2 > coalesce(s.drained_at, '-infinity');
$$;

-- Letters were destroyed before they could be taken. Gaps of one kind within an hour are one notice.
CREATE FUNCTION note_gap(source_id integer, receipt text, lost bigint, why text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM require_role('worker');
    IF receipt IS NOT NULL THEN
        INSERT INTO receipt VALUES ($1, $2, 0) ON CONFLICT DO NOTHING;
        IF NOT FOUND THEN
            RETURN;
        END IF;
    END IF;
    UPDATE source_notice n SET records = n.records + lost, at = clock()
    WHERE (n.source_id, n.kind, n.detail) = ($1, 'gap', why) AND n.at > clock() - interval '1 hour';
    IF NOT FOUND THEN
        INSERT INTO source_notice (source_id, at, kind, records, detail) VALUES ($1, clock(), 'gap', lost, why);
    END IF;
END $$;

-- The cursors of the sources that the caller can reach. With a `reader`, it joins their readers, and
-- `mine` marks its share. Readers may briefly disagree; advance_cursors() keeps that harmless.
CREATE FUNCTION share_lanes(transport text, cluster text, names text[], reader bigint)
RETURNS TABLE (
    source_id integer, name text, lane integer, epoch integer, "position" bigint,
    last_position bigint, last_hash bytea, historic_until bigint, mine boolean
) LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('worker');

    UPDATE source s SET problem = NULL
    WHERE (s.transport, s.cluster) = ($1, $2) AND s.name = ANY (names) AND s.problem IS NOT NULL;

    INSERT INTO source_reader (worker, pid, transport, cluster, names, names_hash, seen_at)
    SELECT reader, pg_backend_pid(), $1, $2, names, md5(names::text), statement_timestamp()
    WHERE reader IS NOT NULL
    ON CONFLICT (worker, transport, cluster, names_hash) DO UPDATE
    SET (pid, names, seen_at) = (excluded.pid, excluded.names, excluded.seen_at);

    -- A killed worker's own connection goes at once. A frozen one's stays, as does a pool's, so
    -- those have to age.
    DELETE FROM source_reader WHERE (worker, transport, cluster, names_hash) IN (
        SELECT r.worker, r.transport, r.cluster, r.names_hash FROM source_reader r
        WHERE r.seen_at < statement_timestamp() - interval '6 seconds'
           OR r.seen_at < statement_timestamp() - silence() AND is_silent(r.worker)
           OR NOT EXISTS (SELECT FROM pg_stat_get_activity(r.pid))
        FOR UPDATE SKIP LOCKED);

    SELECT s.id, s.name, c.lane, c.epoch, c.position, c.last_position, c.last_hash, c.historic_until,
           reader IS NULL OR readers[1 + (s.id + c.lane) % cardinality(readers)] = reader
    FROM source s JOIN source_cursor c ON c.source_id = s.id,
         LATERAL (SELECT array_agg(DISTINCT r.worker ORDER BY r.worker) AS readers FROM source_reader r
                  WHERE (r.transport, r.cluster) = ($1, $2) AND s.name = ANY (r.names)) shared
    WHERE (s.transport, s.cluster) = ($1, $2) AND s.name = ANY ($3);
$$;

CREATE FUNCTION note_steps(steps cursor_step[]) RETURNS void LANGUAGE sql AS $$
    INSERT INTO source_notice (source_id, lane, at, kind, records, detail)
    SELECT source_id, lane, clock(), 'recreated', NULL::bigint,
           format('the records up to offset %s were replaced by others; it is read from its start',
                  from_position)
    FROM unnest(steps) WHERE recreated_lanes IS NOT NULL
    UNION ALL
    SELECT source_id, lane, clock(), 'gap', gap,
           format('%s offsets were deleted before they could be read', gap)
    FROM unnest(steps) WHERE gap > 0;

    DELETE FROM source_cursor c USING unnest(steps) s
    WHERE c.source_id = s.source_id AND c.lane >= s.recreated_lanes;
$$;

-- The compare-and-set on which "exactly once" rests: every cursor moves, or none does.
CREATE FUNCTION advance_cursors(steps cursor_step[]) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    in_step bigint;
BEGIN
    SELECT count(*) INTO in_step FROM (
        SELECT FROM source_cursor c JOIN unnest(steps) s USING (source_id, lane)
        WHERE (c.epoch, c.position) = (s.epoch, s.from_position)
        ORDER BY source_id, lane FOR UPDATE OF c) locked;
    IF in_step <> cardinality(steps) THEN
        RETURN false;
    END IF;

    UPDATE source_cursor c
    SET position = s.position, last_position = s.last_position, last_hash = s.last_hash,
        end_position = greatest(coalesce(s.end_position, c.end_position), s.position),
        problem = s.problem,
        fresh_until = CASE WHEN s.end_position IS NULL THEN c.fresh_until ELSE statement_timestamp()
            + interval '1 ms' * coalesce(s.next_in_ms, 0) + interval '10 seconds' END,
        drained_at = greatest(c.drained_at, s.drained_at),
        epoch = c.epoch + (s.recreated_lanes IS NOT NULL)::integer,
        historic_until = CASE WHEN s.recreated_lanes IS NOT NULL THEN 0
                              -- LANE_UNMEASURED, which the lane's first known end replaces.
                              WHEN c.historic_until = 9223372036854775807 AND s.end_position >= 0
                              THEN s.end_position ELSE c.historic_until END
    FROM unnest(steps) s WHERE (c.source_id, c.lane) = (s.source_id, s.lane);
    PERFORM note_steps(steps);
    RETURN true;
END $$;
