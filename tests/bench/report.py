"""The table that the benchmarks print, a row as soon as it is known."""

import contextlib
import statistics
import sys
import time
import traceback
from collections.abc import Callable, Iterator

_BEGAN = time.monotonic()

failed: list[str] = []


def say(
    measure: str, ward: str, baseline: str = "", ratio: float | None = None, reach: str = ""
) -> None:
    times = "" if ratio is None else f"{ratio:.2f}x"
    print(f"| {measure} | {ward} | {baseline} | {times} | {reach} |", flush=True)


def progress(text: str) -> None:
    minutes, seconds = divmod(int(time.monotonic() - _BEGAN), 60)
    print(f"{minutes}:{seconds:02} {text}", file=sys.stderr, flush=True)


@contextlib.contextmanager
def step(name: str) -> Iterator[None]:
    """A failure gets a row and fails the run at its end, but the later steps are still taken."""
    progress(name)
    try:
        yield
    except Exception:
        traceback.print_exc()
        failed.append(name)
        say(name, "FAILED")


def seconds_of(action: Callable[[], object], rounds: int = 1) -> float:
    def once() -> float:
        began = time.monotonic()
        action()
        return time.monotonic() - began

    return statistics.median(once() for _ in range(rounds))
