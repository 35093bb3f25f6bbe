-- Work that is dead-lettered again and again without ward's doing: a poison loop.

CREATE FUNCTION is_loop(failures integer, replays integer) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT failures - replays >= 50
$$;

-- For intake, once the entries are joined and the sources locked. A source has one notice for as long
-- as it loops, which names the worst entry of the latest chunk. It quotes nothing, as all teams read it.
CREATE FUNCTION note_loops(entry_ids bigint[], ns integer[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    moment timestamptz := clock();
BEGIN
    WITH looping AS (
        SELECT DISTINCT ON (source_id) source_id, id, failures, count(*) OVER (PARTITION BY source_id) - 1 AS others
        FROM (SELECT l.source_id, entry_ids[l.i] AS id, max(ns[l.i]) AS failures
              FROM pg_temp.letter l WHERE is_loop(ns[l.i], 0) GROUP BY 1, 2) often
        WHERE is_loop(failures, (SELECT e.replays FROM entry e WHERE e.id = often.id))
        ORDER BY source_id, failures DESC, id
    ), seen AS (
        SELECT source_id, failures, concat(format('a loop: entry %s has failed %s times', id, count_text(failures)),
               CASE WHEN others > 0 THEN ', and ' || counted(others, 'other loops', 'others loop') || ' too' END) AS detail
        FROM looping
    ), renewed AS (
        UPDATE source_notice n SET (at, records, detail) = (moment, seen.failures, seen.detail) FROM seen
        WHERE (n.source_id, n.kind) = (seen.source_id, 'loop') AND n.at > moment - interval '1 day'
        RETURNING n.source_id
    )
    INSERT INTO source_notice (source_id, at, kind, records, detail)
    SELECT source_id, moment, 'loop', failures, detail FROM seen WHERE source_id NOT IN (SELECT * FROM renewed);
END $$;
