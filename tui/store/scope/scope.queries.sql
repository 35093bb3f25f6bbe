-- name: scope_of_chosen
-- `chosen` has the scope's routes, and `near` the sources of its clusters.
SELECT ARRAY(SELECT route_id::bigint FROM chosen) AS routes,
       ARRAY(SELECT source_id::bigint FROM ward.route_sources JOIN chosen USING (route_id)
             UNION SELECT id FROM near WHERE id NOT IN (SELECT source_id FROM ward.route_sources)) AS sources

-- name: scope_own_teams
SELECT cardinality(ward.my_teams())

-- name: scope_stray_entry
SELECT min(e.id) FROM ward.entries e JOIN ward.causes c ON c.id = e.cause_id
WHERE e.id = ANY ($1) AND c.route_id <> ALL ($2)

-- name: scope_stray_cause
SELECT min(id) FROM ward.causes WHERE id = ANY ($1) AND route_id <> ALL ($2)

-- name: scope_stray_batch
SELECT min(id) FROM ward.batch_reach WHERE id = ANY ($1) AND NOT routes && $2

-- name: scope_of_audit
-- A condition on the record `a`, with the scope's routes for each question mark. One that is about no
-- route, such as a change of rules, is everyone's.
CASE WHEN a.batch_id IS NOT NULL
         THEN (SELECT routes && ? FROM ward.batch_reach WHERE id = a.batch_id) IS NOT FALSE
     WHEN a.action LIKE 'handoff-%'
         THEN (SELECT routes && ? FROM ward.handoff_reach WHERE id = (a.detail ->> 'handoff')::bigint) IS NOT FALSE
     WHEN (SELECT true FROM ward.audit_routes WHERE audit_id = a.id AND entries > 0 LIMIT 1)
         THEN (SELECT bool_or(route_id = ANY (?)) FROM ward.audit_routes WHERE audit_id = a.id)
     WHEN EXISTS (SELECT FROM ward.audit_entries WHERE audit_id = a.id AND ids <> '{}') THEN EXISTS (
         SELECT FROM ward.audit_entries l, unnest(l.ids) u (id)
         WHERE l.audit_id = a.id AND (SELECT c.route_id FROM ward.entries e JOIN ward.causes c ON c.id = e.cause_id
                                      WHERE e.id = u.id) = ANY (?))
     ELSE a.id IN (SELECT unnest(story) FROM ward.causes WHERE route_id = ANY (?))
          OR a.id NOT IN (SELECT unnest(story) FROM ward.causes)
END

-- name: term_values
SELECT 'route' AS term, name FROM ward.routes
UNION SELECT 'topic', topic FROM ward.routes WHERE topic <> ''
UNION SELECT 'group', consumer_group FROM ward.routes WHERE consumer_group <> ''
UNION SELECT 'team', name FROM ward.teams
UNION SELECT 'source', name FROM ward.sources
UNION SELECT 'cluster', cluster FROM ward.sources WHERE cluster <> ''
UNION SELECT 'cluster', label FROM ward.clusters, unnest(labels) label WHERE label <> lower(name)
UNION SELECT 'owner', login FROM ward.members WHERE roles && '{operator,approver}'
UNION SELECT 'owner', owner FROM ward.tallies WHERE owner <> ''
UNION SELECT 'actor', login FROM ward.members
UNION SELECT 'action', action FROM (SELECT action FROM ward.audits ORDER BY id DESC LIMIT 1000) lately
UNION SELECT 'cause', cause_id::text FROM ward.tallies WHERE state < 'resolved'
UNION SELECT 'batch', id::text FROM (SELECT id FROM ward.batch_reach ORDER BY id DESC LIMIT 20) newest
ORDER BY 1, 2
