-- What members read of batches.

CREATE VIEW batch_targets AS
SELECT q.batch_id, q.target_id, t.transport, t.cluster, t.name, q.entries, q.taken,
       CASE WHEN NOT has_teams() OR concerns(batch_teams(q.batch_id), (SELECT open_teams())) THEN q.waiting_for END AS waiting_for,
       CASE WHEN t.cluster <> '' THEN 'cluster ' || t.cluster || coalesce(stranger_note(t.transport, t.cluster), '')
            WHEN 'named' = ANY (k.traits) THEN 'hook ' || t.name
            ELSE 'a requeue statement for ' || t.name END AS needs
FROM batch_target q JOIN target t ON t.id = q.target_id LEFT JOIN transport k ON k.name = t.transport
WHERE (SELECT may('viewer'));

CREATE VIEW batch_routes AS
SELECT w.batch_id, w.route_id, t.transport, t.cluster, t.name AS target, w.reader, w.watched,
       w.waiting_for
FROM batch_route w JOIN target t ON t.id = w.target_id WHERE (SELECT may('viewer'));

-- `waiting_for` completes "the batch waits for ...". It is NULL while the batch is sending, and once
-- nothing more can happen.
CREATE VIEW batches AS
WITH failing (said) AS (
    SELECT coalesce(min(format('; the worker on %s fails at %s', host, split_part(problem, chr(10), 1))), '')
    FROM workers WHERE alive AND problem IS NOT NULL)
SELECT b.id, b.kind, b.state, b.requester, b.policy,
       CASE WHEN shown THEN b.why ELSE only_for(batch_teams(b.id)) END AS why,
       CASE WHEN NOT has_teams() OR batch_teams(b.id) <@ (SELECT open_teams()) THEN b.scope END AS scope,
       b.requested_at, b.request_id, b.cause_ids, b.previous_id, b.other_target, b.included, b.rate, b.canary, b.max_returns,
       b.approval_for, b.editors, CASE WHEN b.state <= 'pending' THEN b.expires_at END AS expires_at,
       b.approver, b.approved_at, b.emergency, b.countersigner, b.check_round, b.started_at,
       b.canary_passed_at, in_canary(b) AND b.state < 'done' AS in_canary, b.stopped,
       CASE WHEN shown THEN b.state_why END AS state_why,
       b.ended_at, b.entries, b.excluded, b.sent, b.returned, b.resolved, b.parked, b.released,
       b.duplicates,
       CASE WHEN b.state = 'done' THEN 0 ELSE b.entries - b.sent - b.parked - b.released END AS waiting,
       CASE WHEN b.state = 'running' THEN coalesce(least(nullif(b.rate, 0), b.ramp), (
           SELECT sum(c.sent) / nullif(date_part('epoch', max(c.lease_until) - min(c.at)), 0)
           FROM (SELECT * FROM chunk WHERE batch_id = b.id AND NOT open ORDER BY id DESC LIMIT 10) c
           -- The time for which it was paused says nothing of its pace.
           WHERE c.at >= ALL (SELECT a.at FROM audit a WHERE a.batch_id = b.id AND a.action = 'resume')))
       END AS pace,
       CASE
       WHEN b.state = 'pending'
           THEN 'approval by ' || coalesce(CASE WHEN has_teams() THEN awaited_teams(b.id, 'approve') END, 'a second login')
       WHEN b.state = 'paused' AND b.faltered THEN 'an operator to retry or cancel it, or an approver to resume it'
           || coalesce(CASE WHEN has_teams() THEN ', for ' || awaited_teams(b.id, 'resume') END, '')
       WHEN b.state = 'paused' AND b.stopped THEN 'an approver to resume or cancel it'
           || coalesce(CASE WHEN has_teams() THEN ', for ' || awaited_teams(b.id, 'resume') END, '')
       WHEN b.state = 'paused' THEN 'an operator to resume or cancel it'
       WHEN b.state = 'approved' AND b.not_before > clock()
           THEN 'its window to open, in ' || span_words(b.not_before - clock())
       WHEN b.state = 'approved' AND b.next_try_at > clock()
           THEN 'its next try, in ' || span_words(b.next_try_at - clock())
       WHEN b.state < 'running' AND b.checking_until > clock() - interval '5 seconds'
           THEN coalesce(CASE WHEN shown THEN b.waiting_for END, 'the checks of its targets' || (SELECT said FROM failing))
       WHEN b.state < 'running' AND NOT EXISTS (SELECT FROM chunk c WHERE c.open AND c.batch_id = b.id) THEN coalesce(
           (SELECT min(waiting_for) || ' (the last try)' FROM batch_route
            WHERE batch_id = b.id AND watched AND retries_itself(b)),
           CASE WHEN b.state = 'approved' AND greatest(b.not_before, b.next_try_at) > clock() - interval '5 seconds'
                THEN 'the checks of its targets' END,
           (SELECT 'a worker that has ' || string_agg(DISTINCT needs, ' and ')
                   || concat(' and hook ' || CASE WHEN b.state = 'approved' THEN b.when_healthy END)
                   || ' to check it' || (SELECT said FROM failing)
            FROM batch_targets WHERE batch_id = b.id))
       WHEN EXISTS (SELECT FROM chunk c WHERE c.open AND c.batch_id = b.id
                      AND (c.in_doubt OR c.lease_until < clock()))
           THEN 'a search of the target for sends that are in doubt' || coalesce((
               SELECT ': ' || min(waiting_for) FROM batch_targets WHERE batch_id = b.id), (
               -- As landed_by(), which a reader may not call.
               SELECT '; they may still arrive for ' || span_words(max(remaining))
               FROM chunk c,
                    LATERAL (SELECT greatest(c.lease_until, c.held_until) + send_timeout() - clock()) l (remaining)
               WHERE c.open AND c.batch_id = b.id AND c.in_doubt AND remaining >= interval '1 second'), '')
       WHEN b.state >= 'done' THEN (
           SELECT coalesce(min(waiting_for), min('evidence that the replays worked'))
           FROM batch_route WHERE batch_id = b.id AND watched)
       WHEN b.policy IS NOT NULL AND NOT (SELECT automatic FROM hospital)
           THEN 'automatic replay to be switched on'
       ELSE coalesce(
           (SELECT min(waiting_for) FROM batch_targets WHERE batch_id = b.id),
           CASE WHEN unseen.awaits_pass
               THEN 'a person to pass the canary, because its consumer group is unknown' || coalesce(
                   CASE WHEN has_teams() AND b.approval_for IS NOT NULL THEN ', for ' || awaited_teams(b.id, 'pass') END, '')
           WHEN canary.is_sent THEN (
               SELECT coalesce(min(waiting_for) || ' (the canary)', 'the canary to be consumed')
               FROM batch_route WHERE batch_id = b.id)
           WHEN b.policy IS NOT NULL AND EXISTS (
               SELECT FROM batch_target q JOIN target t ON t.id = q.target_id WHERE q.batch_id = b.id
                 AND t.next_automatic_at > greatest(b.next_send_at, clock() - interval '3 seconds'))
               THEN 'its share of the automatic rate'
           WHEN greatest(b.next_send_at, b.started_at, b.canary_passed_at) < clock() - interval '5 seconds' THEN (
               SELECT 'a worker that has ' || string_agg(DISTINCT needs, ' or ') || (SELECT said FROM failing)
               FROM batch_targets WHERE batch_id = b.id AND taken < entries)
           END)
       END AS waiting_for,
       unseen.awaits_pass,
       CASE WHEN has_teams() AND b.state = 'pending' THEN awaited_teams(b.id, 'approve')
            WHEN has_teams() AND b.emergency AND b.countersigner IS NULL THEN awaited_teams(b.id, 'countersign')
       END AS awaited,
       b.not_before, b.not_after, b.retry_canary, b.when_healthy, b.next_try_at, b.failed_canaries, b.retried,
       b.faltered,
       -- When an approved batch that waits for a time will next act.
       CASE WHEN b.state = 'approved' AND greatest(b.not_before, b.next_try_at) > clock()
            THEN greatest(b.not_before, b.next_try_at) END AS scheduled_at
