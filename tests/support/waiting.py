"""Waiting for a condition rather than for time."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Generous, because it only matters when a test fails or the machine is overloaded.
PATIENCE = 60.0


def wait_for(
    condition: Callable[[], T],
    what: str | Callable[[], str] = "the condition",
    timeout: float = PATIENCE,
    interval: float = 0.25,
) -> T:
    """Returns the condition's first true result. Polls quickly at first, then every `interval`."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = min(0.01, interval)
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s for {what() if callable(what) else what}")
        time.sleep(pause)
        pause = min(pause * 1.5, interval)
    return result
