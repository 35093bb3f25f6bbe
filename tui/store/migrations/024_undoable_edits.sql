-- What an entry would have sent before a bulk edit, so that `undo` can put it back.

SET LOCAL search_path = ward, pg_temp;

ALTER TABLE edit ADD earlier_n integer, ADD earlier_size integer, ADD earlier_null boolean;
