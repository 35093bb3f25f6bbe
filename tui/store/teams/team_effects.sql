-- What new rules would change for teams, and what is amiss in them, a sentence each.

CREATE FUNCTION team_effects(proposed jsonb) RETURNS SETOF text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT DISTINCT format('[team %s] names %s, which is no PostgreSQL login or role', t.name, named)
    FROM team_rules(proposed) t,
         jsonb_array_elements_text((t.team -> 'members') || (t.team -> 'approvers') || (t.team -> 'reporters')) named
    WHERE to_regrole(quote_ident(named)) IS NULL ORDER BY 1;

    RETURN QUERY
    SELECT format('no one can approve for team %s: none of its %s has the role approver', t.name, list)
    FROM team_rules(proposed) t,
         LATERAL (SELECT CASE t.team -> 'approvers' WHEN '[]' THEN 'members' ELSE 'approvers' END) l (list)
    WHERE NOT EXISTS (SELECT FROM member m WHERE 'approver' = ANY (m.roles) AND is_among(m.login, t.team -> list));

    RETURN QUERY
    SELECT format('route %s matches %s, and goes to the first', r.name, team_words(array_agg(t.name ORDER BY t.place)))
    FROM (SELECT DISTINCT name FROM route) r JOIN team_rules(proposed) t ON matches(t.team -> 'routes', r.name)
    WHERE NOT t.team -> 'routes' ? '*' GROUP BY r.name HAVING count(*) > 1 ORDER BY r.name;

    RETURN QUERY
    WITH moved AS MATERIALIZED (
        SELECT id, name, team AS was, team_of(name, proposed) AS becomes FROM route
        WHERE team IS DISTINCT FROM team_of(name, proposed)
    )
    (SELECT format('%s from %s to %s', CASE count(*) WHEN 1 THEN format('route %s goes', min(name))
                                       ELSE format('%s routes, such as %s, go', count(*), min(name)) END,
                   coalesce('team ' || was, 'no team'), coalesce('team ' || becomes, 'no team, and so to every operator'))
     FROM moved GROUP BY was, becomes ORDER BY 1)
    UNION ALL
    (SELECT format('batch %s is %s, and %s', b.id, b.state,
                   CASE WHEN b.state <= 'pending' AND b.approval_for IS NOT NULL THEN 'will need the approval of '
                        ELSE 'goes on unless it is paused or cancelled by ' END
                   || team_words(array_agg(DISTINCT m.becomes)))
     FROM batch b JOIN batch_cause k ON k.batch_id = b.id JOIN cause c ON c.id = k.cause_id
     JOIN moved m ON m.id = c.route_id
     WHERE b.state < 'done' AND b.policy IS NULL AND m.becomes IS NOT NULL GROUP BY b.id ORDER BY b.id);
END $$;
