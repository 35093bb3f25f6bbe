"""Plays the settings side by side, each in a process of its own, and adds up what they found."""

import argparse
import contextlib
import json
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from chaos.play import LOGS, OUTCOME, Outcome
from chaos.servers import shared_broker
from chaos.settings import SETTINGS
from support.paths import ROOT
from support.services import scratch_directory

# The whole long campaign fails with fewer.
LONG_FAULTS = 2000


def start(name: str, directory: Path, options: argparse.Namespace) -> subprocess.Popen:
    size = SETTINGS[name].long if options.long else SETTINGS[name].usual
    numbers = options.records or size.records, options.kills or size.faults, options.seed
    shutil.rmtree(LOGS / name, ignore_errors=True)
    (LOGS / name).mkdir(parents=True)
    (directory / name).mkdir()
    command = [sys.executable, "-B", "-m", "chaos.play", directory / name, options.binary]
    with (LOGS / name / "play.log").open("wb") as log:
        return subprocess.Popen(
            [*command, *map(str, numbers)], stdout=log, stderr=log, start_new_session=True
        )


def outcome_of(name: str) -> Outcome:
    try:
        return Outcome(**json.loads((LOGS / name / OUTCOME).read_text()))
    except FileNotFoundError:
        log = (LOGS / name / "play.log").read_text(errors="replace")
        return Outcome(problems=[f"it ended without a verdict:\n{log[-3000:]}"])


def side_by_side(names: list[str], directory: Path, options: argparse.Namespace) -> Iterator[str]:
    """Yields each setting as it ends."""
    waiting, running = list(names), {}
    try:
        while waiting or running:
            if waiting and len(running) < options.jobs:
                name = waiting.pop(0)
                running[name] = start(name, directory, options)
            time.sleep(0.5)
            for name in [name for name, process in running.items() if process.poll() is not None]:
                del running[name]
                yield name
    finally:
        for process in running.values():
            process.terminate()
        for process in running.values():
            process.wait()


def print_table(title: str, columns: dict[str, dict[str, int]], summed: bool = False) -> None:
    rows = list(dict.fromkeys(row for column in columns.values() for row in column))
    cells = {row: [column.get(row) for column in columns.values()] for row in rows}
    if summed:
        cells = dict(sorted(cells.items()))
        cells["all"] = [sum(column.values()) for column in columns.values()]
    widths = [max(len(name), 6) + 1 for name in (*columns, "all")]

    def line(label: str, texts: list[str]) -> None:
        print(f"{label:30}", *(f"{t:>{w}}" for t, w in zip(texts, widths, strict=True)), sep="")

    print()
    line(title, [*columns, "all"])
    for row, numbers in cells.items():
        total = sum(filter(None, numbers))
        line(row, ["-" if number is None else f"{number:,}" for number in (*numbers, total)])


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--binary", type=Path, default=ROOT / "build/ward")
    parser.add_argument("--long", action="store_true", help="play each at its long size")
    parser.add_argument("--jobs", type=int, default=4, help="how many settings run at once")
    parser.add_argument("--records", type=int)
    parser.add_argument("--kills", type=int)
    parser.add_argument("--seed", type=int, default=1)
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    chosen = [name for name in SETTINGS if name in options.settings]
    started = time.monotonic()
    outcomes: dict[str, Outcome] = {}

    def say(text: str) -> None:
        print(f"{time.monotonic() - started:5.0f} s  {text}", flush=True)

    with contextlib.ExitStack() as stack:
        directory = stack.enter_context(scratch_directory())
        # A copy, so that a build meanwhile does not change the program under test.
        options.binary = Path(shutil.copy(options.binary, directory))
        if any(SETTINGS[name].kafka == "shared_broker" for name in chosen):
            stack.enter_context(shared_broker(directory))
        say(f"playing {', '.join(chosen)}; each writes to {LOGS}/NAME/play.log")
        for name in stack.enter_context(
            contextlib.closing(side_by_side(chosen, directory, options))
        ):
            outcome = outcomes[name] = outcome_of(name)
            verdict = "FAILED" if outcome.problems else "passed"
            say("\n    ".join([f"{name} {verdict}", *outcome.problems]))

    print_table("Faults that struck", {name: outcomes[name].faults for name in chosen}, summed=True)
    print_table("Done under them", {name: outcomes[name].work for name in chosen})
    print_table("Found", {name: outcomes[name].counts for name in chosen})
    faults = sum(sum(outcome.faults.values()) for outcome in outcomes.values())
    failed = [name for name in chosen if outcomes[name].problems]
    if options.long and chosen == list(SETTINGS) and faults < LONG_FAULTS:
        failed.append(f"fewer than {LONG_FAULTS:,} faults")
    print()
    say(f"FAILED: {', '.join(failed)}; see {LOGS}" if failed else f"passed, with {faults:,} faults")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
