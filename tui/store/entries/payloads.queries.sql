-- name: payload_of_failure
SELECT entry_id, key_bytes, value, headers, frames FROM ward.payloads WHERE entry_id = $1 AND n = $2

-- name: payloads_of_entries
SELECT * FROM ward.payloads_of_entries($1, $2, $3)

-- name: payload_frames
SELECT hash, data FROM ward.payload_frames($1::bytea[])
