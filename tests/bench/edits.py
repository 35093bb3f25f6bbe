"""A bulk edit, from the start of `ward edit` to its exit."""

import subprocess
import time
from pathlib import Path

from psycopg import Connection

from bench import screens
from support.hospital import Hospital

BARE = """UPDATE ward.failure
SET value = convert_to(replace(convert_from(value, 'UTF8'), '"EUR"', '"USD"'), 'UTF8')
WHERE entry_id >= %s AND entry_id < %s"""


def bare_seconds(superuser: Connection, first: int, count: int) -> float:
    """With the indexes and without any trigger."""
    began = time.monotonic()
    with superuser.transaction():
        superuser.execute("SET LOCAL session_replication_role = replica")
        assert superuser.execute(BARE, [first, first + count]).rowcount == count
    return time.monotonic() - began


def bulk_set(hospital: Hospital, binary: Path, terms: str) -> tuple[float, float]:
    """Its seconds, and its peak memory in MB."""
    command = [binary, "edit", terms, "--set", "currency=USD", "--why", "bench", "--yes"]
    env = {"WARD_DATABASE": hospital.conninfo("operator")}
    megabytes = 0.0
    began = time.monotonic()
    process = subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        megabytes = max(megabytes, screens.peak_megabytes(process.pid))
        time.sleep(0.02)
    assert process.returncode == 0
    return time.monotonic() - began, megabytes
