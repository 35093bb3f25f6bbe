-- The report of a handoff, section by section. It is made here so that no giver can forge one.
-- `chosen` is the causes that it covers, and NULL is the whole hospital. See docs/guide/handoff.md.

-- For each cause: its backlog now, and its flows from a minute on.
CREATE FUNCTION handoff_marks(chosen integer[], minute timestamptz) RETURNS TABLE (
    cause_id integer, backlog bigint, arrived bigint, reopened bigint, resolved bigint, discarded bigint
) LANGUAGE sql STABLE AS $$
    SELECT c.id,
           (SELECT coalesce(sum(entries), 0) FROM tally WHERE cause_id = c.id AND state < 'resolved'),
           f.*
    FROM cause c, hour_of(minute + interval '59 minutes') whole_hours, LATERAL (
        SELECT coalesce(sum(arrived), 0), coalesce(sum(reopened), 0), coalesce(sum(resolved), 0),
               coalesce(sum(discarded), 0)
        FROM (SELECT * FROM flow WHERE grain = 'minute' AND cause_id = c.id AND at >= minute AND at < whole_hours
              UNION ALL
              SELECT * FROM flow WHERE grain = 'hour' AND cause_id = c.id AND at >= whole_hours) both_grains
    ) f
    WHERE chosen IS NULL OR c.id = ANY (chosen)
$$;

-- After a handoff, the start is its end and arrivals are whatever else came in. After a plain
-- time, arrivals are the failures since then and the start is worked back from the end.
CREATE FUNCTION handoff_balances(chosen integer[], since timestamptz, marks jsonb) RETURNS TABLE (
    cause_id integer, at_start bigint, arrived bigint, reopened bigint, resolved bigint,
    discarded bigint, at_end bigint
) LANGUAGE sql STABLE AS $$
    SELECT m.cause_id, s.at_start, m.backlog - s.at_start - d.reopened + d.resolved + d.discarded,
           d.reopened, d.resolved, d.discarded, m.backlog
    FROM handoff_marks(chosen, minute_of(since)) m
    LEFT JOIN (
        SELECT cause_now(k.cause_id)::integer AS cause_id, sum(k.backlog)::bigint AS backlog,
               sum(k.reopened)::bigint AS reopened, sum(k.resolved)::bigint AS resolved,
               sum(k.discarded)::bigint AS discarded
        FROM jsonb_to_recordset(marks)
            k (cause_id integer, backlog bigint, reopened bigint, resolved bigint, discarded bigint)
        GROUP BY 1) was USING (cause_id),
    LATERAL (SELECT m.reopened - coalesce(was.reopened, 0), m.resolved - coalesce(was.resolved, 0),
                    m.discarded - coalesce(was.discarded, 0)) d (reopened, resolved, discarded),
    -- An entry that failed again may have changed cause, which no flow records.
    LATERAL (SELECT CASE WHEN marks IS NULL
                         THEN greatest(m.backlog - m.arrived - d.reopened + d.resolved + d.discarded, 0)
                         ELSE coalesce(was.backlog, 0) END) s (at_start)
$$;

-- Its backlog by cause, state and owner, with what names each cause.
CREATE FUNCTION handoff_backlog(chosen integer[]) RETURNS TABLE (
    cause integer, route text, title text, reason reason, state state, owner text, entries bigint
) LANGUAGE sql STABLE AS $$
    SELECT c.id, r.name, c.title, c.reason, t.state, nullif(t.owner, ''), t.entries
    FROM tally t JOIN cause c ON c.id = t.cause_id JOIN route r ON r.id = c.route_id
    WHERE t.state < 'resolved' AND t.entries > 0 AND (chosen IS NULL OR c.id = ANY (chosen))
$$;

CREATE FUNCTION handoff_flow(chosen integer[], since timestamptz, marks jsonb) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    WITH balance AS (SELECT * FROM handoff_balances(chosen, since, marks))
    SELECT jsonb_build_object(
        'backlog_start', coalesce(sum(at_start), 0), 'arrived', coalesce(sum(arrived), 0),
        'reopened', coalesce(sum(reopened), 0), 'resolved', coalesce(sum(resolved), 0),
        'discarded', coalesce(sum(discarded), 0), 'backlog_end', coalesce(sum(at_end), 0),
        'causes', to_jsonb(ARRAY(
            SELECT s FROM (
                SELECT c.id AS cause,
                       CASE WHEN c.created_at >= since AND b.at_start = 0 THEN 'new' ELSE 'growing' END AS trend,
                       b.at_start AS backlog_start, b.at_end AS backlog_end, b.arrived, c.reason, c.owner,
                       r.name AS route, c.title
                FROM balance b JOIN cause c ON c.id = b.cause_id JOIN route r ON r.id = c.route_id
                WHERE b.at_end > b.at_start OR c.created_at >= since AND b.arrived > 0
            ) s ORDER BY backlog_end - backlog_start DESC, cause)))
    FROM balance
