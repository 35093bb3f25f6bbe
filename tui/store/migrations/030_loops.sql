-- Finding earlier failures of a piece of work at one cost, however often it has failed.

SET LOCAL search_path = ward, pg_temp;

DROP INDEX failure_key;
CREATE INDEX failure_key ON failure (coalesce(key, ''), work, n);

-- Few failures are further ones, so these cost the usual letter nothing.
CREATE INDEX failure_further ON failure (coalesce(key, ''), work, source_id, entry_id) WHERE n > 1;
CREATE INDEX failure_further_place ON failure (source_id, lane, position) WHERE n > 1 AND position IS NOT NULL;

CREATE INDEX source_notice_source ON source_notice (source_id, kind, at);
