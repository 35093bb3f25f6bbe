-- Where a cause's entries came from and went, and what it takes to reverse a merge.

SET LOCAL search_path = ward, pg_temp;

ALTER TABLE cause
    ADD by_hand boolean NOT NULL DEFAULT false, -- a person merged it, or split it off
    ADD regrouped_to integer[] NOT NULL DEFAULT '{}',
    ADD noticed_at timestamptz; -- when ward read the failure with which it began, or began again

UPDATE cause SET by_hand = true
WHERE split_from IS NOT NULL OR id IN (SELECT (detail ->> 'into')::integer FROM audit WHERE action = 'merge');

-- A cause that a person merged into another. Its own row keeps the rest of what it had.
CREATE TABLE merged_cause (
    cause_id integer PRIMARY KEY REFERENCES cause,
    survivor integer NOT NULL REFERENCES cause,
    audit_id bigint NOT NULL,
    newest bigint NOT NULL,     -- the hospital's last entry at the time
    owner text,
    entries bigint[] NOT NULL,
    patterns bigint[] NOT NULL,
    members integer[] NOT NULL, -- itself, and those that had joined it
    -- What the survivor had before.
    had_owner boolean NOT NULL,
    had_fixed_at timestamptz,
    had_regressed_at timestamptz,
    had_links text[] NOT NULL,
    had_story bigint[] NOT NULL
);

CREATE TYPE fix AS (fixed_at timestamptz, regressed_at timestamptz);
