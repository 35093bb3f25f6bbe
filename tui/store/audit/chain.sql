-- The audit's hash chain.

CREATE FUNCTION await_chaining() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO ward.audit_unchained VALUES (NEW.id);
    RETURN NULL;
END $$;

CREATE TRIGGER await_chaining AFTER INSERT ON audit
    FOR EACH ROW EXECUTE FUNCTION await_chaining();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_link
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_rewrite();

-- Part of the stored format: it depends on no session setting, and must never change.
CREATE FUNCTION audit_digest(a audit, touched audit_entry) RETURNS bytea LANGUAGE sql STABLE AS $$
    SELECT sha256(convert_to(jsonb_build_array(
        a.id, (extract(epoch FROM a.at) * 1000000)::bigint, a.actor, a.login, a.action, a.automatic,
        a.why, a.entries, a.batch_id, a.detail,
        touched.ids::text, touched.was::text, touched.became, touched.owners::text)::text, 'UTF8'))
$$;

-- Chains a bounded number of committed records. Returns how many.
CREATE FUNCTION chain_audit() RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    head audit_link;
    waiting record;
    chained bigint := 0;
BEGIN
    PERFORM require_role('worker');
    IF NOT pg_try_advisory_xact_lock('audit_link'::regclass::oid::integer, 0) THEN
        RETURN 0;
    END IF;
    SELECT * INTO head FROM audit_link ORDER BY seq DESC LIMIT 1;
    FOR waiting IN
        SELECT u.audit_id, audit_digest(a, touched) AS digest
        FROM (SELECT audit_id FROM audit_unchained ORDER BY audit_id LIMIT 500) u
        LEFT JOIN audit a ON a.id = u.audit_id LEFT JOIN audit_entry touched USING (audit_id)
        ORDER BY u.audit_id
    LOOP
        INSERT INTO audit_link
        VALUES (coalesce(head.seq, 0) + 1, waiting.audit_id, sha256(coalesce(head.hash, '') || waiting.digest))
        RETURNING * INTO head;
        DELETE FROM audit_unchained WHERE audit_id = waiting.audit_id;
        chained := chained + 1;
    END LOOP;
    RETURN chained;
END $$;

CREATE FUNCTION audit_head() RETURNS TABLE (seq bigint, audit_id bigint, hash text, unchained bigint)
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT coalesce(l.seq, 0), l.audit_id, encode(l.hash, 'hex'), u.unchained
    FROM (SELECT count(*) AS unchained FROM audit_unchained) u
    LEFT JOIN (SELECT * FROM audit_link ORDER BY seq DESC LIMIT 1) l ON true
    WHERE may('viewer')
$$;

-- Names the first record that is not as it was chained. `known_head` is a head, or the start of
-- one, that was noted down earlier: only that can show a chain cut short or made anew.
CREATE FUNCTION verify_audit(known_head text DEFAULT NULL) RETURNS TABLE (
    chained bigint, unchained bigint, head text, record bigint, problem text
) LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
BEGIN
    PERFORM require_role('viewer');
    SELECT h.seq, h.unchained, h.hash INTO chained, unchained, head FROM audit_head() h;

    SELECT faults.id, faults.what INTO record, problem FROM (
        SELECT l.audit_id AS id, l.seq,
               CASE WHEN l.seq <> l.last_seq + 1 THEN 'follows a record that was removed with its link'
                    WHEN a.id IS NULL THEN 'is missing'
                    WHEN l.hash <> sha256(l.last_hash || audit_digest(a, touched)) THEN 'was altered'
               END AS what
        FROM (SELECT k.*, lag(k.seq, 1, 0::bigint) OVER w AS last_seq, lag(k.hash, 1, '') OVER w AS last_hash
              FROM audit_link k WINDOW w AS (ORDER BY k.seq)) l
        LEFT JOIN audit a ON a.id = l.audit_id LEFT JOIN audit_entry touched USING (audit_id)
        UNION ALL
        SELECT a.id, 0, 'is outside the chain' FROM audit a
        WHERE NOT EXISTS (SELECT FROM audit_link l WHERE l.audit_id = a.id)
          AND NOT EXISTS (SELECT FROM audit_unchained u WHERE u.audit_id = a.id)
        UNION ALL
        SELECT u.audit_id, chained + 1, 'is missing' FROM audit_unchained u
        WHERE NOT EXISTS (SELECT FROM audit a WHERE a.id = u.audit_id)
    ) faults WHERE faults.what IS NOT NULL ORDER BY faults.seq, faults.id LIMIT 1;

    IF problem IS NULL AND known_head IS NOT NULL AND NOT EXISTS (
        SELECT FROM audit_link l WHERE starts_with(encode(l.hash, 'hex'), lower(known_head))) THEN
        problem := 'never had that head, so it was cut short or made anew';
    END IF;
    RETURN NEXT;
END $$;
