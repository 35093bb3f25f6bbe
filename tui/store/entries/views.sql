-- What members read. The role test does not depend on the row, so it runs once, before any row is
-- fetched. That makes security_barrier needless, and it would turn a page into a scan.
-- A team's test does depend on the row, and a caller's own condition could run before it. So another
-- team's text is blanked by a CASE in its column, and never only left out by a WHERE.

CREATE VIEW members AS
SELECT login, roles::text[], added_at FROM member WHERE (SELECT may('viewer'));

CREATE VIEW rule_sets AS SELECT * FROM rule_set WHERE (SELECT may('viewer'));

CREATE VIEW workers AS
SELECT *, seen_at > statement_timestamp() - interval '6 seconds' AS alive
FROM worker WHERE (SELECT may('viewer'));

-- A why is for any of the record's teams. A detail may quote each, so it is for one who is in all.
CREATE VIEW audits AS
SELECT id, at, actor, login, action, automatic,
       CASE WHEN whole OR NOT is_free_text(action) AND teams && own THEN why
            WHEN why IS NOT NULL THEN only_for(teams) END AS why,
       entries, batch_id,
       CASE WHEN whole THEN detail ELSE jsonb_strip_nulls(jsonb_build_object(
           'evidence', detail -> 'evidence', 'causes', detail -> 'causes', 'owner', detail -> 'owner',
           'alert', detail -> 'alert', 'until', detail -> 'until',
           'to', CASE action WHEN 'agree' THEN detail -> 'to' END)) END AS detail
FROM audit, LATERAL (SELECT audit_teams(id, batch_id), (SELECT open_teams())) t (teams, own),
     LATERAL (SELECT NOT has_teams() OR teams <@ own) w (whole)
WHERE (SELECT may('viewer'));

CREATE VIEW audit_entries AS SELECT * FROM audit_entry WHERE (SELECT may('viewer'));

CREATE VIEW audit_routes AS SELECT * FROM audit_route WHERE (SELECT may('viewer'));

CREATE VIEW sources AS SELECT * FROM source WHERE (SELECT may('viewer'));
CREATE VIEW source_cursors AS SELECT * FROM source_cursor WHERE (SELECT may('viewer'));
CREATE VIEW source_notices AS SELECT * FROM source_notice WHERE (SELECT may('viewer'));

-- Every column but the declared fields, which fields/field_views.sql guards.
DO $$
BEGIN
    EXECUTE format('CREATE VIEW entries AS SELECT %s FROM entry WHERE (SELECT may(''viewer''))', (
        SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
        WHERE attrelid = 'entry'::regclass AND attnum > 0 AND NOT attisdropped
          AND attname NOT IN ('reading', 'fields', 'amount', 'amount_per')));
END $$;

-- `shown` is false for what is another team's.
CREATE VIEW routes AS
SELECT *, NOT has_teams() OR team IS NULL OR team = ANY ((SELECT open_teams())::text[]) AS shown
FROM route WHERE (SELECT may('viewer'));

CREATE VIEW entry_teams AS
SELECT e.id AS entry_id, r.team, r.shown FROM entry e JOIN cause c ON c.id = e.cause_id JOIN routes r ON r.id = c.route_id;

CREATE VIEW causes AS
SELECT id, route_id, CASE WHEN shown OR fingerprint = '' THEN fingerprint ELSE '-' END AS fingerprint,
       fingerprint_version, CASE WHEN shown THEN exception ELSE '' END AS exception,
       CASE WHEN shown THEN outer_exception END AS outer_exception, CASE WHEN shown THEN frame ELSE '' END AS frame,
       CASE WHEN shown THEN template ELSE '' END AS template,
       CASE WHEN shown THEN title ELSE only_for(ARRAY[team]) END AS title,
       reason, corrected, owner, created_at, first_seen, last_seen, note_id, story, joined_to,
       CASE WHEN shown THEN wording END AS wording, muted_until, fixed_at, regressed_at,
       CASE WHEN shown THEN links ELSE '{}' END AS links, split_from, by_hand, regrouped_to, noticed_at, team, shown
