-- What members read of declared fields. Viewers may, and they see nothing else of a payload.

-- The routes that declare any.
CREATE VIEW route_readings AS
SELECT id AS route_id, name, (settings ->> 'reading')::integer AS reading,
       settings ->> 'amount' IS NOT NULL AS sums, shown, team
FROM routes WHERE settings ? 'reading';

-- Blanked by a CASE, since a caller's own condition could run before a WHERE.
CREATE VIEW entry_fields AS
SELECT e.id, r.name AS route, CASE WHEN e.reading = r.reading AND r.shown THEN e.fields END AS fields
FROM entry e JOIN cause c ON c.id = e.cause_id JOIN route_readings r USING (route_id);

-- The kept sums, with the columns that filters test on entries.
CREATE VIEW stake_groups AS
SELECT s.cause_id, s.state, nullif(s.owner, '') AS owner,
       CASE WHEN r.shown AND (s.reading IS NULL OR s.reading = r.reading)
            THEN (r.route_id, s.reading, s.per, s.summed, s.entries, s.amount)::stake_part END AS part
FROM (SELECT * FROM stake
      UNION ALL SELECT cause_id, state, owner, NULL, NULL, NULL, entries, NULL FROM tally WHERE entries <> 0) s
JOIN cause c ON c.id = s.cause_id JOIN route_readings r USING (route_id) WHERE r.sums;
