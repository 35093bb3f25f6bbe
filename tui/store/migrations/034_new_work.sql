-- Chunks of new work are admitted side by side, and cannot see each other. The index stops the second
-- of two that took the same work for new.

SET LOCAL search_path = ward, pg_temp;

ALTER TABLE failure ADD new_work boolean; -- true, or NULL where its route's lock made sure

DROP INDEX failure_key;
CREATE UNIQUE INDEX failure_key ON failure (coalesce(key, ''), work, n, new_work);

-- The letters of a chunk that are alike in these first three. `latest` is the number of the last.
CREATE TYPE source_share AS (source_id integer, dialect text, foreign_hospital text, letters bigint, latest bigint);
