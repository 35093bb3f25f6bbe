-- How far behind the reader of each route is, and people's batches apart from those of policies.

SET LOCAL search_path = ward, pg_temp;

CREATE TABLE route_lag (
    route_id integer PRIMARY KEY,
    lag bigint, -- NULL when the target did not tell
    is_depth boolean NOT NULL,
    measured_at timestamptz NOT NULL -- by the server's own time
) WITH (fillfactor = 50);

CREATE INDEX batch_by_person ON batch (id) WHERE policy IS NULL;
CREATE INDEX batch_by_policy ON batch (id) WHERE policy IS NOT NULL;
