-- name: hook_inputs
SELECT i.* FROM unnest($1::bigint[], $2::bigint[]) WITH ORDINALITY u (entry, attempt, place)
LEFT JOIN ward.hook_input(u.entry, u.attempt::integer) i ON true ORDER BY u.place

-- name: withdraw_attempt
SELECT ward.withdraw_attempt($1, $2, $3, $4)

-- name: claim_verifications
SELECT i.* FROM ward.claim_verifications($1) c, ward.hook_input(c.entry_id, c.n) i

-- name: confirm_verified
SELECT ward.confirm_verified($1, $2)
