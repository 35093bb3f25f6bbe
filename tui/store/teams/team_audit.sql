-- Which routes an audit record is about. Every change writes a record, so this is also where one by
-- an outsider is refused, whichever function made it.

-- What a person does to a batch goes by that batch. What a worker does has no words to hide, unless
-- it gives a why, which may quote an entry.
CREATE FUNCTION needs_routes(a audit) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN a.automatic THEN a.why IS NOT NULL ELSE a.batch_id IS NULL END
$$;

-- These name no entry, and may quote anything that their writer could read.
CREATE FUNCTION is_free_text(action text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT action IN ('export', 'handoff-give', 'silence')
$$;

CREATE FUNCTION trace_causes(a audit) RETURNS void LANGUAGE sql AS $$
    INSERT INTO audit_route
    SELECT DISTINCT a.id, c.route_id, 0 FROM jsonb_array_elements_text(a.detail -> 'causes') named (id)
    JOIN cause c ON c.id = named.id::bigint
    WHERE jsonb_typeof(a.detail -> 'causes') = 'array' ON CONFLICT DO NOTHING
$$;

CREATE FUNCTION trace_entries(touched audit_entry) RETURNS void LANGUAGE sql AS $$
    INSERT INTO audit_route
    SELECT touched.audit_id, c.route_id, sum(e.entries)
    FROM (SELECT cause_id, count(*) AS entries FROM entry WHERE id = ANY (touched.ids) GROUP BY 1) e
    JOIN cause c ON c.id = e.cause_id GROUP BY 2
    ON CONFLICT (audit_id, route_id) DO UPDATE SET entries = excluded.entries
$$;

-- When the rules get their first team. What cannot be traced any more may be about any route.
CREATE FUNCTION trace_past_records() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    a audit;
BEGIN
    FOR a IN SELECT * FROM audit x
             WHERE needs_routes(x) AND NOT EXISTS (SELECT FROM audit_route WHERE audit_id = x.id)
    LOOP
        PERFORM trace_causes(a);
        PERFORM trace_entries(touched) FROM audit_entry touched WHERE audit_id = a.id;
        INSERT INTO audit_route SELECT a.id, id, 0 FROM route
        WHERE (is_free_text(a.action) OR a.entries > 0 AND NOT a.automatic)
          AND NOT EXISTS (SELECT FROM audit_route WHERE audit_id = a.id);
    END LOOP;
END $$;

CREATE FUNCTION audit_teams(record_id bigint, batch bigint) RETURNS text[]
LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
BEGIN
    RETURN CASE WHEN batch IS NOT NULL AND NOT EXISTS (SELECT FROM audit_route WHERE audit_id = record_id)
                THEN batch_teams(batch) WHEN may('viewer') THEN ARRAY(
        SELECT DISTINCT r.team FROM audit_route t JOIN route r ON r.id = t.route_id
        WHERE t.audit_id = record_id AND r.team IS NOT NULL ORDER BY 1) END;
END $$;

-- Any of a batch's teams may steer it.
CREATE FUNCTION guard_record() RETURNS trigger LANGUAGE plpgsql SET search_path = ward, pg_temp AS $$
BEGIN
    IF NEW.batch_id IS NOT NULL THEN
        PERFORM require_teams(teams, 'batch ' || NEW.batch_id) FROM batch_teams(NEW.batch_id) teams
        WHERE NOT concerns(teams, open_teams());
    ELSIF is_free_text(NEW.action) THEN
        INSERT INTO audit_route SELECT NEW.id, id, 0 FROM routes WHERE shown;
    ELSIF NEW.detail ? 'causes' THEN
        PERFORM trace_causes(NEW);
        PERFORM require_teams(audit_teams(NEW.id, NULL), 'this cause') WHERE NOT NEW.automatic;
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER guard_record AFTER INSERT ON audit FOR EACH ROW
    WHEN (has_teams() AND (NOT NEW.automatic OR NEW.batch_id IS NULL AND NEW.why IS NOT NULL))
    EXECUTE FUNCTION guard_record();

CREATE FUNCTION guard_entries() RETURNS trigger LANGUAGE plpgsql SET search_path = ward, pg_temp AS $$
DECLARE
    a audit := (SELECT x FROM audit x WHERE x.id = NEW.audit_id);
BEGIN
    -- Retention has counted its own.
    IF needs_routes(a) AND NOT (a.automatic AND a.action IN ('delete', 'drop-payload')) THEN
        PERFORM trace_entries(NEW);
        PERFORM require_teams(audit_teams(a.id, NULL),
            CASE cardinality(NEW.ids) WHEN 1 THEN 'entry ' || NEW.ids[1] ELSE 'entries of this selection' END)
        WHERE NOT a.automatic;
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER guard_entries AFTER INSERT ON audit_entry FOR EACH ROW WHEN (has_teams())
    EXECUTE FUNCTION guard_entries();