FROM cause c, LATERAL (
    SELECT CASE WHEN has_teams() THEN (SELECT r.team FROM route r WHERE r.id = c.route_id) END,
           NOT has_teams() OR (SELECT r.shown FROM routes r WHERE r.id = c.route_id)) t (team, shown)
WHERE (SELECT may('viewer'));

CREATE VIEW tallies AS SELECT * FROM tally WHERE entries <> 0 AND (SELECT may('viewer'));
CREATE VIEW age_buckets AS SELECT * FROM age_bucket WHERE (SELECT may('viewer'));
CREATE VIEW flows AS SELECT * FROM flow WHERE (SELECT may('viewer'));

-- Route 0 is the whole hospital.
CREATE VIEW route_flows AS
SELECT * FROM (
    SELECT * FROM route_flow
    UNION ALL
    SELECT grain, cause_id, at, arrived, resolved, discarded, reopened, sent, succeeded, returned, resolve_seconds
    FROM flow WHERE cause_id = 0) f
WHERE (SELECT may('viewer'));

CREATE VIEW failures AS
SELECT entry_id, n, cause_id, failed_at, admitted_at, made_at, source_id, lane, position,
       origin_lane, origin_position, framework_attempts, attempt_n, dialect,
       CASE WHEN shown THEN key END AS key, CASE WHEN shown THEN message END AS message,
       CASE WHEN shown THEN correlation_id END AS correlation_id, CASE WHEN shown THEN trace_id END AS trace_id,
       CASE WHEN shown THEN reference END AS reference, CASE WHEN shown THEN context END AS context,
       dropped_at, CASE WHEN shown THEN value_hash END AS value_hash, effect_unknown
FROM failure f, LATERAL (SELECT NOT has_teams() OR (SELECT shown FROM entry_teams WHERE entry_id = f.entry_id)) t (shown)
WHERE (SELECT may('viewer'));

CREATE VIEW edits AS
SELECT entry_id, n, audit_id, editor, dropped_at,
       CASE WHEN NOT has_teams() OR (SELECT shown FROM entry_teams WHERE entry_id = d.entry_id) THEN value_hash END
           AS value_hash
FROM edit d WHERE (SELECT may('viewer'));

-- The two views that hold payloads. `frames` and `headers` are packed: see core/letter/packing.h.
-- As a function in FROM, `shown` is worked out once for a row; a subquery would be for each column.
CREATE VIEW payloads AS
SELECT f.entry_id, f.n, f.dialect, CASE WHEN shown THEN f.key_bytes END AS key_bytes,
       CASE WHEN shown THEN f.value END AS value, CASE WHEN shown THEN f.headers END AS headers,
       CASE WHEN shown THEN f.frames END AS frames_hash,
       CASE WHEN shown THEN (SELECT s.data FROM frames s WHERE s.hash = f.frames) END AS frames,
       -- How the letter differs from its origin's record. A report's context is its writer's own.
       CASE WHEN f.dialect <> 'ward' AND shown THEN f.context ->> 'dead_letter' END AS flaw
FROM failure f,
     coalesce(NOT has_teams() OR (SELECT may('worker')) OR (SELECT shown FROM entry_teams WHERE entry_id = f.entry_id)) shown
WHERE f.dropped_at IS NULL AND shown AND (SELECT may('operator', 'worker'));

CREATE VIEW edited_payloads AS
SELECT entry_id, n, CASE WHEN shown THEN key_bytes END AS key_bytes, CASE WHEN shown THEN value END AS value,
       CASE WHEN shown THEN headers END AS headers, CASE WHEN shown THEN frames END AS frames
FROM edit d, coalesce(NOT has_teams() OR (SELECT shown FROM entry_teams WHERE entry_id = d.entry_id)) shown
WHERE dropped_at IS NULL AND shown AND (SELECT may('operator', 'worker'));

-- Teams share frames, so these go only to one who knows their hashes, from `payloads`.
CREATE FUNCTION payload_frames(hashes bytea[]) RETURNS TABLE (hash bytea, data bytea)
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT hash, data FROM frames WHERE hash = ANY (hashes) AND (SELECT may('operator', 'worker'))
$$;
