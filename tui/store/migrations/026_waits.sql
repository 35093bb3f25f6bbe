-- Batches that wait for their time or for their downstream, and what people hear of batches.

SET LOCAL search_path = ward, pg_temp;

-- When a batch may send. Any part may be NULL.
CREATE TYPE timing AS (
    not_before timestamptz,
    not_after timestamptz,
    retry_canary interval, -- between a failed canary and the next
    when_healthy text      -- the hook that is asked before each try
);

ALTER TABLE batch
    ADD not_before timestamptz,
    ADD not_after timestamptz,
    ADD retry_canary interval,
    ADD when_healthy text,
    ADD next_try_at timestamptz,  -- set from a failed try until the next has been checked
    ADD trying_since timestamptz, -- its first failed try since a person last let it go
    ADD failed_canaries integer NOT NULL DEFAULT 0,
    ADD retried bigint NOT NULL DEFAULT 0,      -- failed attempts whose entries it took back
    ADD left_behind bigint,                     -- returned + parked, when it last took any back
    ADD canary_after bigint NOT NULL DEFAULT 0, -- sent + parked, when this try began
    ADD faltered boolean NOT NULL DEFAULT false, -- it stopped only because its replays failed
    ADD reminded_at timestamptz;
CREATE INDEX batch_ended ON batch (ended_at) WHERE policy IS NULL;

ALTER TABLE chunk ADD is_canary boolean NOT NULL DEFAULT false;

-- An entry has at most one attempt in each batch that is not `retried`. One that is `forgiven` is
-- not among its entry's replays.
ALTER TABLE attempt
    ADD retried boolean NOT NULL DEFAULT false,
    ADD forgiven boolean NOT NULL DEFAULT false;

-- It repeats one that was sent when the alert fired.
ALTER TABLE notification ADD reminder boolean NOT NULL DEFAULT false;
