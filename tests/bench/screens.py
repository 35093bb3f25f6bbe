"""How long the console takes, from a key to the screen that answers it."""

import re
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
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
    wait_for(lambda: shown(terminal.text), lambda: terminal.text, timeout=20, interval=0.002)
    return time.monotonic() - began


def _keys(text: str) -> set[str]:
    """Their ends, which is what a narrow column keeps."""
    return set(re.findall(r"ORD[-…]\S*?(\d{1,5})\b", text))


def _filter(terminal: Terminal, text: str, key: str) -> float:
    terminal.type(f"/\x15{text}")
    terminal.wait_for_text(text)
    return _timed(terminal, "\r", lambda screen: _keys(key) <= _keys(screen.split(text, 1)[-1]))


# Causes of a route that is the login's own in any hospital. A filter keeps the cursor on an entry
# that it matches, so those at the end of the list are left out.
CAUSES = """SELECT c.id FROM ward.causes c JOIN ward.routes r ON r.id = c.route_id
WHERE r.consumer_group = 'billing' AND c.id NOT IN (
    SELECT cause_id FROM ward.entries WHERE state < 'resolved' ORDER BY failed_at DESC LIMIT 60)
ORDER BY c.id DESC LIMIT 2"""

# A view's key, and what it shows once it has loaded.
VIEWS = {
    "Causes": ("2", r"entries in \d+ causes"),
    "Replays": ("4", r"\d batch"),
    "Sources": ("5", "DIALECT"),
    "Handoff": ("6", "Shift report"),
    "Audit": ("7", r"\d records by"),
}


class Console:
    """Each round starts one anew, so that no view has anything to show before it has loaded."""

    def __init__(self, hospital: Hospital, login: str) -> None:
        self.hospital = hospital
        self.login = login
        self.megabytes = 0.0
        self._times = defaultdict(list)
        self._cause, other = (f"cause:{row['id']}" for row in hospital.sql(CAUSES))
        self._oldest_key, self._other_key = (
            hospital.json("list", cause, "--limit", 1, login=login)[0]["key"]
            for cause in (self._cause, other)
        )

    def round(self) -> None:
        began = time.monotonic()
        terminal = self.hospital.console(self.login, env={"WARD_BROKERS": None})
        try:
            _timed(terminal, "", lambda text: "unresolved" in text and "failed after" in text)
            self._times["start, to the Overview"].append(time.monotonic() - began)
            for name, seconds in self._steps(terminal):
                self._times[name].append(seconds)
            self.megabytes = max(self.megabytes, peak_megabytes(terminal.process.pid))
        finally:
            terminal.close()

    def medians(self) -> dict[str, float]:
        return {name: statistics.median(seconds) for name, seconds in self._times.items()}

    def _steps(self, terminal: Terminal) -> Iterator[tuple[str, float]]:
        yield "the Overview of 24 hours", _timed(terminal, "w", lambda text: "last 24h" in text)
        for name, (key, shown) in VIEWS.items():
            yield name, _timed(terminal, key, re.compile(shown).search)
        yield "Entries", _timed(terminal, "3", lambda text: len(_keys(text)) > 5)
        first = _keys(terminal.text)
        yield "paging", _timed(terminal, "G", lambda text: len(_keys(text) - first) > 5)
        yield "a cause", _filter(terminal, self._cause, self._oldest_key)
        yield "a key lookup", _filter(terminal, f"key:{self._other_key}", self._other_key)
        yield "a detail", _timed(terminal, "\r", lambda t: "esc back" in t and "wrapper" in t)
