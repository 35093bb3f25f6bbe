-- Which cause a failure goes to. An open place of a message holds data once five values have been
-- seen in it among failures that are otherwise alike. More evidence only ever joins, so the causes
-- depend on which failures came, and not on their order. The caller holds the routes' locks.

CREATE FUNCTION covers(general integer[], words integer[]) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT NOT EXISTS (SELECT FROM unnest(general, words) u (wanted, word) WHERE wanted NOT IN (0, word))
$$;

-- 0 where no cause takes it yet. A person's placing comes first, then a cause of fingerprint
-- version 1, which goes on as it began, then the narrowest pattern.
CREATE FUNCTION known_causes(causes chunk_cause[], route_ids integer[]) RETURNS integer[]
LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
BEGIN
    RETURN ARRAY(
        SELECT coalesce(
            CASE WHEN exact.shape IS NULL THEN exact.cause_id END,
            (SELECT coalesce(k.joined_to, k.id) FROM cause k
             WHERE (k.route_id, k.fingerprint) = (r.id, c.first_fingerprint) AND k.fingerprint_version = 1),
            exact.cause_id,
            (SELECT p.cause_id FROM cause_pattern p JOIN cause k ON k.id = p.cause_id
             WHERE (p.route_id, p.shape, p.frame) = (r.id, c.shape, c.frame) AND p.fingerprint IS NULL
               AND (c.cut OR NOT p.cut) AND (k.corrected OR c.reason IN (k.reason, p.reason))
               AND covers(p.words, c.words)
             ORDER BY cardinality(array_positions(p.words, 0)), p.id LIMIT 1),
            0)
        FROM unnest(causes) WITH ORDINALITY c
        CROSS JOIN LATERAL (VALUES (route_ids[c.ordinality])) r (id)
        LEFT JOIN LATERAL (SELECT p.cause_id, p.shape FROM cause_pattern p
                           WHERE (p.route_id, p.fingerprint) = (r.id, c.fine) LIMIT 1) exact ON true
        ORDER BY c.ordinality);
END $$;

-- Divides each part by the places that hold few values, until every place of a part has one value
-- or is data. `general` is then the part's pattern.
CREATE FUNCTION sort_patterns(patterns sorted_pattern[]) RETURNS sorted_pattern[] LANGUAGE plpgsql AS $$
DECLARE
    enough constant integer := 5;
    parts bigint := (SELECT max(part) FROM unnest(patterns));
    earlier bigint;
BEGIN
    LOOP
        earlier := parts;
        WITH masks AS MATERIALIZED (
            SELECT part, array_agg(is_data ORDER BY place) AS is_data
            FROM (SELECT s.part, w.place, min(w.word) = 0 OR count(DISTINCT w.word) >= enough AS is_data
                  FROM unnest(patterns) s, unnest(s.words) WITH ORDINALITY w (word, place) GROUP BY 1, 2) places
            GROUP BY 1
        ), masked AS (
            SELECT s.i, s.pattern_id, s.part, s.words,
                   ARRAY(SELECT CASE WHEN u.is_data THEN 0 ELSE u.word END
                         FROM unnest(s.words, m.is_data) u (word, is_data)) AS general
            FROM unnest(patterns) s LEFT JOIN masks m USING (part)
        )
        SELECT array_agg((i, pattern_id, rank, words, general)::sorted_pattern), max(rank) INTO patterns, parts
        FROM (SELECT *, dense_rank() OVER (ORDER BY part, general) AS rank FROM masked) ranked;
        EXIT WHEN parts = earlier;
    END LOOP;
    RETURN patterns;
END $$;

