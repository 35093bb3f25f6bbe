-- How far a chunk has got, where it is sent a window at a time. Both count from the start of `ids`.

SET LOCAL search_path = ward, pg_temp;

ALTER TABLE chunk
    ADD delivered integer NOT NULL DEFAULT 0, -- the target has taken so many
    ADD cleared integer;                      -- no more than so many have left; NULL if any may have
