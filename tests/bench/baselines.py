"""What ward is compared with. Each runs on the same server as ward."""

import struct
import time
from collections.abc import Iterable
from pathlib import Path

from psycopg import Connection, connect

from bench.letters import Letter

TABLE = "CREATE TABLE public.baseline (key bytea, value bytea, headers bytea)"

# The Overview's figures, from the entries themselves.
AGGREGATES = """
SELECT state, count(*), count(*) FILTER (WHERE owner IS NULL), count(*) FILTER (WHERE failures > 1)
FROM ward.entry GROUP BY 1;
SELECT c.id, c.reason, count(*), min(e.failed_at)
FROM ward.entry e JOIN ward.cause c ON c.id = e.cause_id
WHERE state < 'resolved' GROUP BY 1, 2;
SELECT width_bucket(date_part('epoch', now() - failed_at),
                    '{300,3600,14400,86400,604800}'::float8[]),
       count(*)
FROM ward.entry WHERE state < 'resolved' GROUP BY 1;
SELECT percentile_disc('{0.05,0.5}'::float8[]) WITHIN GROUP (ORDER BY failed_at)
FROM ward.entry WHERE state < 'resolved';
SELECT date_trunc('minute', failed_at), count(*) FROM ward.entry
WHERE failed_at > now() - interval '6 hours' GROUP BY 1;
SELECT date_trunc('minute', changed_at), count(*), avg(changed_at - failed_at) FROM ward.entry
WHERE state >= 'resolved' AND changed_at > now() - interval '6 hours' GROUP BY 1"""

JOIN = """
SELECT k.key, count(e.id), (array_agg(e.state ORDER BY e.last_failed_at DESC))[1]
FROM unnest(%s::text[]) WITH ORDINALITY k (key, place)
LEFT JOIN ward.failure f ON coalesce(f.key, '') = k.key COLLATE "C"
LEFT JOIN ward.entry e ON e.id = f.entry_id
GROUP BY k.place, k.key ORDER BY k.place"""


def _fields(letter: Letter) -> tuple[bytes, bytes, bytes]:
    key, value, _, _, headers = letter
    return key, value, b"".join(name.encode() + b"\0" + data + b"\0" for name, data in headers)


def copy_rate(superuser: Connection, records: Iterable[Letter], file: Path) -> float:
    """Records a second, by binary COPY from a file into one table with no index."""
    with file.open("wb") as out:
        out.write(b"PGCOPY\n\xff\r\n\0" + bytes(8))
        for letter in records:
            out.write(b"\0\3" + b"".join(struct.pack(">i", len(f)) + f for f in _fields(letter)))
        out.write(b"\xff\xff")
    file.chmod(0o644)
    superuser.execute(TABLE)
    superuser.execute("CHECKPOINT")
    began = time.monotonic()
    copied = superuser.execute(f"COPY baseline FROM '{file}' (FORMAT binary)").rowcount
    rate = copied / (time.monotonic() - began)
    superuser.execute("DROP TABLE baseline")
    file.unlink()
    return rate


def commit_each_rate(superuser: Connection, records: Iterable[Letter]) -> float:
    rows = [_fields(letter) for letter in records]
    superuser.execute(TABLE)
    began = time.monotonic()
    for row in rows:
        superuser.execute("INSERT INTO baseline VALUES (%b, %b, %b)", row)
    rate = len(rows) / (time.monotonic() - began)
    superuser.execute("DROP TABLE baseline")
    return rate


def bare_join(conninfo: str, keys: list[str]) -> int:
    """Each key's newest state and number of entries, on a new connection as a command has."""
    with connect(conninfo) as connection:
        return len(connection.execute(JOIN, [keys]).fetchall())


def bare_update_seconds(superuser: Connection, first: int, count: int) -> float:
    """With the indexes and without the triggers. It is undone, so the kept counts stay right."""
    update = "UPDATE ward.entry SET owner = %s WHERE id >= %s AND id < %s"
    superuser.execute("SET session_replication_role = replica")
    began = time.monotonic()
    assert superuser.execute(update, ["operator", first, first + count]).rowcount == count
    seconds = time.monotonic() - began
    superuser.execute(update, [None, first, first + count])
    superuser.execute("RESET session_replication_role")
    return seconds
