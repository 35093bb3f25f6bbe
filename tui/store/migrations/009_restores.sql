-- What it takes to notice that the database has gone back in time, and to find out what it forgot.

SET LOCAL search_path = ward, pg_temp;

-- Whether the database has forgotten anything. After a restart that is only `possible`.
CREATE TYPE loss AS ENUM ('possible', 'likely', 'certain');

CREATE TABLE incarnation (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    signs jsonb, -- database_signs(), as a worker last saw them
    -- It remembers everything up to this time and this entry. Both stand still during a review.
    whole_at timestamptz NOT NULL,
    last_entry bigint NOT NULL,

    reviewing boolean NOT NULL DEFAULT false,
    loss loss NOT NULL DEFAULT 'possible',
    why text,
    noticed_at timestamptz,
    search_at timestamptz,                 -- when sends that were in flight have landed
    compared text[] NOT NULL DEFAULT '{}', -- the clusters whose group was compared with the cursors

    first_attempt integer NOT NULL DEFAULT 1, -- above any that a forgotten marker has
    reused_after bigint                       -- the entry ids above this may have named other work
);
INSERT INTO incarnation (whole_at, last_entry)
SELECT least(now(), greatest(created_at, (SELECT max(at) FROM audit WHERE automatic),
                             (SELECT max(drained_at) FROM source_cursor))),
       (SELECT coalesce(max(id), 0) FROM entry)
FROM hospital;

-- Where each lane ended when a review began. The letters before that may have been replayed.
CREATE TABLE review_lane (
    cluster text NOT NULL,
    name text NOT NULL,
    lane integer NOT NULL,
    until bigint, -- NULL if it was out of reach
    PRIMARY KEY (cluster, name, lane)
);

-- Nothing is sent to a target until its review is settled.
CREATE TABLE review (
    target_id integer PRIMARY KEY REFERENCES target,
    since timestamptz NOT NULL,
    last_entry bigint NOT NULL,
    searched boolean NOT NULL DEFAULT false,
    blind text, -- why the search may have missed something
    settled boolean NOT NULL DEFAULT false
);

-- A replay of ours that a target holds and the hospital had forgotten.
CREATE TABLE lost_send (
    marker_entry bigint NOT NULL,
    marker_attempt integer NOT NULL,
    target_id integer NOT NULL,
    lane integer NOT NULL,
    position bigint NOT NULL,
    content bytea NOT NULL, -- see content_digest()
    settled boolean NOT NULL DEFAULT false,
    -- The attempt that it is recorded as. A letter that was admitted again may have another id.
    entry_id bigint,
    n integer,
    PRIMARY KEY (marker_entry, marker_attempt)
);
