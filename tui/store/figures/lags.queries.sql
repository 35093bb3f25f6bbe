-- name: lags_due
SELECT * FROM ward.lags_due()

-- name: lags_record
SELECT ward.record_lag($1, $2, $3)
