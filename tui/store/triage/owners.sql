-- Owners, notes and reasons, which are independent of state. `scope` is the filter in words.

-- Gives locked entries, and causes, to `owner` (NULL: to no one). `owners` says whose each entry was.
-- Returns the audit record.
CREATE FUNCTION set_owner(
    ids bigint[], owners text[], causes integer[], owner text, action text, why text, detail jsonb DEFAULT '{}'
) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    record_id bigint;
    earlier jsonb;
BEGIN
    IF coalesce(cardinality(ids), 0) + coalesce(cardinality(causes), 0) = 0 THEN
        RETURN NULL;
    END IF;
    -- '' for no one, because the audit drops nulls.
    SELECT jsonb_object_agg(c.id, coalesce(c.owner, '')) INTO earlier
    FROM (SELECT * FROM cause WHERE id = ANY (causes) ORDER BY id FOR NO KEY UPDATE) c;
    record_id := write_audit(action, why,
        detail || jsonb_build_object('owner', owner, 'causes', nullif(causes, '{}'), 'cause_owners', earlier),
        coalesce(cardinality(ids), 0));

    UPDATE cause c SET owner = set_owner.owner, story = c.story || record_id WHERE c.id = ANY (causes);
    INSERT INTO audit_entry (audit_id, ids, owners) VALUES (record_id, coalesce(ids, '{}'), nullif(owners, '{}'));
    -- The audit's triggers have just traced the entries and the causes to their teams.
    PERFORM require_teammate(owner, audit_teams(record_id, NULL)) WHERE has_teams();
    UPDATE entry e SET owner = set_owner.owner, version = record_id, story = e.story || record_id
    WHERE e.id = ANY (ids);
    RETURN record_id;
END $$;

-- Another person's entries and causes change hands only with `take`, audited as a takeover.
CREATE FUNCTION assign(
    ids bigint[], versions bigint[], owner text, causes integer[] DEFAULT NULL,
    take boolean DEFAULT false, why text DEFAULT NULL, scope text DEFAULT NULL
) RETURNS change LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    chosen record;
    result change;
    free bigint[];
    owners text[];
    arrived bigint[];
    others text[];
    held cause;
BEGIN
    PERFORM require_role('operator');
    IF why IS NOT NULL THEN
        PERFORM require_text('why', why);
    END IF;
    PERFORM require_operator(owner);

    SELECT * INTO chosen FROM lock_entries(ids, versions, '{open,held,parked,queued,sent}');
    result := chosen.result;
    SELECT array_agg(e.id) FILTER (WHERE take OR NOT theirs), array_agg(e.owner) FILTER (WHERE take OR NOT theirs),
           count(*) FILTER (WHERE theirs AND NOT take), array_agg(DISTINCT e.owner) FILTER (WHERE theirs AND take)
    INTO free, owners, result.owned, others
    FROM (SELECT unnest(chosen.locked), unnest(chosen.owners)) e (id, owner),
         LATERAL (SELECT coalesce(e.owner <> session_user::text, false)) t (theirs)
    WHERE e.owner IS DISTINCT FROM assign.owner;

    -- A cause's owner gets its future entries, and so those that came since the preview.
    IF owner IS NOT NULL AND cardinality(causes) > 0 THEN
        arrived := ARRAY(
            SELECT e.id FROM entry e
            WHERE e.cause_id = ANY (causes) AND e.state < 'resolved' AND e.owner IS NULL AND e.version = 0
              AND e.id > coalesce((SELECT max(i) FROM unnest(ids) i), 0)
            ORDER BY e.id FOR NO KEY UPDATE);
        free := free || arrived;
        owners := owners || array_fill(NULL::text, ARRAY[cardinality(arrived)]);
    END IF;
    FOR held IN SELECT * FROM cause WHERE id = ANY (causes) ORDER BY id FOR NO KEY UPDATE LOOP
        IF held.owner IS NOT DISTINCT FROM owner THEN
            causes := array_remove(causes, held.id);
        ELSIF held.owner <> session_user::text AND NOT take THEN
            PERFORM refuse(format('cause %s belongs to %s', held.id, held.owner),
                'add --take to take it over; the audit will say so');
        ELSIF held.owner <> session_user::text THEN
            others := array_remove(others, held.owner) || held.owner;
        END IF;
    END LOOP;

    result.changed := coalesce(cardinality(free), 0);
    result.audit := set_owner(free, owners, causes, owner, CASE WHEN others IS NULL THEN 'assign' ELSE 'take' END,
        why, jsonb_build_object('scope', scope, 'from', others));
    RETURN result;
END $$;

-- A note on a cause shows on all its entries, present and future.
CREATE FUNCTION note(ids bigint[], text text, causes integer[] DEFAULT NULL, scope text DEFAULT NULL)
RETURNS change LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    chosen record;
    result change;
BEGIN
    PERFORM require_role('operator');
    PERFORM require_text('note', text);
    SELECT * INTO chosen FROM lock_entries(ids, NULL, enum_range(NULL::state));
    result := chosen.result;
    causes := ARRAY(SELECT id FROM cause WHERE id = ANY (causes_now(causes)) ORDER BY id FOR NO KEY UPDATE);
    IF result.changed + cardinality(causes) > 0 THEN
        result.audit := mention(chosen.locked, 'note', text,
            jsonb_build_object('scope', scope, 'causes', nullif(causes, '{}')), remark => true);
        UPDATE cause SET note_id = result.audit, story = story || result.audit WHERE id = ANY (causes);
    END IF;
    RETURN result;
END $$;

-- Corrects a cause's reason. The rules leave it alone from then on.
CREATE FUNCTION classify(cause integer, reason reason, why text DEFAULT NULL) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    earlier reason;
    given bigint[];
    record_id bigint;
BEGIN
    PERFORM require_role('operator');
    IF why IS NOT NULL THEN
        PERFORM require_text('why', why);
    END IF;
    PERFORM take_turn();
    cause := cause_now(cause);
    -- Held and parked entries too, so that one reopened meanwhile is counted here or there.
    PERFORM FROM entry e WHERE has_policies() AND e.cause_id = classify.cause AND e.state < 'resolved'
    ORDER BY e.id FOR NO KEY UPDATE;
    SELECT c.reason INTO earlier FROM cause c WHERE c.id = classify.cause FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        PERFORM refuse(format('cause %s does not exist', cause), 'see: ward causes', 'P0002');
    END IF;
    given := retriable_as(cause, reason);
    record_id := write_audit('classify', why,
        jsonb_build_object('causes', ARRAY[cause], 'reason', reason, 'from', earlier));
    UPDATE cause c SET reason = classify.reason, corrected = true, story = c.story || record_id
    WHERE c.id = classify.cause;
    PERFORM ask_retry(given, session_user, format('cause %s is %s, not %s', cause, reason, earlier), why);
    RETURN record_id;
END $$;
