-- When a batch may send. Until then it is `approved`, and it goes on through its checks.

CREATE FUNCTION retries_itself(b batch) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT b.retry_canary IS NOT NULL OR b.when_healthy IS NOT NULL
$$;

CREATE FUNCTION in_window(b batch) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT b.not_after IS NULL OR clock() < b.not_after
$$;

-- A hook that takes work or messages must not be called every few seconds as a question.
CREATE FUNCTION require_timing(t timing, canary integer) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF NOT (isfinite(t.not_before) AND t.not_before <= clock() + interval '1 year') THEN
        PERFORM refuse('the batch would wait for more than a year', 'hold the entries instead', '22023');
    ELSIF NOT (isfinite(t.not_after) AND t.not_after > greatest(t.not_before, clock())) THEN
        PERFORM refuse('the window closes before it opens', 'give a later --before', '22023');
    ELSIF t.retry_canary NOT BETWEEN '1 second' AND '1 day' THEN
        PERFORM refuse('a canary is tried again after 1s at the least, and 1d at most',
            'give, for example: --retry-canary 5m', '22023');
    ELSIF t.retry_canary IS NOT NULL AND canary = 0 THEN
        PERFORM refuse('--retry-canary needs a canary', 'leave out --canary 0', '22023');
    ELSIF t.when_healthy !~ '^\S.{0,199}$' THEN
        PERFORM refuse('--when-healthy needs the name of a hook', 'name a [hook] of the workers'' config', '22023');
    ELSIF lower(t.when_healthy) IN (
        SELECT lower(hook #>> '{}')
        FROM unnest('{lax $.**.target_hook,lax $.**.notify[*]}'::jsonpath[]) path, jsonb_path_query(rules(), path) hook)
    THEN
        PERFORM refuse(format('hook %s takes replays or messages, so it cannot be asked about health', t.when_healthy),
            'give the workers a hook that only asks, and name that', '22023');
    END IF;
END $$;

-- The canary of a plan with this timing, which is refused if it makes no sense.
CREATE FUNCTION timed_canary(
    canary integer, not_before timestamptz, not_after timestamptz, retry_canary interval, when_healthy text
) RETURNS integer LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('operator');
    SELECT require_timing((not_before, not_after, retry_canary, when_healthy), canary);
    SELECT coalesce(canary, CASE WHEN retry_canary IS NULL THEN (rules() #>> '{replay,canary}')::integer
                                 ELSE usual_canary() END);
$$;

CREATE FUNCTION timing_findings(t timing) RETURNS finding[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(SELECT ('health', 'warn',
                         format('first asks hook %s whether the downstream is healthy', t.when_healthy)
                             || unmet_hook_words(), '{}', ARRAY[t.when_healthy])::finding
                 WHERE t.when_healthy IS NOT NULL)
$$;

-- Whether a worker should check it now. A try waits for the outcome of the one before, so that
-- canaries do not pile up in front of a consumer that is down.
CREATE FUNCTION is_due(b batch) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF b.state <> 'approved' THEN
        RETURN b.state = 'checking';
    ELSIF greatest(b.not_before, b.next_try_at) > clock() OR NOT in_window(b) THEN
        RETURN false;
    END IF;
    RETURN b.next_try_at IS NULL OR NOT EXISTS (SELECT FROM chunk c WHERE c.open AND c.batch_id = b.id)
        AND NOT (retries_itself(b) AND EXISTS (
            SELECT FROM batch_route w JOIN route r ON r.id = w.route_id JOIN attempt a USING (batch_id, route_id)
            WHERE w.batch_id = b.id AND a.state = 'sent' AND NOT has_stayed_away(a, w, r)));
END $$;

CREATE FUNCTION due_checks()
RETURNS TABLE (id bigint, state text, approval_for text, included text[], when_healthy text)
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('worker');
    SELECT b.id, b.state::text, b.approval_for, b.included, b.when_healthy FROM batch b
    WHERE b.state < 'done' AND b.state IN ('checking', 'approved') AND is_due(b) ORDER BY b.id;
$$;

-- Takes the lease of the checks, to ask the batch's hook first.
CREATE FUNCTION claim_health(batch_id bigint, insist boolean, worker bigint DEFAULT NULL) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM require_role('worker');
    UPDATE batch b SET checking_until = clock() + interval '20 seconds', checker = worker
    WHERE b.id = batch_id AND b.state = 'approved' AND is_due(b)
      AND (insist OR is_unclaimed(b));
    RETURN FOUND;
END $$;

-- A cause that was quiet when a batch was planned for later, and is failing as its time comes. A
-- batch that retries itself expects that.
CREATE FUNCTION relapse_findings(b batch) RETURNS finding[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT describe_flag('arriving', array_agg(e.id), false, '{}')
        FROM entry e JOIN cause c ON c.id = e.cause_id
        WHERE b.not_before IS NOT NULL AND b.state = 'approved' AND b.started_at IS NULL AND NOT retries_itself(b)
          AND e.id = ANY (planned_ids(b)) AND c.last_seen > greatest(b.requested_at, clock() - interval '5 minutes')
          AND e.id NOT IN (SELECT unnest(k.ids) FROM batch_check k WHERE (k.batch_id, k.round, k.name) = (b.id, 0, 'arriving'))
        HAVING count(*) > 0)
$$;

-- Ends a batch whose window has closed. The check `cut-off` names what is left.
CREATE FUNCTION cut_off(b batch) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    unsent bigint[];
BEGIN
    PERFORM FROM entry WHERE id = ANY (planned_ids(b)) ORDER BY id FOR NO KEY UPDATE;
    IF b.started_at IS NOT NULL AND (retries_itself(b) OR b.next_try_at IS NOT NULL) THEN
        PERFORM take_back(b);
    END IF;
    unsent := members_in(b.id, planned_ids(b), '{queued}');
    IF unsent = '{}' THEN
        PERFORM end_batch(b, 'done', NULL);
        RETURN;
    END IF;
    PERFORM keep_findings(b.id, 0, ARRAY[
        ('cut-off', 'warn', counted(cardinality(unsent)) || ' not sent when the window closed', unsent, '{}')::finding]);
    PERFORM end_batch(b, 'expired', format(
        'its window closed%s with %s of %s left; to send what is left: ward replay batch:%s check:cut-off',
        CASE b.state WHEN 'pending' THEN ' before anyone approved it,' WHEN 'checking' THEN ' before a worker checked it,' END,
        count_text(cardinality(unsent)), counted(b.entries), b.id), 'expire', true);
END $$;
