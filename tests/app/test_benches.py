"""The benchmarks run only by hand, so nothing else would notice that one no longer works."""

import importlib
import os
import subprocess
import sys

import pytest

from bench import run
from support.paths import ROOT, WARD

MEASURES = [
    *("intake", "intake when full", "intake with declared fields", "lookup of", "breakdown of"),
    *("assign", "plan", "replay", "edit", "worker's peak memory", "console's peak memory"),
    *("Overview's figures", "Overview's figures, after the replay", "console: start"),
    *(f"console: {view}" for view in ("Causes", "Entries", "Replays", "Sources", "Handoff")),
    *(f"console: {step}" for step in ("Audit", "paging", "a cause", "a key lookup", "a detail")),
    *(f"retention: {stage}" for stage in ("payloads", "entries", "receipts")),
    *(f"WAL per entry: {work}" for work in ("intake", "replay", "retention")),
    *(f"disk per entry{of}" for of in (": failure", ": entry", " admitted after that")),
    *("retention of payloads, beside intake", "VACUUM after retention", "highest peak"),
]


def test_every_benchmark_loads():
    paths = sorted((ROOT / "tests/bench").rglob("*.py"))
    assert paths
    for path in paths:
        importlib.import_module(".".join(path.relative_to(ROOT / "tests").with_suffix("").parts))


@pytest.mark.timeout(600)
def test_the_kafka_part_prints_every_measure_at_its_least_size():
    done = subprocess.run(
        [sys.executable, "-B", "-m", "bench.run", str(run.LEAST), "kafka"],
        env=os.environ | {"PYTHONPATH": str(ROOT / "tests"), "WARD_TEST_BINARY": str(WARD)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert [name for name in MEASURES if f"\n| {name}" not in done.stdout] == []
