-- What each transport can do, which workers register, and receipts that end.

SET LOCAL search_path = ward, pg_temp;

CREATE TABLE transport (
    name text PRIMARY KEY,
    noun text NOT NULL, -- what it calls a source or a target
    traits text[] NOT NULL,
    name_pattern text,  -- of a target that a person names
    name_hint text,
    most_unconfirmed integer -- in one chunk
);

-- So that entries which are already here can be planned before any worker has run.
INSERT INTO transport VALUES
    ('kafka', 'topic', '{clusters,default,lanes}', '[A-Za-z0-9._-]{1,249}',
     'a topic has up to 249 letters, digits, dots, dashes and underscores', NULL),
    ('direct', 'inbox', '{inbox}', NULL, NULL, NULL),
    ('table', 'table', '{one-reader,calls,requeues}', NULL, NULL, NULL),
    ('hook', 'hook', '{calls,named}', NULL, NULL, NULL);

-- NULL where the source keeps the letter, and may offer it again at any time.
ALTER TABLE receipt ADD kept_until timestamptz;
CREATE INDEX receipt_ending ON receipt (kept_until) WHERE kept_until IS NOT NULL;
