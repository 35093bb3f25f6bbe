-- How much of the backlog will leave without anyone's help, and how long that takes if the replays
-- work. It reads live batches, kept counts and two index entries for each cause under a policy.

-- `routes` is NULL for the whole hospital.
CREATE FUNCTION scheduled_work(routes integer[]) RETURNS TABLE (scheduled bigint, scheduled_for interval)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    moment timestamptz := clock();
    late constant interval := '2 minutes';
    is_stopped boolean := is_memory_doubted();
    is_automatic boolean := (SELECT automatic FROM hospital) AND NOT is_stopped;
    is_served boolean := EXISTS (SELECT FROM workers WHERE alive);
    automatic_rate integer := nullif((rules() #>> '{replay,automatic_rate}')::integer, 0);
BEGIN
    RETURN QUERY
    WITH own AS MATERIALIZED (
        SELECT r.id, settle_time(r) AS settle
        FROM route r WHERE routes IS NULL OR r.id = ANY (routes)
    ), counted AS MATERIALIZED (
        SELECT t.cause_id, own.settle, sum(t.entries) FILTER (WHERE t.state = 'open') AS open,
               sum(t.entries) FILTER (WHERE t.state IN ('queued', 'sent')) AS batched
        FROM own JOIN cause c ON c.route_id = own.id JOIN tally t ON t.cause_id = c.id
        WHERE t.state IN ('open', 'queued', 'sent') AND t.entries > 0 GROUP BY 1, 2
    ), by_batch AS MATERIALIZED (
        SELECT least(part.entries, v.waiting + b.sent - b.resolved - b.returned) AS entries,
               sent.at + part.settle AS ends,
               CASE WHEN b.state >= 'done' THEN sent.at + part.settle + late > moment
                    WHEN is_stopped THEN false
                    WHEN b.policy IS NOT NULL AND NOT is_automatic OR sent.at > b.not_after OR v.awaits_pass THEN false
                    WHEN b.state = 'approved' THEN b.when_healthy IS NULL AND b.failed_canaries = 0
                    WHEN b.state = 'running'
                        THEN greatest(b.next_send_at, b.started_at, b.canary_passed_at) + part.settle + late > moment
                             AND NOT EXISTS (SELECT FROM batch_target q WHERE q.batch_id = b.id AND q.waiting_for IS NOT NULL)
                    ELSE b.state = 'checking' AND b.policy IS NOT NULL END AS goes
        FROM (SELECT id FROM batch WHERE state < 'done' UNION SELECT batch_id FROM batch_route WHERE watched) live
        JOIN batch b USING (id),
        LATERAL (SELECT waiting, pace, awaits_pass FROM batches WHERE id = b.id LIMIT 1) v,
        LATERAL (SELECT sum(k.entries) AS entries, max(own.settle) AS settle
                 FROM batch_cause k JOIN cause c ON c.id = k.cause_id JOIN own ON own.id = c.route_id
                 WHERE k.batch_id = b.id) part,
        LATERAL (SELECT coalesce(b.ended_at, greatest(moment, b.not_before) + make_interval(
                     secs => coalesce(v.waiting / coalesce(nullif(b.rate, 0), nullif(v.pace, 0)), 0)))) sent (at)
        WHERE part.entries > 0
    ), by_policy AS (
        -- A policy passes over what is historic, which is the oldest; and it only probes a cause
        -- whose replays return.
        SELECT sum(k.open) AS entries,
               greatest(max(last.due_at), moment + make_interval(secs => sum(k.open)::float8 / automatic_rate))
                   + max(k.settle) AS ends
        FROM counted k LEFT JOIN retry_cause c USING (cause_id),
             LATERAL (SELECT due_at FROM retry r WHERE r.cause_id = k.cause_id AND due_at IS NOT NULL
                      ORDER BY due_at DESC LIMIT 1) last
        WHERE is_automatic AND k.open > 0 AND c.returned_at IS NULL AND (
            SELECT e.state <> 'open' OR EXISTS (SELECT FROM retry WHERE entry_id = e.id AND due_at IS NOT NULL)
            FROM entry e WHERE e.cause_id = k.cause_id AND e.state < 'resolved' AND last.due_at IS NOT NULL
            ORDER BY e.failed_at LIMIT 1)
    ), work AS (
        SELECT least(coalesce(sum(entries) FILTER (WHERE goes), 0),
                     (SELECT coalesce(sum(batched), 0) FROM counted)
                         - coalesce(sum(entries) FILTER (WHERE goes IS NOT TRUE), 0)) AS entries,
               max(ends) FILTER (WHERE goes) AS ends
        FROM by_batch
        UNION ALL
        SELECT entries, ends FROM by_policy
    )
    SELECT coalesce(sum(entries), 0)::bigint,
           CASE WHEN count(*) > 0 THEN greatest(max(ends) - moment, '1 second') END
    FROM work WHERE entries > 0 AND is_served HAVING may('viewer');
END $$;
