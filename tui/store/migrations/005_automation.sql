-- What the hospital does by itself: retry policies and alerts.

SET LOCAL search_path = ward, pg_temp;

-- How far the workers have followed the rules and the clock.
CREATE TABLE automation (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    scheduled_rules integer NOT NULL DEFAULT 0, -- the version of the rules that retries follow
    alerts_at timestamptz -- when alerts were last evaluated; NULL while the rules have none
);
INSERT INTO automation DEFAULT VALUES;

-- An entry in a policy's care. A row changes only under its entry's lock.
CREATE TABLE retry (
    entry_id bigint PRIMARY KEY,
    since timestamptz NOT NULL, -- max_age counts from here
    due_at timestamptz,         -- NULL while it is being replayed, and when no attempt is left
    park_at timestamptz,
    cause_id integer NOT NULL,
    earlier_replays integer NOT NULL, -- those before it was reopened, which max_attempts leaves out
    policy text NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX retry_due ON retry (cause_id, due_at, entry_id) WHERE due_at IS NOT NULL;
CREATE INDEX retry_park ON retry (park_at) WHERE park_at IS NOT NULL;

-- How a cause's replays have been going. A row changes only under the lock of the counts.
CREATE TABLE retry_cause (
    cause_id integer PRIMARY KEY,
    returned_at timestamptz, -- its latest return; NULL once a later replay has succeeded
    cool_until timestamptz,
    probe_id bigint,
    batch_id bigint -- its automatic batch, until the end of that has been dealt with
);

-- What one statement did to one entry.
CREATE TYPE entry_move AS (
    entry_id bigint,
    batch_id bigint,
    was_cause_id integer,
    cause_id integer,
    was state,
    state state,
    was_since timestamptz,
    returned boolean
);

-- Causes whose policy changed, and how far their entries have been scheduled again.
CREATE TABLE reschedule (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    cause_id integer NOT NULL,
    after_failed_at timestamptz NOT NULL DEFAULT '-infinity',
    after_id bigint NOT NULL DEFAULT 0
);
CREATE INDEX reschedule_cause ON reschedule (cause_id);

-- Running totals for the metrics. A row changes only under the lock of the counts.
CREATE TABLE policy_count (
    policy text PRIMARY KEY,
    sent bigint NOT NULL,
    succeeded bigint NOT NULL,
    exhausted bigint NOT NULL
);

CREATE TABLE alert (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    name text NOT NULL, -- of its rule
    subject text NOT NULL,
    message text NOT NULL,
    since timestamptz NOT NULL,
    cleared_at timestamptz,
    hooks text[] -- those told that it fired; NULL until then
);
CREATE UNIQUE INDEX alert_firing ON alert (name, subject) WHERE cleared_at IS NULL;
CREATE INDEX alert_cleared ON alert (cleared_at) WHERE cleared_at IS NOT NULL;

-- Something for which an alert's condition holds.
CREATE TYPE alarm AS (subject text, message text);

CREATE TABLE silence (
    name text PRIMARY KEY,
    until timestamptz NOT NULL
);

-- The outbox. A row goes when its hook takes it, and stays without a due time when ward gives up.
CREATE TABLE notification (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    alert_id bigint NOT NULL REFERENCES alert ON DELETE CASCADE,
    hook text NOT NULL,
    firing boolean NOT NULL,
    tries integer NOT NULL DEFAULT 0,
    due_at timestamptz,
    problem text
);
CREATE INDEX notification_alert ON notification (alert_id);
CREATE INDEX notification_due ON notification (due_at) WHERE due_at IS NOT NULL;
