-- Two facts of an entry that no change of its cause's reason lifts, and what hands entries to a policy.

SET LOCAL search_path = ward, pg_temp;

-- The work may have been done although it failed. An entry has it if any of its failures has.
ALTER TABLE failure ADD effect_unknown boolean NOT NULL DEFAULT false;
ALTER TABLE entry ADD effect_unknown boolean NOT NULL DEFAULT false;

-- What the reasons say, also one that a person has replaced. `ward init` then reads the stored
-- exception chains, which SQL cannot unpack.
UPDATE failure SET effect_unknown = true WHERE cause_id IN (
    SELECT id FROM cause WHERE reason = 'timeout'
    UNION
    SELECT (detail #>> '{causes,0}')::integer FROM audit
    WHERE NOT automatic AND action = 'classify' AND detail ->> 'from' = 'timeout');

-- No policy takes it until an approver agrees.
ALTER TABLE entry ADD withheld boolean NOT NULL DEFAULT false;

-- The earlier release's triggers are still there, and neither column concerns them.
ALTER TABLE entry DISABLE TRIGGER USER;
UPDATE entry SET effect_unknown = true WHERE id IN (SELECT entry_id FROM failure WHERE effect_unknown);
UPDATE entry e SET withheld = true FROM batch b
WHERE b.id = e.batch_id AND b.kind = 'replay' AND b.state = 'rejected';
ALTER TABLE entry ENABLE TRIGGER USER;
DELETE FROM retry WHERE entry_id IN (SELECT id FROM entry WHERE withheld);

-- Approving one gives its entries to their policies.
ALTER TYPE batch_kind ADD VALUE 'retry';

-- What a login gave to policies without approval, within the window.
CREATE TABLE lone_retry (
    login text NOT NULL,
    at timestamptz NOT NULL,
    entries bigint NOT NULL
);
CREATE INDEX lone_retry_login ON lone_retry (login, at);

-- Arrivals that were taken back, because they turned out to be returns.
ALTER TABLE flow ADD adopted bigint NOT NULL DEFAULT 0;