FROM batch b,
     LATERAL (SELECT NOT has_teams() OR concerns(batch_teams(b.id), (SELECT open_teams()))) team (shown),
     LATERAL (SELECT canary_is_sent(b)) canary (is_sent),
     LATERAL (SELECT b.state = 'running' AND canary.is_sent AND NOT passes_on_silence(b) AND EXISTS (
         SELECT FROM batch_route WHERE batch_id = b.id AND reader IS NULL)) unseen (awaits_pass)
WHERE (SELECT may('viewer'));

-- The plan's own checks, a worker's latest, and whatever left entries out earlier.
CREATE VIEW batch_checks AS
SELECT c.batch_id, c.round, c.name, c.verdict,
       -- `overrules` quotes other batches, which may be of any one of its teams.
       CASE WHEN NOT has_teams() OR batch_teams(b.id) <@ (SELECT open_teams())
              OR c.name <> 'overrules' AND batch_teams(b.id) && (SELECT open_teams()) THEN c.sentence
            ELSE c.name || ' ' || only_for(batch_teams(b.id)) END AS sentence,
       c.entries, c.ids
FROM batch_check c JOIN batch b ON b.id = c.batch_id
WHERE (c.round IN (0, b.check_round) OR c.verdict = 'out') AND (SELECT may('viewer'))
  AND NOT (c.verdict = 'ok' AND EXISTS (
      SELECT FROM batch_check x WHERE (x.batch_id, x.name) = (c.batch_id, c.name)
        AND (x.verdict = 'out' OR x.verdict = 'warn' AND x.round = b.check_round)));

CREATE VIEW batch_flags AS
SELECT batch_id, name AS check_name, verdict, unnest(ids) AS entry_id FROM batch_checks;

-- Without the entries that a check left out: those are in batch_flags.
CREATE VIEW batch_entries AS
SELECT b.id AS batch_id, kept.entry_id
FROM batch b, LATERAL (
    SELECT unnest(ids) AS entry_id FROM audit_entry WHERE audit_id = b.request_id
    EXCEPT ALL
    SELECT unnest(ids) FROM batch_check WHERE batch_id = b.id AND round > 0 AND verdict = 'out'
) kept WHERE (SELECT may('viewer'));

CREATE VIEW attempts AS
SELECT a.entry_id, a.n, a.batch_id, a.state,
       (SELECT t.name FROM target t WHERE t.id = a.target_id) AS target,
       a.lane, a.position, a.intended_at, a.sent_at, a.consumed_at,
       CASE WHEN NOT has_teams() OR (SELECT shown FROM entry_teams WHERE entry_id = a.entry_id) THEN a.problem END
           AS problem, a.route_id, a.retried
FROM attempt a WHERE (SELECT may('viewer'));

CREATE VIEW duplicates AS SELECT * FROM duplicate WHERE (SELECT may('viewer'));
