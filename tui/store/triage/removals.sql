-- Work that is retried in place stays on its broker. The rule remove_discarded has it removed there,
-- some time after its entry was discarded.

CREATE FUNCTION plan_removals() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM route WHERE settings ->> 'remove_discarded' IS NOT NULL) THEN
        INSERT INTO removal
        SELECT e.id, clock() + seconds(r.settings -> 'remove_discarded')
        FROM entry e JOIN cause c ON c.id = e.cause_id JOIN route r ON r.id = c.route_id
        WHERE e.id = ANY (NEW.ids) AND r.settings ->> 'remove_discarded' IS NOT NULL
          AND has_trait(r.transport, 'in-place')
        ON CONFLICT (entry_id) DO UPDATE SET due_at = excluded.due_at;
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER plan_removals AFTER INSERT ON audit_entry
    FOR EACH ROW WHEN (NEW.became = 'discarded') EXECUTE FUNCTION plan_removals();

-- Each is offered again after a minute, unless end_removals() comes first. It is forgotten if its
-- entry has left that state or failed again since, or if the rule is gone.
CREATE FUNCTION next_removals()
RETURNS TABLE (entry bigint, transport text, cluster text, target text, reference text)
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('worker');
    WITH due AS (
        SELECT entry_id FROM removal WHERE due_at <= (SELECT clock())
        ORDER BY due_at LIMIT 1000 FOR UPDATE SKIP LOCKED
    ), wanted AS (
        SELECT e.id, r.transport, r.cluster, r.topic, f.reference
        FROM due CROSS JOIN LATERAL (SELECT * FROM entry WHERE id = due.entry_id LIMIT 1) e -- see entries_in()
        JOIN cause c ON c.id = e.cause_id
        JOIN route r ON r.id = c.route_id JOIN failure f ON (f.entry_id, f.n) = (e.id, e.failures)
        WHERE e.state = 'discarded' AND f.admitted_at <= e.changed_at AND f.reference IS NOT NULL
          AND r.topic IS NOT NULL AND r.settings ->> 'remove_discarded' IS NOT NULL
    ), forgotten AS (
        DELETE FROM removal WHERE entry_id IN (SELECT entry_id FROM due EXCEPT SELECT id FROM wanted)
    ), put_off AS (
        UPDATE removal SET due_at = clock() + interval '1 minute' WHERE entry_id IN (SELECT id FROM wanted)
    )
    SELECT * FROM wanted ORDER BY 2, 3, 4;
$$;

-- The arrays are parallel. A reason says why that work was left where it is; '' that it is gone.
CREATE FUNCTION end_removals(ids bigint[], reasons text[]) RETURNS void
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('worker');
    SELECT FROM entry WHERE id = ANY (ids) ORDER BY id FOR NO KEY UPDATE;
    DELETE FROM removal WHERE entry_id = ANY (ids);
    SELECT mention(array_agg(id), CASE reason WHEN '' THEN 'remove' ELSE 'leave' END,
                   nullif(reason, ''), automatic => true, remark => true)
    FROM unnest(ids, reasons) u (id, reason) GROUP BY reason;
$$;
