-- name: teams_list
SELECT t.*, (SELECT coalesce(sum(n.entries), 0) FROM ward.routes r JOIN ward.causes c ON c.route_id = r.id
             JOIN ward.tallies n ON n.cause_id = c.id WHERE r.team = t.name AND n.state < 'resolved') AS backlog
FROM ward.teams t ORDER BY t.place

-- name: teams_require_entries
SELECT ward.require_entries($1::bigint[])

-- name: teams_require_source
SELECT ward.require_source($1)

-- name: teams_require_say
SELECT ward.require_say($1, $2)

-- name: teams_own_causes
SELECT coalesce(array_agg(id::bigint ORDER BY id) FILTER (WHERE shown), '{}') AS ids,
       (SELECT string_agg(ward.counted(causes, 'cause', 'causes') || ' of team ' || team, ', ' ORDER BY team)
        FROM (SELECT team, count(*) AS causes FROM ward.causes WHERE id = ANY ($1::bigint[]) AND NOT shown
              GROUP BY 1) theirs) AS others
FROM ward.causes WHERE id = ANY ($1::bigint[])

-- name: teams_other_entries
-- `ids` has their indexes in $1, in order.
WITH theirs AS MATERIALIZED (
    SELECT u.n - 1 AS index, t.team
    FROM unnest($1::bigint[]) WITH ORDINALITY u (id, n) JOIN ward.entry_teams t ON t.entry_id = u.id WHERE NOT t.shown
)
SELECT ARRAY(SELECT index FROM theirs ORDER BY 1) AS ids,
       (SELECT string_agg(ward.counted(entries) || ' of team ' || team, ', ' ORDER BY team)
        FROM (SELECT team, count(*) AS entries FROM theirs GROUP BY 1) others) AS others

-- name: teams_hidden_of_matched
SELECT string_agg(ward.counted(entries) || ' of team ' || team, ', ' ORDER BY team)
FROM (SELECT c.team, sum(m.entries)::bigint AS entries FROM matched m JOIN ward.causes c ON c.id = m.cause_id
      WHERE NOT c.shown GROUP BY 1) others
