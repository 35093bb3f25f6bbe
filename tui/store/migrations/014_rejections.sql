-- What an approver refused, and clusters that nothing waits for.

SET LOCAL search_path = ward, pg_temp;

-- The batch in which an approver last refused to have it sent, or closed. An approval lifts that.
ALTER TABLE entry ADD replay_rejection bigint, ADD closing_rejection bigint;

-- The earlier release's triggers are still there, and neither column concerns them.
ALTER TABLE entry DISABLE TRIGGER USER;
UPDATE entry e SET replay_rejection = j.replay, closing_rejection = j.closing
FROM (SELECT entry_id,
             max(id) FILTER (WHERE NOT closes) AS replay, max(id) FILTER (WHERE closes) AS closing
      FROM (SELECT DISTINCT ON (1, 2) u.entry_id, b.kind IN ('discard', 'resolve') AS closes, b.id, b.state
            FROM batch b JOIN audit_entry a ON a.audit_id = b.request_id, unnest(a.ids) u (entry_id)
            WHERE b.state = 'rejected' OR b.approver IS NOT NULL ORDER BY 1, 2, b.id DESC) latest
      WHERE state = 'rejected' GROUP BY 1) j
WHERE e.id = j.entry_id;
ALTER TABLE entry ENABLE TRIGGER USER;

ALTER TABLE cluster
    ADD retired_at timestamptz,
    -- The incarnation's whole_at and last_entry in a review that went on without it.
    ADD unreviewed_since timestamptz,
    ADD unreviewed_after bigint;
