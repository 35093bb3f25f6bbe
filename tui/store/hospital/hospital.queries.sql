-- name: whoami
SELECT * FROM ward.whoami();

-- name: current_rules_text
SELECT text FROM ward.current_rules();

-- name: apply_rules
SELECT ward.apply_rules($1, $2, $3, $4);

-- name: users_list
SELECT * FROM ward.members ORDER BY login;

-- name: users_add
SELECT ward.add_user($1, $2);

-- name: users_remove
SELECT ward.remove_user($1);

-- name: migrate_lock
-- The key is "ward" in ASCII.
SELECT pg_advisory_xact_lock(x'77617264'::bigint);

-- name: migrate_survey
SELECT current_setting('server_encoding') AS encoding,
       EXISTS (SELECT FROM pg_tables WHERE schemaname = 'ward' AND tablename = 'migration')
           AS has_hospital;

-- name: migrate_version
SELECT coalesce(max(version), 0) FROM ward.migration;

-- name: migrate_record
INSERT INTO ward.migration (version, name) VALUES ($1, $2);

-- name: migrate_has_code
SELECT count(*) FROM ward.hospital WHERE code_hash = $1;

-- name: migrate_record_code
UPDATE ward.hospital SET code_hash = $1;

-- name: migrate_finish
SELECT ward.initialised($1);

-- name: session_pid
SELECT pg_backend_pid()

-- name: heartbeat
SELECT ward.heartbeat($1, $2, $3, $4, $5, $6);

-- name: sign_off
SELECT ward.sign_off($1);
