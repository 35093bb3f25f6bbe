-- What is at stake: the sums of the routes' amounts, kept so that a screen costs the same at any backlog.

CREATE FUNCTION count_stakes() RETURNS trigger LANGUAGE plpgsql
SET search_path = ward, pg_temp AS $$
DECLARE
    deltas stake[];
BEGIN
    IF TG_OP = 'DELETE' THEN
        PERFORM FROM went WHERE reading IS NOT NULL LIMIT 1;
    ELSIF TG_OP = 'INSERT' THEN
        PERFORM FROM came WHERE reading IS NOT NULL LIMIT 1;
    ELSE
        PERFORM FROM came WHERE reading IS NOT NULL UNION ALL SELECT FROM went WHERE reading IS NOT NULL LIMIT 1;
    END IF;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    EXECUTE format($query$
        SELECT ARRAY(
            SELECT (cause_id, state, coalesce(owner, ''), reading, coalesce(amount_per, ''), amount IS NOT NULL,
                    sum(sign), coalesce(sum(signed), 0))::stake
            FROM (%s) changed WHERE reading IS NOT NULL
            GROUP BY cause_id, state, owner, reading, amount_per, amount IS NOT NULL
            HAVING sum(sign) <> 0 OR sum(signed) <> 0)
        $query$,
        concat_ws(' UNION ALL ',
            CASE WHEN TG_OP <> 'DELETE' THEN 'SELECT *, 1 AS sign, amount AS signed FROM came' END,
            CASE WHEN TG_OP <> 'INSERT' THEN 'SELECT *, -1 AS sign, -amount AS signed FROM went' END))
    INTO deltas;
    IF deltas <> '{}' THEN
        PERFORM lock_counts();
        INSERT INTO stake AS s SELECT * FROM unnest(deltas)
        ON CONFLICT (cause_id, state, owner, reading, per, summed) DO UPDATE
        SET entries = s.entries + excluded.entries, amount = s.amount + excluded.amount;
        DELETE FROM stake WHERE entries = 0 AND cause_id = ANY (ARRAY(SELECT cause_id FROM unnest(deltas)));
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER stake_inserts AFTER INSERT ON entry REFERENCING NEW TABLE AS came
    FOR EACH STATEMENT EXECUTE FUNCTION count_stakes();
CREATE TRIGGER stake_updates AFTER UPDATE ON entry REFERENCING OLD TABLE AS went NEW TABLE AS came
    FOR EACH STATEMENT EXECUTE FUNCTION count_stakes();
CREATE TRIGGER stake_deletes AFTER DELETE ON entry REFERENCING OLD TABLE AS went
    FOR EACH STATEMENT EXECUTE FUNCTION count_stakes();

-- Adds up groups of entries, for the routes that have an amount. A part with no reading is its route's total.
CREATE FUNCTION sum_stakes(groups stake_part[]) RETURNS stake_part[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT (r.id, twice.reading, twice.per, twice.summed, sum(g.entries), coalesce(sum(g.amount), 0))::stake_part
        FROM unnest(groups) g JOIN route r ON r.id = g.route_id,
             LATERAL (VALUES (coalesce(g.reading, 0), coalesce(g.per, ''), g.summed), (NULL, NULL, NULL))
                 twice (reading, per, summed)
        WHERE r.settings ->> 'amount' IS NOT NULL GROUP BY r.id, twice.reading, twice.per, twice.summed)
$$;

CREATE FUNCTION stake_parts(ids bigint[]) RETURNS stake_part[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM route WHERE settings ->> 'amount' IS NOT NULL) THEN
        RETURN '{}';
    END IF;
    RETURN sum_stakes(ARRAY(
        SELECT (c.route_id, e.reading, e.amount_per, e.summed, e.entries, e.amount)::stake_part
        FROM (SELECT cause_id, reading, amount_per, amount IS NOT NULL AS summed, count(*) AS entries, sum(amount) AS amount
              FROM entry WHERE id = ANY (ids) GROUP BY 1, 2, 3, 4) e
        JOIN cause c ON c.id = e.cause_id));
END $$;

CREATE FUNCTION keep_stake(batch bigint, parts stake_part[]) RETURNS void LANGUAGE sql AS $$
    INSERT INTO batch_stake SELECT batch, parts WHERE parts <> '{}'
    ON CONFLICT (batch_id) DO UPDATE SET parts = excluded.parts
$$;

CREATE FUNCTION reduce_stake(batch bigint, left_out bigint[]) RETURNS void LANGUAGE sql AS $$
    UPDATE batch_stake SET parts = ARRAY(
        SELECT (route_id, reading, per, summed, sum(sign * entries), sum(sign * amount))::stake_part
        FROM (SELECT *, 1 AS sign FROM unnest(parts) UNION ALL SELECT *, -1 FROM unnest(stake_parts(left_out))) p
        GROUP BY route_id, reading, per, summed HAVING sum(sign * entries) > 0)
    WHERE batch_id = batch AND left_out <> '{}'
$$;

-- Sums anew each live batch that has an amount and was summed before its fields were read.
CREATE FUNCTION renew_stakes() RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    stale bigint;
BEGIN
    PERFORM require_role('worker');
    FOR stale IN
        SELECT b.id FROM batch b WHERE b.state < 'done' AND EXISTS (
            SELECT FROM batch_cause k JOIN cause c ON c.id = k.cause_id JOIN route_readings r USING (route_id)
            WHERE k.batch_id = b.id AND r.sums AND NOT EXISTS (
                SELECT FROM batch_stake s, unnest(s.parts) p WHERE s.batch_id = b.id AND p.route_id = r.route_id
                HAVING every(p.reading IS NULL OR p.reading = r.reading)))
        ORDER BY b.id FOR NO KEY UPDATE
    LOOP
        PERFORM keep_stake(stale, stake_parts(ARRAY(SELECT entry_id FROM batch_entries WHERE batch_id = stale)));
    END LOOP;
