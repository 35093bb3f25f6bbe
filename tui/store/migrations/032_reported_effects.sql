-- An application's own report of a failure can tell of a call that got no answer.

SET LOCAL search_path = ward, pg_temp;

-- Such a report makes no row of `failure`, which holds this fact for a dead letter.
ALTER TABLE attempt ADD effect_unknown boolean NOT NULL DEFAULT false;
