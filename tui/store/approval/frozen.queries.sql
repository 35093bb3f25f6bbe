-- name: frozen_hooks
SELECT batch_id AS batch, transport, name FROM ward.batch_hooks WHERE batch_id = $1 ORDER BY 2, 3

-- name: frozen_hold
SELECT ward.hold_destination($1, $2, $3, $4, $5)::integer

-- name: frozen_rules_effects
SELECT ward.rules_effects($1)

-- name: frozen_rules_text
SELECT text FROM ward.rule_sets WHERE version = $1
