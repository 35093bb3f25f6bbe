-- Handoffs between shifts.

-- name: handoff_draft
SELECT $1::text AS scope, * FROM ward.draft_handoff($1, $2::bigint[]::integer[], $3)

-- name: handoff_give
SELECT ward.give_handoff($1, $2::bigint[]::integer[], $3, $4, $5)

-- name: handoff_list
SELECT id, giver, recipient, message, scope, since, given_at, until, accepted_by, accepted_at, backlog
FROM ward.handoffs h
WHERE $1::bigint[] IS NULL OR recipient = session_user::text
   OR (SELECT routes && $1 FROM ward.handoff_reach WHERE id = h.id) IS NOT FALSE
ORDER BY id DESC

-- name: handoff_get
SELECT * FROM ward.handoffs WHERE id = $1

-- name: handoff_waiting
SELECT max(id) FROM ward.waiting_handoffs w
WHERE giver <> session_user::text AND coalesce(recipient = session_user::text,
    shown AND ($1::bigint[] IS NULL OR (SELECT routes && $1 FROM ward.handoff_reach WHERE id = w.id) IS NOT FALSE))

-- name: handoff_received
-- One that was accepted is still read for a while, unless its receiver has handed over in turn.
SELECT coalesce(
    (SELECT max(id) FROM ward.waiting_handoffs w
     WHERE giver <> session_user::text AND coalesce(recipient = session_user::text, shown) AND ward.may('operator')
       AND ($1::bigint[] IS NULL OR recipient IS NOT NULL
            OR (SELECT routes && $1 FROM ward.handoff_reach WHERE id = w.id) IS NOT FALSE)),
    (SELECT id FROM ward.handoffs h
     WHERE accepted_by = session_user::text AND accepted_at > (SELECT ward.clock()) - interval '1 hour'
       AND NOT EXISTS (SELECT FROM ward.handoffs mine WHERE mine.id > h.id AND mine.giver = h.accepted_by)
     ORDER BY accepted_at DESC LIMIT 1))

-- name: handoff_at_stake
SELECT * FROM ward.handoff_at_stake($1)

-- name: handoff_accept
SELECT * FROM ward.accept_handoff($1)
