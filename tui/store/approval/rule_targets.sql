-- Where the rules' targets lead, for the doctor. A section that fits no route yet is `assumed` to
-- mean the default cluster, unless it names one.
CREATE FUNCTION rule_targets()
RETURNS TABLE (section text, said text, transport text, cluster text, name text, met boolean, assumed boolean)
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT DISTINCT s ->> 'name', s ->> 'target', p.transport, p.cluster, p.name,
           cluster_called(p.transport, p.cluster) IS NOT NULL, r.id IS NULL AND s ->> 'target' !~ ':'
    FROM jsonb_array_elements(rules() -> 'routes') s
    LEFT JOIN route r ON matches(s -> 'match', r.name) AND r.settings ->> 'target' = s ->> 'target',
         place_of(r, s ->> 'target') p
    WHERE s ->> 'target' IS NOT NULL AND may('viewer') ORDER BY 1, 4
$$;
