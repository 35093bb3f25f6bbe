-- The kept counts. Every writer ends on the hospital-wide rows, so one lock orders them all.
-- Take it last: cursor, routes, batch, entries by id, causes, then this.

CREATE FUNCTION lock_counts() RETURNS void LANGUAGE sql AS $$
    SELECT pg_advisory_xact_lock('ward.tally'::regclass::oid::integer, 0)
$$;

-- Each element of the arrays is one group of entries that came (positive) or went (negative).
CREATE FUNCTION add_tallies(deltas tally[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM lock_counts();
    INSERT INTO tally AS t
    SELECT cause_id, state, owner, sum(entries), sum(repeats)
    FROM unnest(deltas) GROUP BY 1, 2, 3 HAVING sum(entries) <> 0 OR sum(repeats) <> 0
    ON CONFLICT (cause_id, state, owner) DO UPDATE
    SET entries = t.entries + excluded.entries, repeats = t.repeats + excluded.repeats;
END $$;

CREATE FUNCTION add_ages(deltas age_bucket[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO age_bucket AS b
    SELECT r.id, d.minute, sum(d.entries)
    FROM unnest(deltas) d, LATERAL (VALUES (0), (d.route_id)) r (id)
    GROUP BY 1, 2 HAVING sum(d.entries) <> 0
    ON CONFLICT (route_id, minute) DO UPDATE SET entries = b.entries + excluded.entries;

    DELETE FROM age_bucket b
    USING unnest(deltas) d, LATERAL (VALUES (0), (d.route_id)) r (id)
    WHERE d.entries < 0 AND (b.route_id, b.minute, b.entries) = (r.id, d.minute, 0);
END $$;

CREATE FUNCTION minute_of(at timestamptz) RETURNS timestamptz LANGUAGE sql IMMUTABLE AS $$
    SELECT pg_catalog.date_bin('1 minute', at, '2000-01-01 00:00+00')
$$;

CREATE FUNCTION hour_of(at timestamptz) RETURNS timestamptz LANGUAGE sql IMMUTABLE AS $$
    SELECT pg_catalog.date_bin('1 hour', at, '2000-01-01 00:00+00')
$$;

-- A statement trigger, so no function can change entries and forget the counts.
CREATE FUNCTION count_entries() RETURNS trigger LANGUAGE plpgsql
SET search_path = ward, pg_temp AS $$
DECLARE
    tallies tally[];
    ages age_bucket[];
BEGIN
    EXECUTE format($query$
        WITH changed AS NOT MATERIALIZED (%s)
        SELECT ARRAY(SELECT (cause_id, state, coalesce(owner, ''), sum(sign),
                             sum(CASE WHEN failures > 1 THEN sign ELSE 0 END))::tally
                     FROM changed GROUP BY cause_id, state, owner),
               ARRAY(SELECT (c.route_id, minute_of(failed_at), sum(sign))::age_bucket
                     FROM changed JOIN cause c ON c.id = cause_id WHERE state < 'resolved'
                     GROUP BY c.route_id, minute_of(failed_at) HAVING sum(sign) <> 0)
        $query$,
        concat_ws(' UNION ALL ',
            CASE WHEN TG_OP <> 'DELETE' THEN 'SELECT *, 1 AS sign FROM came' END,
            CASE WHEN TG_OP <> 'INSERT' THEN 'SELECT *, -1 AS sign FROM went' END))
    INTO tallies, ages;
    IF tallies <> '{}' THEN
        PERFORM add_tallies(tallies);
        PERFORM add_ages(ages);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER count_inserts AFTER INSERT ON entry REFERENCING NEW TABLE AS came
    FOR EACH STATEMENT EXECUTE FUNCTION count_entries();
CREATE TRIGGER count_updates AFTER UPDATE ON entry REFERENCING OLD TABLE AS went NEW TABLE AS came
    FOR EACH STATEMENT EXECUTE FUNCTION count_entries();
CREATE TRIGGER count_deletes AFTER DELETE ON entry REFERENCING OLD TABLE AS went
    FOR EACH STATEMENT EXECUTE FUNCTION count_entries();

-- What the steps add to each cause's minutes and hours, and to the whole hospital's.
CREATE FUNCTION flows_of(steps flow_step[]) RETURNS flow[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT (CASE WHEN minute IS NULL THEN 'hour' ELSE 'minute' END::grain, coalesce(cause_id, 0),
                coalesce(minute, hour), sum(arrived), sum(resolved), sum(discarded), sum(reopened), sum(sent),
                sum(succeeded), sum(returned), sum(seconds), sum(adopted))::flow
        FROM (SELECT cause_id, minute_of(at) AS minute, hour_of(at) AS hour,
                     CASE kind WHEN 'arrived' THEN entries ELSE 0 END AS arrived,
                     CASE kind WHEN 'resolved' THEN entries ELSE 0 END AS resolved,
                     CASE kind WHEN 'discarded' THEN entries ELSE 0 END AS discarded,
                     CASE kind WHEN 'reopened' THEN entries ELSE 0 END AS reopened,
                     CASE kind WHEN 'sent' THEN entries ELSE 0 END AS sent,
                     CASE kind WHEN 'succeeded' THEN entries ELSE 0 END AS succeeded,
                     CASE kind WHEN 'returned' THEN entries ELSE 0 END AS returned,
                     CASE kind WHEN 'resolved' THEN coalesce(seconds, 0) ELSE 0 END AS seconds,
                     CASE WHEN kind = 'arrived' AND entries < 0 THEN -entries ELSE 0 END AS adopted
              FROM unnest(steps)) s
        GROUP BY GROUPING SETS ((cause_id, hour, minute), (cause_id, hour), (hour, minute), (hour)));
END $$;

CREATE FUNCTION keep_flows(deltas flow[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    of_routes route_flow[] := ARRAY(
        SELECT (grain, c.route_id, at, sum(arrived), sum(resolved), sum(discarded), sum(reopened), sum(sent),
                sum(succeeded), sum(returned), sum(resolve_seconds))::route_flow
        FROM unnest(deltas) d JOIN cause c ON c.id = d.cause_id GROUP BY grain, c.route_id, at);
BEGIN
    PERFORM lock_counts();
    INSERT INTO route_flow AS f SELECT * FROM unnest(of_routes)
    ON CONFLICT (grain, route_id, at) DO UPDATE
    SET arrived = f.arrived + excluded.arrived, resolved = f.resolved + excluded.resolved,
        discarded = f.discarded + excluded.discarded, reopened = f.reopened + excluded.reopened,
        sent = f.sent + excluded.sent, succeeded = f.succeeded + excluded.succeeded,
        returned = f.returned + excluded.returned, resolve_seconds = f.resolve_seconds + excluded.resolve_seconds;
    INSERT INTO flow AS f SELECT * FROM unnest(deltas)
    ON CONFLICT (grain, cause_id, at) DO UPDATE
    SET arrived = f.arrived + excluded.arrived,
        resolved = f.resolved + excluded.resolved,
        discarded = f.discarded + excluded.discarded,
        reopened = f.reopened + excluded.reopened,
        sent = f.sent + excluded.sent,
        succeeded = f.succeeded + excluded.succeeded,
        returned = f.returned + excluded.returned,
        resolve_seconds = f.resolve_seconds + excluded.resolve_seconds,
        adopted = f.adopted + excluded.adopted;
END $$;

-- move() adds every kind of flow but `arrived` and `returned`, which come with a failure.
CREATE FUNCTION add_flows(steps flow_step[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM keep_flows(flows_of(steps));
END $$;
