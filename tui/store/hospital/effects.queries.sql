-- name: effects_rules
SELECT text FROM ward.rule_set ORDER BY version DESC LIMIT 1;

-- name: effects_page
-- The next failures, up to about 8 MiB.
SELECT f.entry_id, f.n, f.message, f.context::text, f.key_bytes, f.value, f.headers,
       (SELECT data FROM ward.frames WHERE hash = f.frames) AS frames,
       (SELECT name FROM ward.source WHERE id = f.source_id) AS source, c.exception, c.outer_exception
FROM (SELECT *, sum(bytes) OVER (ORDER BY entry_id, n) - bytes AS before FROM (
          SELECT *, coalesce(octet_length(value), 0) + coalesce(octet_length(headers), 0) AS bytes
          FROM ward.failure WHERE (entry_id, n) > ($1::bigint, $2::bigint::integer)
          ORDER BY entry_id, n LIMIT 2000) step) f
JOIN ward.cause c ON c.id = f.cause_id
WHERE f.before < 8 << 20 ORDER BY f.entry_id, f.n;

-- name: effects_mark
WITH marked AS (
    UPDATE ward.failure f SET effect_unknown = true
    FROM unnest($1::bigint[], $2::bigint[]::integer[]) u (id, n)
    WHERE (f.entry_id, f.n) = (u.id, u.n) AND NOT f.effect_unknown
)
UPDATE ward.entry SET effect_unknown = true WHERE id = ANY ($1::bigint[]) AND NOT effect_unknown;
