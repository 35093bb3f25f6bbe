-- The rows that lists and screens are made of. docs/reference/figures.md defines each figure.

-- The kept counts, with the columns that filters test on entries.
CREATE VIEW entry_groups AS
SELECT cause_id, state, nullif(owner, '') AS owner, entries FROM tallies;

-- On a whole minute, so that the kept counts and the entries agree on what is overdue.
CREATE VIEW deadlines AS
SELECT id AS route_id, within, minute_of((SELECT clock()) - within) AS overdue_before
FROM routes, seconds(settings -> 'resolve_within') within WHERE within IS NOT NULL;

CREATE VIEW overdue_routes AS
SELECT d.route_id, late.entries
FROM deadlines d, LATERAL (
    SELECT sum(entries)::bigint AS entries FROM age_bucket
    WHERE route_id = d.route_id AND minute < d.overdue_before
) late WHERE late.entries > 0;

CREATE VIEW entry_rows AS
SELECT e.id, e.version, e.state, c.reason, e.cause_id AS cause, e.owner,
       CASE WHEN shown THEN f.key END AS key, s.name AS source,
       r.name AS route, r.topic, e.origin_lane AS partition, e.origin_position AS "offset",
       r.consumer_group AS "group", CASE WHEN shown THEN nullif(c.exception, '') END AS exception,
       CASE WHEN shown THEN f.message ELSE only_for(ARRAY[r.team]) END AS message,
       CASE WHEN shown THEN f.correlation_id END AS correlation_id,
       e.failures, e.replays, e.edits, e.size,
       greatest((SELECT clock()) - e.failed_at, '0') AS age_seconds,
       e.failed_at, e.last_failed_at, e.changed_at,
       CASE WHEN e.state = 'held' THEN e.wake_at END AS wake_at,
       e.state < 'resolved' AND e.failed_at
           < minute_of((SELECT clock()) - seconds(r.settings -> 'resolve_within')) AS overdue,
       e.historic, e.effect_unknown, e.withheld, e.evidence, e.batch_id AS batch,
       CASE WHEN shown THEN (SELECT why FROM audit WHERE id = e.note_id) END AS note, r.team
FROM entries e
JOIN cause c ON c.id = e.cause_id
JOIN route r ON r.id = c.route_id
CROSS JOIN LATERAL (SELECT NOT has_teams() OR r.team IS NULL OR r.team = ANY ((SELECT open_teams())::text[])) t (shown)
JOIN source s ON s.id = e.source_id
LEFT JOIN failure f ON (f.entry_id, f.n) = (e.id, e.failures);

-- The probe starts at the route's oldest minute, and so skips the index entries of a large batch
-- that vacuum has not removed yet.
CREATE VIEW cause_ages AS
SELECT c.id AS cause_id, (
    SELECT e.failed_at FROM entry e
    WHERE e.cause_id = ANY (ARRAY[c.id]) AND e.state < 'resolved'
      AND e.failed_at >= (SELECT min(minute) FROM age_bucket WHERE route_id = c.route_id)
    ORDER BY e.cause_id, e.failed_at LIMIT 1
) AS oldest_at
FROM causes c;

-- Several causes' trends, one in each row of the array, hour by hour.
CREATE FUNCTION sum_trends(trends bigint[]) RETURNS bigint[] LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY(SELECT pg_catalog.sum(arrived)::bigint FROM pg_catalog.unnest(trends) WITH ORDINALITY t (arrived, i)
                 GROUP BY (i - 1) % pg_catalog.array_length(trends, 2) ORDER BY pg_catalog.min(i))
$$;

CREATE VIEW cause_rows AS
SELECT c.id, c.reason, c.title, r.name AS route, c.owner, c.first_seen, c.last_seen, c.exception,
       c.frame, coalesce(c.wording, c.template) AS template, c.corrected,
       r.team, CASE WHEN c.shown THEN n.why END AS note, n.actor AS note_by, n.at AS note_at, hours.trend,
       age.oldest AS oldest_age_seconds,
       c.links, c.fixed_at, f.*, CASE WHEN f.muted THEN c.muted_until END AS muted_until,
       nullif(concat_ws(' ', CASE WHEN f.muted THEN 'muted' END,
                        CASE WHEN f.regressed THEN 'REGRESSED' WHEN c.fixed_at IS NOT NULL THEN 'fixed' END,
                        CASE WHEN f.new THEN 'NEW' END, CASE WHEN f.spiking THEN 'SPIKE' END,
                        CASE WHEN f.overdue THEN 'overdue' END), '') AS flags
FROM causes c
JOIN route r ON r.id = c.route_id
CROSS JOIN LATERAL (SELECT (SELECT clock())) m (moment)
LEFT JOIN LATERAL (SELECT * FROM audit WHERE id = c.note_id LIMIT 1) n ON true
CROSS JOIN LATERAL (
    SELECT oldest_at, moment - oldest_at AS oldest
    FROM (SELECT oldest_at FROM cause_ages WHERE cause_id = c.id OFFSET 0) probe
) age
CROSS JOIN LATERAL (
    SELECT array_agg(coalesce(f.arrived, 0) ORDER BY back DESC) AS trend, sum(f.arrived) AS arrived
    FROM generate_series(0, 11) back
    LEFT JOIN (SELECT at, arrived FROM flow
               WHERE grain = 'hour' AND cause_id = c.id AND at >= hour_of(moment) - interval '11 hours') f
        ON f.at = hour_of(moment) - back * interval '1 hour'
) hours
CROSS JOIN LATERAL (
    SELECT coalesce(sum(arrived), 0) AS arrived FROM flow
    WHERE grain = 'minute' AND cause_id = c.id AND at >= minute_of(moment) - interval '15 minutes'
) recent
CROSS JOIN LATERAL (
    SELECT c.first_seen > moment - interval '1 hour' AS new, c.last_seen > moment - interval '5 minutes' AS arriving,
           c.first_seen <= moment - interval '1 hour' AND recent.arrived >= 10
               AND recent.arrived * 5 >= hours.arrived AS spiking,
           coalesce(age.oldest_at < minute_of(moment - seconds(r.settings -> 'resolve_within')), false) AS overdue,
           coalesce(c.muted_until > moment, false) AS muted, c.regressed_at IS NOT NULL AS regressed
) f;
