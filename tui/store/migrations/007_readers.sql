-- A reader is a worker, since behind a pool a server process stands for no one. And a lane says
-- until when its measured end can be believed.

SET LOCAL search_path = ward, pg_temp;

DELETE FROM source_reader;
ALTER TABLE source_reader
    DROP CONSTRAINT source_reader_pkey,
    ADD worker bigint,
    ADD PRIMARY KEY (worker, transport, cluster);

ALTER TABLE source_cursor ADD fresh_until timestamptz; -- by the server's own time
ALTER TYPE cursor_step ADD ATTRIBUTE next_in_ms bigint;
