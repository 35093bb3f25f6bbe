-- name: entries_by_keys
SELECT k.key, e.id, e.state::text, e.cause_id, e.last_failed_at
FROM ward.keyed_entries($1) k JOIN ward.entries e ON e.id = k.entry_id LIMIT $2

-- name: routes_of_causes
SELECT c.id, r.name FROM ward.causes c JOIN ward.routes r ON r.id = c.route_id WHERE c.id = ANY ($1)
