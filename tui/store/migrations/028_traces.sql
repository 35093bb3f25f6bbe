-- Finding an entry by its trace, and the sources of a scope.

SET LOCAL search_path = ward, pg_temp;

-- By the end of the id, which a trace's 64-bit and 128-bit spellings share.
CREATE INDEX failure_trace ON failure (right(lower(trace_id COLLATE "C"), 16)) WHERE trace_id IS NOT NULL;

-- Which sources have brought letters of a route.
CREATE TABLE route_source (
    route_id integer NOT NULL,
    source_id integer NOT NULL,
    PRIMARY KEY (source_id, route_id)
);

INSERT INTO route_source
SELECT DISTINCT c.route_id, e.source_id FROM entry e JOIN cause c ON c.id = e.cause_id;
