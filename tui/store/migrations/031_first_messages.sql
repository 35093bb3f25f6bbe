-- An alert's message follows its figures, and a timeline needs the one with which it fired.

SET LOCAL search_path = ward, pg_temp;

ALTER TABLE alert ADD first_message text; -- NULL until the message changes
