-- A batch goes on while some lanes of its target cannot be sent to.

SET LOCAL search_path = ward, pg_temp;

ALTER TABLE batch_target
    ADD aside bigint[] NOT NULL DEFAULT '{}',       -- taken, and waiting in order for their lanes
    ADD aside_lanes bigint[] NOT NULL DEFAULT '{}';
ALTER TABLE batch_target ALTER aside SET STORAGE EXTERNAL;

ALTER TABLE chunk
    ADD doubted_lanes bigint[], -- where known, the only lanes that an open chunk holds up
    ADD held_until timestamptz; -- the target said that it would read no request before this

DROP INDEX chunk_open;
CREATE INDEX chunk_open ON chunk (batch_id, target_id) WHERE open;
CREATE UNIQUE INDEX chunk_sending ON chunk (batch_id, target_id) WHERE open AND doubted_lanes IS NULL;
