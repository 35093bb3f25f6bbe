-- Flows by route, so that the Overview of a team or a scope reads no row for each of its causes.

SET LOCAL search_path = ward, pg_temp;

CREATE TABLE route_flow (
    grain grain NOT NULL,
    route_id integer NOT NULL,
    at timestamptz NOT NULL,
    arrived bigint NOT NULL,
    resolved bigint NOT NULL,
    discarded bigint NOT NULL,
    reopened bigint NOT NULL,
    sent bigint NOT NULL,
    succeeded bigint NOT NULL,
    returned bigint NOT NULL,
    resolve_seconds double precision NOT NULL,
    PRIMARY KEY (grain, route_id, at)
) WITH (fillfactor = 70);

INSERT INTO route_flow
SELECT f.grain, c.route_id, f.at, sum(arrived), sum(resolved), sum(discarded), sum(reopened), sum(sent),
       sum(succeeded), sum(returned), sum(resolve_seconds)
FROM flow f JOIN cause c ON c.id = f.cause_id GROUP BY 1, 2, 3;

-- A handoff quotes each owner's latest note, and few of their entries have one.
CREATE INDEX entry_noted ON entry (cause_id) WHERE note_id IS NOT NULL AND state < 'resolved';
