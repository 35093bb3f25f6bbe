-- Recording what people take out of the hospital, and renewing reasons after the rules change.

CREATE FUNCTION reveal(entry bigint, why text) RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM require_role('operator');
    PERFORM require_text('why', why);
    PERFORM FROM entry e WHERE e.id = reveal.entry FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        PERFORM refuse(format('entry %s does not exist', entry), 'see: ward list state:any', 'P0002');
    END IF;
    RETURN mention(ARRAY[entry], 'reveal', why, remark => true);
END $$;

CREATE FUNCTION reveal_entries(ids bigint[], why text) RETURNS bigint LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('operator');
    SELECT require_text('why', why);
    SELECT mention(locked, 'reveal', why, remark => true) FROM lock_entries(ids, NULL, enum_range(NULL::state));
$$;

CREATE FUNCTION record_export(list text, scope text, format text, payloads boolean, entries bigint)
RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM require_role(CASE WHEN payloads THEN 'operator' ELSE 'viewer' END::role);
    RETURN write_audit('export', entries => greatest(entries, 0), detail => jsonb_build_object(
        'list', left(list, 20), 'scope', left(scope, 8192), 'format', left(format, 20), 'payloads', payloads));
END $$;

-- Gives causes the words that they would have had under today's masks, also in past alerts.
CREATE FUNCTION retitle(ids bigint[], templates text[], titles text[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM require_role('admin', 'worker');
    PERFORM FROM cause WHERE id = ANY (ids) ORDER BY id FOR NO KEY UPDATE;
    UPDATE alert a SET message = replace(a.message, c.title, given.title)
    FROM unnest(ids, titles) given (id, title) JOIN cause c ON c.id = given.id
    WHERE a.subject = 'cause:' || c.id;
    UPDATE cause c SET template = given.template, title = given.title,
        wording = CASE WHEN c.wording IS NOT NULL THEN regexp_replace(given.title,
            CASE WHEN c.exception = '' THEN '^' ELSE '^.*?: ' END, '') END
    FROM unnest(ids, templates, titles) given (id, template, title) WHERE c.id = given.id;
    PERFORM write_audit('retitle', detail => jsonb_build_object('causes', ids));
END $$;

-- `reasons` has one for each of `ids`. Returns how many causes changed.
CREATE FUNCTION reclassify(ids bigint[], reasons text[]) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    changed integer[];
BEGIN
    PERFORM require_role('admin', 'worker');
    PERFORM FROM cause WHERE id = ANY (ids) ORDER BY id FOR NO KEY UPDATE;
    WITH updated AS (
        UPDATE cause c SET reason = given.reason::reason FROM unnest(ids, reasons) given (id, reason)
        WHERE c.id = given.id AND NOT c.corrected AND c.reason <> given.reason::reason
        RETURNING c.id
    )
    SELECT array_agg(id ORDER BY id) INTO changed FROM updated;
    IF changed IS NOT NULL THEN
        PERFORM write_audit('reclassify', detail => jsonb_build_object('causes', changed));
    END IF;
    RETURN coalesce(cardinality(changed), 0);
END $$;
