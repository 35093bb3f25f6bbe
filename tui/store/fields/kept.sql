-- Keeping each entry's declared fields true to its payload and to the rules.

-- A number for all that decides what a route's declared fields hold; NULL if it declares none.
-- What was read under another number is shown to no one, so a new mask holds at once.
CREATE FUNCTION reading_of(route jsonb, rules jsonb) RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT ('x' || left(encode(sha256(convert_to(jsonb_build_array(
               route -> 'fields', route -> 'amount', route -> 'amount_per', route -> 'decoder_hook',
               route -> 'protobuf', route -> 'protobuf_key', rules -> 'mask', rules -> 'masks',
               rules -> 'dialects')::text, 'UTF8')), 'hex'), 8))::bit(31)::integer | 1
    WHERE coalesce(route #>> '{fields,0}', route ->> 'amount', route ->> 'amount_per') IS NOT NULL
$$;

-- A trigger, so that no edit, further failure, erasure or retention can leave a copy behind.
CREATE FUNCTION forget_fields() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.reading := CASE WHEN NEW.size IS NULL THEN abs(OLD.reading) ELSE 0 END;
    NEW.fields := NULL;
    NEW.amount := NULL;
    NEW.amount_per := NULL;
    RETURN NEW;
END $$;

CREATE TRIGGER forget_fields BEFORE UPDATE OF edits, payload_n, size ON entry FOR EACH ROW
    WHEN (OLD.reading IS NOT NULL
          AND (OLD.edits, OLD.payload_n, OLD.size) IS DISTINCT FROM (NEW.edits, NEW.payload_n, NEW.size)
          AND NOT (num_nonnulls(NEW.size, NEW.fields, NEW.amount, NEW.amount_per) = 0 AND NEW.reading >= 0))
    EXECUTE FUNCTION forget_fields();

-- The next entries after `after` whose fields are to be read; with `again`, also those that could
-- not be decoded. The kept counts say which causes have any, so an idle call reads no entry.
CREATE FUNCTION fields_due(after bigint, again boolean) RETURNS bigint[]
LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
BEGIN
    PERFORM require_role('worker');
    RETURN ARRAY(
        WITH behind AS MATERIALIZED (
            SELECT c.id, known.readings
            FROM route_readings r JOIN cause c ON c.route_id = r.route_id,
                 LATERAL (SELECT ARRAY[0, r.reading, CASE WHEN again THEN 0 ELSE -r.reading END]) known (readings)
            WHERE (SELECT sum(entries) FROM tally WHERE cause_id = c.id AND state < 'resolved')
                > (SELECT coalesce(sum(entries), 0) FROM stake
                   WHERE cause_id = c.id AND state < 'resolved' AND reading = ANY (known.readings)))
        SELECT id FROM entry WHERE reading = 0 AND id > after
        UNION ALL
        SELECT e.id FROM behind b, LATERAL (
            SELECT id FROM entry WHERE cause_id = b.id AND state < 'resolved'
               AND (reading = ANY (b.readings)) IS NOT TRUE OFFSET 0) e
        WHERE e.id > after
        ORDER BY 1 LIMIT 200000);
END $$;

-- Passes over an entry that has changed since it was read, which is then still due.
CREATE FUNCTION keep_fields(rules_version integer, given jsonb) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    locked bigint[];
    kept bigint;
BEGIN
    PERFORM require_role('worker');
    locked := ARRAY(
        SELECT id FROM entry WHERE id = ANY (ARRAY(SELECT id FROM jsonb_to_recordset(given) g (id bigint)))
        ORDER BY id FOR NO KEY UPDATE);
    UPDATE entry e SET reading = g.reading, fields = g.fields::jsonb, amount = g.amount, amount_per = g.per
    FROM (SELECT g.*, CASE WHEN g.undecoded THEN -1 ELSE 1 END * (
                     SELECT r.reading FROM cause c JOIN route_readings r USING (route_id) WHERE c.id = g.cause
                 ) AS reading
          FROM jsonb_to_recordset(given) g (id bigint, cause integer, edits integer, failures integer,
                                            undecoded boolean, fields text, amount numeric, per text)
          OFFSET 0) g
    WHERE e.id = g.id AND e.id = ANY (locked) AND rules_version = (SELECT max(version) FROM rule_set)
      AND (e.cause_id, e.edits, e.failures) = (g.cause, g.edits, g.failures)
      AND e.reading IS DISTINCT FROM g.reading AND (e.size IS NOT NULL OR g.fields IS NULL);
    GET DIAGNOSTICS kept = ROW_COUNT;
    RETURN kept;
END $$;
