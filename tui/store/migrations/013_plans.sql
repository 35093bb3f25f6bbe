-- The rest of what a plan freezes: its rules, its hooks' destinations, and its count of each cause.

SET LOCAL search_path = ward, pg_temp;

-- Its entries' bytes are restored with the dialects of this rule set.
ALTER TABLE batch ADD rules_version integer NOT NULL DEFAULT 0;
UPDATE batch b SET rules_version = coalesce(
    (SELECT max(r.version) FROM rule_set r WHERE r.audit_id < b.request_id), 0);

-- Where a hook or requeue statement led in the config of the first worker that served the batch.
CREATE TABLE batch_hook (
    batch_id bigint NOT NULL REFERENCES batch,
    transport text NOT NULL, -- hook or table
    name text NOT NULL,
    digest text NOT NULL, -- in no view, since a URL may hold a secret
    place text NOT NULL,  -- for people
    PRIMARY KEY (batch_id, transport, name)
);

CREATE TYPE cause_count AS (cause_id integer, entries bigint, laneless bigint);

-- As they were when it was planned: a return can move an entry to another cause.
CREATE TABLE batch_cause (
    batch_id bigint NOT NULL REFERENCES batch,
    cause_id integer NOT NULL,
    entries bigint NOT NULL,
    laneless bigint NOT NULL, -- those whose origin lane is unknown
    PRIMARY KEY (batch_id, cause_id)
);

INSERT INTO batch_cause
SELECT b.id, CASE WHEN e.failures = 1 THEN e.cause_id ELSE coalesce((
           SELECT f.cause_id FROM failure f WHERE f.entry_id = e.id AND f.admitted_at <= b.requested_at
           ORDER BY f.n DESC LIMIT 1), e.cause_id) END,
       count(*), count(*) FILTER (WHERE e.origin_lane IS NULL)
FROM batch b, LATERAL (
    SELECT unnest(ids) FROM audit_entry WHERE audit_id = b.request_id
    EXCEPT ALL
    SELECT unnest(ids) FROM batch_check WHERE batch_id = b.id AND round > 0 AND verdict = 'out'
) kept (id) JOIN entry e ON e.id = kept.id
GROUP BY 1, 2;
