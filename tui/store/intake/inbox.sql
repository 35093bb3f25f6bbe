-- Direct admission, and the receipts by which a table's rows are known.

CREATE FUNCTION require_size(what text, size bigint, most bigint) RETURNS void LANGUAGE sql AS $$
    SELECT refuse(format('the %s has %s bytes; the limit is %s', what, size, most),
                  'keep it elsewhere, and pass a reference', '54000')
    WHERE size > most
$$;

-- No require_role(), which insists on READ COMMITTED: the transaction is the application's. It
-- inserts one row under a new id, so it neither waits for anyone nor makes anyone wait.
-- report_parse() in C makes the same checks.
CREATE FUNCTION admit(
    route text, key text DEFAULT NULL, payload text DEFAULT NULL, reference text DEFAULT NULL,
    exception text DEFAULT NULL, message text DEFAULT NULL, trace text DEFAULT NULL,
    attempts integer DEFAULT NULL, history jsonb DEFAULT NULL, failed_at timestamptz DEFAULT NULL,
    correlation_id text DEFAULT NULL, trace_id text DEFAULT NULL, context jsonb DEFAULT NULL,
    idempotency_key text DEFAULT NULL, work text DEFAULT NULL, marker text DEFAULT NULL,
    payload_bytes bytea DEFAULT NULL
) RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    body bytea := coalesce(payload_bytes, convert_to(payload, 'UTF8'));
    rest bigint := octet_length(concat(route, key, reference, exception, message, trace, history,
        correlation_id, trace_id, context, idempotency_key, work, marker));
BEGIN
    IF NOT may('reporter') THEN
        PERFORM require_role('reporter');
    ELSIF route IS NULL OR route !~ '\S' OR octet_length(route) > 255 THEN
        PERFORM refuse('the route is missing, or longer than 255 bytes',
            'name the integration that failed, such as crm-sync', '22023');
    ELSIF payload IS NOT NULL AND payload_bytes IS NOT NULL THEN
        PERFORM refuse('both payload and payload_bytes are given', 'give one', '22023');
    ELSIF jsonb_typeof(context) NOT IN ('object', 'null') THEN
        PERFORM refuse('the context is not a JSON object', 'for example: {"host": "web-3"}', '22023');
    END IF;
    PERFORM require_reporter(team_of(btrim(route)), 'route ' || route), require_marker(marker) WHERE has_teams();
    PERFORM require_size('payload', octet_length(body), 16 << 20),
            require_size('report, without its payload,', rest, 1000000);
    INSERT INTO inbox VALUES (
        DEFAULT, rest + coalesce(octet_length(body), 0), btrim(route), key, body, reference,
        exception, message, trace, attempts, nullif(history, 'null'), coalesce(failed_at, clock()),
        correlation_id, trace_id, nullif(context, 'null'), nullif(idempotency_key, ''),
        nullif(work, ''), marker, clock());
END $$;

-- The oldest reports, up to about 8 MiB. Workers may read the same ones: receipts make that harmless.
CREATE FUNCTION read_inbox() RETURNS SETOF inbox LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('worker');
    SELECT i.* FROM inbox i JOIN (
        SELECT id, sum(size) OVER (ORDER BY id) - size AS before FROM inbox ORDER BY id LIMIT 5000
    ) oldest USING (id)
    WHERE before < 8 << 20 ORDER BY id;
$$;

-- Takes away reports that were admitted. The inbox is then drained up to the oldest that is left.
CREATE FUNCTION clear_inbox(ids bigint[]) RETURNS void LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('worker');
    DELETE FROM inbox WHERE id IN (SELECT id FROM inbox WHERE id = ANY (ids) FOR UPDATE SKIP LOCKED);
    SELECT report_drained(s.id, least(clock(), (SELECT added_at FROM inbox ORDER BY id LIMIT 1)))
    FROM source s WHERE s.transport = transport_with('inbox');
$$;

CREATE FUNCTION unknown_receipts(source integer, names text[]) RETURNS SETOF text
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('worker');
    SELECT u.name FROM unnest(names) u (name)
    WHERE NOT EXISTS (SELECT FROM receipt r WHERE (r.source_id, r.name) = (source, u.name));
$$;

CREATE FUNCTION unseen_receipts(source integer, starts text[]) RETURNS SETOF text
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('worker');
    SELECT u.start FROM unnest(starts) u (start)
    WHERE (SELECT starts_with(r.name, u.start) FROM receipt r
           WHERE r.source_id = source AND r.name >= u.start ORDER BY r.name LIMIT 1) IS NOT TRUE;
$$;
