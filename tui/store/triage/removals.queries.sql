-- name: next_removals
SELECT * FROM ward.next_removals()

-- name: end_removals
SELECT ward.end_removals($1::bigint[], $2::text[])
