-- What people say of a cause: muted, fixed, linked to a ticket, split from another.

SET LOCAL search_path = ward, pg_temp;

ALTER TABLE cause
    ADD muted_until timestamptz,  -- stays once it has passed
    ADD fixed_at timestamptz,
    ADD regressed_at timestamptz, -- when a failure dated after fixed_at was admitted
    ADD links text[] NOT NULL DEFAULT '{}',
    ADD split_from integer REFERENCES cause;
