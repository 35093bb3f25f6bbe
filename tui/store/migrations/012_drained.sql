-- How far intake has come in a source that has no lanes.

SET LOCAL search_path = ward, pg_temp;

-- As source_cursor.drained_at: everything that the source held at this time has been admitted.
ALTER TABLE source ADD drained_at timestamptz;

ALTER TABLE inbox ADD added_at timestamptz NOT NULL DEFAULT '-infinity';
