"""What a hospital takes on disk and in WAL."""

from psycopg import Connection

from bench.report import say, seconds_of

# Each table with its TOAST, and then each of its indexes.
RELATIONS = """
SELECT t.relname, c.relname, CASE WHEN c.oid = t.oid THEN pg_table_size(c.oid)
                                  ELSE pg_relation_size(c.oid) END
FROM pg_class c LEFT JOIN pg_index i ON i.indexrelid = c.oid
JOIN pg_class t ON t.oid = coalesce(i.indrelid, c.oid)
WHERE t.relnamespace = 'ward'::regnamespace AND t.relkind = 'r'
ORDER BY pg_total_relation_size(t.oid) DESC, 1, c.oid <> t.oid, 3 DESC"""


def wal_position(superuser: Connection) -> int:
    return int(superuser.execute("SELECT pg_current_wal_insert_lsn() - '0/0'").fetchone()[0])


def table_bytes(superuser: Connection, *tables: str) -> int:
    """With their indexes."""
    return sum(size for table, _, size in superuser.execute(RELATIONS) if table in tables)


def say_tables(superuser: Connection, tables: list[str], entries: int, each: str) -> None:
    relations = superuser.execute(RELATIONS).fetchall()
    for table in tables:
        heap, *indexes = [(name, size / entries) for of, name, size in relations if of == table]
        parts = ", ".join(f"{name} {size:,.0f}" for name, size in [heap, *indexes] if size >= 0.5)
        whole = heap[1] + sum(size for _, size in indexes)
        say(f"disk per {each}: {table}", f"{whole:,.0f} B", parts)


def vacuum(superuser: Connection, when: str) -> None:
    wal = wal_position(superuser)
    seconds = {
        table: seconds_of(lambda table=table: superuser.execute(f"VACUUM ward.{table}"))
        for table in ("entry", "failure")
    }
    parts = ", ".join(f"{table} {spent:.1f} s" for table, spent in seconds.items())
    megabytes = (wal_position(superuser) - wal) / 1e6
    say(f"VACUUM {when}", f"{sum(seconds.values()):.1f} s", f"{parts}; {megabytes:,.0f} MB of WAL")
