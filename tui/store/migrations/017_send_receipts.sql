-- The name that a target gave a replay which had no room for its marker.

SET LOCAL search_path = ward, pg_temp;

ALTER TABLE attempt ADD receipt text COLLATE "C";
CREATE INDEX attempt_receipt ON attempt (receipt) WHERE receipt IS NOT NULL;
