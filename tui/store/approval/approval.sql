-- What people do to a batch.

CREATE FUNCTION is_party_to(b batch) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT session_user::text = b.requester OR session_user::text = ANY (b.editors)
$$;

-- A private hospital has one user, who takes both parts.
CREATE FUNCTION require_second_person(b batch, verb text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF b.approval_for IS NOT NULL AND is_party_to(b) AND NOT (SELECT is_private FROM hospital) THEN
        PERFORM refuse(format('login %s %s batch %s, so cannot %s it', session_user,
                CASE WHEN session_user::text = b.requester THEN 'asked for' ELSE 'edited an entry of' END,
                b.id, verb),
            format('another approver can run: ward batch %s %s', verb, b.id), '42501');
    END IF;
    PERFORM require_role('approver');
END $$;

CREATE FUNCTION optional_why(why text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    IF why IS NOT NULL THEN
        PERFORM require_text('why', why);
    END IF;
    RETURN why;
END $$;

-- For the audit, which outlives the batch's own rows.
CREATE FUNCTION checks_seen(b batch) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object('checks', jsonb_agg(
        jsonb_build_object('name', name, 'verdict', verdict, 'entries', entries, 'sentence', sentence)
        ORDER BY verdict, name))
    FROM batch_check WHERE batch_id = b.id AND round IN (0, b.check_round)
$$;

CREATE FUNCTION close_approved(b batch) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    closing bigint[] := lock_members(b.id, planned_ids(b), '{queued}');
BEGIN
    PERFORM move(closing,
        CASE b.kind WHEN 'resolve' THEN 'resolved' WHEN 'discard' THEN 'discarded' ELSE 'open' END::state,
        b.kind::text, b.why, jsonb_build_object('scope', b.scope), b.id,
        CASE b.kind WHEN 'resolve' THEN 'manual'::evidence END, actor => b.requester);
    UPDATE batch SET resolved = cardinality(closing) WHERE id = b.id AND kind = 'resolve';
    PERFORM end_batch(b, 'done', NULL);
END $$;

CREATE FUNCTION require_emergency(b batch, why text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF NOT (rules() #>> '{approval,emergency}')::boolean THEN
        PERFORM refuse('the rules do not allow emergency self-approval',
            'an admin can set emergency = yes under [approval]', '42501');
    ELSIF NOT is_party_to(b) THEN
        PERFORM refuse(format('batch %s is not your own, so this is no self-approval', b.id),
            format('an approver can run: ward batch approve %s', b.id), '42501');
    ELSIF b.kind <> 'replay' THEN
        PERFORM refuse(format('batch %s is a %s, which is no emergency', b.id, b.kind),
            'wait for an approver', '42501');
    END IF;
    PERFORM require_text('why', why);
    PERFORM require_batch(b);
END $$;

CREATE FUNCTION approve_batch(batch_id bigint, why text DEFAULT NULL, emergency boolean DEFAULT false)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    b batch;
BEGIN
    PERFORM require_role('operator');
    b := lock_batch(batch_id, '{pending}', 'approved');
    IF b.expires_at <= clock() THEN
        PERFORM refuse(format('batch %s has expired', b.id), 'cancel it, and ask for it again');
    ELSIF emergency THEN
        PERFORM require_emergency(b, why);
        b.canary := least(nullif(b.canary, 0), usual_canary());
    ELSE
        PERFORM require_second_person(b, 'approve');
        IF NOT sign_batch(b, 'approve', why) THEN
            RETURN;
        END IF;
    END IF;

    UPDATE batch
    SET state = 'approved', approver = session_user, approved_at = clock(), canary = b.canary,
        emergency = coalesce(approve_batch.emergency, false), checking_until = NULL
    WHERE id = b.id;
    PERFORM write_audit(CASE WHEN is_party_to(b) THEN 'self-approve' ELSE 'approve' END,
        optional_why(why), checks_seen(b) || jsonb_build_object('emergency', nullif(emergency, false)),
        b.entries, b.id);
    PERFORM withhold_members(b, false);
    PERFORM note_rejection(b, NULL);
    IF b.kind <> 'replay' THEN
        PERFORM close_approved(b);
    END IF;
END $$;

CREATE FUNCTION reject_batch(batch_id bigint, why text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM require_role('approver');
    PERFORM require_text('why', why);
    PERFORM require_team_approver(batch_id, batch_teams(batch_id), 'reject');
    PERFORM withhold_members(lock_batch(batch_id, '{checking,pending}', 'rejected'), true);
    PERFORM note_rejection(lock_batch(batch_id), batch_id);
    PERFORM end_batch(lock_batch(batch_id), 'rejected', why, 'reject');
END $$;

CREATE FUNCTION cancel_batch(batch_id bigint, why text DEFAULT NULL) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM require_role('operator');
    PERFORM end_batch(lock_batch(batch_id, '{checking,pending,approved,running,paused}', 'cancelled'),
        'cancelled', optional_why(why), 'cancel');
END $$;

CREATE FUNCTION pause_batch(batch_id bigint, why text DEFAULT NULL) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM require_role('operator');
    PERFORM lock_batch(batch_id, '{approved,running}', 'paused');
    PERFORM write_audit('pause', optional_why(why), batch => batch_id);
    UPDATE batch SET state = 'paused', state_why = concat_ws(': ', 'paused by ' || session_user, pause_batch.why)
    WHERE id = batch_id;
END $$;

-- A batch that stopped itself starts slowly again, and is judged on what it sends from now on. What
-- its checks found is accepted with that.
CREATE FUNCTION resume_batch(batch_id bigint, why text DEFAULT NULL) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    b batch;
BEGIN
    PERFORM require_role('operator');
    b := lock_batch(batch_id, '{paused}', 'resumed');
    IF b.stopped THEN
        PERFORM require_second_person(b, 'resume');
        IF NOT sign_batch(b, 'resume', why) THEN
            RETURN;
        END IF;
        PERFORM accept_checks(b.id);
    ELSIF (SELECT login FROM audit WHERE audit.batch_id = b.id AND action = 'pause' ORDER BY id DESC LIMIT 1)
          IS DISTINCT FROM session_user::text THEN
        PERFORM require_batch(b);
    END IF;
    IF b.stopped AND b.sent + b.parked > b.canary_after AND b.next_try_at IS NULL THEN
        UPDATE batch
        SET ramp = first_pace(), canary_passed_at = coalesce(canary_passed_at, clock()),
            judged_after = (SELECT max(c.id) FROM chunk c WHERE c.batch_id = b.id)
        WHERE id = b.id;
    END IF;
    UPDATE batch
    SET state = CASE WHEN started_at IS NULL OR next_try_at IS NOT NULL THEN 'approved' ELSE 'running' END::batch_state,
        stopped = false, faltered = false, state_why = NULL, trying_since = NULL
    WHERE id = b.id;
    PERFORM finish_if_sent(b.id);
    PERFORM write_audit('resume', optional_why(why), CASE WHEN b.stopped THEN checks_seen(b) END,
        batch => b.id);
END $$;

CREATE FUNCTION slow_batch(batch_id bigint, rate integer, why text DEFAULT NULL) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    b batch;
BEGIN
    PERFORM require_role('operator');
    b := lock_batch(batch_id, '{checking,pending,approved,running,paused}', 'slowed');
    IF b.kind <> 'replay' THEN
        PERFORM refuse(format('batch %s is a %s, and has no rate', b.id, b.kind));
    ELSIF NOT coalesce(rate > 0 AND (b.rate = 0 OR rate < b.rate), false) THEN
        PERFORM refuse(format('batch %s can only be slowed; its rate is %s', b.id,
                coalesce(nullif(b.rate, 0) || '/s', 'unlimited')),
            'a higher rate is a new plan: cancel this batch, and ask again', '22023');
    END IF;
    UPDATE batch SET rate = slow_batch.rate WHERE id = b.id;
    PERFORM write_audit('slow', optional_why(why), jsonb_build_object('rate', rate, 'was', b.rate),
        batch => b.id);
END $$;

-- A person vouches for a canary that ward cannot see consumed.
CREATE FUNCTION pass_canary(batch_id bigint, why text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    b batch;
BEGIN
    PERFORM require_role('operator');
    PERFORM require_text('why', why);
    b := lock_batch(batch_id, '{running}', 'passed');
    IF b.canary = 0 OR b.canary_passed_at IS NOT NULL THEN
        PERFORM refuse(format('batch %s is not waiting for a canary', b.id));
    ELSIF b.sent = 0 OR b.sent + b.parked <= b.canary_after THEN
        PERFORM refuse(format('the canary of batch %s has not been sent yet', b.id),
            format('see: ward batch show %s', b.id));
    ELSIF b.approval_for IS NOT NULL THEN
        PERFORM require_second_person(b, 'pass');
        IF NOT sign_batch(b, 'pass', why) THEN
            RETURN;
        END IF;
    ELSE
        PERFORM require_batch(b);
    END IF;
    PERFORM write_audit('pass', why, batch => b.id);
    PERFORM leave_canary(b);
END $$;

CREATE FUNCTION countersign_batch(batch_id bigint, why text DEFAULT NULL) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    b batch;
BEGIN
    PERFORM require_role('operator');
    b := lock_batch(batch_id);
    PERFORM require_second_person(b, 'countersign');
    IF NOT b.emergency OR b.countersigner IS NOT NULL THEN
        PERFORM refuse(format('batch %s is not waiting to be countersigned', b.id));
    ELSIF NOT sign_batch(b, 'countersign', why) THEN
        RETURN;
    END IF;
    UPDATE batch SET countersigner = session_user WHERE id = b.id;
    PERFORM write_audit('countersign', optional_why(why), checks_seen(b), b.entries, b.id);
END $$;
