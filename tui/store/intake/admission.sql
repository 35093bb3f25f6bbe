-- Turning staged letters into entries and failures. least(failed_at, moment) is the failure time:
-- the letter's own, or its admission when it has none.

CREATE FUNCTION add_failures(
    entry_ids bigint[], ns integer[], attempt_ns integer[], route_ids integer[], cause_ids integer[],
    fingerprints bigint[], frame_hashes bytea, is_new boolean
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    moment timestamptz := clock();
BEGIN
    INSERT INTO failure (
        entry_id, n, cause_id, failed_at, admitted_at, made_at, work, position, origin_position,
        source_id, lane, origin_lane, framework_attempts, attempt_n, dialect, key, message,
        correlation_id, trace_id, reference, context, dropped_at, value_hash, key_bytes, value,
        frames, headers, effect_unknown, fingerprint, new_work)
    SELECT entry_ids[l.i], ns[l.i], cause_ids[l.cause], least(l.failed_at, moment), moment, l.made_at,
           l.work # route_ids[l.cause], l.position, l.origin_position, l.source_id, l.lane,
           l.origin_lane, l.framework_attempts, nullif(attempt_ns[l.i], 0), l.dialect, l.key,
           l.message, l.correlation_id, l.trace_id, l.reference, l.context::jsonb,
           CASE WHEN l.frames IS NULL THEN moment END, l.value_hash, l.key_bytes, l.value,
           substr(frame_hashes, l.frames::integer * 16 - 15, 16), l.headers, l.effect_unknown,
           fingerprints[l.cause], nullif(is_new, false)
    FROM pg_temp.letter l WHERE ns[l.i] > 0;

    -- A broker that was told to delete a letter offers it again soon, or never.
    INSERT INTO receipt
    SELECT l.source_id, l.receipt, entry_ids[l.i],
           CASE WHEN l.source_id IN (SELECT s.id FROM source s WHERE has_trait(s.transport, 'only-copy'))
                THEN moment + interval '30 days' END
    FROM pg_temp.letter l
    WHERE l.receipt IS NOT NULL AND ns[l.i] > 0;
END $$;

-- Every admission ends on the same causes and counts, so they are locked only once all else is written.
CREATE FUNCTION add_entries(entry_ids bigint[], ns integer[], links bigint[], cause_ids integer[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    moment timestamptz := clock();
    owners jsonb := cause_owners(cause_ids);
    latest_owners jsonb;
    seen_ids integer[];
    firsts timestamptz[];
    lasts timestamptz[];
    nothing record;
    arrivals flow[];
    readings integer[];
    in_force integer;
BEGIN
    -- In one statement, so that both are of the same rules.
    SELECT ARRAY(SELECT coalesce((SELECT (r.settings ->> 'reading')::integer
                                  FROM cause c JOIN route r ON r.id = c.route_id WHERE c.id = u.id), 0)
                 FROM unnest(cause_ids) WITH ORDINALITY u (id, i) ORDER BY u.i),
           (SELECT max(version) FROM rule_set) INTO readings, in_force;
    WITH minutes AS (
        SELECT cause_ids[cause] AS id, min(at) AS first, max(at) AS last, count(*) FILTER (WHERE n = 1) AS entries
        FROM (SELECT l.cause, least(l.failed_at, moment) AS at, ns[l.i] AS n FROM pg_temp.letter l) letters
        GROUP BY cause, minute_of(at)
    )
    SELECT array_agg(id), array_agg(first), array_agg(last),
           flows_of(ARRAY(SELECT (id, first, 'arrived', entries, 0)::flow_step FROM minutes WHERE entries > 0))
    INTO seen_ids, firsts, lasts, arrivals
    FROM (SELECT id, min(first) AS first, max(last) AS last FROM minutes GROUP BY 1) of_cause;

    -- The triggers that lock the counts run after the whole statement, and so after see_causes().
    WITH added AS (
        INSERT INTO entry (id, failed_at, last_failed_at, changed_at, origin_position, origin_lane,
                           cause_id, source_id, size, null_value, historic, linked_to, effect_unknown,
                           owner, reading, fields, amount, amount_per)
        SELECT entry_ids[l.i], least(l.failed_at, moment), least(l.failed_at, moment), moment,
               l.origin_position, l.origin_lane, cause_ids[l.cause], l.source_id, l.size,
               l.null_value, l.historic, nullif(links[l.i], 0), l.effect_unknown,
               owners ->> l.cause::integer - 1,
               CASE WHEN readings[l.cause] = 0 THEN NULL
                    WHEN l.rules_version = in_force OR l.size IS NULL THEN readings[l.cause] ELSE 0 END,
               CASE WHEN l.rules_version = in_force THEN l.fields::jsonb END,
               CASE WHEN l.rules_version = in_force THEN l.amount::numeric END,
               CASE WHEN l.rules_version = in_force THEN l.amount_per END
        FROM pg_temp.letter l WHERE ns[l.i] = 1
        RETURNING 1
    )
    SELECT see_causes(seen_ids, firsts, lasts) INTO nothing FROM (SELECT count(*) FROM added) whole;
    PERFORM keep_flows(arrivals);

    -- An owner given to a cause meanwhile also gets these entries.
    latest_owners := cause_owners(cause_ids);
    IF latest_owners <> owners THEN
        UPDATE entry e SET owner = latest_owners ->> l.cause::integer - 1 FROM pg_temp.letter l
        WHERE e.id = entry_ids[l.i] AND e.id = ANY (entry_ids) AND ns[l.i] = 1
          AND e.owner IS DISTINCT FROM latest_owners ->> l.cause::integer - 1;
    END IF;
END $$;

-- A further failure moves its entry to its cause. Unless a replay is under way, its payload becomes
-- the one to replay if the entry has none, or if the work failed by itself and was not edited.
-- record_returns() has already audited and moved the returns.
CREATE FUNCTION join_entries(
    entry_ids bigint[], ns integer[], attempt_ns integer[], cause_ids integer[]
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    moment timestamptz := clock();
    failed_again bigint[];
    reopened bigint[];
BEGIN
    WITH further AS (
        SELECT DISTINCT ON (1) entry_ids[l.i] AS id, ns[l.i] AS n, cause_ids[l.cause] AS cause_id,
               l.size, l.null_value, attempt_ns[l.i] > 0 AS returned,
               bool_or(l.effect_unknown) OVER of_entry AS effect_unknown,
               max(least(l.failed_at, moment)) OVER of_entry AS failed_at,
               max(least(l.failed_at, moment)) FILTER (WHERE attempt_ns[l.i] = 0) OVER of_entry
                   AS failed_alone_at
        FROM pg_temp.letter l WHERE ns[l.i] > 1
        WINDOW of_entry AS (PARTITION BY entry_ids[l.i]) ORDER BY 1, 2 DESC
    ), joined AS (
        UPDATE entry e
        SET failures = f.n,
            effect_unknown = e.effect_unknown OR f.effect_unknown,
            cause_id = CASE WHEN f.returned AND e.cause_id <> f.cause_id
                            THEN cause_after_return(e.cause_id, f.cause_id) ELSE f.cause_id END,
            last_failed_at = greatest(e.last_failed_at, f.failed_at),
            owner = CASE WHEN e.cause_id = f.cause_id THEN e.owner
                         ELSE coalesce(e.owner, (SELECT c.owner FROM cause c WHERE c.id = f.cause_id)) END,
            (payload_n, edits, size, null_value) = (
                SELECT f.n, 0, f.size, f.null_value
                WHERE f.size IS NOT NULL AND e.state NOT IN ('queued', 'sent')
                  AND (e.size IS NULL OR NOT f.returned AND e.edits = 0)
                UNION ALL SELECT e.payload_n, e.edits, e.size, e.null_value
                ORDER BY 1 DESC LIMIT 1)
        FROM further f WHERE e.id = f.id AND e.id = ANY (ARRAY(SELECT id FROM further))
        RETURNING e.id, f.failed_alone_at,
                  e.state >= 'resolved' AND f.failed_alone_at > e.changed_at AS reopens
    )
    SELECT array_agg(id) FILTER (WHERE failed_alone_at IS NOT NULL),
           array_agg(id) FILTER (WHERE reopens)
    INTO failed_again, reopened FROM joined;

    IF failed_again IS NOT NULL THEN
        PERFORM mention(failed_again, 'fail-again', automatic => true);
        PERFORM move(reopened, 'open', 'reopen', 'the same work failed again', automatic => true);
    END IF;
END $$;

CREATE FUNCTION shares_of_sources(ns integer[]) RETURNS source_share[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(SELECT (l.source_id, l.dialect, l.foreign_hospital, count(*), max(l.i))::source_share
                 FROM pg_temp.letter l WHERE ns[l.i] > 0 GROUP BY l.source_id, l.dialect, l.foreign_hospital);
END $$;

CREATE FUNCTION count_sources(shares source_share[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    moment timestamptz := date_trunc('second', clock());
BEGIN
    WITH counted AS (
        SELECT source_id, sum(letters) AS letters, (array_agg(dialect ORDER BY latest DESC))[1] AS dialect
        FROM unnest(shares) GROUP BY 1
    ), flowed AS (
        INSERT INTO source_flow AS f SELECT source_id, moment, letters FROM counted
        ON CONFLICT (source_id, at) DO UPDATE SET letters = f.letters + excluded.letters
    )
    UPDATE source s SET admitted = s.admitted + c.letters, dialect = c.dialect FROM counted c WHERE s.id = c.source_id;
    DELETE FROM source_flow WHERE at < moment - interval '1 minute';

    -- One notice an hour for each hospital whose replays fail here.
    WITH seen AS (
        SELECT source_id, sum(letters) AS records,
               format('hospital %s replayed these, so two hospitals may be handling this source',
                      foreign_hospital) AS detail
        FROM unnest(shares) WHERE foreign_hospital IS NOT NULL GROUP BY source_id, foreign_hospital
    ), grown AS (
        UPDATE source_notice n SET records = n.records + seen.records FROM seen
        WHERE (n.source_id, n.detail) = (seen.source_id, seen.detail)
          AND n.at > moment - interval '1 hour'
        RETURNING n.source_id, n.detail
    )
    INSERT INTO source_notice (source_id, at, kind, records, detail)
    SELECT source_id, clock(), 'foreign-marker', records, detail FROM seen
    WHERE (source_id, detail) NOT IN (SELECT * FROM grown);
END $$;

CREATE FUNCTION add_letters(
    placed placement, causes chunk_cause[], route_ids integer[], cause_ids integer[], frame_hashes bytea,
    is_new boolean
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    shares source_share[] := shares_of_sources(placed.ns);
BEGIN
    PERFORM add_failures(placed.entry_ids, placed.ns, placed.attempt_ns, route_ids, cause_ids,
                         ARRAY(SELECT fine FROM unnest(causes)), frame_hashes, is_new);
    PERFORM add_entries(placed.entry_ids, placed.ns, placed.linked_to, cause_ids);
    IF 1 < ANY (placed.ns) THEN
        PERFORM join_entries(placed.entry_ids, placed.ns, placed.attempt_ns, cause_ids);
    END IF;
    PERFORM count_sources(shares);
    PERFORM note_loops(placed.entry_ids, placed.ns) WHERE 1 < ANY (placed.ns);
END $$;

-- The usual chunk has only new work of known causes, and goes in beside others of its kind. Any other
-- has its routes to itself, as does one that meets the same work or receipt in a chunk beside it.
CREATE FUNCTION admit_staged(causes chunk_cause[], frames bytea[], letters integer) RETURNS placement
LANGUAGE plpgsql AS $$
DECLARE
    route_ids integer[] := admit_routes(causes);
    frame_hashes bytea := admit_frames(frames);
    cause_ids integer[];
    first_new bigint;
    placed placement;
BEGIN
    BEGIN
        PERFORM lock_routes(route_ids, shared => true);
        PERFORM follow_send_receipts(route_ids);
        cause_ids := known_causes(causes, route_ids);
        IF 0 = ANY (cause_ids) OR NOT is_all_new_work(route_ids) THEN
            RAISE unique_violation; -- only a rollback gives the shared locks back
        END IF;
        placed := place_new_work(letters);
        PERFORM add_letters(placed, causes, route_ids, cause_ids, frame_hashes, is_new => true);
        RETURN placed;
    EXCEPTION WHEN unique_violation OR deadlock_detected THEN
    END;

    PERFORM lock_routes(route_ids);
    -- Every entry that these letters can join is now older than this.
    first_new := coalesce(pg_sequence_last_value('entry_ids'), 0) + 1;
    PERFORM follow_send_receipts(route_ids);
    IF 0 = ANY (cause_ids) AND is_all_new_work(route_ids) THEN
        placed := place_new_work(letters);
    ELSE
        placed := place_letters(route_ids);
        placed.ns := number_failures(placed, first_new);
    END IF;
    -- A join locks entries, causes and counts, which come after a return's batch.
    cause_ids := admit_causes(causes, route_ids);
    PERFORM add_letters(placed, causes, route_ids, cause_ids, frame_hashes, is_new => false);
    RETURN placed;
END $$;

-- Admits the staged letters and moves the cursors, or, when a cursor is not where `steps` expects
-- it, does neither and says `stale`. steps and causes are arrays of cursor_step and chunk_cause.
CREATE FUNCTION admit_chunk(
    steps jsonb, causes jsonb, frames bytea[], letters bigint,
    OUT stale boolean, OUT created bigint, OUT joined bigint, OUT repeated bigint
) LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    placed placement;
BEGIN
    PERFORM require_role('worker');
    stale := NOT advance_cursors(
        ARRAY(SELECT s FROM jsonb_populate_recordset(NULL::cursor_step, steps) s));
    IF NOT stale AND letters > 0 THEN
        PERFORM require_own_staging();
        IF letters <> (SELECT count(*) FROM pg_temp.letter) THEN
            PERFORM refuse('the staged letters are not those of this chunk',
                'stage and admit them in one transaction');
        END IF;
        placed := admit_staged(
            ARRAY(SELECT c FROM jsonb_populate_recordset(NULL::chunk_cause, causes) c), frames, letters::integer);
    END IF;
    SELECT count(*) FILTER (WHERE n = 1), count(*) FILTER (WHERE n > 1), count(*) FILTER (WHERE n = 0)
    INTO created, joined, repeated FROM unnest(placed.ns) n;
END $$;
