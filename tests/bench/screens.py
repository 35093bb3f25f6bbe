"""How long the console takes, from a key to the screen that answers it."""

import re
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from support.hospital import Hospital
from support.terminal import Terminal
from support.waiting import wait_for

ROUNDS = 7


def peak_megabytes(pid: int) -> float:
    """0 once the process has ended."""
    peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(peak[1]) / 1000 if peak else 0


def _timed(terminal: Terminal, keys: str, shown: Callable[[str], object]) -> float:
    began = time.monotonic()
    terminal.type(keys)
    wait_for(lambda: shown(terminal.text), lambda: terminal.text, interval=0.002)
    return time.monotonic() - began


def _keys(text: str) -> set[str]:
    return set(re.findall(r"ORD-\d+", text))


def _filter(terminal: Terminal, text: str, key: str) -> float:
    terminal.type(f"/\x15{text}")
    terminal.wait_for_text(text)
    return _timed(terminal, "\r", lambda screen: key in _keys(screen.split(text, 1)[-1]))


def measure(hospital: Hospital) -> tuple[dict[str, float], float]:
    """The median seconds of each step, and the console's peak memory."""
    cause = hospital.json("causes")[-1]["id"]
    (of_cause,) = hospital.json("list", f"cause:{cause}", "--limit", 1)
    (newest,) = hospital.json("list", hospital.value("SELECT max(id) FROM ward.entry"))
    times = defaultdict(list)
    memory = 0.0
    for _ in range(ROUNDS):
        began = time.monotonic()
        terminal = hospital.console(env={"WARD_BROKERS": None})
        _timed(terminal, "", lambda text: "unresolved" in text and "failed after" in text)
        times["start"].append(time.monotonic() - began)

        terminal.type("3")
        first = terminal.wait_until(lambda t=terminal: _keys(t.text))
        times["paging"].append(
            _timed(terminal, "G", lambda text, k=first: len(_keys(text) - k) > 5)
        )
        times["a cause"].append(_filter(terminal, f"cause:{cause}", of_cause["key"]))
        times["a key lookup"].append(_filter(terminal, f"key:{newest['key']}", newest["key"]))
        times["a detail"].append(
            _timed(terminal, "\r", lambda text: "esc back" in text and "wrapper" in text)
        )
        memory = max(memory, peak_megabytes(terminal.process.pid))
        terminal.close()
    return {step: statistics.median(seconds) for step, seconds in times.items()}, memory
