-- name: heartbeat
SELECT ward.heartbeat($1, $2, $3, $4, $5, $6);

-- name: sign_off
SELECT ward.sign_off($1);
