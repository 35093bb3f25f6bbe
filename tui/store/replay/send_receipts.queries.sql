-- name: note_send_receipts
SELECT ward.note_send_receipts($1, $2::bigint[]::integer[], $3)
