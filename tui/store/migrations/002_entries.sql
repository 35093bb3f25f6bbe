-- Sources, causes, entries and their failures, and the counts that screens read.
-- A lane is one ordered stream of a source or target, and a position is a place in it: for Kafka,
-- a partition and an offset. The large tables have no foreign keys, which would halve intake.

SET LOCAL search_path = ward, pg_temp;

CREATE TYPE reason AS ENUM (
    'timeout', 'network', 'throttled', 'outage', 'auth', 'invalid', 'rejected', 'poison', 'unknown'
);
CREATE TYPE evidence AS ENUM ('confirmed', 'consumed', 'quiet', 'manual');

CREATE TABLE source (
    id integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    transport text NOT NULL, -- kafka, table or direct
    cluster text NOT NULL,   -- its name in the config; '' where the transport has none
    name text NOT NULL,
    added_at timestamptz NOT NULL,
    dialect text, -- of its latest record
    problem text,
    admitted bigint NOT NULL DEFAULT 0,
    UNIQUE (transport, cluster, name)
);

-- A source's admissions of the last minute, by the second.
CREATE TABLE source_flow (
    source_id integer NOT NULL,
    at timestamptz NOT NULL,
    letters bigint NOT NULL,
    PRIMARY KEY (source_id, at)
);

-- The connections that share out a cluster's lanes, and the sources that each can read.
CREATE UNLOGGED TABLE source_reader (
    pid integer PRIMARY KEY,
    transport text NOT NULL,
    cluster text NOT NULL,
    names text[] NOT NULL,
    seen_at timestamptz NOT NULL -- by the server's own time
);

CREATE TABLE source_cursor (
    source_id integer NOT NULL REFERENCES source,
    lane integer NOT NULL,
    position bigint NOT NULL, -- the next to read
    last_position bigint,
    last_hash bytea,                -- of the record at last_position
    historic_until bigint NOT NULL, -- the lane's end when it became a source
    end_position bigint NOT NULL,
    -- Everything that the lane held at this time has been admitted, or reported as a gap.
    drained_at timestamptz,
    epoch integer NOT NULL DEFAULT 0, -- raised when the lane is recreated and positions repeat
    problem text,
    PRIMARY KEY (source_id, lane)
) WITH (fillfactor = 50);

-- One lane's move in a chunk. It applies only to a cursor that is still at epoch and from_position.
CREATE TYPE cursor_step AS (
    source_id integer,
    lane integer,
    epoch integer,
    from_position bigint,
    position bigint,
    last_position bigint,
    last_hash bytea,
    end_position bigint,
    drained_at timestamptz,
    problem text,
    gap bigint,             -- positions that were gone before they could be read
    recreated_lanes integer -- set when the source was recreated: how many lanes it has now
);

-- A cause, with its route, as a chunk brings it.
CREATE TYPE chunk_cause AS (
    source_id integer,
    route text,
    topic text,
    consumer_group text,
    retry_topics boolean,
    fingerprint bytea,
    fingerprint_version integer,
    exception text,
    outer_exception text,
    frame text,
    template text,
    title text,
    reason reason
);

-- Where each letter of a chunk goes, by its number. 0 is none: an array with nulls is slow to index.
CREATE TYPE placement AS (
    entry_ids bigint[], -- none for a letter that was admitted before
    ns integer[],
    attempt_ns integer[],
    linked_to bigint[]
);

-- Makes it harmless to admit a letter again where no cursor prevents that.
CREATE TABLE receipt (
    source_id integer NOT NULL,
    name text COLLATE "C" NOT NULL,
    entry_id bigint NOT NULL,
    PRIMARY KEY (source_id, name)
);

-- Something that happened to a source and that people should know of.
CREATE TABLE source_notice (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    source_id integer NOT NULL REFERENCES source,
    lane integer,
    at timestamptz NOT NULL,
    kind text NOT NULL, -- gap, recreated or foreign-marker
    records bigint,
    detail text
);

CREATE TABLE route (
    id integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    transport text NOT NULL,
    cluster text NOT NULL,
    name text NOT NULL,
    topic text,
    consumer_group text,
    retry_topics boolean NOT NULL DEFAULT false,
    settings jsonb NOT NULL, -- route_settings(name), renewed when rules are applied
    UNIQUE (transport, cluster, name)
);

CREATE TABLE cause (
    id integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    route_id integer NOT NULL REFERENCES route,
    fingerprint bytea NOT NULL, -- empty for the route's overflow cause
    fingerprint_version integer NOT NULL,
    exception text NOT NULL,
    outer_exception text,
    frame text NOT NULL,
    template text NOT NULL,
    title text NOT NULL,
    reason reason NOT NULL,
    corrected boolean NOT NULL DEFAULT false, -- a person set the reason, so rules leave it alone
    owner text,
    created_at timestamptz NOT NULL,
    first_seen timestamptz NOT NULL, -- failure times, returns included
    last_seen timestamptz NOT NULL,
    note_id bigint,
    story bigint[] NOT NULL DEFAULT '{}',
    UNIQUE (route_id, fingerprint)
);

