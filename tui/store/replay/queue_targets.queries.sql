-- name: latest_references
SELECT * FROM ward.latest_references($1)

-- name: record_empty
SELECT ward.record_empty($1, $2, $3)

-- name: untaken_attempts
SELECT * FROM ward.untaken_attempts($1, $2, $3)

-- name: record_fates
SELECT ward.record_fates($1, $2, $3, $4)
