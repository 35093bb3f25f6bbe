-- name: session_pid
SELECT pg_backend_pid()
