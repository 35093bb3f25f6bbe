-- Taking over a chunk whose sender died, froze or got no answer.

-- From then on, no send of an open chunk is still on its way.
CREATE FUNCTION landed_by(c chunk) RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT greatest(c.lease_until, c.held_until) + send_timeout()
$$;

-- When its sender has fallen silent, a chunk gets one early search, since a record that is found
-- needs no waiting for. Renewing the lease is a sign of life too.
CREATE FUNCTION early_search_due(c chunk) RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT greatest(clock() + remaining, c.lease_until - chunk_lease() + silence())
    FROM silent_in(c.sender) remaining WHERE remaining IS NOT NULL AND NOT c.in_doubt AND c.held_until IS NULL
$$;

CREATE FUNCTION search_due(c chunk) RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN c.open THEN least(early_search_due(c), landed_by(c)) ELSE c.look_again_at END
$$;

-- Chunks that are, or will be, due for a search of their target: open ones, and those that get a
-- second look.
CREATE FUNCTION next_searches() RETURNS TABLE (
    chunk bigint, batch bigint, target_id integer, transport text, cluster text, target text,
    open boolean, wait interval, ends bigint[]
) LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM require_role('worker');
    RETURN QUERY
    SELECT c.id, c.batch_id, t.id, t.transport, t.cluster, t.name, c.open,
           greatest(search_due(c) - clock(), '0'), c.ends
    FROM chunk c JOIN target t ON t.id = c.target_id
    WHERE c.open OR c.look_again_at <= clock() ORDER BY c.id;
END $$;

-- Settles what lies outside the window of a chunk that was taken over. This is one transaction with
-- reading `cleared`, which a review takes away: it must find each attempt either unsent or in doubt.
CREATE FUNCTION settle_around_window(b batch, c chunk) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM entry WHERE id = ANY (c.ids) ORDER BY id FOR NO KEY UPDATE;
    PERFORM mark_sent(b, ARRAY(
        SELECT u.id FROM unnest(c.ids[:c.delivered]) u (id), attempt_in(b.id, u.id) a
        WHERE a.chunk_id = c.id AND a.state = 'intended'));
    PERFORM mark_unsent(b, c.id, c.ids[c.cleared + 1:], 'unsent', NULL) WHERE c.cleared IS NOT NULL;
END $$;

-- Takes a chunk over, so that its sender can no longer renew the lease, and returns the attempts to
-- look for. Its lease is pushed on so that other workers leave it alone for a while.
-- In an early search, a send that is absent `may_land` yet, and a sender that is only slow `may_report`.
CREATE FUNCTION begin_search(chunk_id bigint) RETURNS TABLE (
    entry bigint, attempt integer, in_doubt boolean, age interval, may_send boolean, ended boolean,
    hooked boolean, may_land boolean, may_report boolean
) LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    b batch;
    c chunk;
    is_early boolean;
BEGIN
    PERFORM require_role('worker');
    b := lock_batch((SELECT x.batch_id FROM chunk x WHERE x.id = chunk_id));
    SELECT x.open AND clock() < landed_by(x) INTO is_early FROM chunk x WHERE x.id = chunk_id FOR NO KEY UPDATE;
    UPDATE chunk x
    SET in_doubt = true, lease_until = greatest(x.lease_until, clock()),
        look_again_at = CASE WHEN NOT x.open THEN clock() + send_timeout() END
    WHERE x.id = chunk_id AND search_due(x) <= clock() RETURNING x.* INTO c;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    PERFORM settle_around_window(b, c) WHERE c.open AND (c.delivered > 0 OR c.cleared < cardinality(c.ids));

    may_send := may_send(c.target_id) AND in_window(b)
        AND (b.state = 'running' OR b.state = 'approved' AND b.next_try_at IS NOT NULL)
        AND (b.policy IS NULL OR (SELECT h.automatic FROM hospital h));
    hooked := calls_hooks(b.id, c.target_id);
    -- A database that is under review may have forgotten that it cleared the chunk.
    may_land := is_early AND (c.cleared_once OR may_send(c.target_id) IS NOT TRUE);
    may_report := is_early AND NOT has_hung_up(c.sender);
    RETURN QUERY
    SELECT a.entry_id, a.n, a.state = 'intended' AND a.chunk_id = c.id, clock() - c.at, may_send,
           b.state >= 'done', hooked, may_land, may_report
    FROM unnest(c.ids) WITH ORDINALITY u (id, i), attempt_of(b.id, c.id, u.id) a ORDER BY u.i;
END $$;
