-- What members read of intake.

CREATE VIEW payload_frames AS SELECT hash, data FROM frames WHERE (SELECT may('operator', 'worker'));
