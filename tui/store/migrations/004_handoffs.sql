-- Handoffs between shifts, and two indexes for reading.

SET LOCAL search_path = ward, pg_temp;

CREATE TABLE handoff (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    giver text NOT NULL,
    recipient text, -- NULL lets any other operator accept
    message text NOT NULL,
    scope text,          -- the filter in words; NULL, as is the next, for the whole hospital
    cause_ids integer[], -- what the filter chose
    since timestamptz NOT NULL,
    given_at timestamptz NOT NULL,
    report jsonb NOT NULL,
    -- Each cause's backlog and the closings of the minute in hand, as handoff_marks() gives them.
    -- The next report starts from these, and so exactly where this one ends.
    marks jsonb NOT NULL,
    accepted_by text,
    accepted_at timestamptz
);
