-- Which team owns a route, what an audit record is about, and the word of each team on a batch.

SET LOCAL search_path = ward, pg_temp;

ALTER TABLE route ADD team text; -- renewed when rules are applied; NULL where no team owns it

-- Kept only while there are teams. A record without rows here goes by its batch.
CREATE TABLE audit_route (
    audit_id bigint NOT NULL,
    route_id integer NOT NULL,
    entries bigint NOT NULL,
    PRIMARY KEY (audit_id, route_id)
);

CREATE TABLE batch_signature (
    batch_id bigint NOT NULL REFERENCES batch,
    verb text NOT NULL, -- approve, resume, pass or countersign
    team text NOT NULL,
    login text NOT NULL,
    PRIMARY KEY (batch_id, verb, team)
);

ALTER TABLE lone_retry ADD team text; -- the one with a threshold of its own that these count against

-- A silence has a row for each team that it covers, and one with '' for the alerts of no team.
ALTER TABLE silence
    ADD team text NOT NULL DEFAULT '',
    DROP CONSTRAINT silence_pkey,
    ADD PRIMARY KEY (name, team);
