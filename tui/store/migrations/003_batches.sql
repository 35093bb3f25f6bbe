-- Batches, what was checked about them, and each attempt to send one of their entries.

SET LOCAL search_path = ward, pg_temp;

CREATE TYPE batch_kind AS ENUM ('replay', 'discard', 'resolve');
-- In this order, so that a live batch is state < 'done'.
CREATE TYPE batch_state AS ENUM (
    'checking', 'pending', 'approved', 'running', 'paused', 'done', 'rejected', 'cancelled', 'expired'
);

-- Its entries are those of the audit record request_id, which nothing can rewrite.
-- entries = sent + parked + released + those that still wait; returned and resolved are among sent.
CREATE TABLE batch (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    kind batch_kind NOT NULL,
    state batch_state NOT NULL,
    requester text NOT NULL, -- the login, or policy:NAME
    policy text,
    why text NOT NULL,
    scope text,
    requested_at timestamptz NOT NULL,
    request_id bigint,
    cause_ids integer[] NOT NULL DEFAULT '{}',
    previous_id bigint, -- the last batch that replayed one of those causes

    other_target text,
    included text[] NOT NULL DEFAULT '{}', -- the checks that were overridden
    rate integer NOT NULL DEFAULT 0,       -- a second; 0 is unlimited
    canary integer NOT NULL DEFAULT 0,
    max_returns double precision NOT NULL DEFAULT 100, -- percent

    approval_for text, -- why it needs a second login; NULL when it does not
    editors text[] NOT NULL DEFAULT '{}',
    expires_at timestamptz,
    approver text,
    approved_at timestamptz,
    emergency boolean NOT NULL DEFAULT false,
    countersigner text,

    check_round integer NOT NULL DEFAULT 0, -- the latest in batch_check
    checking_until timestamptz,             -- a worker's lease on the next round
    started_at timestamptz,
    canary_passed_at timestamptz,
    ramp double precision, -- the pace while it is still growing
    next_send_at timestamptz,
    judged_after bigint NOT NULL DEFAULT 0, -- returns from chunks up to this one were forgiven
    stopped boolean NOT NULL DEFAULT false, -- it paused itself
    state_why text,                         -- why it is paused, rejected, cancelled or expired
    waiting_for text,                       -- only what the view `batches` cannot work out
    ended_at timestamptz,

    entries bigint NOT NULL DEFAULT 0,
    excluded bigint NOT NULL DEFAULT 0,
    sent bigint NOT NULL DEFAULT 0,
    returned bigint NOT NULL DEFAULT 0,
    resolved bigint NOT NULL DEFAULT 0,
    parked bigint NOT NULL DEFAULT 0,
    released bigint NOT NULL DEFAULT 0,
    duplicates bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 70);
CREATE INDEX batch_live ON batch (id) WHERE state < 'done';
CREATE INDEX batch_uncountersigned ON batch (id) WHERE emergency AND countersigner IS NULL;
CREATE INDEX batch_requester ON batch (requester, requested_at);

CREATE TYPE verdict AS ENUM ('ok', 'warn', 'out');

CREATE TYPE finding AS (
    name text,
    verdict verdict,
    sentence text,
    ids bigint[],
    items text[] -- what else it names, such as groups; a new one makes the result worse
);

-- Round 0 is the plan's own. A worker adds round 1 before approval and round 2 at the start.
CREATE TABLE batch_check (
    batch_id bigint NOT NULL REFERENCES batch,
    round integer NOT NULL,
    name text NOT NULL,
    verdict verdict NOT NULL,
    sentence text NOT NULL,
    entries bigint NOT NULL,
    ids bigint[] NOT NULL,
    items text[] NOT NULL,
    PRIMARY KEY (batch_id, round, name)
);
ALTER TABLE batch_check ALTER ids SET STORAGE EXTERNAL;

CREATE TABLE target (
    id integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    transport text NOT NULL, -- kafka or hook
    cluster text NOT NULL,   -- '' where the transport has none
    name text NOT NULL,
    next_automatic_at timestamptz, -- policies share one rate
    UNIQUE (transport, cluster, name)
);

-- One queue of a batch. It sends one chunk at a time, which keeps its order.
CREATE TABLE batch_target (
    batch_id bigint NOT NULL REFERENCES batch,
    target_id integer NOT NULL REFERENCES target,
    entries integer NOT NULL DEFAULT 0,
    canary integer NOT NULL DEFAULT 0,    -- how many of the first are the canary
    taken integer NOT NULL DEFAULT 0,     -- how many have been in a chunk
    largest integer NOT NULL DEFAULT 0,   -- the size of its largest record
    again bigint[] NOT NULL DEFAULT '{}', -- taken but not delivered: these go first
    waiting_for text,
    retry_at timestamptz,
    PRIMARY KEY (batch_id, target_id)
);

