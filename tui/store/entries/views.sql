-- What members read. The role test does not depend on the row, so it runs once, before any row is
-- fetched. That makes security_barrier needless, and it would turn a page into a scan.

CREATE VIEW members AS
SELECT login, roles::text[], added_at FROM member WHERE (SELECT may('viewer'));

CREATE VIEW rule_sets AS SELECT * FROM rule_set WHERE (SELECT may('viewer'));

CREATE VIEW workers AS
SELECT *, seen_at > statement_timestamp() - interval '6 seconds' AS alive
FROM worker WHERE (SELECT may('viewer'));

CREATE VIEW audits AS SELECT * FROM audit WHERE (SELECT may('viewer'));
CREATE VIEW audit_entries AS SELECT * FROM audit_entry WHERE (SELECT may('viewer'));

CREATE VIEW sources AS SELECT * FROM source WHERE (SELECT may('viewer'));
CREATE VIEW source_cursors AS SELECT * FROM source_cursor WHERE (SELECT may('viewer'));
CREATE VIEW source_notices AS SELECT * FROM source_notice WHERE (SELECT may('viewer'));
CREATE VIEW routes AS SELECT * FROM route WHERE (SELECT may('viewer'));
CREATE VIEW causes AS SELECT * FROM cause WHERE (SELECT may('viewer'));
CREATE VIEW entries AS SELECT * FROM entry WHERE (SELECT may('viewer'));

CREATE VIEW tallies AS SELECT * FROM tally WHERE entries <> 0 AND (SELECT may('viewer'));
CREATE VIEW age_buckets AS SELECT * FROM age_bucket WHERE (SELECT may('viewer'));
CREATE VIEW flows AS SELECT * FROM flow WHERE (SELECT may('viewer'));

CREATE VIEW failures AS
SELECT entry_id, n, cause_id, failed_at, admitted_at, made_at, source_id, lane, position,
       origin_lane, origin_position, framework_attempts, attempt_n, dialect, key, message,
       correlation_id, trace_id, reference, context, dropped_at, value_hash, effect_unknown
FROM failure WHERE (SELECT may('viewer'));

CREATE VIEW edits AS
SELECT entry_id, n, audit_id, editor, dropped_at, value_hash FROM edit WHERE (SELECT may('viewer'));

-- The two views that hold payloads. `frames` and `headers` are packed: see core/letter/packing.h.
CREATE VIEW payloads AS
SELECT f.entry_id, f.n, f.dialect, f.key_bytes, f.value, f.headers, f.frames AS frames_hash,
       (SELECT s.data FROM frames s WHERE s.hash = f.frames) AS frames,
       -- How the letter differs from its origin's record. A report's context is its writer's own.
       CASE WHEN f.dialect <> 'ward' THEN f.context ->> 'dead_letter' END AS flaw
FROM failure f WHERE f.dropped_at IS NULL AND (SELECT may('operator', 'worker'));

CREATE VIEW edited_payloads AS
SELECT entry_id, n, key_bytes, value, headers, frames
FROM edit WHERE dropped_at IS NULL AND (SELECT may('operator', 'worker'));
