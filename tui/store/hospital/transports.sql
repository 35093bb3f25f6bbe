-- What each transport can do. No other SQL knows one by its name.

CREATE VIEW transports AS SELECT name, noun, traits FROM transport WHERE (SELECT may('viewer'));

-- The traits are those of transport/transport.h.
CREATE FUNCTION has_trait(transport text, trait text) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT EXISTS (SELECT FROM transport t WHERE t.name = $1 AND $2 = ANY (t.traits))
$$;

CREATE FUNCTION transport_with(trait text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT min(t.name) FROM transport t WHERE $1 = ANY (t.traits)
$$;

CREATE FUNCTION register_transport(
    name text, noun text, traits text[], name_pattern text, name_hint text, most_unconfirmed integer
) RETURNS void LANGUAGE sql SECURITY DEFINER AS $$
    SELECT require_role('worker');
    INSERT INTO transport AS t SELECT $1, $2, $3, $4, $5, $6 EXCEPT SELECT * FROM transport
    ON CONFLICT (name) DO UPDATE
    SET (noun, traits, name_pattern, name_hint, most_unconfirmed) = ($2, $3, $4, $5, $6);
$$;