$$;

CREATE FUNCTION handoff_work(chosen integer[]) RETURNS jsonb LANGUAGE sql STABLE AS $$
    WITH backlog AS (SELECT * FROM handoff_backlog(chosen)),
    aged AS MATERIALIZED (
        SELECT cause_id AS cause, oldest_at, floor(date_part('epoch', clock() - oldest_at)) AS oldest_age_seconds
        FROM cause_ages WHERE cause_id IN (SELECT cause FROM backlog)
    ), shares AS MATERIALIZED (
        SELECT cause, route, title, reason, owner, sum(entries) AS entries, row_number() OVER ()::integer AS lot
        FROM backlog GROUP BY 1, 2, 3, 4, 5
    ), work AS (
        -- A full join is never a nested loop, whatever the planner expects of its sides.
        SELECT w.*, s.stake FROM shares w FULL JOIN (
            SELECT s.* FROM (
                SELECT array_agg(k.lot) AS lots, array_agg(g.part) AS parts
                FROM shares k, LATERAL (
                    SELECT part FROM stake_groups
                    WHERE cause_id = k.cause AND owner IS NOT DISTINCT FROM k.owner AND state < 'resolved' OFFSET 0) g
                WHERE EXISTS (SELECT FROM route_readings WHERE sums)) kept, stakes_of(lots, parts) s
        ) s USING (lot)
    ), notes AS (
        -- An owner's work is entries as well as causes, so a note on either counts.
        SELECT e.cause_id AS cause, e.owner, max(e.note_id) AS note_id FROM entry e
        WHERE e.owner IS NOT NULL AND e.state < 'resolved' AND e.note_id IS NOT NULL GROUP BY 1, 2
    )
    SELECT jsonb_build_object(
        'oldest_age_seconds', (SELECT max(oldest_age_seconds) FROM aged),
        'stake', (SELECT stake FROM stake_of_causes(ARRAY(SELECT DISTINCT cause FROM backlog))),
        'by_state', (SELECT jsonb_object_agg(s, (SELECT coalesce(sum(entries), 0) FROM backlog WHERE state = s))
                     FROM unnest(enum_range(NULL, 'sent'::state)) s),
        'overdue', to_jsonb(ARRAY(
            SELECT s FROM (
                SELECT c.id AS cause, late.entries, a.oldest_age_seconds, c.owner, r.name AS route, c.title
                FROM aged a JOIN cause c ON c.id = a.cause JOIN route r ON r.id = c.route_id
                JOIN deadlines d ON d.route_id = r.id AND a.oldest_at < d.overdue_before,
                LATERAL (SELECT count(*) AS entries FROM entry e WHERE e.cause_id = c.id
                         AND e.state < 'resolved' AND e.failed_at < d.overdue_before) late
            ) s ORDER BY oldest_age_seconds DESC, cause)),
        'unowned', to_jsonb(ARRAY(
            SELECT s FROM (SELECT cause, entries, stake, reason, route, title FROM work WHERE owner IS NULL) s
            ORDER BY entries DESC, cause)),
        'owners', to_jsonb(ARRAY(
            SELECT s FROM (
                SELECT w.owner, w.cause, w.entries, w.stake, a.oldest_age_seconds, w.route, w.title,
                       NOT works_for(w.owner, (SELECT team FROM route WHERE id = c.route_id)) AS stranded,
                       n.why AS note, n.actor AS note_by, n.at AS note_at
                FROM work w JOIN aged a USING (cause) LEFT JOIN notes USING (cause, owner)
                JOIN cause c ON c.id = w.cause
                LEFT JOIN audit n ON n.id = greatest(c.note_id, notes.note_id)
                WHERE w.owner IS NOT NULL
            ) s ORDER BY owner, entries DESC, cause)),
        'holds', to_jsonb(ARRAY(
            SELECT s FROM (
                SELECT h.wake_at, h.entries, h.cause, a.actor AS held_by, a.why
                FROM (SELECT wake_at, cause_id AS cause, why_id, count(*) AS entries FROM entry
                      WHERE state = 'held' AND wake_at < clock() + interval '24 hours'
                        AND (chosen IS NULL OR cause_id = ANY (chosen)) GROUP BY 1, 2, 3) h
                LEFT JOIN audit a ON a.id = h.why_id
            ) s ORDER BY wake_at, cause)))
$$;

