-- Who has what in hand, so that the work of a worker that falls silent need not wait for its lease.

SET LOCAL search_path = ward, pg_temp;

ALTER TABLE worker ADD backend integer; -- the server process of its latest heartbeat

ALTER TABLE chunk
    ADD sender bigint,
    ADD cleared_once boolean NOT NULL DEFAULT true; -- until hold_chunk(), none of it can have been sent

ALTER TABLE batch ADD checker bigint; -- the worker that checking_until is for
