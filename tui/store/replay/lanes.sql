-- Sending past lanes that are closed: out of reach, or with a send in doubt. Their end is NULL in a
-- chunk's `ends`, and the chunk sends nothing there.

CREATE FUNCTION doubted_lanes(batch bigint, target integer) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(SELECT DISTINCT unnest(c.doubted_lanes) FROM chunk c
                 WHERE c.open AND (c.batch_id, c.target_id) = (batch, target));
END $$;

-- Puts what was set aside back at the head of its queue, once any of its lanes is open. False if
-- `ends` has a lane open that is not. The batch is locked.
CREATE FUNCTION follow_lanes(batch bigint, target integer, ends bigint[]) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE batch_target SET again = aside || again, aside = '{}', aside_lanes = '{}'
    WHERE (batch_id, target_id) = (batch, target)
      AND EXISTS (SELECT FROM unnest(aside_lanes) lane WHERE ends[lane + 1] IS NOT NULL OR lane >= coalesce(cardinality(ends), 0));
    RETURN NOT EXISTS (SELECT FROM unnest(doubted_lanes(batch, target)) lane WHERE ends[lane + 1] IS NOT NULL);
END $$;

-- The topic whose lanes a route's letters name. Where they name no topic, it is the route's target.
CREATE FUNCTION lanes_topic(topic text, settings jsonb) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(topic, settings ->> 'target')
$$;

CREATE FUNCTION lanes_with(lanes bigint[], more bigint[]) RETURNS bigint[] LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY(SELECT DISTINCT unnest(lanes || more))
$$;

CREATE FUNCTION ids_without(ids bigint[], gone bigint[]) RETURNS bigint[] LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY(SELECT id FROM (SELECT unnest(ids) EXCEPT SELECT unnest(gone)) kept (id)
                 JOIN unnest(ids) WITH ORDINALITY u (id, i) USING (id) ORDER BY u.i)
$$;

-- Before the send, takes the entries for closed lanes out of a chunk.
CREATE FUNCTION set_aside(chunk_id bigint, waiting bigint[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    b batch;
    c chunk;
BEGIN
    PERFORM require_role('worker');
    b := lock_batch((SELECT batch_id FROM chunk WHERE id = chunk_id));
    UPDATE chunk SET ids = ids_without(ids, waiting) WHERE id = chunk_id AND open AND NOT in_doubt
    RETURNING * INTO c;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    UPDATE chunk SET open = false WHERE id = c.id AND ids = '{}';
    PERFORM FROM entry WHERE id = ANY (waiting) ORDER BY id FOR NO KEY UPDATE;
    PERFORM mark_unsent(b, c.id, waiting, 'unsent', NULL);
    UPDATE batch_target
    SET aside = aside || waiting, aside_lanes = lanes_with(aside_lanes, ARRAY(
        SELECT i - 1 FROM unnest(c.ends) WITH ORDINALITY u (position, i) WHERE u.position IS NULL))
    WHERE (batch_id, target_id) = (c.batch_id, c.target_id);
END $$;

-- Its sender knows that only these lanes are in doubt, so the queue may go on without them.
CREATE FUNCTION narrow_doubt(chunk_id bigint, lanes bigint[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    c chunk;
    unsent bigint[];
BEGIN
    PERFORM require_role('worker');
    PERFORM lock_batch((SELECT batch_id FROM chunk WHERE id = chunk_id));
    SELECT * INTO c FROM chunk WHERE id = chunk_id AND open AND in_doubt AND doubted_lanes IS NULL;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    unsent := ARRAY(SELECT u.id FROM unnest(c.ids) WITH ORDINALITY u (id, i), attempt_in(c.batch_id, u.id) a
                    WHERE a.chunk_id = c.id AND a.state = 'unsent' ORDER BY u.i);
    UPDATE chunk SET ids = ids_without(ids, unsent), doubted_lanes = lanes WHERE id = c.id;
    UPDATE batch_target SET again = unsent || again
    WHERE (batch_id, target_id) = (c.batch_id, c.target_id);
END $$;

-- A broker that throttles appends a waiting request when the time is up, even if its sender has
-- gone. No search before then can show that a record is absent.
CREATE FUNCTION hold_up_chunk(chunk_id bigint, length interval) RETURNS void
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('worker');
    UPDATE chunk SET held_until = greatest(held_until, clock() + length) WHERE id = chunk_id;
$$;
