-- What `regroup` brings: stored letters as today's dialects read them.

SET LOCAL search_path = ward, pg_temp;

CREATE TYPE entry_reading AS (
    id bigint,
    version bigint,
    failures integer,
    payload_n integer,
    n integer,     -- the failure that decides its cause
    cause integer, -- an index into the causes that come with it
    size integer,
    null_value boolean
);

CREATE TYPE failure_reading AS (
    entry_id bigint,
    n integer,
    route text,
    dialect text,
    work bigint, -- before it is mixed with the route's id; NULL to keep what is stored
    origin_lane integer,
    origin_position bigint,
    framework_attempts integer,
    made_at timestamptz,
    key text,
    message text,
    correlation_id text,
    trace_id text,
    context jsonb,
    effect_unknown boolean
);

CREATE TYPE cause_move AS (entry_id bigint, was integer, becomes integer);
