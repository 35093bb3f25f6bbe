-- name: register_transport
SELECT ward.register_transport($1, $2, $3, $4, $5, $6)
