-- A cause is a set of patterns, and causes can join.

SET LOCAL search_path = ward, pg_temp;

-- The row of a cause that joined another stays, so that its id keeps working. It has no entries.
ALTER TABLE cause ADD joined_to integer REFERENCES cause; -- never one that has itself joined
CREATE INDEX cause_joined ON cause (joined_to) WHERE joined_to IS NOT NULL;

-- What the title is made of. `template` is the message's first line, which rules were written for.
ALTER TABLE cause ADD wording text;

-- Its fine fingerprint; NULL for a failure that an earlier release admitted.
ALTER TABLE failure ADD fingerprint bigint;

-- Which failures go to a cause. See core/cause/fingerprint.h.
CREATE TABLE cause_pattern (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    route_id integer NOT NULL,
    cause_id integer,   -- NULL while the route has no room: the row is then only evidence
    fingerprint bigint, -- NULL for a pattern that stands for many
    shape bigint,       -- NULL where a person placed the fingerprint; so are the columns below
    frame text,
    words integer[],    -- a hash for each open place of the shape; 0 where it holds data
    reason reason,
    wrapper bigint,     -- the outermost exception and message, which a cut trace still has
    cut boolean,
    UNIQUE (route_id, fingerprint)
);
CREATE INDEX cause_pattern_shape ON cause_pattern (route_id, shape);
CREATE INDEX cause_pattern_cause ON cause_pattern (cause_id);

ALTER TYPE chunk_cause
    ADD ATTRIBUTE first_fingerprint bytea, -- as fingerprint version 1 has it
    ADD ATTRIBUTE fine bigint,
    ADD ATTRIBUTE shape bigint,
    ADD ATTRIBUTE words integer[],
    ADD ATTRIBUTE pieces text, -- the wording, with U+001F before and after each open place
    ADD ATTRIBUTE wrapper bigint,
    ADD ATTRIBUTE cut boolean;

-- A stored pattern, or the chunk's cause `i`, while it is sorted into a part.
CREATE TYPE sorted_pattern AS (i integer, pattern_id bigint, part bigint, words integer[], general integer[]);
