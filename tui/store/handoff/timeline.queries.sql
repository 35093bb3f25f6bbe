-- One incident. C builds two WITH clauses: `matched`, of ward.entries, and `bounds` (since, until).

-- name: timeline_of_matched
-- The first row is an Incident and the others are Happenings; there is none if nothing matches.
-- Entries that were treated alike have the same story, so each story is read once.
, covered AS MATERIALIZED (
    -- A failure's own clock may be ahead of ours.
    SELECT id, cause_id, source_id, least(failed_at, changed_at) AS failed_at, story FROM matched, bounds
    WHERE failed_at < until AND (state < 'resolved' OR changed_at >= since)
), origins AS MATERIALIZED (
    SELECT cause_id, source_id, count(*) AS entries, count(*) FILTER (WHERE failed_at < since) AS earlier,
           min(failed_at) AS first_at, max(failed_at) AS last_at, min(id) AS first_id
    FROM covered, bounds GROUP BY 1, 2
), steps AS MATERIALIZED (
    SELECT s.story_id, s.entries, u.n, a.id, a.at, a.batch_id, t.became, t.was IS NOT NULL AS moved
    FROM (SELECT row_number() OVER () AS story_id, story, count(*) AS entries FROM covered GROUP BY story) s,
         unnest(s.story) WITH ORDINALITY u (id, n) JOIN ward.audits a USING (id)
         LEFT JOIN ward.audit_entries t ON t.audit_id = a.id
    WHERE a.at < (SELECT until FROM bounds)
), moves AS MATERIALIZED (
    SELECT at, became, entries, closed AND lead(n) OVER story IS NULL AS final,
           entries * ((lag(closed, 1, false) OVER story)::integer - closed::integer) AS change
    FROM steps, coalesce(became >= 'resolved', false) closed
    WHERE moved WINDOW story AS (PARTITION BY story_id ORDER BY n)
), span AS MATERIALIZED (
    SELECT o.*, m.*, backlog, curve_from,
           greatest(curve_from, CASE WHEN backlog = 0 THEN closed_at ELSE least(until, ward.clock()) END) AS curve_until
    FROM bounds,
         (SELECT sum(entries)::bigint AS entries, sum(earlier)::bigint AS earlier, min(first_at) AS first_at,
                 max(last_at) AS last_at, min(first_id) AS first_id FROM origins HAVING count(*) > 0) o,
         (SELECT max(at) AS closed_at,
                 coalesce(sum(entries) FILTER (WHERE became = 'resolved'), 0)::bigint AS resolved,
                 coalesce(sum(entries) FILTER (WHERE became = 'discarded'), 0)::bigint AS discarded
          FROM moves WHERE final) m,
         LATERAL (SELECT o.entries - resolved - discarded, greatest(first_at, since)) l (backlog, curve_from)
), levels AS (
    -- The start of each stretch is a point too, so that a quiet one has its level.
    SELECT at, sum(change) OVER so_far AS backlog, max(stretch) OVER so_far AS stretch
    FROM (SELECT failed_at, 1, NULL::integer FROM covered
          UNION ALL
          SELECT at, change::integer, NULL FROM moves WHERE change <> 0
          UNION ALL
          SELECT curve_from + (curve_until - curve_from) * i / 120, 0, i FROM span, generate_series(0, 119) i
    ) points (at, change, stretch) WINDOW so_far AS (ORDER BY at)
), curve AS MATERIALIZED (
    SELECT DISTINCT ON (stretch) stretch, greatest(backlog, 0) AS backlog, at
    FROM levels WHERE stretch IS NOT NULL ORDER BY stretch, levels.backlog DESC, at
), known AS MATERIALIZED (
    -- With the causes that joined them, since an alert keeps the id that it fired for.
    SELECT c.id, c.story, c.route_id, r.name AS route, r.team, c.joined_to IS NULL AS is_current
    FROM ward.causes c JOIN ward.routes r ON r.id = c.route_id
    WHERE coalesce(c.joined_to, c.id) IN (SELECT cause_id FROM origins)
), involved AS MATERIALIZED (
    SELECT DISTINCT batch_id FROM steps WHERE batch_id IS NOT NULL
), records AS (
    -- What is said of a cause in the day after still belongs to this incident.
    SELECT a.*, d.entries AS covered, b.policy,
           -- A batch that backed off after its canary begins again with another.
           coalesce(b.canary > 0 AND a.at <= coalesce(b.canary_passed_at, a.at), false)
               AND coalesce(max(a.id) FILTER (WHERE a.action = 'pass') OVER so_far, 0)
                   <= coalesce(max(a.id) FILTER (WHERE a.action IN ('back-off', 'try-again')) OVER so_far, 0) AS in_canary
    FROM (SELECT id, sum(entries)::bigint AS entries FROM (
              SELECT id, entries FROM steps
              UNION ALL
              SELECT unnest(story), NULL FROM known WHERE is_current
              UNION ALL
              SELECT a.id, NULL FROM involved JOIN ward.audits a USING (batch_id)
              WHERE NOT EXISTS (SELECT FROM ward.audit_entries WHERE audit_id = a.id)
          ) told GROUP BY id) d
    JOIN ward.audits a USING (id) LEFT JOIN ward.batches b ON b.id = a.batch_id, span, bounds
    WHERE a.at < until AND a.action NOT IN ('reveal', 'drop-payload', 'join')
      AND (d.entries IS NOT NULL OR a.at BETWEEN first_at AND curve_until + interval '1 day')
    WINDOW so_far AS (PARTITION BY a.batch_id ORDER BY a.id)
), deeds AS MATERIALIZED (
    SELECT id, at, why, automatic, batch_id, covered AS entries, policy,
           CASE WHEN action = 'send' AND in_canary THEN 'canary' ELSE action END AS action,
           action = 'return' AND in_canary AS of_canary,
           CASE WHEN NOT automatic OR actor <> login THEN actor END AS actor,
           coalesce(detail ->> 'owner', detail ->> 'evidence', detail ->> 'reason', detail ->> 'url',
                    detail ->> 'action', CASE action WHEN 'slow' THEN detail ->> 'rate' WHEN 'agree' THEN detail ->> 'to' END) AS about,
           coalesce(detail -> 'emergency' = 'true', false) AS emergency
    FROM records
), fired AS MATERIALIZED (
    SELECT a.name, a.subject, coalesce(a.first_message, a.message) AS message, a.since AS at,
           CASE WHEN a.cleared_at < b.until THEN a.cleared_at END AS cleared_at
    FROM ward.alerts a, span, bounds b
    WHERE a.since BETWEEN first_at AND curve_until AND NOT ward.is_batch_news(a.name) AND (
        a.subject IN (SELECT 'all routes' UNION SELECT 'cause:' || id FROM known
                      UNION SELECT 'route:' || route FROM known UNION SELECT 'team:' || team FROM known
                      UNION SELECT 'batch:' || batch_id FROM involved
                      UNION SELECT 'source:' || name FROM ward.sources WHERE id IN (SELECT source_id FROM origins))
        OR a.subject !~ '^(cause|route|team|batch|source|handoff):' AND EXISTS (
            SELECT FROM known WHERE ward.matches(to_jsonb(string_to_array(a.subject, ', ')), route)))
), incident AS (
    SELECT span.*, began.*, top.*, alerted.*, acted.*, owned.*,
           (SELECT count(*) FROM known WHERE is_current) AS causes,
           (SELECT count(DISTINCT route_id) FROM known) AS routes,
           (SELECT count(*) FROM covered GROUP BY date_bin('1 minute', failed_at, '2000-01-01Z')
            ORDER BY 1 DESC LIMIT 1) AS busiest,
           ARRAY(SELECT backlog FROM curve ORDER BY stretch) AS curve,
           first_at < ward.clock() - interval '30 days' AS alerts_gone,
           (SELECT CASE WHEN t.ids IS NULL THEN e.owner ELSE t.owners[array_position(t.ids, e.id)] END
            FROM ward.entries e LEFT JOIN ward.audit_entries t ON t.audit_id = ANY (e.story) AND t.owners IS NOT NULL
            WHERE e.id = first_id ORDER BY t.audit_id LIMIT 1) AS owner_on_arrival
    FROM span
    CROSS JOIN (SELECT c.id AS cause, k.route, c.title
                FROM (SELECT cause_id AS id FROM origins ORDER BY first_at, 1 LIMIT 1) o
                JOIN ward.causes c USING (id) JOIN known k USING (id)) began
    CROSS JOIN (SELECT at AS peak_at, backlog AS peak FROM curve ORDER BY backlog DESC, at LIMIT 1) top
    LEFT JOIN (SELECT at AS alerted_at, name AS first_alert FROM fired WHERE subject NOT LIKE 'batch:%'
               ORDER BY at, name LIMIT 1) alerted ON true
    LEFT JOIN (SELECT at AS acted_at, actor AS first_actor FROM deeds WHERE NOT automatic ORDER BY id LIMIT 1) acted ON true
    LEFT JOIN (SELECT at AS owned_at, about AS owner FROM deeds
               WHERE action IN ('assign', 'take', 'handoff-accept') AND about IS NOT NULL ORDER BY id LIMIT 1) owned ON true
), happenings AS (
    SELECT min(at) AS at, max(at) AS until, count(*) AS times, min(id) AS first_record, action, actor,
           (array_agg(why ORDER BY id DESC))[1] AS why, about, sum(entries)::bigint AS covered,
           CASE WHEN policy IS NULL THEN batch_id END AS batch, count(DISTINCT batch_id) AS batches,
           automatic, emergency, NULL::timestamptz AS cleared_at
    FROM deeds WHERE at >= (SELECT since FROM bounds)
    GROUP BY action, of_canary, actor, about, batch, automatic, emergency, CASE WHEN NOT automatic THEN deeds.why END
    UNION ALL
    SELECT min(at), max(at), count(*), 0, 'alert', NULL, (array_agg(message ORDER BY at))[1], name, NULL, NULL, 0,
           true, false, CASE WHEN every(cleared_at IS NOT NULL) THEN max(cleared_at) END
    FROM fired WHERE at >= (SELECT since FROM bounds) GROUP BY name
)
SELECT * FROM incident FULL JOIN happenings ON false ORDER BY at NULLS FIRST, first_record