-- The narrow row that changes. Columns are ordered by alignment.
CREATE SEQUENCE entry_ids;
CREATE TABLE entry (
    id bigint PRIMARY KEY,
    failed_at timestamptz NOT NULL, -- its first failure, which gives its age
    last_failed_at timestamptz NOT NULL,
    changed_at timestamptz NOT NULL, -- when it entered its state
    version bigint NOT NULL DEFAULT 0, -- the audit record of its last change; notes do not count
    origin_position bigint,
    origin_lane integer,
    cause_id integer NOT NULL, -- of its latest failure
    source_id integer NOT NULL,
    state state NOT NULL DEFAULT 'open',
    failures integer NOT NULL DEFAULT 1,
    replays integer NOT NULL DEFAULT 0,
    payload_n integer NOT NULL DEFAULT 1, -- the failure whose bytes a replay sends
    edits integer NOT NULL DEFAULT 0,     -- above 0, the edit that it sends instead
    dropped integer NOT NULL DEFAULT 0,   -- how many of its failures have lost their bytes
    size integer,                         -- of the record to replay; NULL without a payload
    null_value boolean NOT NULL DEFAULT false,
    historic boolean NOT NULL DEFAULT false,
    was state, -- the state before this one, to which a batch gives it back
    evidence evidence,
    batch_id bigint, -- its latest batch, which holds it while it is queued
    wake_at timestamptz,
    why_id bigint, -- the audit record that last held or parked it
    note_id bigint,
    linked_to bigint, -- the entry whose replay failed here, on another route
    owner text,
    story bigint[] -- every audit record that touched it
) WITH (autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX entry_backlog ON entry (failed_at, id) WHERE state < 'resolved';
CREATE INDEX entry_cause ON entry (cause_id, failed_at, id) WHERE state < 'resolved';
CREATE INDEX entry_state ON entry (state, failed_at, id) WHERE state > 'open' AND state < 'resolved';
CREATE INDEX entry_owner ON entry (owner, failed_at, id)
    WHERE owner IS NOT NULL AND state < 'resolved';
CREATE INDEX entry_expiring ON entry (cause_id, (dropped < failures), changed_at)
    WHERE state >= 'resolved';
CREATE INDEX entry_waking ON entry (wake_at) WHERE state = 'held' AND wake_at IS NOT NULL;

-- What records share, stored once: header names and a trace's frames. See core/packing.h.
CREATE TABLE frames (
    hash bytea PRIMARY KEY,
    data bytea NOT NULL,
    used_at timestamptz NOT NULL
);

-- The bytes that never change, until retention or erasure takes them.
CREATE TABLE failure (
    entry_id bigint NOT NULL,
    n integer NOT NULL,
    cause_id integer NOT NULL,
    failed_at timestamptz NOT NULL,
    admitted_at timestamptz NOT NULL,
    made_at timestamptz,
    work bigint, -- equal for two failures of one piece of work
    position bigint,
    origin_position bigint,
    source_id integer NOT NULL,
    lane integer,
    origin_lane integer,
    framework_attempts integer,
    attempt_n integer, -- the attempt of ours that returned as this failure
    dialect text NOT NULL,
    key text COLLATE "C", -- the replayed key as escaped text, at most 255 bytes
    message text,
    correlation_id text COLLATE "C",
    trace_id text,
    reference text,
    context jsonb,
    dropped_at timestamptz, -- when the four columns below were emptied
    value_hash bytea,       -- SHA-256, taken then
    key_bytes bytea,
    value bytea,
    frames bytea,
    headers bytea,
    PRIMARY KEY (entry_id, n)
);
CREATE INDEX failure_key ON failure (coalesce(key, ''), work);
CREATE INDEX failure_correlation ON failure (correlation_id) WHERE correlation_id IS NOT NULL;

-- A whole record to replay in place of the original, which stays.
CREATE TABLE edit (
    entry_id bigint NOT NULL,
    n integer NOT NULL,
    audit_id bigint NOT NULL,
    editor text NOT NULL,
    dropped_at timestamptz,
    value_hash bytea,
    key_bytes bytea,
    value bytea,
    frames bytea, -- the data itself, not a hash
    headers bytea,
    PRIMARY KEY (entry_id, n)
);

-- The kept counts. Triggers on entry maintain the first two; add_flows() the third.
CREATE TABLE tally (
    cause_id integer NOT NULL,
    state state NOT NULL,
    owner text NOT NULL, -- '' for none
    entries bigint NOT NULL,
    repeats bigint NOT NULL, -- those that failed more than once
    PRIMARY KEY (cause_id, state, owner)
) WITH (fillfactor = 50);

-- The backlog by the minute of its failure. Route 0 is the whole hospital.
CREATE TABLE age_bucket (
    route_id integer NOT NULL,
    minute timestamptz NOT NULL,
    entries bigint NOT NULL,
    PRIMARY KEY (route_id, minute)
) WITH (fillfactor = 70);

CREATE TYPE grain AS ENUM ('minute', 'hour');

-- Cause 0 is the whole hospital. Arrivals count at their failure time.
CREATE TABLE flow (
    grain grain NOT NULL,
    cause_id integer NOT NULL,
    at timestamptz NOT NULL,
    arrived bigint NOT NULL,
    resolved bigint NOT NULL,
    discarded bigint NOT NULL,
    reopened bigint NOT NULL, -- closed entries that came back to the backlog
    sent bigint NOT NULL,
    succeeded bigint NOT NULL, -- replays that resolved
    returned bigint NOT NULL,
    resolve_seconds double precision NOT NULL, -- the ages of those resolved, summed
    PRIMARY KEY (grain, cause_id, at)
) WITH (fillfactor = 70);

CREATE TYPE flow_kind AS ENUM (
    'arrived', 'resolved', 'discarded', 'reopened', 'sent', 'succeeded', 'returned'
);
CREATE TYPE flow_step AS (
    cause_id integer,
    at timestamptz,
    kind flow_kind,
    entries integer, -- a sum of bigints is a slow numeric
    seconds double precision
);
