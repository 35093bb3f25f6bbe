-- Which routes a batch, an alert or a handoff is about, for a scope to choose by. `routes` is NULL
-- where that is the whole hospital or is not known, and no scope hides such a row.

CREATE VIEW route_sources AS SELECT * FROM route_source WHERE (SELECT may('viewer'));

CREATE VIEW batch_reach AS
SELECT b.id, (SELECT array_agg(c.route_id::bigint) FROM batch_cause k JOIN cause c ON c.id = k.cause_id
              WHERE k.batch_id = b.id) AS routes
FROM batch b WHERE (SELECT may('viewer'));

CREATE VIEW handoff_reach AS
SELECT h.id, (SELECT array_agg(route_id::bigint) FROM cause WHERE id = ANY (h.cause_ids)) AS routes
FROM handoff h WHERE (SELECT may('viewer'));

CREATE VIEW alert_reach AS
SELECT a.id, CASE substring(a.subject FROM '^([a-z]+):')
    WHEN 'cause' THEN (SELECT ARRAY[route_id::bigint] FROM cause WHERE id = about.id)
    WHEN 'batch' THEN (SELECT routes FROM batch_reach WHERE id = about.id)
    WHEN 'handoff' THEN (SELECT routes FROM handoff_reach WHERE id = about.id)
    WHEN 'source' THEN (SELECT array_agg(k.route_id::bigint) FROM source s JOIN route_source k ON k.source_id = s.id
                        WHERE 'source:' || s.name = a.subject)
    WHEN 'team' THEN (SELECT array_agg(id::bigint) FROM route WHERE 'team:' || coalesce(team, 'none') = a.subject)
    WHEN 'route' THEN (SELECT array_agg(id::bigint) FROM route WHERE 'route:' || name = a.subject)
    ELSE (SELECT array_agg(r.id::bigint)
          FROM jsonb_array_elements((SELECT settings -> 'alerts' FROM rule_set ORDER BY version DESC LIMIT 1)) rule
          JOIN route r ON matches(rule -> 'route', r.name)
          WHERE rule ->> 'name' = a.name AND NOT rule -> 'route' ? '*')
    END AS routes
FROM alert a, LATERAL (SELECT substring(a.subject FROM '^[a-z]+:([0-9]{1,18})$')::bigint) about (id)
WHERE (SELECT may('viewer'));
