-- Handoffs between shifts.

-- name: handoff_draft
SELECT $1::text AS scope, * FROM ward.draft_handoff($1, $2::bigint[]::integer[], $3)

-- name: handoff_give
SELECT ward.give_handoff($1, $2::bigint[]::integer[], $3, $4, $5)

-- name: handoff_list
SELECT id, giver, recipient, message, scope, since, given_at, until, accepted_by, accepted_at, backlog
FROM ward.handoffs ORDER BY id DESC

-- name: handoff_get
SELECT * FROM ward.handoffs WHERE id = $1

-- name: handoff_waiting
SELECT max(id) FROM ward.waiting_handoffs
WHERE giver <> session_user::text AND coalesce(recipient = session_user::text, true)

-- name: handoff_at_stake
SELECT * FROM ward.handoff_at_stake($1)

-- name: handoff_accept
SELECT * FROM ward.accept_handoff($1)
