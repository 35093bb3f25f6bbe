-- name: restores_step
SELECT * FROM ward.review_step()

-- name: restores_reviews
SELECT * FROM ward.next_reviews()

-- name: restores_record_markers
SELECT ward.record_markers($1, $2, $3, $4, $5, $6)

-- name: restores_record_search
SELECT ward.record_search($1, $2, $3)

-- name: restores_wants_comparison
SELECT ward.wants_comparison($1)::integer

-- name: restores_compare_group
SELECT ward.compare_group($1, $2, $3, $4, $5)

-- name: restores_declare
SELECT ward.declare_database($1, $2)
