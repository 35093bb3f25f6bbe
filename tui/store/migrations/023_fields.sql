-- The fields that a route declares, kept with each entry, and the sums of their amounts.

SET LOCAL search_path = ward, pg_temp;

ALTER TABLE entry
    -- Its route's `reading` when its fields were read, and the negative of that if it could not be
    -- decoded. 0 asks for them to be read; NULL is an entry whose route declared none.
    ADD COLUMN reading integer,
    ADD COLUMN fields jsonb, -- masked: see KeptFields in core/rules/route_fields.h
    ADD COLUMN amount numeric,
    ADD COLUMN amount_per text;
CREATE INDEX entry_unread ON entry (id) WHERE reading = 0;

-- As tally, for the entries that have a reading.
CREATE TABLE stake (
    cause_id integer NOT NULL,
    state state NOT NULL,
    owner text NOT NULL,
    reading integer NOT NULL,
    per text NOT NULL,       -- '' for none
    summed boolean NOT NULL, -- they have an amount
    entries bigint NOT NULL,
    amount numeric NOT NULL,
    PRIMARY KEY (cause_id, state, owner, reading, per, summed)
) WITH (fillfactor = 50);

-- Some of one route's entries. A part without a reading counts all of them, read or not.
CREATE TYPE stake_part AS (
    route_id integer,
    reading integer,
    per text,
    summed boolean,
    entries bigint,
    amount numeric
);

CREATE TABLE batch_stake (
    batch_id bigint PRIMARY KEY,
    parts stake_part[] NOT NULL
);
