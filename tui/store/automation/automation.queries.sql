-- name: policies_step
SELECT ward.policy_step()::integer;

-- name: policies_switch
SELECT ward.set_automatic($1, $2)::integer;

-- name: policies_preview
SELECT * FROM ward.preview_retry($1, $2, $3);

-- name: policies_asked
SELECT CASE WHEN action = 'ask-retry' THEN batch_id END FROM ward.audits
WHERE login = session_user::text AND NOT automatic ORDER BY id DESC LIMIT 1;

-- name: alerts_list
SELECT * FROM ward.alerts a WHERE (firing OR $1)
  AND ($2::bigint[] IS NULL OR (SELECT routes && $2 FROM ward.alert_reach WHERE id = a.id) IS NOT FALSE)
ORDER BY firing DESC, id DESC;

-- name: alerts_silence
SELECT ward.silence_alert($1, $2, $3);

-- name: alerts_evaluate
SELECT ward.evaluate_alerts();

-- name: alerts_claim
SELECT *, CASE WHEN detailed THEN substring(subject FROM '^batch:([0-9]{1,18})$')::bigint END AS batch,
       CASE WHEN detailed AND firing AND kind = 'regression' THEN substring(subject FROM '^cause:([0-9]{1,18})$')::bigint END
           AS regressed_cause,
       CASE WHEN detailed AND firing AND kind = 'overdue' THEN substring(subject FROM '^route:(.*)$') END AS overdue_route,
       coalesce(firing AND kind = 'approval', false) AS for_approvers,
       (SELECT CASE WHEN firing AND subject NOT LIKE '%:late' THEN h.recipient ELSE h.giver END FROM ward.handoffs h
        WHERE h.id = substring(subject FROM '^handoff:([0-9]{1,18})(?::late)?$')::bigint) AS addressee
FROM ward.claim_notification($1, $2);

-- name: alerts_finish
SELECT ward.finish_notification($1, $2, $3);
