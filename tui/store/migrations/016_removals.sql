-- Discarded entries whose failed work is still to be removed from its broker.

SET LOCAL search_path = ward, pg_temp;

CREATE TABLE removal (
    entry_id bigint PRIMARY KEY,
    due_at timestamptz NOT NULL
);
CREATE INDEX removal_due ON removal (due_at);
