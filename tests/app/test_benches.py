"""The benchmarks run only by hand, so nothing else would notice that one has lost an import."""

import importlib

from support.paths import ROOT


def test_every_benchmark_loads():
    paths = sorted((ROOT / "tests/bench").rglob("*.py"))
    assert paths
    for path in paths:
        importlib.import_module(".".join(path.relative_to(ROOT / "tests").with_suffix("").parts))