CREATE FUNCTION handoff_events(chosen integer[], since timestamptz) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    WITH relevant AS (
        SELECT * FROM batches b
        WHERE (b.state < 'done' OR b.ended_at >= since OR b.emergency AND b.countersigner IS NULL)
          AND (chosen IS NULL OR b.cause_ids && chosen)
    )
    SELECT jsonb_build_object(
        'batches', to_jsonb(ARRAY(
            SELECT s FROM (
                SELECT id AS batch, kind, state, entries, sent, returned, resolved, requester, approver, why,
                       CASE WHEN state < 'done' THEN waiting_for END AS waiting_for,
                       state_why, stopped, awaits_pass, approval_for, expires_at,
                       state < 'running' AND num_nonnulls(not_before, retry_canary, when_healthy) > 0 AS scheduled,
                       scheduled_at, not_after, failed_canaries, (SELECT stake FROM stake_of_batch(id)) AS stake
                FROM relevant WHERE state < 'done' OR policy IS NULL AND ended_at >= since
            ) s ORDER BY state >= 'done', batch)),
        'policies', to_jsonb(ARRAY(
            SELECT s FROM (
                SELECT policy, count(*) AS batches, sum(sent) AS sent, sum(returned) AS returned,
                       sum(resolved) AS resolved
                FROM relevant WHERE policy IS NOT NULL AND state >= 'done' GROUP BY 1
            ) s ORDER BY policy)),
        'emergencies', to_jsonb(ARRAY(
            SELECT s FROM (SELECT id AS batch, approved_at, approver, entries, countersigner, why,
                                  (SELECT stake FROM stake_of_batch(id)) AS stake
                           FROM relevant WHERE emergency) s ORDER BY batch)),
        'alerts', to_jsonb(ARRAY(
            SELECT s FROM (
                SELECT a.id, a.name, a.since, a.message, a.firing, a.since < handoff_events.since AS earlier,
                       CASE WHEN NOT a.firing THEN 'cleared' WHEN a.silenced_until IS NULL THEN 'firing'
                            ELSE 'silenced' END AS state
                FROM alerts a
                WHERE (a.firing OR a.cleared_at >= handoff_events.since) AND a.subject NOT LIKE 'handoff:%'
                  AND NOT is_batch_news(a.name)
                  AND (chosen IS NULL OR (SELECT routes && ARRAY(SELECT route_id::bigint FROM cause WHERE id = ANY (chosen))
                                          FROM alert_reach WHERE id = a.id) IS NOT FALSE)
            ) s ORDER BY NOT firing, s.since)),
        'changes', to_jsonb(ARRAY(
            SELECT s FROM (
                SELECT id AS audit, at, actor, action, why, nullif(entries, 0) AS entries, detail FROM audit
                WHERE at >= since AND NOT automatic AND action IN (
                    'init', 'rules', 'user-add', 'user-remove', 'erase', 'automatic-on', 'automatic-off',
                    'silence', 'cluster-accept')
            ) s ORDER BY audit)),
        'audit_head', (SELECT to_jsonb(head) FROM audit_head() head))
$$;

-- Those by one person for one reason are one row, and the largest comes first.
CREATE FUNCTION handoff_discards(chosen integer[], since timestamptz, until timestamptz) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    WITH deeds AS MATERIALIZED (
        SELECT a.*, CASE WHEN chosen IS NULL THEN a.entries ELSE (
                   SELECT count(*) FROM audit_entry t JOIN entry e ON e.id = ANY (t.ids)
                   WHERE t.audit_id = a.id AND e.cause_id = ANY (chosen)) END AS covered
        FROM audit a
        WHERE a.at BETWEEN since AND until AND NOT a.automatic
          AND (a.action = 'discard' OR a.action = 'undo' AND a.detail ->> 'action' = 'discard')
    )
    SELECT jsonb_build_object('discards', to_jsonb(ARRAY(
        SELECT s FROM (
            SELECT min(d.at) AS at, d.actor, b.approver, d.why, sum(d.covered) AS entries,
                   nullif(sum(u.covered), 0) AS undone, min(d.id) AS audit
            FROM deeds d LEFT JOIN batch b ON b.id = d.batch_id
            LEFT JOIN deeds u ON (u.detail ->> 'undoes')::bigint = d.id
            WHERE d.action = 'discard' AND d.covered > 0 GROUP BY d.actor, b.approver, d.why
        ) s ORDER BY entries DESC, at)))
$$;

CREATE FUNCTION handoff_report(chosen integer[], since timestamptz, marks jsonb) RETURNS jsonb
LANGUAGE sql STABLE SET TimeZone = 'UTC' AS $$
    SELECT handoff_flow(chosen, since, marks) || handoff_work(chosen) || handoff_events(chosen, since)
           || handoff_discards(chosen, since, clock())
$$;
