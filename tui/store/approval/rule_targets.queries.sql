-- name: rule_targets
SELECT * FROM ward.rule_targets()