-- The wording with a placeholder wherever the pattern has data and the failure had a word.
CREATE FUNCTION general_wording(c chunk_cause, general integer[]) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(string_agg(
        CASE WHEN n % 2 = 1 OR general[n / 2] <> 0 OR c.words[n / 2] = 0 THEN piece
             WHEN left(piece, 1) IN ('"', '''') THEN '<str>' ELSE '<word>' END, '' ORDER BY n), '')
    FROM unnest(string_to_array(c.pieces, chr(31))) WITH ORDINALITY u (piece, n)
$$;

CREATE FUNCTION reword_cause(wanted integer, c chunk_cause, general integer[]) RETURNS void LANGUAGE sql AS $$
    UPDATE cause k
    SET wording = w.text, title = CASE WHEN length(t.text) > 160 THEN left(t.text, 159) || '…' ELSE t.text END,
        template = CASE WHEN strpos(w.text, '<word>') > 0 THEN w.text ELSE k.template END
    FROM general_wording(c, general) w (text),
         concat_ws(': ', nullif(regexp_replace(c.exception, '^.*[.]', ''), ''), w.text) t (text)
    WHERE k.id = wanted AND k.fingerprint_version > 1
      AND k.wording IS DISTINCT FROM regexp_replace(w.text, '<word>( <word>)+', '<word>') -- see join_phrases()
$$;

-- see_causes() sets the two times before this transaction ends.
CREATE FUNCTION add_cause(route_id integer, c chunk_cause) RETURNS integer LANGUAGE sql AS $$
    INSERT INTO cause (route_id, fingerprint, fingerprint_version, exception, outer_exception, frame,
                       template, wording, title, reason, created_at, first_seen, last_seen)
    VALUES (route_id, c.fingerprint, c.fingerprint_version, c.exception, c.outer_exception, c.frame,
            c.template, replace(c.pieces, chr(31), ''), c.title, c.reason, clock(), 'infinity', '-infinity')
    RETURNING id
$$;

CREATE FUNCTION overflow_cause(route integer) RETURNS integer LANGUAGE sql AS $$
    INSERT INTO cause (route_id, fingerprint, fingerprint_version, exception, frame, template, title, reason,
                       created_at, first_seen, last_seen)
    SELECT route, '', 0, '', '', '', 'Other failures: this route has too many causes', 'unknown', clock(),
           'infinity', '-infinity'
    WHERE NOT EXISTS (SELECT FROM cause WHERE (route_id, fingerprint) = (route, ''));
    SELECT id FROM cause WHERE (route_id, fingerprint) = (route, '')
$$;

CREATE FUNCTION room_for_causes(route integer) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT (rules() #>> '{causes,per_route}')::bigint - count(*) FROM cause k
    WHERE k.route_id = route AND k.fingerprint <> '' AND k.joined_to IS NULL AND (
        k.first_seen = 'infinity'
        OR EXISTS (SELECT FROM tally t WHERE t.cause_id = k.id AND t.state < 'resolved' AND t.entries > 0))
$$;

-- Joins the causes of one part, and returns the survivor, or NULL if there is none. A person's reason
-- holds for all if that changes no entry's policy; otherwise their cause stays apart.
CREATE FUNCTION join_alike(ids integer[], usual reason) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    chosen cause;
    joining integer[];
BEGIN
    SELECT * INTO chosen FROM cause k
    WHERE k.id = ANY (ids) AND is_same_policy(k.route_id, k.reason, usual)
    ORDER BY k.corrected DESC, (SELECT sum(entries) FROM tally WHERE cause_id = k.id) DESC NULLS LAST, k.id
    LIMIT 1;
    joining := ARRAY(SELECT id FROM cause
                     WHERE id = ANY (ids) AND id <> chosen.id AND (reason = chosen.reason OR NOT corrected));
    IF joining <> '{}' THEN
        PERFORM join_causes(chosen.id, joining, 'their messages differ only in data', true);
    END IF;
    RETURN chosen.id;
END $$;

-- Entries that overflowed while their fingerprints still looked like causes of their own.
CREATE FUNCTION leave_overflow(fingerprints bigint[], target integer) RETURNS void LANGUAGE sql AS $$
    SELECT move_to_cause(ARRAY(
        SELECT e.id FROM cause k JOIN cause o ON (o.route_id, o.fingerprint) = (k.route_id, '')
        JOIN entry e ON e.cause_id = o.id AND e.state < 'resolved'
        JOIN failure f ON (f.entry_id, f.n) = (e.id, e.failures)
        WHERE k.id = target AND is_same_policy(k.route_id, k.reason, o.reason)
          AND e.state IN ('open', 'held', 'parked') AND f.fingerprint = ANY (fingerprints)
        ORDER BY e.id FOR NO KEY UPDATE OF e), target)
$$;

-- A cause that has only cut traces joins the cause of whole ones that they match, if there is just one.
CREATE FUNCTION join_cut_traces(route integer) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    pair record;
BEGIN
    FOR pair IN
        SELECT cut.cause_id AS cut, min(whole.cause_id) AS whole
        FROM cause_pattern cut JOIN cause c ON c.id = cut.cause_id
        JOIN cause_pattern whole ON whole.route_id = route AND NOT whole.cut
        JOIN cause w ON w.id = whole.cause_id
        WHERE cut.route_id = route AND cut.cut
          AND NOT EXISTS (SELECT FROM cause_pattern p WHERE p.cause_id = c.id AND p.cut IS NOT TRUE)
          AND (whole.shape = cut.shape AND covers(whole.words, cut.words)
               OR whole.wrapper = cut.wrapper AND c.exception IN (w.exception, w.outer_exception))
        GROUP BY 1
        HAVING count(DISTINCT w.id) = 1
           AND bool_and(c.reason = w.reason OR NOT c.corrected AND is_same_policy(route, c.reason, w.reason))
    LOOP
        PERFORM join_causes(pair.whole, ARRAY[pair.cut], 'its traces are the same, but cut short', true);
    END LOOP;
END $$;

-- A place between fixed words holds a phrase once it has been data both as one word and as two. Causes
-- that differ only in up to four open words there are then one. A joined cause still counts as evidence.
CREATE FUNCTION join_phrases(route integer) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    phrase record;
    joining integer[];
BEGIN
    FOR phrase IN
        SELECT DISTINCT one.id, one.exception, one.frame, one.reason, ends[1] AS head, ends[2] AS tail
        FROM cause two
        JOIN cause one ON (one.route_id, one.exception, one.frame, one.reason, one.wording) = (
            route, two.exception, two.frame, two.reason, replace(two.wording, '<word> <word>', '<word>')),
        string_to_array(one.wording, '<word>') ends
        WHERE two.route_id = route AND two.wording LIKE '%_ <word> <word> _%' AND cardinality(ends) = 2
          AND one.joined_to IS NULL
    LOOP
        joining := ARRAY(
            SELECT k.id FROM cause k,
                 left(substr(k.wording, length(phrase.head) + 1), -length(phrase.tail)) middle
            WHERE (k.route_id, k.exception, k.frame, k.reason) = (route, phrase.exception, phrase.frame, phrase.reason)
              AND k.id <> phrase.id AND NOT k.corrected AND k.wording = phrase.head || middle || phrase.tail
              AND middle ~ '^[^ :,;]+( [^ :,;]+){1,3}$'
              AND (SELECT min(cardinality(words)) FROM cause_pattern WHERE cause_id = k.id)
                  = (SELECT min(cardinality(words)) FROM cause_pattern WHERE cause_id = phrase.id)
                    + cardinality(string_to_array(middle, ' ')) - 1);
        IF joining <> '{}' THEN
            PERFORM join_causes(phrase.id, joining, 'their messages differ only in a phrase', true);
        END IF;
    END LOOP;
END $$;

-- The chunk's unknown causes, with the stored patterns of their shapes. What differs in reason is
-- never alike, so evidence hands no entry to another policy.
CREATE FUNCTION patterns_to_sort(causes chunk_cause[], route_ids integer[], known integer[])
RETURNS sorted_pattern[] LANGUAGE sql STABLE AS $$
    WITH fresh AS (
        SELECT c.ordinality AS i, route_ids[c.ordinality] AS route_id, c.shape, c.frame, c.reason, c.words
        FROM unnest(causes) WITH ORDINALITY c WHERE known[c.ordinality] = 0
    ), everyone AS (
        SELECT NULL::bigint AS pattern_id, * FROM fresh
        UNION ALL
        SELECT p.id, NULL, p.route_id, p.shape, p.frame,
               coalesce((SELECT k.reason FROM cause k WHERE k.id = p.cause_id AND NOT k.corrected), p.reason),
               p.words
        FROM (SELECT DISTINCT route_id, shape, frame FROM fresh) f
        JOIN cause_pattern p USING (route_id, shape, frame)
    )
    SELECT ARRAY(SELECT (i, pattern_id, dense_rank() OVER (ORDER BY route_id, shape, frame, reason), words,
                         NULL)::sorted_pattern FROM everyone)
$$;

-- Finds or adds the cause of each. Evidence is weighed first, and only then does a route with as many
-- causes with a backlog as the rules allow send new ones to its overflow.
CREATE FUNCTION admit_causes(causes chunk_cause[], route_ids integer[]) RETURNS integer[]
LANGUAGE plpgsql AS $$
DECLARE
    ids integer[] := known_causes(causes, route_ids);
    part record;
    first chunk_cause;
    route integer;
    found_id integer;
    room bigint[] := '{}'; -- by route
    evidence_room bigint[] := '{}';
    i integer;
BEGIN
    IF NOT 0 = ANY (ids) THEN
        RETURN ids;
    END IF;
    FOR part IN
        SELECT s.general, min(s.i) AS first, array_agg(s.i) FILTER (WHERE s.i IS NOT NULL) AS members,
               array_agg(DISTINCT p.cause_id) FILTER (WHERE p.cause_id IS NOT NULL) AS causes,
               array_agg(p.fingerprint) FILTER (WHERE p.id IS NOT NULL AND p.cause_id IS NULL) AS overflowed,
               bool_or(s.words <> s.general) AS varies,
               bool_and(coalesce(p.cut, (causes[s.i]).cut)) AS cut
        FROM unnest(sort_patterns(patterns_to_sort(causes, route_ids, ids))) s
        LEFT JOIN LATERAL (SELECT * FROM cause_pattern WHERE id = s.pattern_id LIMIT 1) p ON true
        GROUP BY s.part, s.general HAVING count(s.i) > 0
        ORDER BY count(p.cause_id) = 0, min(s.i)
    LOOP
        first := causes[part.first];
        route := route_ids[part.first];
        found_id := CASE WHEN part.causes IS NOT NULL THEN join_alike(causes_now(part.causes), first.reason) END;
        IF found_id IS NULL THEN
            room[route] := coalesce(room[route], room_for_causes(route)) - 1;
            found_id := CASE WHEN room[route] >= 0 THEN add_cause(route, first) END;
        END IF;

        IF found_id IS NULL THEN
            evidence_room[route] := coalesce(evidence_room[route], 1000 - (
                SELECT count(*) FROM cause_pattern p WHERE p.route_id = route AND p.cause_id IS NULL)) - 1;
        END IF;
        IF found_id IS NOT NULL OR evidence_room[route] >= 0 AND 0 <> ANY (first.words) THEN
            INSERT INTO cause_pattern (route_id, cause_id, fingerprint, shape, frame, words, reason, wrapper, cut)
            SELECT route, found_id, v.fingerprint, first.shape, first.frame, v.words, first.reason, first.wrapper, v.cut
            FROM (SELECT first.fine, first.words, first.cut
                  UNION ALL
                  SELECT NULL, part.general, part.cut
                  WHERE found_id IS NOT NULL AND (part.varies OR first.cut <> part.cut)) v (fingerprint, words, cut)
            ON CONFLICT (route_id, fingerprint) DO UPDATE SET cause_id = excluded.cause_id;
        END IF;
        IF found_id IS NOT NULL AND part.varies THEN
            PERFORM reword_cause(found_id, first, part.general);
            PERFORM outgrow_fix(found_id) WHERE part.causes IS NOT NULL;
            PERFORM leave_overflow(part.overflowed, found_id) WHERE part.overflowed IS NOT NULL;
        END IF;
        found_id := coalesce(found_id, overflow_cause(route));
        FOREACH i IN ARRAY part.members LOOP
            ids[i] := found_id;
        END LOOP;
    END LOOP;

    PERFORM join_phrases(r.id) FROM (SELECT DISTINCT unnest(route_ids)) r (id);
    PERFORM join_cut_traces(r.id) FROM (SELECT DISTINCT unnest(route_ids)) r (id)
    WHERE EXISTS (SELECT FROM cause_pattern p WHERE p.route_id = r.id AND p.cut);
    RETURN ARRAY(SELECT coalesce(k.joined_to, k.id)
                 FROM unnest(ids) WITH ORDINALITY u (id, n) JOIN cause k USING (id) ORDER BY u.n);
END $$;
