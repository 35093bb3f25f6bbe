-- A cluster is known by its own id. Its name is the label under which the hospital first met it,
-- and is what source, route and target call `cluster`.

SET LOCAL search_path = ward, pg_temp;

CREATE TABLE cluster (
    transport text NOT NULL,
    name text NOT NULL,
    identity text, -- NULL for one that was stored before ids were, until a worker meets it
    seen_at timestamptz,
    moved_at timestamptz, -- positions from before this are another cluster's
    strangers text[] NOT NULL DEFAULT '{}', -- the ids that were refused in its place, newest first
    stranger_at timestamptz,
    PRIMARY KEY (transport, name)
);

-- What workers' configs have called each cluster, in lower case.
CREATE TABLE cluster_label (
    transport text NOT NULL,
    label text NOT NULL,
    name text NOT NULL,
    PRIMARY KEY (transport, label),
    FOREIGN KEY (transport, name) REFERENCES cluster
);

INSERT INTO cluster (transport, name)
SELECT transport, cluster FROM source WHERE cluster <> ''
UNION SELECT transport, cluster FROM target WHERE cluster <> '';

INSERT INTO cluster_label
SELECT transport, lower(name), min(name) FROM cluster GROUP BY 1, 2;

-- One worker may have two sections for a cluster, each with its own topics.
ALTER TABLE source_reader
    DROP CONSTRAINT source_reader_pkey,
    ADD names_hash text NOT NULL DEFAULT '',
    ADD PRIMARY KEY (worker, transport, cluster, names_hash);

ALTER TABLE source
    ADD warning text, -- how its settings can lose letters, or why it is left out
    ADD left_out boolean NOT NULL DEFAULT false;
