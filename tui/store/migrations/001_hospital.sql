-- The hospital itself: who may use it, its rules, its audit and its workers.
-- Tables are singular and granted to no one. People read the plural views in functions/.

CREATE SCHEMA IF NOT EXISTS ward;
SET LOCAL search_path = ward, pg_temp;

CREATE TABLE migration (
    version integer PRIMARY KEY,
    name text NOT NULL,
    at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE hospital (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    id text NOT NULL DEFAULT left(replace(gen_random_uuid()::text, '-', ''), 12),
    created_at timestamptz NOT NULL DEFAULT now(),
    is_private boolean NOT NULL DEFAULT false,
    automatic boolean NOT NULL DEFAULT true,
    code_hash text,
    -- Added to the server's time. Only the schema's owner can set it, which tests do.
    clock_offset interval NOT NULL DEFAULT '0'
);
INSERT INTO hospital DEFAULT VALUES;

CREATE TYPE role AS ENUM ('viewer', 'operator', 'approver', 'admin', 'worker', 'reporter');

CREATE TABLE member (
    login text PRIMARY KEY,
    roles role[] NOT NULL,
    added_at timestamptz NOT NULL
);

-- `text` is the file as applied, which C parses; `settings` is the same as JSON, which SQL reads.
CREATE TABLE rule_set (
    version integer PRIMARY KEY,
    text text NOT NULL,
    settings jsonb NOT NULL,
    audit_id bigint
);
INSERT INTO rule_set VALUES (0, '', '{
    "approval": {"threshold": 10, "window": 3600, "expires": 43200, "emergency": false},
    "replay": {"rate": 100, "canary": 10, "max_returns": 20, "max_replays": 3, "max_lag": 0,
               "settle": 30, "retry_settle": 900, "automatic_rate": 10},
    "causes": {"per_route": 200},
    "retention": {"keep_payload": 2592000, "keep_entry": null, "archive": false},
    "routes": [], "policies": [], "alerts": []
}');

-- In this order, so that the backlog is state < 'resolved'.
CREATE TYPE state AS ENUM ('open', 'held', 'parked', 'queued', 'sent', 'resolved', 'discarded');

CREATE SEQUENCE audit_ids;
CREATE TABLE audit (
    id bigint PRIMARY KEY,
    at timestamptz NOT NULL,
    actor text NOT NULL, -- the login, or policy:NAME
    login text NOT NULL,
    action text NOT NULL,
    automatic boolean NOT NULL, -- a worker's doing, not a person's
    why text,
    entries bigint NOT NULL,
    batch_id bigint,
    detail jsonb NOT NULL
);
CREATE INDEX audit_at ON audit (at);
CREATE INDEX audit_by_people ON audit (login, id) WHERE NOT automatic;
CREATE INDEX audit_of_people ON audit (id) WHERE NOT automatic;
CREATE INDEX audit_batch ON audit (batch_id, id) WHERE batch_id IS NOT NULL;

-- The entries of an audit record, as parallel arrays: one row costs far less than a link each.
-- entry.story leads the other way.
CREATE TABLE audit_entry (
    audit_id bigint PRIMARY KEY,
    ids bigint[] NOT NULL,
    was state[],   -- set when the action changed states
    became state,  -- NULL when each went back to its own earlier state
    owners text[]  -- the earlier owners, when the action changed them
);
ALTER TABLE audit_entry ALTER ids SET STORAGE EXTERNAL; -- ids are slow to compress

-- Records are chained after their commit, so that no writer waits for the head of the chain.
CREATE TABLE audit_unchained (audit_id bigint PRIMARY KEY);

CREATE TABLE audit_link (
    seq bigint PRIMARY KEY,
    audit_id bigint NOT NULL UNIQUE,
    hash bytea NOT NULL -- SHA-256 of the previous link's hash, then the record's digest
);

-- What every changing function returns.
CREATE TYPE change AS (
    audit bigint,
    batch bigint,
    changed bigint,
    stale bigint,
    ineligible bigint,
    owned bigint
);

CREATE TABLE worker (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    login text NOT NULL,
    host text NOT NULL,
    pid integer NOT NULL,
    version text NOT NULL,
    clusters text[] NOT NULL,
    started_at timestamptz NOT NULL,
    seen_at timestamptz NOT NULL, -- by the server's own time, whatever the clock's offset
    problem text
);