END $$;

-- A batch's sum can be a single entry's amount, so it goes when that entry's payload does.
-- renew_stakes() sums a live one again.
CREATE FUNCTION forget_stakes(ids bigint[]) RETURNS void LANGUAGE sql AS $$
    DELETE FROM batch_stake WHERE EXISTS (SELECT FROM batch_stake) AND batch_id = ANY (ARRAY(
        SELECT a.batch_id FROM audit a
        WHERE a.id = ANY (ARRAY(SELECT DISTINCT unnest(story) FROM entry WHERE id = ANY (ids)))))
$$;

-- "310,442.10"
CREATE FUNCTION amount_text(amount numeric) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT regexp_replace(whole, '([0-9])(?=([0-9]{3})+$)', '\1,', 'g') || substr(amount::text, length(whole) + 1)
    FROM split_part(amount::text, '.', 1) whole
$$;

-- `stake` is "310,442.10 EUR and 9,120.00 USD; 3 without an amount", and `amounts` a list of per,
-- entries and sum. No row where no route has an amount. Without amount_per nothing says that two routes
-- count in the same unit, so each has its own sum.
-- `lots` is parallel to `parts`, and says which of them are summed together.
CREATE FUNCTION stakes_of(lots integer[], parts stake_part[]) RETURNS TABLE (lot integer, stake text, amounts jsonb)
LANGUAGE plpgsql STABLE SECURITY DEFINER ROWS 100 AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH given AS (
        SELECT p.*, r.name, p.reading = r.reading AS is_read, r.shown, r.team
        FROM unnest(lots, parts) p (lot, route_id, reading, per, summed, entries, amount)
        JOIN route_readings r USING (route_id) WHERE r.sums
    ), sums AS (
        SELECT lot, per, CASE WHEN per = '' THEN name END AS route, sum(entries) AS entries, sum(amount) AS amount,
               row_number() OVER (PARTITION BY lot ORDER BY sum(entries) DESC, per, min(name)) AS place,
               count(*) OVER (PARTITION BY lot) AS of
        FROM given WHERE shown AND is_read AND summed GROUP BY 1, 2, 3
    ), halves AS (
        SELECT lot, string_agg(
                   CASE WHEN place = 1 THEN '' WHEN place = least(of, 5) THEN ' and ' ELSE ', ' END
                   || CASE WHEN place = 5 AND of > 5 THEN counted(of - 4, 'other sum', 'other sums')
                           ELSE concat_ws(' ', amount_text(amount), nullif(per, ''),
                                          CASE WHEN of > 1 THEN 'on ' || route END) END, '' ORDER BY place)
                   FILTER (WHERE place <= 5) AS words,
               jsonb_agg(jsonb_build_object('per', nullif(per, ''), 'route', route, 'entries', entries,
                                            'sum', amount::text) ORDER BY place)::text AS amounts,
               NULL::numeric AS entries, NULL::numeric AS read, NULL::numeric AS without, NULL::text[] AS hidden
        FROM sums WHERE place <= 100 GROUP BY lot
        UNION ALL
        SELECT lot, NULL, NULL, sum(entries) FILTER (WHERE shown AND reading IS NULL),
               coalesce(sum(entries) FILTER (WHERE shown AND is_read), 0),
               sum(entries) FILTER (WHERE shown AND is_read AND NOT summed),
               array_agg(DISTINCT team ORDER BY team) FILTER (WHERE NOT shown AND entries > 0)
        FROM given GROUP BY lot
    )
    SELECT lot, concat_ws('; ', max(words),
               CASE WHEN max(without) > 0 THEN count_text(max(without)) || ' without an amount' END,
               CASE WHEN max(entries) > max(read) THEN count_text(max(entries) - max(read)) || ' not read' END,
               'without the amounts of ' || team_words(max(hidden))),
           coalesce(max(amounts), '[]')::jsonb
    FROM halves GROUP BY lot HAVING max(entries) > 0;
END $$;

CREATE FUNCTION stake_of(parts stake_part[]) RETURNS TABLE (stake text, amounts jsonb)
LANGUAGE sql STABLE SECURITY DEFINER ROWS 1 AS $$
    SELECT stake, amounts FROM stakes_of(NULL, parts)
$$;

CREATE FUNCTION stake_of_entries(ids bigint[]) RETURNS TABLE (stake text, amounts jsonb)
LANGUAGE sql STABLE SECURITY DEFINER ROWS 1 AS $$
    SELECT * FROM stake_of(CASE WHEN may('viewer') THEN stake_parts(ids) END)
$$;

-- As it was planned, less what was left out.
CREATE FUNCTION stake_of_batch(batch bigint) RETURNS TABLE (stake text, amounts jsonb)
LANGUAGE sql STABLE SECURITY DEFINER ROWS 1 AS $$
    SELECT s.* FROM batch_stake b, stake_of(b.parts) s WHERE b.batch_id = batch
$$;

-- Of the backlog of these causes together.
CREATE FUNCTION stake_of_causes(ids integer[]) RETURNS TABLE (stake text, amounts jsonb)
LANGUAGE plpgsql STABLE SECURITY DEFINER ROWS 1 AS $$
BEGIN
    RETURN QUERY SELECT * FROM stake_of(ARRAY(
        SELECT g.part FROM stake_groups g WHERE g.cause_id = ANY (ids) AND g.state < 'resolved'));
END $$;
