-- name: add_source
SELECT ward.add_source($1, $2, $3)

-- name: add_lanes
SELECT ward.add_lanes($1, $2, $3, $4, $5, $6, $7)

-- name: report_source
SELECT ward.report_source($1, $2, $3, $4)

-- name: share_lanes
SELECT * FROM ward.share_lanes($1, $2, $3, $4)

-- name: open_staging
SELECT ward.open_staging()

-- name: stage_letters
COPY pg_temp.letter FROM STDIN (FORMAT binary)

-- name: admit_chunk
SELECT * FROM ward.admit_chunk($1, $2, $3, $4)

-- name: note_gap
SELECT ward.note_gap($1, $2, $3, $4)