-- That queue's order, a thousand entries to a row. Deleted when the batch ends.
CREATE TABLE batch_page (
    batch_id bigint NOT NULL,
    target_id integer NOT NULL,
    page integer NOT NULL,
    ids bigint[] NOT NULL,
    PRIMARY KEY (batch_id, target_id, page)
);
ALTER TABLE batch_page ALTER ids SET STORAGE EXTERNAL;

-- Where each route of a batch goes, and what will count as evidence.
CREATE TABLE batch_route (
    batch_id bigint NOT NULL REFERENCES batch,
    route_id integer NOT NULL REFERENCES route,
    target_id integer NOT NULL REFERENCES target,
    reader text,                  -- the group that will consume the replays, where known
    source_ids integer[] NOT NULL, -- where a return would appear
    watched boolean NOT NULL DEFAULT false, -- some attempts have no outcome yet
    waiting_for text,
    -- Part of the plan, so later rules do not change what an approved batch sends.
    input text NOT NULL DEFAULT 'stored',
    fetch_hook text,
    verify_hook text,
    PRIMARY KEY (batch_id, route_id)
);
CREATE INDEX batch_route_watched ON batch_route (batch_id) WHERE watched;

-- The intent to send some entries, committed before any of them is.
CREATE TABLE chunk (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    batch_id bigint NOT NULL,
    target_id integer NOT NULL,
    at timestamptz NOT NULL,
    ids bigint[] NOT NULL,
    ends bigint[],              -- of the target's lanes beforehand; lane 0 is element 1
    last_entry bigint NOT NULL, -- the newest entry beforehand
    open boolean NOT NULL DEFAULT true,
    in_doubt boolean NOT NULL DEFAULT false, -- its sender has given up, or was taken over
    lease_until timestamptz NOT NULL,
    look_again_at timestamptz,
    sent integer NOT NULL DEFAULT 0,
    returned integer NOT NULL DEFAULT 0
);
ALTER TABLE chunk ALTER ids SET STORAGE EXTERNAL;
CREATE UNIQUE INDEX chunk_open ON chunk (batch_id, target_id) WHERE open;
CREATE INDEX chunk_batch ON chunk (batch_id, id);
CREATE INDEX chunk_look_again ON chunk (look_again_at) WHERE look_again_at IS NOT NULL;

-- `unsent` is known not to have arrived: it goes again under the same marker, unless its batch ends.
CREATE TYPE attempt_state AS ENUM (
    'intended', 'unsent', 'sent', 'refused', 'unknown', 'returned', 'succeeded'
);

-- An entry has at most one in each batch.
CREATE TABLE attempt (
    entry_id bigint NOT NULL,
    batch_id bigint NOT NULL,
    chunk_id bigint NOT NULL,
    intended_at timestamptz NOT NULL,
    sent_at timestamptz, -- set once it counts as sent
    consumed_at timestamptz, -- when its reader was seen past it; sent_at, without a reader
    verify_at timestamptz, -- when its verify hook is next asked
    position bigint,
    lane integer,
    n integer NOT NULL, -- as in the marker
    route_id integer NOT NULL,
    target_id integer NOT NULL,
    state attempt_state NOT NULL,
    problem text,
    PRIMARY KEY (entry_id, n)
) WITH (autovacuum_vacuum_scale_factor = 0.05);
CREATE INDEX attempt_position ON attempt (target_id, lane, position) WHERE position IS NOT NULL;
CREATE INDEX attempt_watched ON attempt (batch_id, route_id, consumed_at, lane, position)
    WHERE state = 'sent';
CREATE INDEX attempt_unknown ON attempt (batch_id, route_id) WHERE state = 'unknown';

-- A further copy of an attempt that was found in its target.
CREATE TABLE duplicate (
    entry_id bigint NOT NULL,
    n integer NOT NULL,
    lane integer NOT NULL,
    position bigint NOT NULL,
    found_at timestamptz NOT NULL,
    PRIMARY KEY (entry_id, n, lane, position)
);

-- What applications say of attempts. They only insert, so their transactions hold up no one.
CREATE TABLE report (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    entry_id bigint NOT NULL,
    n integer NOT NULL,
    login text NOT NULL,
    failure text -- NULL confirms
);
