-- What members read of a review.

CREATE VIEW restore_status AS
SELECT loss > 'possible' AND (reviewing OR EXISTS (SELECT FROM review WHERE NOT settled)) AS stopped
FROM incarnation WHERE (SELECT may('viewer'));
