-- What retention and the audit's hash chain keep track of.

SET LOCAL search_path = ward, pg_temp;

-- How many of its failures have lost their bytes.
ALTER TABLE entry ADD COLUMN dropped integer NOT NULL DEFAULT 0;
CREATE INDEX entry_expiring ON entry (cause_id, (dropped < failures), changed_at)
    WHERE state >= 'resolved';

-- Records are chained after their commit, so that no writer waits for the head of the chain.
CREATE TABLE audit_unchained (audit_id bigint PRIMARY KEY);

CREATE TABLE audit_link (
    seq bigint PRIMARY KEY,
    audit_id bigint NOT NULL UNIQUE,
    hash bytea NOT NULL -- SHA-256 of the previous link's hash, then the record's digest
);
