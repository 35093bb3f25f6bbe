-- A handoff's audit record, which says whose routes its giver could read.

SET LOCAL search_path = ward, pg_temp;

ALTER TABLE handoff ADD audit_id bigint;
UPDATE handoff h SET audit_id = a.id FROM audit a
WHERE a.action = 'handoff-give' AND NOT a.automatic AND (a.detail ->> 'handoff')::bigint = h.id;
