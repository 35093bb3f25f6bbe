-- Which cluster a worker has reached, and moving or retiring one.

-- A worker that meets it again brings it back.
CREATE FUNCTION is_retired(c cluster) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT c.retired_at IS NOT NULL AND coalesce(c.seen_at <= c.retired_at, true)
$$;

CREATE VIEW clusters AS
SELECT c.transport, c.name, c.identity, c.seen_at, c.moved_at, c.strangers, c.stranger_at,
       ARRAY(SELECT l.label FROM cluster_label l
             WHERE (l.transport, l.name) = (c.transport, c.name) ORDER BY 1) AS labels,
       CASE WHEN is_retired(c) THEN c.retired_at END AS retired_at
FROM cluster c WHERE (SELECT may('viewer'));

-- The hospital's name for what a config or a rule calls `label`; NULL when it knows none.
CREATE FUNCTION cluster_called(transport text, label text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT coalesce((SELECT c.name FROM cluster c WHERE (c.transport, c.name) = ($1, $2)),
                    (SELECT l.name FROM cluster_label l WHERE (l.transport, l.label) = ($1, lower($2))))
$$;

CREATE FUNCTION stop_batches_to(c cluster, why text) RETURNS void LANGUAGE sql AS $$
    SELECT stop_batch(b.id, stop_batches_to.why) FROM batch b
    WHERE b.state < 'done' AND EXISTS (
        SELECT FROM batch_target q JOIN target t ON t.id = q.target_id
        WHERE q.batch_id = b.id AND (t.transport, t.cluster) = (c.transport, c.name))
    ORDER BY b.id
$$;

-- Gives an id to a cluster that was stored without one. `proven` says that the brokers still hold a
-- record that was read from it; without that, only the label speaks for them.
CREATE FUNCTION identify_cluster(transport text, name text, identity text, proven boolean)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    c cluster;
BEGIN
    PERFORM require_role('worker');
    UPDATE cluster x SET identity = $3 WHERE (x.transport, x.name) = ($1, $2) AND x.identity IS NULL
    RETURNING * INTO c;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    PERFORM write_audit('cluster-identify', automatic => true,
        detail => jsonb_build_object('cluster', name, 'id', identity, 'proven', proven));
    IF NOT proven THEN
        PERFORM stop_batches_to(c, format(
            'nothing shows that cluster %s, id %s, is the one that it was approved for', name, identity));
    END IF;
END $$;

-- A worker has reached `identity` under `label`. A known id is that cluster, whatever its label, and
-- an unknown id under an unknown label is a new one. Under a known label it is refused: `problem`.
CREATE FUNCTION meet_cluster(transport text, label text, identity text, OUT name text, OUT problem text)
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    called text := cluster_called(transport, label);
    c cluster;
BEGIN
    PERFORM require_role('worker');
    IF called IS NULL THEN
        LOCK TABLE cluster_label IN EXCLUSIVE MODE;
        called := cluster_called(transport, label);
    END IF;
    SELECT * INTO c FROM cluster x WHERE x.transport = $1 AND (x.identity = $3 OR x.name = called)
    ORDER BY (x.identity = $3) IS NOT TRUE, x.name IS DISTINCT FROM called, x.name LIMIT 1;
    IF NOT FOUND THEN
        INSERT INTO cluster (transport, name, identity) VALUES ($1, $2, $3) RETURNING * INTO c;
    END IF;
    IF called IS NULL THEN
        INSERT INTO cluster_label VALUES ($1, lower($2), c.name);
    END IF;

    -- Brokers may have no id to give until they have a queue.
    IF starts_with(c.identity, 'none:') AND c.identity <> identity
       AND NOT EXISTS (SELECT FROM source s WHERE (s.transport, s.cluster) = ($1, c.name))
       AND NOT EXISTS (SELECT FROM target t WHERE (t.transport, t.cluster) = ($1, c.name)) THEN
        UPDATE cluster x SET identity = $3 WHERE (x.transport, x.name) = ($1, c.name) RETURNING * INTO c;
    END IF;

    name := c.name;
    IF c.identity = identity THEN
        UPDATE cluster x SET seen_at = clock() WHERE (x.transport, x.name) = ($1, c.name);
        RETURN;
    END IF;
    UPDATE cluster x SET strangers = ($3 || array_remove(x.strangers, $3))[:8], stranger_at = clock()
    WHERE (x.transport, x.name) = ($1, c.name);
    problem := stranger_words(c.name, c.identity, identity);
END $$;

CREATE FUNCTION stranger_words(name text, known text, met text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT pg_catalog.format(
        E'the brokers of cluster %s are another cluster: their id is %s, %s\n'
        'hint: mend the address, or give a further cluster a name of its own; '
        'after a real move, an admin can run: ward cluster accept %1$s --id=%2$s',
        name, met, coalesce('not ' || known, 'and their records are not those that were read'))
$$;

-- For a batch that waits for a worker: why one that seems to have the cluster does not count.
CREATE FUNCTION stranger_note(transport text, name text) RETURNS text
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT format(' (not another cluster, id %s)', c.strangers[1]) FROM cluster c
    WHERE (c.transport, c.name) = ($1, $2) AND may('viewer')
      AND c.stranger_at > coalesce(c.seen_at, '-infinity')
$$;

-- An entry that failed before `moved_at` has its origin position on another cluster. A letter that
-- was copied over keeps its time, so that counts and not its admission.
CREATE VIEW route_moves AS
SELECT r.id AS route_id, c.moved_at
FROM route r LEFT JOIN cluster c ON (c.transport, c.name) = (r.transport, r.cluster)
WHERE (SELECT may('viewer'));

CREATE FUNCTION moved_findings(entry_ids bigint[], cause_ids integer[]) RETURNS finding[]
LANGUAGE sql STABLE AS $$
    WITH moved AS (
        SELECT c.id, m.moved_at FROM cause c JOIN route_moves m USING (route_id)
        WHERE c.id = ANY (cause_ids) AND c.first_seen <= m.moved_at
    )
    SELECT ARRAY(
        SELECT ('moved', 'warn', counted(count(*))
                || ' from before the cluster moved: newer records of their keys cannot be checked',
                array_agg(e.id), '{}')::finding
        FROM entry e JOIN moved m ON m.id = e.cause_id
        WHERE EXISTS (SELECT FROM moved) AND e.id = ANY (entry_ids) AND e.failed_at <= m.moved_at
        HAVING count(*) > 0)
$$;

-- No reader's position on the new cluster can show what became of a send to the old one.
CREATE FUNCTION forget_sends(c cluster) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    why constant text := 'it was sent before its cluster moved';
    targets integer[] := ARRAY(SELECT id FROM target WHERE (transport, cluster) = (c.transport, c.name));
    b batch;
    ids bigint[];
BEGIN
    FOR b IN
        SELECT * FROM batch
        WHERE id IN (SELECT batch_id FROM batch_route WHERE watched AND target_id = ANY (targets))
        ORDER BY id FOR NO KEY UPDATE
    LOOP
        WITH doubted AS (
            UPDATE attempt SET state = 'unknown', problem = why
            WHERE batch_id = b.id AND state = 'sent' AND target_id = ANY (targets) RETURNING entry_id
        )
        SELECT array_agg(entry_id) INTO ids FROM doubted;
        PERFORM move_for(b, lock_members(b.id, ids, '{sent}'), 'parked', 'park', 'outcome unknown: ' || why);
    END LOOP;
    UPDATE attempt SET position = NULL WHERE target_id = ANY (targets) AND position IS NOT NULL;
    -- A chunk without ends cannot be searched, so what is in doubt is parked and not sent again.
    UPDATE chunk SET ends = NULL, look_again_at = NULL
    WHERE target_id = ANY (targets) AND (open OR look_again_at IS NOT NULL);
END $$;

-- The cluster `label` is `identity` from here on. Its entries stay, and every position is forgotten.
CREATE FUNCTION accept_cluster(transport text, label text, identity text, why text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    c cluster;
    sources integer[];
BEGIN
    PERFORM require_role('admin');
    PERFORM require_text('why', why);
    SELECT * INTO c FROM cluster x WHERE (x.transport, x.name) = ($1, cluster_called($1, $2))
    FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        PERFORM refuse(format('there is no cluster %s', label), 'see: ward cluster list', 'P0002');
    ELSIF identity <> ALL (c.strangers) IS NOT FALSE THEN
        PERFORM refuse(format('no worker has met the id %s in place of cluster %s', identity, c.name),
            'start a worker on the new brokers, and see: ward cluster list');
    ELSIF EXISTS (SELECT FROM cluster x WHERE (x.transport, x.identity) = ($1, $3)) THEN
        PERFORM refuse(format('the id %s is already a cluster of this hospital', identity),
            'see: ward cluster list');
    ELSIF c.seen_at > clock() - interval '6 seconds' THEN
        PERFORM refuse(format('a worker still reads cluster %s where it was', c.name),
            'stop it, or give it the new brokers, and try again in a few seconds');
    END IF;

    sources := ARRAY(SELECT s.id FROM source s WHERE (s.transport, s.cluster) = (c.transport, c.name));
    DELETE FROM source_cursor WHERE source_id = ANY (sources);
    UPDATE source SET problem = 'it has not been found since its cluster moved' WHERE id = ANY (sources);
    INSERT INTO source_notice (source_id, at, kind, detail)
    SELECT unnest(sources), clock(), 'moved',
           format('cluster %s moved to id %s, where it is read as a new source', c.name, identity);
    PERFORM stop_batches_to(c, format('cluster %s moved to id %s', c.name, identity));
    PERFORM forget_sends(c);
    UPDATE cluster x
    SET identity = $3, moved_at = clock(), seen_at = NULL, strangers = '{}', stranger_at = NULL
    WHERE (x.transport, x.name) = (c.transport, c.name);
    PERFORM write_audit('cluster-accept', why,
        jsonb_build_object('cluster', c.name, 'was', c.identity, 'id', identity));
END $$;

-- Nothing waits for the cluster `label` from here on. Its entries and cursors stay.
CREATE FUNCTION retire_cluster(transport text, label text, why text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    c cluster;
BEGIN
    PERFORM require_role('admin');
    PERFORM require_text('why', why);
    PERFORM FROM incarnation FOR UPDATE;
    SELECT * INTO c FROM cluster x WHERE (x.transport, x.name) = ($1, cluster_called($1, $2))
    FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        PERFORM refuse(format('there is no cluster %s', label), 'see: ward cluster list', 'P0002');
    ELSIF is_retired(c) THEN
        PERFORM refuse(format('cluster %s is already retired', c.name));
    ELSIF c.seen_at > clock() - interval '6 seconds' THEN
        PERFORM refuse(format('a worker still reads cluster %s', c.name),
            'take it out of that worker''s config, and try again in a few seconds');
    END IF;
    PERFORM stop_batches_to(c, format('cluster %s is retired', c.name));
    UPDATE cluster x SET retired_at = clock() WHERE (x.transport, x.name) = (c.transport, c.name);
    PERFORM write_audit('cluster-retire', why, jsonb_build_object('cluster', c.name, 'id', c.identity));
END $$;

-- What a survey found of one source. One that is left out gets a row too, so that people see it.
CREATE FUNCTION review_source(transport text, cluster text, name text, warning text, left_out boolean)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    s source;
BEGIN
    PERFORM require_role('worker');
    IF warning IS NOT NULL THEN
        PERFORM add_source(transport, cluster, name);
    END IF;
    SELECT * INTO s FROM source x WHERE (x.transport, x.cluster, x.name) = ($1, $2, $3)
      AND (x.warning, x.left_out) IS DISTINCT FROM ($4, $5) FOR NO KEY UPDATE;
    UPDATE source x SET warning = $4, left_out = $5 WHERE x.id = s.id;
    IF left_out AND NOT s.left_out THEN
        INSERT INTO source_notice (source_id, at, kind, detail) VALUES (s.id, clock(), 'left-out', warning);
    END IF;
END $$;
