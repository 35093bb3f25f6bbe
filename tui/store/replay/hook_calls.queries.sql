-- name: hook_input
SELECT * FROM ward.hook_input($1, $2)

-- name: withdraw_attempt
SELECT ward.withdraw_attempt($1, $2, $3, $4)

-- name: claim_verifications
SELECT i.* FROM ward.claim_verifications($1) c, ward.hook_input(c.entry_id, c.n) i

-- name: confirm_verified
SELECT ward.confirm_verified($1, $2)
