"""The peak memory of each command that could hold its rows, ids, records or input at once."""

import json
import os
import shlex
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC
from typing import IO

from bench import letters, screens
from support.hospital import Hospital

AIM = 100
MOST_CHANGED = 1_000_000
# A command that streams holds one page at a time, so it has peaked long before this.
MOST_LINES = 20_000
KEYS = 100_000
TABLE_BYTES = 60_000_000
LARGE_BYTES = 8_000_000
HEADERS = 10_000
LOCKING = """SELECT FROM pg_stat_activity
WHERE datname = current_database() AND backend_xid IS NOT NULL AND query LIKE %s"""


@dataclass(frozen=True)
class Case:
    """A change is interrupted once `function` locks entries, when ward has sent all it has."""

    line: str
    function: str | None = None
    login: str = "operator"


def _stop_after_lines(process: subprocess.Popen, output: IO[bytes]) -> None:
    lines = 0
    while lines < MOST_LINES and (piece := output.read(65536)):
        lines += piece.count(b"\n")
    if lines >= MOST_LINES:
        process.terminate()
    while output.read(65536):
        pass


def _peak(hospital: Hospital, case: Case) -> float:
    env = {"WARD_DATABASE": hospital.conninfo(case.login), "PATH": os.environ["PATH"]}
    complaints = hospital.runner.directory / "complaints"
    with (
        complaints.open("w") as errors,
        subprocess.Popen(
            [hospital.runner.binary, *shlex.split(case.line)],
            env=env | hospital.env,
            cwd=hospital.runner.directory,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
        ) as process,
    ):
        reader = threading.Thread(target=_stop_after_lines, args=(process, process.stdout))
        reader.start()
        megabytes = 0.0
        while process.poll() is None:
            arrived = case.function and hospital.sql(
                LOCKING, [f"%ward.{case.function}(%"], "postgres"
            )
            megabytes = max(megabytes, screens.peak_megabytes(process.pid))
            if arrived:
                process.terminate()
                process.wait()
            time.sleep(0.02 if case.function else 0.005)
        reader.join()
    complaint = complaints.read_text()
    stopped = "cancelled" in complaint or "interrupted" in complaint
    assert process.returncode == 0 or stopped, f"{case.line}: {complaint}"
    return megabytes


def _oldest(hospital: Hospital, count: int) -> str:
    """A filter for at most so many open entries."""
    past = hospital.sql(
        "SELECT failed_at FROM ward.entry WHERE state < 'resolved' AND state = 'open'"
        " ORDER BY 1 OFFSET %s LIMIT 1",
        [count],
    )
    until = f" until:{past[0]['failed_at'].astimezone(UTC):%FT%TZ}" if past else ""
    return "state:open" + until


def _many_entries(hospital: Hospital, total: int) -> Iterator[Case]:
    most, some = _oldest(hospital, MOST_CHANGED), _oldest(hospital, min(total, MOST_CHANGED) // 50)
    yield Case("list")
    yield Case("export --format csv")
    yield Case("export --format jsonl --payloads")
    yield Case("history state:any")
    yield Case("audit list --format csv")
    yield Case("audit verify")
    yield Case("causes")
    yield Case("handoff")
    yield Case("timeline cause:1")
    yield Case("batch list")
    yield Case(f"breakdown {some} --by basket")
    yield Case(f"regroup {some} --dry-run")
    yield Case(f"edit {some} --set currency=CHF --why memory --dry-run")
    yield Case(f"assign {most} --owner me --take --yes", "assign")
    yield Case(f"replay {most} --why memory --yes", "replay")

    keys = hospital.sql("SELECT key FROM ward.failure WHERE key <> '' LIMIT %s", [min(KEYS, total)])
    text = "".join(f"{row['key']}\n" for row in keys)
    yield Case(f"lookup {hospital.file('keys', text)}")
    yield Case(f"list --keys-from {hospital.file('keys', text)}")
    rest = "," + "x" * (TABLE_BYTES // KEYS) + "\n"
    table = "key,note\n" + text.replace("\n", rest)
    yield Case(f"lookup {hospital.file('wide.csv', table)}")


def _large_records(hospital: Hospital, total: int) -> Iterator[Case]:
    size = LARGE_BYTES * min(total, MOST_CHANGED) // MOST_CHANGED
    reports = (
        {"route": "large", "key": f"L-{n}", "payload": {"currency": "EUR", "text": "x" * size}}
        for n in range(12)
    )
    lines = "".join(json.dumps(report) + "\n" for report in reports)
    yield Case(f"admit {hospital.file('large.jsonl', lines)}", login="admin")

    kafka = hospital.kafka
    more = [(f"h{n}", b"v") for n in range(HEADERS)]
    count = max(2, 100 * size // LARGE_BYTES)
    usual = letters.letters(kafka.topic("wide", letters.PARTITIONS), 0, count, count, causes=1)
    wide = ((*letter[:4], letter[4] + more) for letter in usual)
    letters.produce(kafka, kafka.dead_letter_topic("wide"), wide)
    hospital.drain()
    for terms in ("route:large", f"route:{kafka.name('wide')}*"):
        (first,) = hospital.json("list", terms, "--limit", 1)
        yield Case(f"show {first['id']}")
        yield Case(f"export {terms} --format jsonl --payloads")
        yield Case(f"regroup {terms} --dry-run")
        yield Case(f"suspects cause:{first['cause']}")
        yield Case(f"edit {terms} --set currency=CHF --why memory --yes")
        yield Case(f"replay {terms} --why memory --dry-run")


def measure(hospital: Hospital, total: int, say: Callable) -> None:
    """It adds entries and edits those, so it comes last in its hospital."""
    peaks = {
        case.line: _peak(hospital, case)
        for cases in (_many_entries, _large_records)
        for case in cases(hospital, total)
    }
    highest = max(peaks, key=lambda line: peaks[line])
    for line, megabytes in peaks.items():
        if line == highest or megabytes > AIM:
            name = f"highest peak of {len(peaks)} commands" if line == highest else "also over"
            say(f"{name}: `{line}`", f"{megabytes:.0f} MB", reach=f"{AIM} MB")
