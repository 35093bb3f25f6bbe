-- Batches, their entries, and each attempt to send one.

SET LOCAL search_path = ward, pg_temp;

CREATE TYPE batch_kind AS ENUM ('replay', 'discard', 'resolve');
CREATE TYPE batch_state AS ENUM (
    'checking', 'pending', 'approved', 'running', 'paused', 'done', 'rejected', 'cancelled', 'expired'
);

CREATE TABLE batch (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    kind batch_kind NOT NULL,
    state batch_state NOT NULL,
    requester text NOT NULL, -- the login, or policy:NAME
    policy text,
    why text NOT NULL,
    scope text,
    requested_at timestamptz NOT NULL,
    expires_at timestamptz,
    approver text,
    approved_at timestamptz,
    emergency boolean NOT NULL DEFAULT false,
    countersigner text,
    ended_at timestamptz,
    waiting_for text,
    entries bigint NOT NULL DEFAULT 0,
    excluded bigint NOT NULL DEFAULT 0,
    sent bigint NOT NULL DEFAULT 0,
    returned bigint NOT NULL DEFAULT 0,
    resolved bigint NOT NULL DEFAULT 0
);

CREATE TABLE batch_entry (
    batch_id bigint NOT NULL,
    entry_id bigint NOT NULL,
    PRIMARY KEY (batch_id, entry_id)
);

CREATE TYPE attempt_state AS ENUM ('intended', 'sent', 'refused', 'unknown', 'returned', 'succeeded');

CREATE TABLE attempt (
    entry_id bigint NOT NULL,
    n integer NOT NULL, -- as in the marker
    batch_id bigint NOT NULL,
    state attempt_state NOT NULL,
    target text NOT NULL,
    lane integer,
    position bigint,
    intended_at timestamptz NOT NULL,
    sent_at timestamptz,
    problem text,
    PRIMARY KEY (entry_id, n)
);
