-- name: payload_of_failure
SELECT entry_id, key_bytes, value, headers, frames FROM ward.payloads WHERE entry_id = $1 AND n = $2

-- name: payloads_of_entries
SELECT * FROM ward.payloads_of_entries($1, $2, $3)

-- name: payloads_outgoing
-- Ends with the row whose `bytes` reach $2.
SELECT * FROM (
    SELECT p.*, own, sum(own) OVER (ORDER BY i ROWS UNBOUNDED PRECEDING) AS bytes
    FROM ward.payloads_of_entries($1, false, true) p,
         LATERAL (SELECT coalesce(length(key_bytes), 0) + coalesce(length(value), 0)
                         + coalesce(length(headers), 0) + coalesce(length(frames), 0)) s (own)
) running WHERE bytes - own < $2

-- name: payload_frames_within
SELECT hash, data FROM (
    SELECT hash, data, sum(length(data)) OVER (ORDER BY u.i) - length(data) AS earlier
    FROM ward.payload_frames($1::bytea[]) JOIN unnest($1::bytea[]) WITH ORDINALITY u (hash, i) USING (hash)
) running WHERE earlier < $2

-- name: payload_frames
SELECT hash, data FROM ward.payload_frames($1::bytea[])
