"""Errors made by running real libraries, through intake.

A file in errors/ is one route. A line is `truth` (the bug), `type`, `message`, `trace` and
`reasons` (the acceptable ones, model-labelled). Accuracy is the share of failures whose cause holds
exactly their bug's.
"""

import gzip
import json
import os
import random
from collections import defaultdict
from pathlib import Path

import pytest

ERRORS = Path(__file__).parent / "errors"
OTHERS = os.environ.get("WARD_ERRORS")
FLOORS = (
    {Path(OTHERS): 0.0}
    if OTHERS
    else {ERRORS / name: 0.95 for name in ("first", "second", "third", "fourth")}
)


def read(folder: Path) -> list[dict]:
    return [
        json.loads(line) | {"route": path.name.partition(".")[0]}
        for path in sorted(folder.glob("*.jsonl.gz"))
        for line in gzip.decompress(path.read_bytes()).splitlines()
    ]


def admit(hospital, errors: list[dict], numbers, suffix: str = "") -> None:
    reports = (
        {"route": e["route"] + suffix, "key": str(n), "exception": e["type"]}
        | {"message": e["message"], "trace": e["trace"]}
        for n, e in ((n, errors[n]) for n in numbers)
    )
    hospital.ward("admit", stdin="".join(json.dumps(r) + "\n" for r in reports), login="reporter")


def entries(hospital) -> list[dict]:
    return hospital.sql(
        """SELECT key::integer AS n, cause, c.reason::text, title, route
           FROM ward.entry_rows e JOIN ward.causes c ON c.id = e.cause"""
    )


def groups(rows: list[dict], name) -> set[frozenset[int]]:
    found = defaultdict(set)
    for row in rows:
        found[name(row)].add(row["n"])
    return {frozenset(numbers) for numbers in found.values()}


@pytest.fixture
def hospital(hospital):
    hospital.env = {}
    return hospital


@pytest.mark.parametrize("folder", FLOORS, ids=lambda folder: folder.name)
def test_grouping_and_reasons_stay_above_the_floor(hospital, folder):
    errors = read(folder)
    admit(hospital, errors, range(len(errors)))
    hospital.drain()
    rows = [errors[row["n"]] | row for row in entries(hospital)]
    assert len(rows) == len(errors) > 0
    exact = groups(rows, lambda r: r["cause"]) & groups(rows, lambda r: (r["route"], r["truth"]))
    grouped = set().union(*exact)
    misjudged = [r for r in rows if r["reason"] not in r["reasons"]]
    for kind, wrong in (
        ("group", [r for r in rows if r["n"] not in grouped]),
        ("reason", misjudged),
    ):
        for line in sorted({(r["truth"], r["cause"], r["reason"], r["title"]) for r in wrong}):
            print(f"wrong {kind}:", *line)
    accuracy, reasons = len(grouped) / len(rows), 1 - len(misjudged) / len(rows)
    print(f"\n{folder.name}: {len(rows)} failures, accuracy {accuracy:.3f}, reasons {reasons:.3f}")
    assert min(accuracy, reasons) >= FLOORS[folder]


def test_causes_depend_on_neither_order_nor_chunks_nor_workers(hospital):
    errors = [e for e in read(ERRORS / "first") + read(ERRORS / "second") if e["route"] == "go"]
    numbers = list(range(len(errors)))
    admit(hospital, errors, numbers)
    hospital.drain()
    hospital.worker()
    hospital.worker()
    random.Random(1).shuffle(numbers)
    for part in (numbers[:20], numbers[20:60], numbers[60:120], numbers[120:300], numbers[300:]):
        admit(hospital, errors, part, "-shuffled")
        hospital.drain()
    rows = entries(hospital)
    assert len(rows) == 2 * len(errors)
    at_once, shuffled = (
        groups([r for r in rows if r["route"] == route], lambda r: r["cause"])
        for route in ("go", "go-shuffled")
    )
    assert shuffled == at_once
